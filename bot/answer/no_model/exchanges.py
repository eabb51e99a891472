"""Choosing the few messages of recalled conversations that are worth quoting, and writing them out for people."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from bot.answer.no_model.intents import is_statement
from bot.answer.no_model.statements import states_something
from bot.context.attribution import attribution, dated, elsewhere
from bot.context.query import keywords_in
from bot.context.transcript import Excerpt, Repeats
from bot.embedding.classifier import Classifier
from bot.memory.search import Recalled
from bot.text.language import says
from bot.text.markdown import plain, said
from bot.translation import day, tr_n
from memory_store.chat.turn_ids import turn_id
from memory_store.reader import Reader
from memory_store.records import Message, ReadAccess

CANDIDATES = 8  # excerpts

_LEAST_RELEVANCE, _SURE = 0.3, 0.9  # between these, only what matches by its own words or meaning is quoted
_LINES, _LINES_OF_A_RUNNER_UP, _LINES_OF_A_CHANGE = 7, 5, 3
_SHORTEST_REPORT = 20  # characters
_CHARACTERS, _CHARACTERS_OF_THE_BEST = 220, 400
_SHARED_TERMS = 2


@dataclass(frozen=True)
class Exchange:
    """Some messages of one conversation."""

    messages: dict[Message, int]  # each with its position in the conversation, in that order
    best: Message
    repeats: Repeats | None = None
    matches: bool = True  # by its own words or meaning, and not merely as the nearest that there is
    sure: bool = True  # that it is about the question. Talk about a neighbouring subject often matches too


async def talk_among(reader: Reader, intents: Classifier, messages: Collection[Message]) -> set[Message]:
    """Leave out the bot's replies, and what was addressed to it without stating anything."""
    addressed = await reader.addressed([message.id for message in messages])
    return {m for m in messages if m.author and (m.id not in addressed or await is_statement(m.text, intents))}


def answering(recalled: Recalled, talk: Collection[Message], question: str) -> list[Exchange]:
    """Return the best exchange, a runner-up and a later change, oldest first so that a correction comes last."""
    asked = set(keywords_in(question))
    found = _by_conversation(recalled.excerpts[:CANDIDATES], talk, asked)
    likely = [each for each in found if each.matches or recalled.relevance >= _SURE]
    if not likely or recalled.relevance < _LEAST_RELEVANCE:
        return []
    first = likely[0]
    chosen = {first.best: shortened(first, _LINES)}
    if len(likely) > 1 and _adds_to(likely[1], first, asked):
        chosen[likely[1].best] = shortened(likely[1], _LINES_OF_A_RUNNER_UP)
    for each in found:
        if each.best not in chosen and (change := _change_in(each, first, asked)):
            chosen[each.best] = shortened(replace(each, best=change), _LINES_OF_A_CHANGE)
            break
    return sorted(chosen.values(), key=lambda each: each.best.time)


def _by_conversation(excerpts: Sequence[Excerpt], talk: Collection[Message], asked: set[str]) -> list[Exchange]:
    """Join the excerpts of each conversation, best first. A line of a standup counts only if it is the best of all."""
    found: dict[int, Exchange] = {}
    for excerpt in excerpts:
        messages = {message: at for message, at in excerpt.messages.items() if message in talk}
        if excerpt.best not in messages or not any(states_something(message.text) for message in messages):
            continue
        if _is_from_a_round(excerpt):
            if found:
                continue
            messages = {excerpt.best: messages[excerpt.best]}
        matches = excerpt.matches or 2 * len(asked & _terms(messages)) > len(asked)
        sure = matches if excerpt.stands_out is None else excerpt.stands_out
        known = found.setdefault(excerpt.conversation, Exchange({}, excerpt.best, excerpt.repeats, matches, sure))
        known.messages.update(messages)
    return list(found.values())


def _is_from_a_round(excerpt: Excerpt) -> bool:
    """Whether an excerpt is part of a round of reports, such as a standup, where nobody asks or replies."""
    messages = excerpt.messages
    talks = any(m.thread or m.reply_to or "?" in m.text or len(m.text) < _SHORTEST_REPORT for m in messages)
    return not talks and 1 < len({m.speaker for m in messages}) == len(messages) < excerpt.length


def shortened(exchange: Exchange, most: int) -> Exchange:
    """Keep the best message, the opening of its thread, what sounds like an outcome, and then the nearest messages."""
    positions, best = exchange.messages, exchange.best
    threads, last = {message.thread for message in positions}, max(positions.values())

    def distance(message: Message) -> float:
        after = positions[message] - positions[best]
        if after and message.external_id in threads:
            return 0.25
        if after > 0 and (says(message.text, "decision") or says(message.text, "change")):
            return 0.5
        if after > 0 and message.thread and positions[message] >= last - 1:
            return 1.5
        return after if after >= 0 else -1.6 * after  # answers follow their subject

    kept = sorted(sorted(positions, key=distance)[:most], key=positions.__getitem__)
    return replace(exchange, messages={message: positions[message] for message in kept})


def written(exchange: Exchange, access: ReadAccess, zone: tzinfo) -> str:
    """Return an exchange as one block quotation. A message of a later day than the one before it has its own date."""
    first, *rest = exchange.messages
    note = ""
    if repeats := exchange.repeats:
        since = day(datetime.fromtimestamp(repeats.first, zone))
        # Translators: {n} counts the messages that are like a quoted one.
        alike = tr_n("{n} like this since {date}", "{n} like this since {date}", repeats.count, date=since)
        note = f" ({alike})"
    if not rest:
        return f"> {said(first.text)}\n> — {attribution(first, access, zone)}{note}"
    lines, before = list[str](), first
    for message, position in exchange.messages.items():
        if position > exchange.messages[before] + 1:
            lines[-1] += " \\[…\\]"
        days = {datetime.fromtimestamp(each.time, zone).date() for each in (before, message)}
        when = f" ({dated(message, zone)})" if len(days) > 1 else ""
        words = said(message.text, _CHARACTERS_OF_THE_BEST if message == exchange.best else _CHARACTERS)
        lines.append(f"> **{plain(message.speaker)}**{when}: {words}{note if message == exchange.best else ''}")
        before = message
    cited = exchange.best if turn_id(first.external_id) else first  # for its minute
    source = ", ".join(filter(None, [elsewhere(first, access), dated(cited, zone)]))
    return "  \n".join([*lines, f"> — {source}"])  # without the two spaces, Markdown would join the lines


def _adds_to(second: Exchange, first: Exchange, asked: set[str]) -> bool:
    """Whether a runner-up is worth its room. The better the first fits the question's words, the better it must fit."""
    held = asked & _terms(second.messages)
    if not first.matches:
        return True
    return held == asked if asked <= _terms([first.best]) else second.matches or bool(held)


def _change_in(later: Exchange, first: Exchange, asked: set[str]) -> Message | None:
    """Return a later message that speaks of a change to what an exchange is about, if there is one."""
    subject, end = _terms(first.messages), max(message.time for message in first.messages)
    for message in later.messages:
        shared = {term for term in subject & _terms([message]) if len(term) > 3}
        if message.time > end and len(shared) + len(shared & asked) > _SHARED_TERMS and says(message.text, "change"):
            return message
    return None


def _terms(messages: Collection[Message]) -> set[str]:
    return {term for message in messages for term in keywords_in(message.text[:1000])}
