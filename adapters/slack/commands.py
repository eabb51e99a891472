"""Slack's slash commands, buttons and submitted modals, each handed to the inbox as a command."""

import asyncio
import json
import logging
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from slack_bolt.async_app import AsyncAck

from adapters.slack import forms
from adapters.slack.api import Api, Json, SlackError
from adapters.slack.directory import Directory
from adapters.slack.platform import SlackPlatform
from bot.config.forms import Form, submission
from bot.ingest.inbox import Inbox
from bot.messages import CommandReply, Invocation
from bot.translation import ENGLISH, speaking, tr

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 2.5  # a modal learns of its errors only from the acknowledgement, which is due in three seconds


@dataclass(frozen=True)
class _Origin:
    """Where a command was given, and so where its reply goes."""

    channel_id: str
    response_url: str
    pressed: bool
    thread: str | None = None  # Slack has no slash commands in threads, so only a press has one


def _thread_of(press: Json) -> str | None:
    """Return the thread that a button is in. A message that has replies names itself as its thread."""
    container, message = press.get("container", {}), press.get("message", {})
    thread: str | None = container.get("thread_ts") or message.get("thread_ts")
    return None if thread in (container.get("message_ts"), message.get("ts")) else thread


class Commands:
    def __init__(self, inbox: Inbox, platform: SlackPlatform, api: Api, directory: Directory) -> None:
        self._inbox = inbox
        self._platform = platform
        self._api = api
        self._directory = directory

    async def typed(self, ack: AsyncAck, command: Json) -> None:
        origin = _Origin(command["channel_id"], command["response_url"], pressed=False)
        line = f"{command['command']} {command.get('text', '')}"
        await self._run(origin, command["user_id"], line, command.get("trigger_id"))
        await ack()

    async def pressed(self, ack: AsyncAck, action: Json, body: Json) -> None:
        is_private = "message" not in body or body.get("container", {}).get("is_ephemeral", False)
        # The reply to a press takes the place of a private message, but never of a post that others see.
        origin = _Origin(body["channel"]["id"], body["response_url"], pressed=is_private, thread=_thread_of(body))
        await self._run(origin, body["user"]["id"], action["value"], body.get("trigger_id"))
        await ack()

    async def submitted(self, ack: AsyncAck, view: Json, body: Json) -> None:
        """Handle a submitted modal. It stays open with all that was typed unless the answers are saved in time."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + _TIMEOUT_SECONDS
        metadata, user_id, answers = json.loads(view["private_metadata"]), body["user"]["id"], forms.answers_in(view)
        origin = _Origin(**metadata["origin"])
        verdict: asyncio.Future[CommandReply] = loop.create_future()

        async def respond(reply: CommandReply) -> None:
            in_time = not verdict.done()
            if in_time:
                verdict.set_result(reply)
            if not (in_time and reply.failed):
                await self._reply(origin, user_id, reply)

        invocation = await self._invocation(origin, user_id, metadata["command"])
        # The answers come as typed, and must not be read as Slack's markup.
        self._inbox.commands.start(self._platform, replace(invocation, argument=submission(answers)), respond)
        language = ENGLISH
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                language = await self._inbox.commands.language(self._platform, invocation)
                await asyncio.wait([verdict])
        if not verdict.done():
            with speaking(language):
                slow = tr("This is taking me a while. I will tell you in the channel whether it was saved.")
            verdict.set_result(CommandReply(slow, failed=True))
        if verdict.result().failed:
            await ack(response_action="errors", errors=forms.errors(answers, verdict.result()))
        else:
            await ack()

    async def _run(self, origin: _Origin, user_id: str, line: str, trigger_id: str | None) -> None:
        async def respond(reply: CommandReply) -> None:
            if not (reply.form and trigger_id and await self._open(reply.form, origin, trigger_id)):
                await self._reply(origin, user_id, reply)

        self._inbox.commands.start(self._platform, await self._invocation(origin, user_id, line), respond)

    async def _invocation(self, origin: _Origin, user_id: str, line: str) -> Invocation:
        return replace(await self._directory.invocation(origin.channel_id, user_id, line), thread=origin.thread)

    async def _open(self, form: Form, origin: _Origin, trigger_id: str) -> bool:
        """Open a form's modal. False on failure, as when the trigger has expired after three seconds."""
        view = forms.modal(form, json.dumps({"command": form.command, "origin": asdict(origin)}))
        try:
            await self._api.call("views.open", wait_for_limit=False, trigger_id=trigger_id, view=view)
        except SlackError as error:
            log.warning("A form was not opened. %s", error)
            return False
        return True

    async def _reply(self, origin: _Origin, user_id: str, reply: CommandReply) -> None:
        replacing = origin.pressed and not reply.keeps_buttons

        async def call(**message: Any) -> None:
            nonlocal replacing
            try:
                await self._api.respond(
                    origin.response_url, response_type="ephemeral", replace_original=replacing, **message
                )
                replacing = False  # or a later part of the reply would take the place of this one
            except SlackError as error:
                if not error.permanent or "blocks" in error.code:
                    raise
                # A response URL works five times and for half an hour, which a backfill or a form can outlast.
                where: Json = {"channel": origin.channel_id, "thread_ts": origin.thread, "user": user_id}
                await self._api.call("chat.postEphemeral", **where, **message)

        await self._platform.deliver(reply, user_id, call)
