"""Reading from the store all that might go into a question's prompt, by the channel's kind of memory."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, takewhile, zip_longest

from bot.config.channel_settings import ChannelSettings
from bot.config.settings import Settings
from bot.context.transcript import Excerpt
from bot.execution.overlap import both
from bot.llm import tokens
from bot.memory import entities
from bot.memory.kinds import KINDS, Kind
from bot.memory.message_index import MessageIndex
from bot.memory.recall import Recall
from bot.memory.search import Recalled
from bot.text.dates import zone_of
from bot.text.language import says_i
from memory_store.chat.dialogues import HOUR, Dialogue, in_order
from memory_store.reader import Reader
from memory_store.records import Fact, Message, Question, ReadAccess, Summary

_RECENT = 200
_BUFFER = 2000
_EARLIER_VALUES = 3
_TURNS_BEFORE, _LINES_BEFORE = 3, 2  # of its conversation, or else of the channel, that help to search for a question
_CHARACTERS_BEFORE = 300  # of each
_TOKENS_PER_HEAD = 25
_OTHER_CHANNELS = 3
_LEADING = 8  # excerpts, whose facts and summaries compete for the prompt
_RECALLED_FACTS = 8
_CHANNEL = re.compile(r"#([\w-]+)")


@dataclass(frozen=True, kw_only=True)
class Memory:
    """What memory offers a prompt. Each sequence starts with what matters most; summaries start with the oldest."""

    settings: ChannelSettings
    dialogue: Dialogue  # the conversation under way
    before: Sequence[Message]  # the few messages to which the question may refer
    recent: Sequence[Message]
    summaries: Sequence[Summary]
    summaries_elsewhere: Mapping[int, Sequence[Summary]]  # by the id of another readable channel
    facts: Mapping[Fact, Sequence[Fact]]  # each with those that it replaced
    recalled: Recalled
    linked: Sequence[Excerpt] = ()  # the conversations that the question links to
    has_closed_link: bool = False  # to a message that is not remembered, or may not be shown
    is_partial: bool = False  # only a shortlist was searched

    @property
    def kind(self) -> Kind:
        return KINDS[self.settings.memory]


def turn_limit(settings: ChannelSettings) -> int | None:
    """Return the most tokens for the conversation under way. It has a limit of its own only if somebody set one."""
    is_set = "token_limit" in settings.model_fields_set and not KINDS[settings.memory].is_raw
    return settings.token_limit if is_set else None


def with_what_came_before(text: str, before: Sequence[Message]) -> str:
    """Return a question with what people said just before it, to search by."""
    return " ".join([text, *(message.text[:_CHARACTERS_BEFORE] for message in before if message.author)])


def as_shown(dialogue: Dialogue, access: ReadAccess, now: float) -> Dialogue:
    """Keep what the channel's kind of memory shows of a conversation, and what may be read there now."""
    settings = ChannelSettings.of(access.home)
    kind, readable = KINDS[settings.memory], list(filter(access.may_show, dialogue.messages))
    chosen = {m.external_id for m in kind.turns(readable[::-1], settings, now) if m.author}  # with their replies
    chosen.update(m.reply_to or "" for m in readable[-1:] if not m.author)  # the last exchange always stays
    messages = [
        m
        for m in readable
        if (m.external_id if m.author else m.reply_to) in chosen or (kind.keeps_thread and m.id in dialogue.above)
    ]
    ids = {message.id for message in messages}
    summaries = [s for s in dialogue.summaries if kind.has_summary and access.may_show(s.summary) and s.covers & ids]
    return replace(dialogue, messages=messages, summaries=summaries)


async def gather(reader: Reader, recall: Recall, budgets: Settings, question: Question, dialogue: Dialogue) -> Memory:
    searched = with_what_came_before(question.text or "", _before(question, dialogue, ()))
    async with recall.turn(reader.access, searched) as index:
        return await _gather(reader, recall, index, budgets, question, dialogue)


