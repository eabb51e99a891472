"""The `Platform` implementation for Slack."""

import logging
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from adapters.slack import reading, writing
from adapters.slack.api import PAGE, Api, Json, SlackError, next_cursor
from adapters.slack.changes import Comparison
from adapters.slack.directory import Directory, Identity
from adapters.slack.membership import Membership
from adapters.slack.statuses import Statuses
from bot.messages import Button, CommandReply, File, Incoming
from bot.platform import Address, Deleted, MessageLink, Pace, PlatformError, Post, Versions
from bot.translation import tr
from memory_store.chat.stored_ids import StoredId
from memory_store.records import Channel, Place

log = logging.getLogger(__name__)

_THREAD_LIMIT = 200
_LOOK_BACK = 3 * 86_400
_LINK = re.compile(r"/archives/(\w{1,30})/p(\d{1,12})(\d{6})\b")
_RUN_EVENT = "schedule_fired"


def _thread(to: Address) -> str | None:
    """Return the thread to post in. An answer starts one in a channel, but not in a DM or for a schedule."""
    return to.thread or (None if to.channel.kind == "direct" or to.scheduled_run else to.message_id)


def _metadata(to: Address) -> Json | None:
    """Return the metadata that identifies a scheduled run's posts."""
    return {"event_type": _RUN_EVENT, "event_payload": {"run": to.scheduled_run.key}} if to.scheduled_run else None


def _mention(to: Address) -> str | None:
    return to.notify_id and (f"<!subteam^{to.notify_id}>" if to.notifies_role else f"<@{to.notify_id}>")


def _run_key_of(message: Json) -> str | None:
    key: str | None = message.get("metadata", {}).get("event_payload", {}).get("run")
    return key


def _may_stream(post: Post) -> bool:
    """A stream cannot forbid link previews, for which Slack would fetch an address that the model wrote."""
    return "://" not in post.text


async def _stop_stream(call: Callable[[str], Awaitable[Json]]) -> None:
    try:
        await call("chat.stopStream")
    except SlackError as refusal:
        if not refusal.permanent:  # otherwise none is open
            raise


