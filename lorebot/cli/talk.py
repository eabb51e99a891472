"""`lorebot chat`, `ask` and `demo`."""

import json
import math
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from adapters.terminal.conversation import Conversation, local_person, terminal_place
from adapters.terminal.display import show, show_reply, text_of
from bot.agents.plan import MAX_STEPS
from bot.config.modes import Mode
from bot.config.settings import Settings
from bot.context.attribution import place
from bot.errors import OperatorError
from bot.messages import Answer, CommandReply
from bot.text.control_codes import printable
from bot.text.markdown import plain
from bot.tools.own.tool import OwnTool
from lorebot import demo_history
from lorebot.app import App, open_app
from lorebot.channel_names import channel_named
from lorebot.cli.options import AsJson, ChannelName, blocking, start
from lorebot.cli.sources import as_source
from lorebot.embedding import embed_all, load_briefly
from lorebot.server.serve import ADD_A_MODEL
from memory_store.records import Channel

_EMBEDDED_FIRST = 100  # texts. The rest follow in the background

User = Annotated[str | None, typer.Option(help="The name to speak under.", show_default="your login")]


@blocking
async def chat(channel: ChannelName = "terminal", user: User = None) -> None:
    await chat_in(start(), channel, user)


async def chat_in(settings: Settings, channel: str, user: str | None) -> None:
    async with open_app(settings) as app:
        known = await channel_named(app.services.store, channel)
        await _chat(app, known, user, f"What you say in {place(known)} is kept in {plain(str(settings.database))}.")


@blocking
async def demo() -> None:
    settings = start()
    with tempfile.TemporaryDirectory(prefix="lorebot-demo-") as folder:
        async with open_app(settings.model_copy(update={"database": Path(folder, "demo.db")})) as app:
            store = app.services.store
            channel = await store.channels.ensure(terminal_place(demo_history.CHANNEL))
            await store.messages.add(channel, demo_history.history(app.services.clock()), app.services.waiting)
            command = demo_history.FIRST_COMMAND
            brief = await Conversation(app.inbox, channel, local_person(None), app.services.clock).say(command)
            introduction = demo_history.INTRODUCTION.format(command=command, reply=text_of(brief))
            await _chat(app, channel, None, introduction, is_kept=False)


async def _embed_newest(app: App) -> None:
    if await load_briefly(app.services):
        await embed_all(app.services, at_most=_EMBEDDED_FIRST)


async def _chat(app: App, channel: Channel, user: str | None, introduction: str, *, is_kept: bool = True) -> None:
    from adapters.terminal import chat as terminal  # `ask` has no use for a line editor

    conversation = Conversation(app.inbox, channel, local_person(user), app.services.clock)
    greeting = introduction if app.services.models else f"{introduction}\n\n{ADD_A_MODEL}"
    await _embed_newest(app)
    app.periodic_jobs.start()
    if sys.stdin.isatty() and sys.stdout.isatty():
        show(f"**lorebot** · `/lore help` lists the commands, and Ctrl-D leaves.\n\n{greeting}")
        latest = await app.services.store.messages.latest(channel.id, math.inf, 200)
        own = [m.text for m in reversed(latest) if m.author and m.author.person_id == conversation.person.id]
        await terminal.chat(conversation, own)
    else:
        print(greeting, file=sys.stderr)
        await terminal.chat_from_pipe(conversation)
        if is_kept:
            await app.periodic_jobs.run_once(channel.id)


@blocking
async def ask(
    text: Annotated[str, typer.Argument(help="A question, a statement or a chat command.")],
    channel: ChannelName = "terminal",
    user: User = None,
    mode: Annotated[Mode | None, typer.Option(help="How to answer.", show_default="the channel's")] = None,
    as_json: AsJson = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Run your own tools without asking.")] = False,
) -> None:
    settings = start()
    if not text.strip():
        raise OperatorError('The message is empty. Try: lorebot ask "Who owns billing?" --channel general')
    async with open_app(settings) as app:
        known = await channel_named(app.services.store, channel)
        await _embed_newest(app)
        can_approve = yes or sys.stdin.isatty()
        if not can_approve and (asking := [t.name for t in app.services.tools if isinstance(t, OwnTool) and t.asks]):
            print(f"With no terminal to ask at, these tools need --yes: {', '.join(asking)}.", file=sys.stderr)
        conversation = Conversation(app.inbox, known, local_person(user), app.services.clock, mode, can_approve)
        reply = await _after_approvals(conversation, await conversation.say(text.strip()), yes=yes)
        if isinstance(reply, CommandReply) and reply.failed:
            raise OperatorError(reply.text)
        if as_json:
            answer = reply if isinstance(reply, Answer) else Answer("", "command")
            fields = {"answer": text_of(reply), "route": answer.route, "sources": list(map(as_source, answer.sources))}
            print(json.dumps(fields | {"model_calls": answer.model_calls, "tokens": answer.tokens}), flush=True)
        elif isinstance(reply, Answer) and sys.stdout.isatty():
            show_reply(reply)
            for offer in reply.offers:
                show(text_of(offer))
        else:
            show(text_of(reply))
        await app.periodic_jobs.run_once(known.id)


async def _after_approvals(
    conversation: Conversation, reply: Answer | CommandReply, *, yes: bool
) -> Answer | CommandReply:
    """Put each offered tool call to the asker, and return the answer that follows from those which they approve."""
    seen: set[str] = set()
    waiting: list[CommandReply] = []
    while isinstance(reply, Answer) and len(seen) < MAX_STEPS:
        waiting += [offer for offer in reply.offers if offer.approves_call]
        if not (offer := next((each for each in waiting if each.text not in seen), None)):
            break
        seen.add(offer.text)
        if yes or typer.confirm(f"{printable(offer.text)}\n{offer.buttons[0].label}?", err=True):
            before, reply = reply, await conversation.say(offer.buttons[0].command)
            if isinstance(reply, Answer):
                calls, tokens = before.model_calls + reply.model_calls, before.tokens + reply.tokens
                reply = replace(reply, model_calls=calls, tokens=tokens)
    if isinstance(reply, Answer):
        return replace(reply, offers=tuple(offer for offer in reply.offers if offer.text not in seen))
    return reply
