"""Reading from the store all that might go into a question's prompt, by the channel's kind of memory."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.config.channel_settings import ChannelSettings
from bot.context.query import terms_in
from bot.context.transcript import Excerpt
from bot.execution.overlap import both
from bot.memory import entities, tracking
from bot.memory.recall import Recall
from bot.memory.search import Recalled
from bot.text.dates import zone_of
from memory_store.records import Fact, Message, Question, ReadAccess, Summary
from memory_store.store import Store

_RECENT = 200
_BUFFER = 2000
_CURRENT_SECONDS, _DAY = 7200, 86_400
_LINES_OF_THE_DAY = 12
_LINES_FOR_PRONOUNS = 6
_EARLIER_VALUES = 3
_FOLLOW_UP_SECONDS = 3600
_FOLLOWED = 4
_SELF_SUFFICIENT = 4  # terms
_OTHER_CHANNELS = 3
_CHANNEL = re.compile(r"#([\w-]+)")
_CONTINUES = re.compile(r"(?:and|but|so|what about|how about)\b", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Memory:
    """What memory offers a prompt. Each sequence starts with what matters most; summaries start with the oldest."""

    settings: ChannelSettings
    thread: Sequence[Message]
    recent: Sequence[Message]
    summaries: Sequence[Summary]
    summaries_elsewhere: Mapping[int, Sequence[Summary]]  # by the id of another of the asker's channels
    facts: Mapping[Fact, Sequence[Fact]]  # each with those that it replaced
    recalled: Recalled
    followed: Sequence[Message]  # the messages that the question follows up, if any
    linked: Sequence[Excerpt] = ()  # the conversations that the question links to
    has_closed_link: bool = False  # to a message that is not remembered, or may not be shown
    topic: str  # the text to search for: the question, with what it follows if it is a short follow-up


async def gather(store: Store, recall: Recall, access: ReadAccess, question: Question, text: str, room: int) -> Memory:
    async with recall.turn(access):
        return await _gather(store, recall, access, question, text, room)


async def _gather(store: Store, recall: Recall, access: ReadAccess, question: Question, text: str, room: int) -> Memory:
    channel, settings = access.home, ChannelSettings.of(access.home)
    kind = settings.memory

    def before(messages: Sequence[Message]) -> list[Message]:
        return [m for m in messages if m.time <= question.time and m.id != question.message_id]

    async def talk() -> tuple[list[Message], list[Message]]:
        is_reply, most = question.thread or question.reply_to, _BUFFER if kind == "buffer" else _RECENT
        above = await store.messages.thread(channel.id, question.thread, question.reply_to, _RECENT) if is_reply else []
        return before(above), before(await store.messages.latest(channel.id, question.time, most))

    index, (thread, recent) = await both(recall.index(access), talk())
    lately = " ".join(message.text[:500] for message in (thread or recent)[:3] if message.author)

    async def derived() -> tuple[list[Summary], dict[Fact, list[Fact]]]:
        roots = await store.summaries.roots(channel.id) if kind in ("combined", "summary", "summary-buffer") else []
        if kind not in ("combined", "entity", "knowledge-graph"):
            return roots, {}
        about, hops = f"{text} {lately}" if entities.refers_back(text) else text, 2 if kind == "knowledge-graph" else 1
        facts = await tracking.called_for(store, access, text, question.asker)
        facts += await entities.facts_for(store, index, about, question.asker, hops=hops)
        histories = await store.facts.history(facts, _EARLIER_VALUES) if any(f.replaces for f in facts) else {}
        return roots, {fact: [] if fact.kind == "done" else histories.get(fact.id, []) for fact in facts}

    is_follow_up = _is_follow_up(question, text, thread or recent)
    is_short = len(terms_in(text)) < _SELF_SUFFICIENT
    leans_on = access.readable((thread or recent) if is_follow_up else thread if is_short else [])
    asker, skip = question.asker, [question.message_id] if question.message_id else []
    recalling = recall.conversations(index, text, room, zone=zone_of(asker), asker=asker, skip=skip, after=leans_on[:2])
    recalled, (summaries, known) = await both(recalling, derived())
    followed = thread or (recent[:_FOLLOWED] if is_follow_up else [])
    topic = _topic(question, text, followed) if is_follow_up and is_short else text

    if kind == "combined":
        recent = _still_recent(question, recent, text)
    elif kind == "window":
        thread, recent = _last_exchanges(thread, settings.window), _last_exchanges(recent, settings.window)
    elif kind == "summary":
        recent = [message for message in recent if not message.summarised]
    elif kind in ("entity", "knowledge-graph"):
        recent = [message for n, message in enumerate(recent) if n < _LINES_FOR_PRONOUNS or not message.mined]
    return Memory(
        settings=settings,
        thread=thread,
        recent=recent,
        summaries=summaries,
        summaries_elsewhere=await _summaries_elsewhere(store, access, text, recalled) if kind == "combined" else {},
        facts=known,
        recalled=recalled,
        followed=followed,
        topic=topic,
    )


async def _summaries_elsewhere(
    store: Store, access: ReadAccess, text: str, recalled: Recalled
) -> dict[int, list[Summary]]:
    """Return the summaries of the asker's other channels that the question names, or that hold its best matches."""
    own, names = {channel.id: channel.name for channel in access.own}, set(_CHANNEL.findall(text))
    wanted = [id_ for id_, name in own.items() if name in names]
    wanted += [excerpt.best.channel_id for excerpt in recalled.excerpts[:_OTHER_CHANNELS] if excerpt.matches]
    chosen = [id_ for id_ in dict.fromkeys(wanted) if id_ in own][:_OTHER_CHANNELS]
    return dict(zip(chosen, await asyncio.gather(*map(store.summaries.roots, chosen)), strict=True))


def _is_follow_up(question: Question, text: str, before: Sequence[Message]) -> bool:
    follows = before and (question.thread or question.reply_to or question.time - before[0].time < _FOLLOW_UP_SECONDS)
    return bool(follows and (entities.refers_back(text) or _CONTINUES.match(text) or not terms_in(text)))


def _topic(question: Question, text: str, followed: Sequence[Message]) -> str:
    """Return a follow-up with the last thing that a person said before it, and its thread's opening."""
    said = sorted((message for message in followed if message.author), key=lambda message: -message.time)
    opening = [message for message in said[1:] if message.external_id == question.thread]
    return " ".join([text, *(message.text[:300] for message in (*said[:1], *opening))])


def _still_recent(question: Question, newest_first: Sequence[Message], text: str) -> list[Message]:
    """Keep all of the last hours, less of the last day, and of older talk only what a question may refer to."""
    least = _LINES_FOR_PRONOUNS if entities.refers_back(text) or question.channel.kind == "direct" else 2
    return [
        message
        for n, message in enumerate(newest_first)
        if n < least or question.time - message.time < (_DAY if n < _LINES_OF_THE_DAY else _CURRENT_SECONDS)
    ]


def _last_exchanges(newest_first: list[Message], count: int) -> list[Message]:
    """Keep the last `count` exchanges. An exchange is somebody's message, with the bot's reply if there was one."""
    starts = [n for n, message in enumerate(newest_first) if message.author]
    return newest_first[: starts[count - 1] + 1] if len(starts) >= count else newest_first
