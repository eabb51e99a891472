"""The map: the main subjects, and who knows about each."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bot.memory import entities
from bot.memory.brief.page import Line, Section, most_heard, person_of
from bot.memory.conversations import Conversations
from bot.memory.message_index import MessageIndex
from bot.translation import tr_later
from memory_store.reader import Reader
from memory_store.records import Fact
from memory_store.search import analyser

_SUBJECTS = 10
_FACTS, _FACTS_IN_ALL = 200, 3000  # the latest, of each channel and of all
_CONVERSATIONS = 1000  # the latest, of which the liveliest are shown
_MESSAGES = 30  # of each
_DAY = 86_400


async def map_of(reader: Reader, index: MessageIndex) -> list[Section]:
    """Return the things that facts keep coming back to, and the liveliest talk of the channels that have no facts."""
    most = min(_FACTS, _FACTS_IN_ALL // len(reader.access.channel_ids) + 1)
    facts = {id_: await reader.latest_facts(id_, most) for id_ in reader.access.channel_ids}
    every = [fact for each in facts.values() for fact in each]
    subjects = await asyncio.to_thread(_subjects, every, await reader.history(every, 1))
    bare = [id_ for id_, each in facts.items() if not each]
    talk = await _liveliest(reader, index, bare, _SUBJECTS - len(subjects) // 2) if bare else []
    return [
        Section(heading=tr_later("Main subjects"), lines=subjects),
        Section(heading=tr_later("Most discussed lately"), lines=talk),
    ]


def _subjects(facts: Sequence[Fact], histories: Mapping[int, Sequence[Fact]]) -> list[Line]:
    """Rank things by the days on which a fact names them, so that one eventful day does not make a subject.

    "Backfill beta" counts for "backfill", and a fact for what it replaced. Each counts for one chosen thing only.
    """
    names, holding = dict[frozenset[str], str](), defaultdict[str, set[int]](set)
    for n, fact in enumerate(facts):
        ends = [end for version in (fact, *histories[fact.id]) for end in entities.ends(version)]
        things = [end.name for end in ends if not end.key.startswith("@")]
        for place, name in enumerate(things):
            if (terms := frozenset(analyser.terms(name))) and place == 0:
                names.setdefault(terms, name)
            for term in terms:
                holding[term].add(n)
    about = {name: set.intersection(*(holding[term] for term in terms)) for terms, name in names.items()}
    days, lines = [fact.statement.time // _DAY for fact in facts], list[Line]()
    while about and len(lines) < _SUBJECTS:
        name = max(about, key=lambda name: (len(its := {days[n] for n in about[name]}), max(its)))
        taken = about.pop(name)
        latest = max((facts[n] for n in taken), key=lambda each: (each.kind != "task", each.statement.time))
        lines.append(Line(source=latest, subject=name, people=most_heard(facts[n].statement for n in taken)))
        about = {other: rest for other, its in about.items() if (rest := its - taken)}
    return lines


async def _liveliest(reader: Reader, index: MessageIndex, channel_ids: Collection[int], most: int) -> list[Line]:
    """Return the openings of the recent conversations in which people wrote most in reply to each other."""
    conversations, openings = Conversations(index), index.order[index.starts[:-1]]
    openings = openings[np.argsort(-index.times[openings], kind="stable")[:_CONVERSATIONS]]
    scores = {}
    for opening in openings.tolist():
        rows = conversations.whole(opening)[:_MESSAGES]
        if len(rows := rows[~index.by_bot[rows]]) and not conversations.is_a_round(rows):
            people = len(set(index.authors[rows].tolist()))
            scores[tuple(index.ids[rows].tolist())] = (len(rows) - people + 1) * np.median(index.lengths[rows])
    lines: list[Line] = []
    for ids in sorted(scores, key=lambda ids: -scores[ids])[: most * _SUBJECTS]:
        said = [*filter(person_of, await reader.messages(ids))] if len(lines) < most else []
        if said and said[0].channel_id in channel_ids:
            lines.append(Line(source=said[0], people=most_heard(said)))
    return lines
