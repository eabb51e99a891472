"""Finding the questions that got no good answer, and grouping them by topic, with no model call."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Literal

import numpy as np

from bot.answer.help_channel.open_questions import (
    MOST_SCORED,
    Questions,
    called_by,
    is_answered,
    is_put_to,
    topic_terms,
)
from bot.answer.help_channel.replies import admissions_among
from bot.answer.no_model.intents import is_statement
from bot.embedding.calibration import UNCHANGED, Calibration
from bot.embedding.similarity import cosines_among
from bot.services import Services
from bot.translation import tr, tr_later
from memory_store.answers.feedback import Handling, Vote
from memory_store.answers.schedules import run_of
from memory_store.reader import Reader
from memory_store.records import Message, Trace

Why = Literal["unanswered", "bot could not", "thumbs down", "person asked for"]

DEFAULT_DAYS, MOST_DAYS = 30, 3650

_REASONS: dict[Why, str] = {
    # Translators: why a question counts as a gap: nobody answered it.
    "unanswered": tr_later("unanswered"),
    # Translators: why a question counts as a gap: the bot could not answer it.
    "bot could not": tr_later("bot could not"),
    # Translators: why a question counts as a gap: its answer was voted down.
    "thumbs down": tr_later("thumbs down"),
    # Translators: why a question counts as a gap: somebody pressed "Ask a person".
    "person asked for": tr_later("person asked for"),
}
_MOST_GAPS = 1000  # the latest are grouped
_MOST_MESSAGES = 50_000  # of a channel
_FOLLOWING = 50  # messages
_SAME_MEANING, _SAME_WORDS = 0.5, 0.5  # a cosine, and a share of the shorter question's terms
_SEARCHES = {"search_memory", "search_documents", "read_conversation"}


@dataclass(frozen=True)
class Gap:
    question: Message
    why: Why
    trace: Trace | None = None  # of the bot's answer, if it gave one


@dataclass(frozen=True)
class Topics:
    groups: list[list[Gap]]  # the largest first, and in each the latest gap
    is_partial: bool  # only the latest part of the period was read


async def gaps_by_topic(services: Services, readers: Sequence[Reader], since: float) -> Topics:
    """Return the gaps since a time in each reader's own channel, grouped across those channels."""
    found, possible, is_partial, embedder = list[Gap](), list[list[Gap]](), False, services.embedder
    for reader in readers:
        messages, votes = await reader.talk_since(since, _MOST_MESSAGES), await reader.votes()
        dislikes = [vote for vote in votes if not vote.helped and vote.time >= since]
        disliked = await reader.messages({vote.row_id for vote in dislikes})  # they may be older than their votes
        earliest = min([since, *(message.time for message in disliked)])
        handling = await services.store.feedback.handling(reader.access.home.id, earliest)
        found += await _disliked(services, disliked, dislikes, handling)
        listed = {vote.row_id for vote in dislikes if not vote.run_id}
        admissions = await admissions_among(services, [message for message in messages if not message.author])
        each = await asyncio.to_thread(list, _possible_gaps(messages, handling, votes, admissions))
        possible.append([gap for gap in each if gap.question.id not in listed and not await _was_told(services, gap)])
        is_partial |= len(messages) == _MOST_MESSAGES
    found += await _latest_real(services, possible)
    gaps = sorted(found, key=lambda gap: gap.question.time)[-_MOST_GAPS:]
    vectors = await services.store.search.vectors([g.question.id for g in gaps], embedder.model) if embedder else {}
    groups = await asyncio.to_thread(grouped, gaps, vectors, embedder.calibration if embedder else UNCHANGED)
    return Topics(groups, is_partial or len(found) > len(gaps))


async def _disliked(
    services: Services, questions: Sequence[Message], votes: Sequence[Vote], handling: Mapping[str, Handling]
) -> list[Gap]:
    """Return a gap for each answer that was voted down. A schedule's run has the schedule's text and its own time."""
    by_id, gaps = {message.id: message for message in questions}, []
    for row_id, run_id in dict.fromkeys((vote.row_id, vote.run_id) for vote in votes if vote.row_id in by_id):
        question = by_id[row_id]
        if run := run_of(run_id or ""):
            schedule = await services.store.schedules.get(run.schedule_id)
            is_same = schedule and schedule.message_id == run.message_id
            question = replace(question, text=schedule.text if schedule and is_same else question.text, time=run.due)
        handled = handling.get(run_id or question.external_id)
        gaps.append(Gap(question, "thumbs down", handled.trace if handled else None))
    return gaps


