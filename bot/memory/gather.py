"""Reading from the store all that might go into a question's prompt, by the channel's kind of memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.channel_settings import ChannelSettings
from bot.memory import entities
from bot.memory.recall import Hit, Recall
from memory_store.records import Fact, Message, Question, Reach, Summary
from memory_store.store import Store

_RECENT = 200
_BUFFER = 2000
_HITS = 12
_LINES_FOR_PRONOUNS = 6
_EARLIER_VALUES = 3


@dataclass(frozen=True)
class Memory:
    """Each sequence starts with what matters most, except the summaries, which start with the oldest."""

    settings: ChannelSettings
    thread: Sequence[Message]
    recent: Sequence[Message]
    summaries: Sequence[Summary]
    facts: Mapping[Fact, Sequence[Fact]]  # each with those that it replaced
    hits: Sequence[Hit]


async def gather(store: Store, recall: Recall, reach: Reach, question: Question, text: str) -> Memory:
    channel, settings = reach.home, ChannelSettings.of(reach.home)
    kind = settings.memory

    def before(messages: Sequence[Message]) -> list[Message]:
        return [m for m in messages if m.time <= question.time and m.id != question.message_id]

    thread = before(await store.messages.thread(channel.id, question.thread, question.reply_to, _RECENT))
    recent = before(await store.messages.latest(channel.id, question.time, _BUFFER if kind == "buffer" else _RECENT))
    lately = " ".join(message.text[:500] for message in (thread or recent)[:3] if message.author)

    summaries = await store.summaries.roots(channel.id) if kind in ("combined", "summary", "summary-buffer") else []
    facts: list[Fact] = []
    if kind in ("combined", "entity", "knowledge-graph"):
        about = f"{text} {lately}" if entities.refers_back(text) else text
        keys = await entities.named_in(store, reach, about, question.asker)
        facts = await entities.known_of(store, reach, about, keys, hops=2 if kind == "knowledge-graph" else 1)
    histories = await store.facts.history(facts, _EARLIER_VALUES)

    skip = [question.message_id] if question.message_id else []
    hits = await recall.search(reach, text, _HITS, skip)

    if kind == "window":
        thread, recent = _last_exchanges(thread, settings.window), _last_exchanges(recent, settings.window)
    elif kind == "summary":
        recent = [message for message in recent if not message.summarised]
    elif kind in ("entity", "knowledge-graph"):
        recent = [message for n, message in enumerate(recent) if n < _LINES_FOR_PRONOUNS or not message.mined]
    return Memory(settings, thread, recent, summaries, {fact: histories[fact.id] for fact in facts}, hits)


def _last_exchanges(newest_first: list[Message], count: int) -> list[Message]:
    """An exchange is somebody's message, with the bot's reply if there was one."""
    starts = [n for n, message in enumerate(newest_first) if message.author]
    return newest_first[: starts[count - 1] + 1] if len(starts) >= count else newest_first