class SlackPlatform:
    name = "slack"
    draft_interval = 1.2  # chat.update allows 50 a minute
    invited_by_membership = True
    is_operator = False
    replies_in_private = True
    is_chat_service = True
    has_buttons = True

    def __init__(self, api: Api, identity: Identity, directory: Directory) -> None:
        self._api = api
        self._identity = identity
        self._directory = directory
        self._streams: dict[str, str] = {}  # what each open stream holds
        self.membership = Membership(api, directory, identity.team_id)
        self.statuses = Statuses(api)

    def layout(self, markdown: str, notices: Sequence[str] = (), *, draft: bool) -> list[Post]:
        return writing.posts(markdown, notices, draft=draft)

    async def signal(self, to: Address, activity: str | None) -> bool:
        # Translators: Slack shows this after the bot's name. This may be just "{activity}…".
        thread, status = _thread(to), tr("is {activity}…", activity=activity or tr("thinking"))
        return thread is not None and await self.statuses.show((to.channel.external_id, thread), status)

    async def post(self, to: Address, post: Post, *, part: int, draft: bool) -> str:
        where: Json = {"channel": to.channel.external_id, "thread_ts": _thread(to)}
        ts = None
        if draft and where["thread_ts"] and to.person_id and _may_stream(post):
            ts = await self._start_stream(where, to.person_id, post.text)
        if ts is None:
            call = partial(self._api.call, "chat.postMessage", unfurl_links=False, unfurl_media=False, **where)
            ts = str((await writing.send(partial(call, metadata=_metadata(to)), post, mention=_mention(to)))["ts"])
        if thread := _thread(to):
            await self.statuses.posted((to.channel.external_id, thread), draft=draft)
        return ts

    async def edit(self, to: Address, post_id: str, post: Post, *, draft: bool) -> None:
        if not draft:
            await self._end_status(to)
        call = partial(self._api.call, channel=to.channel.external_id, ts=post_id)
        streamed = self._streams.pop(post_id, None)
        if streamed is not None and post.text.startswith(streamed) and _may_stream(post):
            try:
                rest = post.text.removeprefix(streamed) or None
                if not draft:
                    await call("chat.stopStream", markdown_text=rest, blocks=writing.context_blocks(post) or None)
                elif rest:
                    await call("chat.appendStream", markdown_text=rest)
                if draft:
                    self._streams[post_id] = post.text
                return
            except SlackError as error:  # Slack closes a stream after some minutes, even an active one
                log.info("Going on with edits. %s", error)
        try:
            await writing.send(partial(call, "chat.update"), post, mention=_mention(to))
        except SlackError as error:
            if error.code != "streaming_state_conflict":
                raise
            await _stop_stream(call)
            await writing.send(partial(call, "chat.update"), post, mention=_mention(to))

    def is_streaming(self, post_id: str) -> bool:
        return post_id in self._streams

    async def add_buttons(self, to: Address, post_id: str, post: Post, buttons: Sequence[Button]) -> None:
        call = partial(self._api.call, "chat.update", channel=to.channel.external_id, ts=post_id)
        await writing.send(call, post, buttons)

    async def delete(self, to: Address, post_id: str) -> None:
        await self._end_status(to)
        call = partial(self._api.call, channel=to.channel.external_id, ts=post_id)
        self._streams.pop(post_id, None)
        await _stop_stream(call)  # an earlier process may have opened one
        try:
            await call("chat.delete")
        except SlackError as error:
            if error.code != "message_not_found":
                raise

    async def upload(self, to: Address, file: File) -> str | None:
        return await self._api.upload(to.channel.external_id, _thread(to), file)

    async def download(self, to: Address, file_id: str) -> bytes:
        return await self._api.download(file_id)

    async def find_posts(self, to: Address) -> Sequence[str]:
        method = "conversations.replies" if _thread(to) else "conversations.history"
        run = to.scheduled_run
        oldest, key = (f"{run.since:.6f}", run.key) if run else (to.message_id, None)
        where: Json = {"channel": to.channel.external_id, "ts": _thread(to), "oldest": oldest}
        later = self._api.pages(method, "messages", include_all_metadata=True, **where)
        own = [m["ts"] async for m in later if self._identity.wrote(m) and _run_key_of(m) == key]
        return sorted((ts for ts in own if float(ts) > float(to.message_id or 0)), key=float)

    async def has_posted(self, channel: Channel, words: str, since: float) -> bool:
        later = self._api.pages("conversations.history", "messages", channel=channel.external_id, oldest=f"{since:.6f}")
        return any([self._identity.wrote(each) and words in reading.markup_of(each) async for each in later])

    async def respond(self, to: Address, reply: CommandReply) -> None:
        where: Json = {"channel": to.channel.external_id, "thread_ts": to.thread, "user": to.person_id}
        await self.deliver(reply, to.person_id or "", partial(self._api.call, "chat.postEphemeral", **where))

    async def deliver(self, reply: CommandReply, person_id: str, call: Callable[..., Awaitable[Json | None]]) -> None:
        text = reply.text
        if reply.file:
            try:
                # A file cannot be shown to one person in a channel, so it goes to their direct messages.
                direct = await self._api.call("conversations.open", users=person_id)
                await self._api.upload(direct["channel"]["id"], None, reply.file)
                text += "\n\n" + tr("The file is in our direct messages.")
            except SlackError as error:
                text = tr("I could not send you the file. {error}.", error=error)
        parts = self.layout(text, reply.notices, draft=False)
        for n, part in enumerate(parts, 1):
            await writing.send(call, part, reply.buttons if n == len(parts) else ())

    async def above(self, to: Address) -> Sequence[Incoming]:
        thread = self._api.pages(
            "conversations.replies", "messages", channel=to.channel.external_id, ts=to.thread, latest=to.message_id
        )
        talk = [message async for message in thread if self._is_others_talk(message)]
        return [await self._directory.incoming(to.channel.place, m) for m in talk[:1] + talk[1:][-_THREAD_LIMIT:]]

    async def history(self, place: Place, since: float, *, older_threads: bool = True) -> AsyncIterator[Incoming]:
        """Yield messages since a time. It lists earlier ones, since only a thread's first message tells of replies."""
        oldest = None if older_threads else f"{max(since - _LOOK_BACK, 0):.6f}"
        async for top in self._api.pages("conversations.history", "messages", channel=place.id, oldest=oldest):
            async for incoming in self._said_since(place, top, since):
                yield incoming

    async def older_replies(
        self, place: Place, since: float, before: float, pace: Pace
    ) -> tuple[AsyncIterator[Incoming], float | None]:
        await pace("conversations.history")
        latest = f"{before:.6f}" if math.isfinite(before) else None
        page = await self._api.call("conversations.history", channel=place.id, latest=latest, limit=PAGE)
        tops = page["messages"]
        if next_cursor(page) and not tops:
            raise PlatformError("Slack listed no messages, though it has more", permanent=False)
        threads = (top for top in tops if top.get("reply_count"))
        replies = (each for top in threads async for each in self._said_since(place, top, since, pace))
        return replies, min(float(top["ts"]) for top in tops) if next_cursor(page) else None

    async def _said_since(
        self, place: Place, top: Json, since: float, pace: Pace | None = None
    ) -> AsyncIterator[Incoming]:
        """Yield a message and its replies, as far as they were written or edited since a time."""
        messages = [top]
        if top.get("reply_count") and float(top.get("latest_reply", "inf")) >= since:
            thread = self._api.pages("conversations.replies", "messages", pace, channel=place.id, ts=top["ts"])
            messages += [reply async for reply in thread if reply["ts"] != top["ts"]]
        for message in messages:
            if self._is_others_talk(message) and float((message.get("edited") or message)["ts"]) >= since:
                yield await self._directory.incoming(place, message, wait_for_limit=True)

    async def changes(self, place: Place, stored: Sequence[StoredId], pace: Pace) -> AsyncIterator[Incoming | Deleted]:
        async for change in Comparison(self._api, place, pace).changes(stored):
            if isinstance(change, Deleted):
                yield change
            elif self._is_others_talk(change):
                yield await self._directory.incoming(place, change, wait_for_limit=True)

    async def describe(self, place: Place) -> Place:
        if not (about := await self._directory.conversation(place.id, wait_for_limit=True)):
            raise PlatformError("Slack does not describe the channel", permanent=False)
        return replace(place, name=about.get("name"), kind=reading.kind_of(about))

    async def places(self) -> Sequence[Place]:
        kinds = "public_channel,private_channel,im,mpim"
        joined = self._api.pages("users.conversations", "channels", types=kinds, exclude_archived=True)
        team = self._identity
        return [
            Place("slack", team.team_id, c["id"], c.get("name"), reading.kind_of(c), team.team) async for c in joined
        ]

    async def is_present(self, channel: Channel, person_id: str) -> bool:
        """Check membership with Slack directly, since the directory caches answers and hides failures."""
        try:
            if (await self._api.call("users.info", user=person_id))["user"].get("deleted"):
                return False
        except SlackError as error:
            if error.code != "user_not_found":
                raise
            return False
        if channel.kind == "direct":
            return True
        where: Json = {"channel": channel.external_id}
        about = (await self._api.call("conversations.info", **where))["channel"]
        if about.get("is_archived") or about.get("is_member") is False:  # its members can be listed all the same
            raise PlatformError("The Slack channel is archived, or the bot was removed from it", permanent=True)
        members: AsyncIterator[object] = self._api.pages("conversations.members", "members", **where)
        async for member in members:
            if member == person_id:
                return True
        return False

    async def roles(self, channel: Channel, person_id: str) -> dict[str, set[str]]:
        user = await self._asker(person_id, wait_for_limit=True)
        flags = {"owner": "is_owner", "admin": "is_admin", "guest": "is_restricted"}
        roles = {role for role, flag in flags.items() if user.get(flag)}
        member = reading.is_member(user, self._identity.team_id) and not user.get("deleted")
        return {self._identity.team_id: roles | ({"member"} if "guest" not in roles else set())} if member else {}

    async def readable(self, person_id: str, channels: Sequence[Channel], version: float) -> set[int]:
        joined = await self.membership.channels_of(person_id, version)
        return {c.id for c in channels if c.workspace == self._identity.team_id and c.external_id in joined}

    async def all_can_read(self, here: Channel, there: Channel, versions: Versions) -> bool:
        return await self.membership.all_can_read(here, there, versions)

    async def guests_in(self, channel: Channel, versions: Versions) -> set[str]:
        return await self.membership.guests_in(channel, versions)

    def links_in(self, text: str) -> list[MessageLink]:
        return [MessageLink(f"{seconds}.{rest}", channel) for channel, seconds, rest in _LINK.findall(text)]

    async def locale(self, channel: Channel, person_id: str) -> str | None:
        locale: str | None = (await self._directory.user(person_id)).get("locale")
        return locale

    async def is_guest(self, person_id: str) -> bool:
        return self.membership.is_guest(await self._asker(person_id, wait_for_limit=False))

    async def administers(self, workspace: str, person_id: str) -> bool:
        return reading.is_admin(await self._directory.user(person_id, fresh=True), workspace)

    async def moderates(self, channel: Channel, person_id: str) -> bool:
        if await self.administers(self._identity.team_id, person_id):
            return True
        return (await self._directory.conversation(channel.external_id)).get("creator") == person_id

    async def _asker(self, person_id: str, *, wait_for_limit: bool) -> Json:
        if not (user := await self._directory.user(person_id, wait_for_limit=wait_for_limit)):
            raise PlatformError("Slack does not say who the asker is", permanent=False)
        return user

    def _is_others_talk(self, message: Json) -> bool:
        return reading.is_talk(message) and not self._identity.wrote(message)

    async def _end_status(self, to: Address) -> None:
        if thread := _thread(to):
            await self.statuses.end((to.channel.external_id, thread))

    async def _start_stream(self, where: Json, person_id: str, text: str) -> str | None:
        """Start a stream and return its ts. None if Slack declines, as it does past some twenty a minute."""
        team_id = (await self._directory.user(person_id)).get("team_id", self._identity.team_id)
        recipient = {"recipient_user_id": person_id, "recipient_team_id": team_id}
        try:
            started = await self._api.call(
                "chat.startStream", wait_for_limit=False, markdown_text=text, **where, **recipient
            )
        except SlackError as error:
            if not error.permanent and "rate" not in error.code:
                raise  # the stream may have begun all the same
            return None
        self._streams[started["ts"]] = text
        return str(started["ts"])