async def _latest_real(services: Services, by_channel: Sequence[Sequence[Gap]]) -> list[Gap]:
    """Return the possible gaps that did ask something, looking back only until there are more than are shown."""
    scored = {gap.question for gaps in by_channel for gap in gaps[-MOST_SCORED:]}
    waiting, real = sorted(chain(*by_channel), key=lambda gap: gap.question.time), list[Gap]()
    while waiting and len(real) <= _MOST_GAPS:
        waiting, portion = waiting[:-MOST_SCORED], waiting[-MOST_SCORED:]
        questions = await Questions.among(services, (gap.question for gap in portion if gap.question in scored))
        real[:0] = await asyncio.to_thread(list, filter(partial(_is_real, questions), portion))
    return real


async def _was_told(services: Services, gap: Gap) -> bool:
    """Whether the bot, with no model, took a message for something to remember."""
    is_quote = gap.why == "bot could not" and gap.trace is not None and gap.trace.route == "quote"
    return is_quote and await is_statement(gap.question.text, services.intents)


def _is_real(questions: Questions, gap: Gap) -> bool:
    if gap.why == "unanswered":
        return questions.is_open(gap.question)
    return not (gap.why == "bot could not" and questions.is_small_talk(gap.question))


def _possible_gaps(
    messages: Sequence[Message], handling: Mapping[str, Handling], votes: Sequence[Vote], admissions: Collection[int]
) -> Iterator[Gap]:
    """Yield the messages that got no good answer, whether or not they asked for one."""
    replies: defaultdict[str | None, list[Message]] = defaultdict(list)
    for message in messages:
        for parent in {message.thread, message.reply_to} - {None}:
            replies[parent].append(message)
    names = called_by({message.author.name for message in messages if message.author})
    liked = {vote.message_id for vote in votes if vote.helped}
    for n, message in enumerate(messages):
        if not message.author or message.author.is_bot:
            continue
        handled, id_ = handling.get(message.external_id), message.external_id
        if handled and handled.escalated:
            yield Gap(message, "person asked for", handled.trace)
        elif handled and handled.addressed:
            admitted = any(reply.id in admissions and reply.time == message.time for reply in replies[id_])
            if id_ not in liked and _is_miss(handled, admitted):
                yield Gap(message, "bot could not", handled.trace)
        elif not (message.thread or message.reply_to or (handled and handled.trace)):
            later = [*replies[id_], *messages[n + 1 : n + _FOLLOWING]]
            if not (is_answered(message, later) or is_put_to(message.text, names)):
                yield Gap(message, "unanswered")


def _is_miss(handled: Handling, admitted: bool) -> bool:
    """Whether the bot lacked a source that it needed, which it does not for general knowledge."""
    trace = handled.trace
    if not trace or trace.route in ("refused", "command"):
        return False
    searched = trace.route == "quote" or bool(trace.tools and set(trace.tools) <= _SEARCHES)
    return admitted or (searched and not (trace.messages or trace.passages))


def reasons(group: Sequence[Gap]) -> str:
    return ", ".join(f"{tr(_REASONS[why])}: {count}" for why, count in Counter(gap.why for gap in group).most_common())


def grouped(gaps: Sequence[Gap], vectors: Mapping[int, bytes], calibration: Calibration) -> list[list[Gap]]:
    """Group gaps that share their meaning or words. The largest group comes first, and in each the latest gap."""
    latest = sorted(gaps, key=lambda gap: -gap.question.time)
    terms = [topic_terms(gap.question.text) for gap in latest]
    cosines = np.zeros((len(latest), len(latest)))
    known = [n for n, gap in enumerate(latest) if gap.question.id in vectors]
    blobs = [vectors[latest[n].question.id] for n in known]
    if len(set(map(len, blobs))) == 1:
        matrix = np.frombuffer(b"".join(blobs), np.int8).reshape(len(known), -1)
        cosines[np.ix_(known, known)] = calibration.apply(cosines_among(matrix))

    def alike(one: int, other: int) -> bool:
        shared, fewest = terms[one] & terms[other], min(len(terms[one]), len(terms[other]))
        by_words = len(shared) >= max(min(2, fewest), _SAME_WORDS * fewest, 1)
        return by_words or bool(cosines[one, other] >= _SAME_MEANING)

    groups: list[list[int]] = []
    for n in range(len(latest)):
        if group := next((each for each in groups if alike(each[0], n)), None):
            group.append(n)
        else:
            groups.append([n])
    return [[latest[n] for n in group] for group in sorted(groups, key=len, reverse=True)]
