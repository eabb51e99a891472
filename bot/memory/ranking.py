"""Scoring messages against a question. A rough score picks seeds, which are then scored within their conversations.

The weights are round values. `benchmarks/evidence.py` and `benchmarks/recall.py` score the whole ranking.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bot.context.query import Only, Query
from bot.embedding.similarity import rows_among
from bot.memory.conversations import Conversations
from bot.memory.meaning import Meaning
from bot.memory.message_index import MessageIndex, Rows
from bot.text.language import with_english
from bot.text.phrases import Phrases, folded
from bot.text.vocabulary import distinct

WORDS = 3.0  # for the question's words, by their rarity, in the message or near it
EXACT = 4.0  # for having all of them itself, which puts a rare word's message before its neighbours
AUTHOR = 2.0  # for an author whom the question names, and more the less they write
MENTION = 0.5
ASKER = 1.0  # if the question says "I": for the asker's own message or name, and again for one near it
DATE = 4.0
LENGTH = 0.5  # these three are per doubling or so
DISCUSSED = 0.3  # for the size of its conversation, and twice as much within a period that the question names
REPEATED = -1.0  # as far as it lacks the question's words
BY_A_BOT = -1.0
ASKS_THE_BOT = -8.0  # an earlier asking of the same question is the best match, and no answer
# What a word counts for in the messages from two before to two after. Answers follow their subject.
NEAR = np.array([0.6, 0.8, 1.0, 0.5, 0.4], np.float32)

_FULLY = 100
_CONTEXT_MESSAGES = 6  # on each side
_WELL_DISCUSSED = 6  # messages
_SEEDS_PER_FINGERPRINT = 3
_SAMPLED = 32  # rows for each that is wanted
_RELATED, _SIMILAR = 0.25, 0.45  # cosines
_IF_VAGUE = 0.25  # how much more similar, since "why?" resembles many a short message
# A closeness is a cosine plus half the share of the question's words. `benchmarks/chat_relevance.py` scores these.
_POSSIBLE, _SURE = 0.35, 0.5
_BY_CHANCE, _LONG_HISTORY = 0.4, 3000  # what an unrelated question reaches among so many messages
_PER_TENFOLD = 0.1  # how much less it reaches among fewer
_IF_SHORT = 0.6  # how much more it reaches with the shortest message
_CLEARLY_MORE = 0.12  # than by chance
_WORDS_BY_CHANCE = 0.4  # of their usual weight, since some message has a few words of nearly any request
_STANDS_OUT = 0.45  # a closeness, less the question's mean cosine
_USUAL, _USUAL_MESSAGES = 0.1, 100  # a mean cosine, which a short history cannot tell, and what it counts for
_COVERED = 0.25  # of the question's words, which is all that is asked of a message that has no vector
_SPECIFIC = 2  # words that no message holds, or more of commoner ones

_Bound = float | NDArray[np.float64]  # for all rows, or for each


@dataclass(frozen=True, kw_only=True)
class Weights:
    """The weights that depend on whether a result is read by itself or within its conversation."""

    meaning: float  # per standard deviation of similarity
    context: float  # the same, for the best message near it in its conversation
    asks: float  # for being a question, which is of use only with its answer
    exactness: int  # the higher, the less of `EXACT` goes to a message with only some of the words


FOR_CONVERSATIONS = Weights(meaning=0.9, context=0.5, asks=-0.5, exactness=2)
FOR_MESSAGES = Weights(meaning=0.8, context=1.0, asks=-2.0, exactness=12)


class Ranking:
    def __init__(self, query: Query, index: MessageIndex, meaning: Meaning, weights: Weights) -> None:
        self.weights = weights
        self.query, self.index, self.conversations = query, index, Conversations(index)
        count, skipped = len(index.ids), meaning.skipped
        self.allowed = self._filter()
        self.allowed[skipped] = False
        self._meaning = meaning

        found = index.matching(query.terms, query.text)
        self._held = np.zeros((len(found), count), np.uint8)  # how fully each row holds each term, up to _FULLY
        holders = np.zeros(len(found))
        for n, (rows, shares) in enumerate(found):
            self._held[n][rows] = fully = np.rint(shares * _FULLY).astype(np.uint8)
            holders[n] = fully.sum()
        holders = (holders - self._held[:, skipped].sum(axis=1)) / _FULLY
        self._held[:, skipped] = 0
        self._rarity = np.log1p((count - holders + 0.5) / (holders + 0.5))
        self._weights = (self._rarity * (holders > 0)).astype(np.float32)
        self._weights /= np.linalg.norm(self._weights) or 1
        self._words, exact = np.zeros(count, np.float32), np.zeros(count, np.float32)
        for (rows, shares), weight in zip(found, self._weights, strict=True):
            np.add.at(self._words, rows, weight * shares)
            np.add.at(exact, rows, weight**2 * shares)
        self._words[skipped] = 0

        self._askers = self._written_by([member.id for member in query.asker])
        self._askers[self._naming(query.asker_term)] = True
        self._in_period = np.zeros(count, np.bool_)
        for start, end in query.spans:
            self._in_period |= (index.times >= start) & (index.times < end)
        self.literal = REPEATED * index.log_repeats  # depends on neither meaning nor neighbours
        exact = exact[rows := np.flatnonzero(exact > 0)]
        self.literal[rows] = EXACT * exact**weights.exactness + self.literal[rows] * (1 - exact)
        self._add_boosts()

    def seeds(self, count: int) -> Rows:
        """Return the best rows by a rough score, the best first, or none if nothing matches the query."""
        pointed = self.query.authors or self.query.spans or self.query.only != Only()  # these select without words
        if not (pointed or self._words.max() > 0 or self._meaning.reaches(_RELATED)):
            return np.zeros(0, np.intp)
        by_words_alone = not (pointed or self.has_meaning)
        eligible = self.allowed & (self._words > 0) if by_words_alone else self.allowed
        rough, most = self._meaning.scaled(self.weights.meaning), 4 * count
        rough += self.literal
        rough += WORDS * self._words
        rough[~eligible] = -np.inf
        rows = _highest(rough, most)
        rows = rows[np.lexsort((self.index.ids[rows], rough[rows]))[::-1][:most]]  # of equals, the newest
        order = np.argsort(fingerprints := self.index.fingerprints[rows], kind="stable")
        better_copies = np.arange(len(rows)) - fingerprints[order].searchsorted(fingerprints[order])
        return rows[np.sort(order[better_copies < _SEEDS_PER_FINGERPRINT])[:count]]

    def scores(self, seeds: Rows) -> tuple[Rows, NDArray[np.float64]]:
        """Score the seeds, their neighbours and the replies to them. Return those rows and their scores."""
        conversations = self.conversations
        rows = distinct(conversations.windows(seeds, len(NEAR) // 2), conversations.replies(seeds))
        rows = rows[(rows >= 0) & self.allowed[rows]]
        context = conversations.windows(rows, _CONTEXT_MESSAGES)
        discussed = np.log(np.minimum(conversations.sizes(rows), _WELL_DISCUSSED)) * (1 + self._in_period[rows])
        return rows, (
            WORDS * self._weights @ self._words_near(rows)
            + self.weights.meaning * self._meaning.scores(rows)
            + self.weights.context * (self._meaning.scores(context) * (context >= 0)).max(axis=1, initial=0)
            + ASKER * (self._askers[context] & (context >= 0)).any(axis=1)
            + LENGTH * np.log1p(np.minimum(self.index.lengths[rows] / 5, 40))
            + DISCUSSED * discussed
            + self.literal[rows]
        )

    def matches(self, rows: Rows) -> NDArray[np.bool_]:
        """Whether each row matches by its own words or meaning, and not merely by its author, date or neighbours."""
        found: NDArray[np.bool_] = 3 * self._holds(rows).sum(axis=0) > len(self._held)
        return found | (self._meaning.cosines(rows) >= _SIMILAR + _IF_VAGUE * max(1 - self.specificity, 0))

    def relevance(self, rows: Rows) -> float:
        """Estimate from 0 to 1 how sure it is that memory bears on the question, given its best rows."""
        return float(self._between(rows, _POSSIBLE, _SURE).max(initial=0))

    def selects(self, rows: Rows) -> bool:
        """Whether the question picks its best rows by their author or date, and so need not resemble them."""
        return bool(self.query.authors or self.query.only != Only() or self._in_period[rows].any())

    def above_chance(self, rows: Rows, substance: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return from 0 to 1 how far each row is closer than the best of so many messages would be to any question.

        Holding all the words of "tell me more" proves little, so they count as far as the question is specific.
        A short message resembles any short request, so it must be closer the less `substance` it has, from 0 to 1.
        """
        chance = _BY_CHANCE + _PER_TENFOLD * math.log10(min(len(self.index.ids) / _LONG_HISTORY, 1))
        words = _WORDS_BY_CHANCE * math.sqrt(min(self.specificity, 1))
        low = chance + _IF_SHORT * (1 - substance)
        placed = self._between(rows, low, low + _CLEARLY_MORE, words)
        return np.where(np.isnan(self._meaning.cosines(rows)), placed * np.sqrt(substance), placed)

    @property
    def has_meaning(self) -> bool:
        """Whether vectors take part, and not words alone."""
        return self._meaning.varies

    @property
    def shares_no_word(self) -> bool:
        """Whether the question has words and no message holds any, as when it is asked in another language."""
        return bool(len(self._held)) and not self._weights.any()

    @cached_property
    def times_asked_for(self) -> list[Phrases]:
        """The ways to speak of a time in the question's languages, if it asks for one."""
        question = folded(self.query.text)
        return [each["a_time"] for each in with_english(self.query.text) if each["asks_when"].occur_in(question)]

    @cached_property
    def specificity(self) -> float:
        """How much the question's own words narrow the search, by their rarity here. From 1 on, they are enough."""
        rarest = math.log(2 * len(self.index.ids) + 2)
        return float(np.square(self._rarity / rarest).sum() / _SPECIFIC)

    def closeness(self, groups: Sequence[Rows]) -> list[float]:
        """Return each group's best cosine, plus half the share of the question's rare words that its rows hold.

        Without vectors, the plain share of its words stands in for the cosine.
        """
        rows, starts = np.concatenate(groups), np.cumsum([0, *map(len, groups)])[:-1]
        held = np.maximum.reduceat(self._holds(rows) * self.allowed[rows], starts, axis=1)
        cosines = np.fmax.reduceat(np.where(self.allowed[rows], self._meaning.cosines(rows), np.nan), starts)
        coverage, share = self._rarity @ held / (self._rarity.sum() or 1), held.sum(axis=0) / max(len(held), 2)
        return list((np.where(np.isnan(cosines), share, cosines) + coverage / 2).tolist())

    def stand_out(self, closeness: Sequence[float]) -> Sequence[bool | None]:
        """Whether each closeness is that of talk about the question, and not about its like. Only vectors can tell.

        It is measured from the question's mean cosine, since in some languages any two texts resemble each other.
        """
        if not (known := self._meaning.known):
            return [None] * len(closeness)
        mean = (self._meaning.mean * known + _USUAL * _USUAL_MESSAGES) / (known + _USUAL_MESSAGES)
        return [each - mean >= _STANDS_OUT for each in closeness]

    def _between(self, rows: Rows, low: _Bound, high: _Bound, words: float = 1) -> NDArray[np.float64]:
        """Place each row's closeness between two values, from 0 to 1. Its words count as those of the best row do.

        The scores cannot serve for this, since they only compare messages with each other.
        """
        coverage = self._rarity @ self._words_near(rows, np.ones_like(NEAR)) / (self._rarity.sum() or 1)
        placed = (self._meaning.cosines(rows) + words * coverage.max(initial=0) / 2 - low) / (high - low)
        # What was said a moment ago has no vector yet, and only its words can speak for it.
        return np.asarray(np.where(np.isnan(placed), coverage / _COVERED, placed).clip(0, 1), np.float64)

    def _holds(self, rows: Rows) -> NDArray[np.float32]:
        """Return how fully each row holds each term, from 0 to 1."""
        return np.asarray(self._held.take(rows, axis=1) / np.float32(_FULLY), np.float32)

    def _words_near(self, rows: Rows, weights: NDArray[np.float32] = NEAR) -> NDArray[np.float32]:
        """Return each term's weight in each row, counting the terms of its neighbours and of what it replies to."""
        near = np.vstack([self.conversations.windows(rows, len(NEAR) // 2).T, self.conversations.parents(rows)])
        shares = np.append(weights, weights[1])[:, None] * (near >= 0)
        return np.asarray((self._holds(near) * shares).max(axis=1, initial=0), np.float32)

    def _written_by(self, member_ids: Sequence[int]) -> NDArray[np.bool_]:
        mask = np.zeros(len(self.index.ids), np.bool_)
        mask[rows_among(self.index.authors, member_ids)] = True
        return mask

    def _filter(self) -> NDArray[np.bool_]:
        index, only = self.index, self.query.only
        allowed = np.ones(len(index.ids), np.bool_)
        if only.authors is not None:
            allowed &= self._written_by([member.id for member in only.authors])
        if only.span:
            allowed &= (index.times >= only.span[0]) & (index.times < only.span[1])
        return allowed

    def _naming(self, name: str | None) -> Rows:
        """Return the rows that hold the term of somebody's name, themselves or by a fact."""
        rows = self.index.holding([name], by_facts=True)[0] if name else np.zeros(0, np.intp)
        return rows[~np.isin(rows, self._meaning.skipped)]

    def _add_boosts(self) -> None:
        index = self.index
        if self.query.authors:
            boosts = np.zeros(len(index.ids), np.float32)
            for author in self.query.authors:
                theirs = rows_among(index.authors, author.member_ids)
                rarity = math.log(len(boosts) / (len(theirs) or 1))
                boosts[self._naming(author.term)] += MENTION * rarity
                boosts[theirs] = AUTHOR + rarity
            self.literal += boosts
        for mask, weight in (
            (self._askers, ASKER),
            (self._in_period, DATE),
            (index.by_bot, BY_A_BOT),
            (index.asks_the_bot, ASKS_THE_BOT),
        ):
            self.literal[np.flatnonzero(mask)] += weight


def _highest(scores: NDArray[np.float32], count: int) -> Rows:
    """Return the rows of the highest finite scores, and of all that equal the last of them."""
    # What so many rows of a sample reach, as many of all rows do. That spares a partition of them all.
    sample = scores[:: max(len(scores) // (_SAMPLED * count), 1)]
    rows = np.flatnonzero(scores >= _least(sample, count))
    return rows[scores[rows] >= _least(scores[rows], count)]


def _least(scores: NDArray[np.float32], count: int) -> np.float32:
    lowest = np.finfo(np.float32).min
    return max(np.partition(scores, -count)[-count], lowest) if len(scores) > count else lowest