async def _gather(
    reader: Reader, recall: Recall, index: MessageIndex, budgets: Settings, question: Question, dialogue: Dialogue
) -> Memory:
    access = reader.access
    channel, settings, text = access.home, ChannelSettings.of(access.home), question.text or ""
    kind = KINDS[settings.memory]
    recent = await _recent(reader, question, dialogue)
    before = _before(question, dialogue, recent)

    async def derived() -> tuple[list[Summary], list[Fact]]:
        roots = await reader.summaries(channel.id) if kind.has_summary else []
        if not kind.fact_steps:
            return roots, []
        hops, widened = kind.fact_steps, with_what_came_before(text, before)
        return roots, await entities.facts_for(reader, index, text, question.asker, hops=hops, or_else=widened)

    sure_to_fit = latest_turns(
        dialogue, min(turn_limit(settings) or budgets.context_tokens, budgets.context_tokens // 2)
    )
    skip = [*filter(None, [question.message_id]), *(message.id for message in sure_to_fit)]
    asker, room = question.asker, budgets.memory_tokens
    recalling = recall.conversations(index, text, room, zone=zone_of(asker), asker=asker, skip=skip, after=before)
    recalled, (summaries, named) = await both(recalling, derived())
    leading = recalled.excerpts[:_LEADING] if kind.is_selective else []
    elsewhere, facts = await both(
        _summaries_elsewhere(reader, text, leading), _facts(reader, index, text, named, leading)
    )
    return Memory(
        settings=settings,
        dialogue=dialogue,
        before=before,
        recent=recent,
        summaries=summaries,
        summaries_elsewhere=elsewhere if kind.is_selective else {},
        facts=facts,
        recalled=recalled,
        is_partial=index.is_shortlist,
    )


def latest_turns(dialogue: Dialogue, room: int) -> list[Message]:
    """Return the turns that take about `room` tokens, newest first."""
    newest_first = dialogue.messages[::-1]
    sizes = accumulate(tokens.count(message.text) + _TOKENS_PER_HEAD for message in newest_first)
    return list(newest_first[: sum(1 for _ in takewhile(lambda size: size <= room, sizes))])


async def _recent(reader: Reader, question: Question, dialogue: Dialogue) -> list[Message]:
    """Return the channel's latest talk outside the conversation, newest first.

    The bot's replies in other conversations count only for an hour, and not in a DM. A fresh start also leaves out the
    asker's earlier exchanges.
    """
    channel, settings = reader.access.home, ChannelSettings.of(reader.access.home)
    kind, is_direct = KINDS[settings.memory], channel.kind == "direct"
    if is_direct and not kind.is_raw:
        return []
    latest = in_order(await reader.latest(question.time, _BUFFER if kind.is_raw else _RECENT))
    own = [m for m in latest if m.author == question.asker and m.time <= dialogue.closed_at]
    closed = await reader.addressed([m.id for m in own]) if own else set()
    gone = {question.external_id, *(m.external_id for m in own if m.id in closed)}
    talk = [m for m in reversed(latest) if (m.external_id if m.author else m.reply_to) not in gone]
    talk = [m for m in talk if m.author or kind.is_raw or question.time - m.time < HOUR]
    in_turns = set(dialogue.messages)
    return [message for message in kind.recent(talk, settings, question.time) if message not in in_turns]


def _before(question: Question, dialogue: Dialogue, recent: Sequence[Message]) -> list[Message]:
    """Return what a question replies to, its last turns and its thread's opening, or else the talk that it joins."""
    if not dialogue.messages:
        lines = [] if question.stands_alone else recent[:_LINES_BEFORE]
        return [message for message in lines if question.time - message.time < HOUR]
    newest_first = dialogue.messages[::-1]
    last = sorted(newest_first, key=lambda message: message.external_id != question.reply_to)
    return [m for n, m in enumerate(last) if n < _TURNS_BEFORE or m.external_id == question.thread]


async def _facts(
    reader: Reader, index: MessageIndex, text: str, named: Sequence[Fact], leading: Sequence[Excerpt]
) -> dict[Fact, list[Fact]]:
    """Return by turns the facts of the best excerpts and those of what the question names, each with its history."""
    said = [*(excerpt.best for excerpt in leading), *(message for excerpt in leading for message in excerpt.messages)]
    found = await reader.facts_resting_on(said, index.facts_matching(text), _RECALLED_FACTS) if said else []
    if found and (index.members_in(text) or says_i(text)):  # what holds for somebody else would be taken for theirs
        found = [f for f in found if f in named or f.subject.key[0] != "@" or f.kind == "decision" or f.has_history]
    facts = list(dict.fromkeys(filter(None, chain(*zip_longest(found, named)))))
    histories = await reader.history(facts, _EARLIER_VALUES) if any(fact.has_history for fact in facts) else {}
    return {fact: histories.get(fact.id, []) for fact in facts}


async def _summaries_elsewhere(reader: Reader, text: str, leading: Sequence[Excerpt]) -> dict[int, list[Summary]]:
    """Return other channels' summaries: all if the question names the channel, or else those of its best matches."""
    access, names = reader.access, set(_CHANNEL.findall(text))
    others = {id_: access.by_id[id_].name for id_ in access.channel_ids if id_ != access.home.id}
    named = [id_ for id_, name in others.items() if name in names]
    best = [excerpt.best for excerpt in leading if excerpt.matches and excerpt.best.summarised]
    wanted = dict.fromkeys([*named, *(message.channel_id for message in best)])
    chosen = [id_ for id_ in wanted if id_ in others][:_OTHER_CHANNELS]

    def is_relevant(root: Summary) -> bool:
        times = (message.time for message in best if message.channel_id == root.channel_id)
        return root.channel_id in named or any(root.start <= time <= root.end for time in times)

    found = await asyncio.gather(*map(reader.summaries, chosen))
    return {id_: list(filter(is_relevant, roots)) for id_, roots in zip(chosen, found, strict=True)}
