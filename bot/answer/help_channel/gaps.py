"""Finding the questions that got no good answer, and grouping them by topic, with no model call."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bot.answer.help_channel.open_questions import (
    admits_no_answer,
    is_answered,
    is_open_question,
    is_put_to,
    topic_terms,
)
from bot.answer.no_model.intents import intent_of
from bot.embedding.calibration import Calibration
from bot.embedding.similarity import cosines_among
from memory_store.answers.feedback import Handling, Vote
from memory_store.records import Message

Why = Literal["unanswered", "bot could not", "thumbs down", "person asked for"]

MOST_GAPS = 1000  # the latest are grouped

_FOLLOWING = 50  # messages
_SAME_MEANING, _SAME_WORDS = 0.6, 0.5  # a cosine, and a share of the shorter question's terms
_SEARCHES = {"search_memory", "search_documents", "read_conversation"}


@dataclass(frozen=True)
class Gap:
    question: Message
    why: Why


def gaps_among(messages: Sequence[Message], handling: Mapping[str, Handling], votes: Sequence[Vote]) -> Iterator[Gap]:
    """Yield the gaps among a channel's messages, which come oldest first."""
    replies: defaultdict[str | None, list[Message]] = defaultdict(list)
    for message in messages:
        for parent in {message.thread, message.reply_to} - {None}:
            replies[parent].append(message)
    names = {message.author.name for message in messages if message.author}
    disliked = {vote.message_id for vote in votes if not vote.helped}
    liked = {vote.message_id for vote in votes if vote.helped}
    for n, message in enumerate(messages):
        if not message.author or message.author.is_bot:
            continue
        handled, id_ = handling.get(message.external_id), message.external_id
        if id_ in disliked:
            yield Gap(message, "thumbs down")
        elif handled and handled.escalated:
            yield Gap(message, "person asked for")
        elif handled and handled.addressed:
            if id_ not in liked and _is_miss(message, handled, replies[id_]):
                yield Gap(message, "bot could not")
        elif not (message.thread or message.reply_to or (handled and handled.trace)) and is_open_question(message.text):
            later = [*replies[id_], *messages[n + 1 : n + _FOLLOWING]]
            if not (is_answered(message, later) or is_put_to(message.text, names)):
                yield Gap(message, "unanswered")


def _is_miss(question: Message, handled: Handling, replies: Sequence[Message]) -> bool:
    """Whether the bot lacked a source that it needed, which it does not for general knowledge or small talk."""
    trace = handled.trace
    if not trace or trace.route in ("refused", "command") or intent_of(question.text) != "question":
        return False
    if any(admits_no_answer(reply.text) for reply in replies if not reply.author and reply.time == question.time):
        return True
    searched = trace.route == "quote" or bool(trace.tools and set(trace.tools) <= _SEARCHES)
    return searched and not (trace.messages or trace.passages)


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
