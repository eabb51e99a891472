"""Finding the messages on a brief's topic, and choosing which to quote."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from datetime import tzinfo

import numpy as np

from bot.context.query import Only
from bot.memory.brief.page import EVER, Line, Section, newest_first, person_of
from bot.memory.brief.topic import Topic
from bot.memory.conversations import Conversations
from bot.memory.message_index import MessageIndex
from bot.memory.recall import Recall
from bot.memory.routine import repetition
from bot.translation import tr_later
from memory_store.reader import Reader
from memory_store.records import Message

_CANDIDATES, _RECENT = 200, 30
_QUOTES, _LATEST, _REPLIES = 8, 4, 3
_CLOSEST = 5  # matches by meaning
_TOKENS = 2000  # of the talk from which quotations are chosen


@dataclass(frozen=True, kw_only=True)
class Talk:
    """People's messages on a topic, each list best first."""

    named: Sequence[Message]  # they name it, or it is their author
    close: Sequence[Message]  # the best matches that do not name it: by meaning, or by some of its words
    routine: Sequence[Message]  # they name it in a standup


async def talk_on(topic: Topic, reader: Reader, recall: Recall, index: MessageIndex, zone: tzinfo) -> Talk:
    hits = await recall.search(reader.access, topic.text, _CANDIDATES, zone=zone)
    latest = await reader.messages(topic.latest_ids(index, _RECENT))  # a search may rank them too low
    named = [each for each in (*(hit.message for hit in hits), *latest) if topic.is_named_in(each.text)]
    if topic.members:
        only = Only(topic.members, EVER)
        own = await recall.conversations(index, "", _TOKENS, zone=zone, only=only, however_weak=True)
        written = [each for each in latest if person_of(each) in topic.person_ids]
        named = [*sorted((each.best for each in own.excerpts), key=lambda each: -len(each.text)), *written, *named]
    named = [*filter(person_of, dict.fromkeys(named))]
    matching = [hit.message for hit in hits if hit.matches and person_of(hit.message) and not topic.members]
    conversations, ids = Conversations(index), [each.id for each in (*named, *matching)]
    rounds = {int(index.ids[row]) for row in index.rows(ids) if _is_in_a_round(conversations, int(row))}
    best = [each for each in matching if each.id not in rounds][:_CLOSEST]
    return Talk(
        named=_least_routine_first([each for each in named if each.id not in rounds], [hit.message for hit in hits]),
        close=[each for each in best if each not in named],
        routine=[each for each in named if each.id in rounds],
    )


def _least_routine_first(messages: Sequence[Message], others: Sequence[Message]) -> list[Message]:
    """Lower the messages whose wording recurs, as in "our sync on it moves to Thursday"."""
    if not messages:
        return []
    texts = [each.text for each in dict.fromkeys([*messages, *others])]
    repeated = repetition(texts, np.arange(len(texts)))[: len(messages)].round()
    return [messages[n] for n in np.argsort(repeated, kind="stable")]


def _is_in_a_round(conversations: Conversations, row: int) -> bool:
    rows = conversations.whole(row)
    return len(rows) <= _CANDIDATES and conversations.is_a_round(rows)


def also_said(talk: Talk, stated: Set[Message]) -> Section:
    """Quote the latest talk that has not been read for facts yet. Where facts are few, quote other talk too."""
    others = [each for each in talk.named if each not in stated]
    unread = newest_first(each for each in others if not each.facts_extracted)
    lines = _quotes([*unread, *others[: max(_LATEST - len(stated), 0)]], _LATEST)
    return Section(heading=tr_later("Also said"), lines=lines, is_chronological=True)


async def what_was_said(talk: Talk, reader: Reader, recall: Recall) -> Section:
    """Quote the latest and the best messages, with how their threads ended: an answer seldom repeats the subject."""
    telling = talk.named[: max(len(talk.named) // 2, _QUOTES)]
    latest = [*newest_first(talk.named)[:1], *newest_first(telling)[:_LATEST]]
    lines = _quotes([*latest, *talk.named, *newest_first(talk.routine)[:1]] or talk.close, _QUOTES)
    quoted, room = {line.message.id for line in lines}, _QUOTES
    for n, line in reversed(list(enumerate(lines))):
        if room and (around := await recall.around(reader.access, line.message, _TOKENS)):
            below = [m for m in around.messages if line.message.external_id in (m.thread, m.reply_to)]
            replies = [each for each in below if person_of(each) and each.id not in quoted][-min(room, _REPLIES) :]
            lines[n], room = replace(line, details=replies), room - len(replies)
    return Section(heading=tr_later("What was said"), lines=lines, is_chronological=True)


def _quotes(best_first: Iterable[Message], most: int) -> list[Line]:
    """Return the best messages, oldest first."""
    chosen: dict[str, Message] = {}
    for message in best_first:
        chosen.setdefault(message.text, message)
    return [Line(source=each) for each in reversed(newest_first([*chosen.values()][:most]))]
