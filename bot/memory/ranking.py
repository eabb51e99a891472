"""Scoring messages against a question. A rough score picks seeds; they and their neighbours are then scored fully.

The weights are round values. `benchmarks/recall.py` scores the whole ranking.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bot.context.query import Query
from bot.embedding.similarity import standardised
from bot.memory.message_index import MessageIndex
from memory_store.records import Message

WORDS = 3.0  # for the question's words, by their rarity, in the message or near it
EXACT = 4.0  # for having all of them itself, which puts a rare word's message before its neighbours
MEANING = 0.75  # per standard deviation of similarity
BURST = 0.5  # the same, for the best message of the same stretch of talk
AUTHOR = 2.0  # for an author whom the question names, and more the less they write
MENTION = 0.5
DATE = 4.0
WHEN = 2.0  # for speaking of a time, if the question asks for one
LENGTH = 0.5
ASKS = -0.5
ASKS_THE_BOT = -8.0  # an earlier asking of the same question is the best match, and no answer
NEAR = {-1: 0.8, -2: 0.6, 1: 0.5, 2: 0.4}  # what a word counts for in a neighbour; answers follow their subject

SEEDS = 60
RUN = 4  # messages on each side of a seed: its neighbours, and theirs
_BURST_SECONDS = 1800
_RELATED, _SIMILAR = 0.25, 0.45  # cosines

_ASKS_WHEN = re.compile(
    r"\bwhen (?:did|do|does|is|was|are|were|will)\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date)\b", re.I
)
_SAYS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|(?:last|next|this) (?:night|summer|winter|spring|fall|autumn)"
    r"|(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|weekend|week|month|year)s?|(?:19|20)\d\d"
    r"|january|february|march|april|june|july|august|september|october|november|december)\b",
    re.I,
)


@dataclass(frozen=True)
class Hit:
    message: Message
    score: float
    matches: bool  # by its own words or meaning, and not merely by its author, date or neighbours


class Ranking:
    def __init__(self, query: Query, index: MessageIndex, postings: Mapping[str, Sequence[int]]) -> None:
        self._query, self._index = query, index
        count = len(index.ids)
        self._allowed = self._filter()
        skipped = index.rows(sorted(query.skip))
        counted = np.ones(count, np.bool_)
        counted[skipped] = False
        holders = {term: index.rows(ids) for term, ids in postings.items()}
        holders = {term: np.sort(rows[counted[rows]]) for term, rows in holders.items()}
        self._holders = [holders[term] for term in query.terms if len(holders[term])]
        rarity = np.array([math.log(1 + (count - len(rows) + 0.5) / (len(rows) + 0.5)) for rows in self._holders])
        self._weights = rarity / (np.linalg.norm(rarity) or 1)
        self._similarity = index.similarity.copy()
        self._similarity[skipped] = np.nan
        self._meaning = standardised(self._similarity)
        self._boosts = self._boosted(holders)

    def seeds(self, count: int) -> list[int]:
        """Return the ids of the best messages by a rough score, or none if nothing matches the query."""
        query = self._query
        pointed = query.authors or query.spans or query.only.authors is not None or query.only.span
        if not (self._holders or pointed or (self._similarity >= _RELATED).any()):
            return []
        words, exact = np.zeros((2, len(self._index.ids)), np.float32)
        for rows, weight in zip(self._holders, self._weights, strict=True):
            words[rows] += weight
            exact[rows] += weight**2
        rough = WORDS * words + EXACT * exact**2 + MEANING * self._meaning + self._boosts
        blind = not (pointed or self._meaning.any())
        rows = np.flatnonzero(self._allowed & (words > 0) if blind else self._allowed)
        if len(rows) > count:  # of equals, the newest
            least = np.partition(rough[rows], -count)[-count]
            rows = np.concatenate([rows[rough[rows] == least], rows[rough[rows] > least]])[-count:]
        return [int(id_) for id_ in self._index.ids[rows]]

    def nearby(self, runs: Mapping[int, Sequence[int]]) -> list[int]:
        """Return the ids of the messages that may be hits: the seeds, and those close enough to one."""
        known = set(self._index.ids[self._index.rows([id_ for run in runs.values() for id_ in run])].tolist())
        kept = {seed: [id_ for id_ in run if id_ in known] for seed, run in runs.items()}
        return sorted({id_ for seed, run in kept.items() for id_ in run[_around(run, seed)]})

    def hits(self, runs: Mapping[int, Sequence[int]], nearby: Iterable[Message]) -> list[Hit]:
        """Score the nearby messages fully, and return them best first."""
        rows = self._index.rows(sorted({id_ for run in runs.values() for id_ in run}))
        position = {id_: n for n, id_ in enumerate(self._index.ids[rows].tolist())}
        messages = {position[message.id]: message for message in nearby if message.id in position}
        has = [each.take(each.searchsorted(rows), mode="clip") == rows for each in self._holders]
        own = np.array(has, np.float32).reshape(len(has), len(rows))
        near = _spread(own, runs, position)
        candidate = np.zeros(len(rows), np.bool_)
        candidate[list(messages)] = True
        candidate &= self._allowed[rows]

        times, meaning = self._index.times[rows], self._meaning[rows]
        together = (np.abs(times[:, None] - times) <= _BURST_SECONDS) & candidate
        burst = np.where(together, meaning, 0).max(axis=1, initial=0)
        scores = WORDS * self._weights @ near + EXACT * (self._weights**2 @ own) ** 2
        scores += MEANING * meaning + BURST * burst + self._boosts[rows]
        matches = (3 * own.sum(axis=0) > len(self._query.terms)) | (self._similarity[rows] >= _SIMILAR)
        asks_when = bool(_ASKS_WHEN.search(self._query.text))
        hits = [
            Hit(messages[n], float(scores[n]) + _prior(messages[n].text, asks_when), bool(matches[n]))
            for n in np.flatnonzero(candidate).tolist()
        ]
        return sorted(hits, key=lambda hit: (hit.score, hit.message.time), reverse=True)

    def _filter(self) -> NDArray[np.bool_]:
        index, only = self._index, self._query.only
        allowed = np.ones(len(index.ids), np.bool_)
        allowed[index.rows(sorted(self._query.skip))] = False
        if only.authors is not None:
            allowed &= np.isin(index.authors, [member.id for member in only.authors])
        if only.span:
            allowed &= (index.times >= only.span[0]) & (index.times < only.span[1])
        return allowed

    def _boosted(self, holders: Mapping[str, NDArray[np.intp]]) -> NDArray[np.float32]:
        index = self._index
        boosts = np.zeros(len(index.ids), np.float32)
        for author, term in self._query.authors.items():
            theirs = index.authors == author.id
            rarity = math.log(len(theirs) / (int(np.count_nonzero(theirs)) or 1))
            if term:
                boosts[holders[term]] += MENTION * rarity * ~theirs[holders[term]]
            boosts[theirs] = AUTHOR + rarity
        if self._query.spans:
            in_span = [(index.times >= start) & (index.times < end) for start, end in self._query.spans]
            boosts[np.any(in_span, axis=0)] += DATE
        boosts[index.asks_the_bot] += ASKS_THE_BOT
        return boosts


def _around(run: Sequence[int], seed: int) -> slice:
    middle = run.index(seed)
    return slice(max(middle + min(NEAR), 0), middle + max(NEAR) + 1)


def _spread(
    own: NDArray[np.float32], runs: Mapping[int, Sequence[int]], position: Mapping[int, int]
) -> NDArray[np.float32]:
    """Return each term's weight in each message near a seed, counting the terms of its neighbours."""
    near = own.copy()
    pairs: dict[int, set[tuple[int, int]]] = {offset: set() for offset in NEAR}
    for seed, whole in runs.items():
        run = [position[id_] for id_ in whole if id_ in position]
        for n in range(len(run))[_around(run, position[seed])]:
            for offset in NEAR:
                if 0 <= n + offset < len(run):
                    pairs[offset].add((run[n], run[n + offset]))
    for offset, share in NEAR.items():
        to, from_ = np.array(list(pairs[offset]), np.intp).reshape(-1, 2).T
        np.maximum.at(near.T, to, share * own.T[from_])
    return near


def _prior(text: str, asks_when: bool) -> float:
    timely = asks_when and _SAYS_WHEN.search(text) is not None
    return LENGTH * math.log1p(min(len(text) / 5, 40)) + ASKS * text.endswith(("?", "？")) + WHEN * timely
