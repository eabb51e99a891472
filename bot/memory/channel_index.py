"""One channel's messages as arrays in memory, kept up to date from the store's changes. A place in them is a row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bot.embedding.similarity import inverse_lengths, rows_among
from bot.memory.order import Order
from bot.memory.postings import Postings
from bot.text.vocabulary import Vocabulary
from memory_store.search import analyser
from memory_store.search.message_search import Changes, Cursor

_KEY = re.compile(rf"[{analyser.UNSPACED}]|\S+")
_STORED = {
    "ids": np.int64,
    "times": np.float64,
    "authors": np.int64,
    "lengths": np.int32,
    "by_bot": np.bool_,
    "in_thread": np.bool_,
    "asks_the_bot": np.bool_,
}
_DERIVED = {
    "conversations": np.int64,  # even once placed and odd before, and either way greater for newer ones
    "fingerprints": np.int64,
    "to_parent": np.int32,
    "repeats": np.int32,
    "scales": np.float32,  # of the vectors
}


@dataclass(frozen=True)
class FactIndex:
    ids: NDArray[np.int64]
    statements: NDArray[np.intp]  # the row of the message that states each
    terms: Postings


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """A channel at one moment. Later changes move none of its rows, and at most renew their vectors and repeats."""

    columns: Mapping[str, NDArray[Any]]  # sorted by id
    order: Order
    vectors: NDArray[np.int8]
    terms: Postings
    vocabulary: Vocabulary  # of its messages and facts
    facts: FactIndex
    names: Postings  # of members' ids, by `name_keys`


def name_keys(text: str) -> list[str]:
    """Return what a name in a text may begin with: each word, and each letter of a script without spaces."""
    return _KEY.findall(analyser.without_variants(" ".join(analyser.words(text))))


class ChannelIndex:
    def __init__(self) -> None:
        self.cursor = Cursor()
        self._count = 0
        self._columns: dict[str, NDArray[Any]] = {name: np.zeros(0, t) for name, t in (_STORED | _DERIVED).items()}
        self._vectors = np.zeros((0, 0), np.int8)  # like the columns, it has spare room past `_count`
        self._terms = Postings()
        self._vocabulary = Vocabulary()
        self._facts = FactIndex(np.zeros(0, np.int64), np.zeros(0, np.intp), Postings())
        self._names = Postings()
        self._uncounted: list[NDArray[np.int64]] = []  # the fingerprints whose `repeats` are out of date
        self._order = Order()
        self._moved: list[NDArray[np.intp]] = []  # the rows whose place in it is out of date
        self._snapshot: Snapshot | None = None
        self._shared = 0  # rows, which a question may be reading

    @property
    def size(self) -> int:
        """Its memory in bytes."""
        arrays = (*self._columns.values(), self._vectors)
        return sum(array.nbytes for array in arrays) + self._terms.size + self._facts.terms.size + self._vocabulary.size

    def apply(self, changes: Changes) -> None:
        if changes.remaining:
            self._erase(changes.remaining.messages, changes.remaining.facts)
        known = self._count
        if changes.messages:
            self._append(changes.messages)
        if changes.placements:
            self._place(changes.placements)
        if changes.terms:
            self._index_terms(changes.terms, known)
        if changes.vectors:
            self._embed(changes.vectors)
        if changes.facts:
            self._add_facts(changes.facts)
        self._vocabulary = self._vocabulary.adding(chain(*changes.terms.values(), *(each[2] for each in changes.facts)))
        if changes.remaining or (changes.terms and self._rows([min(changes.terms)])[0] < known):  # erased or edited
            hashes = self._vocabulary.hashes
            holders = self._terms.counts(hashes) + self._facts.terms.counts(hashes)
            self._vocabulary = self._vocabulary.keeping(holders > 0)
        if (changes.cursor.erasures, changes.cursor.renames) != (self.cursor.erasures, self.cursor.renames):
            self._names = Postings()
        keys = [name_keys(name)[:1] for _, name in changes.members]
        self._names = self._names.adding([id_ for id_, _ in changes.members], keys)
        self.cursor, self._snapshot = changes.cursor, None

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            columns = {name: column[: self._count] for name, column in self._columns.items()}
            if self._uncounted:
                is_all = sum(map(len, self._uncounted)) >= self._count
                stale = slice(None) if is_all else rows_among(columns["fingerprints"], np.concatenate(self._uncounted))
                _, groups, counts = np.unique(columns["fingerprints"][stale], return_inverse=True, return_counts=True)
                columns["repeats"][stale], self._uncounted = counts[groups], []
            if self._moved:
                self._order = self._order.renewed(
                    columns["conversations"], columns["times"], np.concatenate(self._moved)
                )
                self._moved = []
            self._shared = self._count
            self._snapshot = Snapshot(
                columns=columns,
                order=self._order,
                vectors=self._vectors[: self._count],
                terms=self._terms,
                vocabulary=self._vocabulary,
                facts=self._facts,
                names=self._names,
            )
        return self._snapshot

    def _rows(self, ids: Sequence[int] | NDArray[np.int64]) -> NDArray[np.intp]:
        return self._columns["ids"][: self._count].searchsorted(ids)

    def _erase(self, messages_left: Sequence[int], facts_left: Sequence[int]) -> None:
        columns = {name: column[: self._count] for name, column in self._columns.items()}
        kept = np.isin(columns["ids"], messages_left)
        self._uncounted.append(columns["fingerprints"][~kept])
        numbers, parents = np.cumsum(kept) - 1, np.arange(self._count) + columns["to_parent"]
        columns["to_parent"] = ((numbers[parents] - numbers) * kept[parents]).astype(np.int32)
        self._columns = {name: column[kept] for name, column in columns.items()}
        self._vectors, self._terms = self._vectors[: self._count][kept], self._terms.keeping(kept, renumber=True)
        self._count = len(self._vectors)
        self._order, self._moved = Order(), [np.arange(self._count)]

        facts, left = self._facts, np.isin(self._facts.ids, facts_left)
        statements = numbers[facts.statements[left]]
        self._facts = FactIndex(facts.ids[left], statements, facts.terms.keeping(left, renumber=True))

    def _append(self, messages: Sequence[Sequence[float]]) -> None:
        new = slice(self._count, self._count + len(messages))
        if new.stop > len(self._vectors):
            spare = (0, new.stop - len(self._vectors) + new.stop // 8)
            self._columns = {name: np.pad(column, spare) for name, column in self._columns.items()}
            self._vectors = np.pad(self._vectors, (spare, (0, 0)))
        columns = self._columns
        for name, values in zip(_STORED, zip(*messages, strict=True), strict=True):
            columns[name][new] = values
        # Until it is placed, a message is a conversation of its own and repeats no other.
        columns["conversations"][new], columns["fingerprints"][new] = 2 * columns["ids"][new] + 1, -columns["ids"][new]
        columns["repeats"][new], columns["scales"][new] = 1, np.nan
        self._count = new.stop
        self._moved.append(np.arange(new.start, new.stop))

    def _place(self, placements: Sequence[Sequence[int]]) -> None:
        ids, conversations, fingerprints, parents = np.array(placements, np.int64).T
        rows, columns = self._rows(ids), self._columns
        self._uncounted += [columns["fingerprints"][rows], fingerprints]
        columns["conversations"][rows] = 2 * conversations
        self._moved.append(rows)
        to_parent = np.where(parents > 0, self._rows(parents) - rows, 0)
        for name, values in (("fingerprints", fingerprints), ("to_parent", to_parent)):
            if rows.min() < self._shared:
                columns[name] = columns[name].copy()
            columns[name][rows] = values

    def _index_terms(self, terms: Mapping[int, Sequence[str]], known: int) -> None:
        """Add the terms of some messages. Those among the first `known` rows lose the terms that they had."""
        rows = self._rows(list(terms))
        if rows.min() < known:
            kept = np.ones(self._count, np.bool_)
            kept[rows] = False
            self._terms = self._terms.keeping(kept, renumber=False)
        self._terms = self._terms.adding(rows.tolist(), list(terms.values()))

    def _embed(self, vectors: Sequence[tuple[int, bytes]]) -> None:
        width = len(vectors[-1][1])
        if width != self._vectors.shape[1]:
            self._vectors = np.zeros((len(self._vectors), width), np.int8)
            self._columns["scales"] = np.full(len(self._vectors), np.nan, np.float32)
        ids, blobs = zip(*(each for each in vectors if len(each[1]) == width), strict=True)
        rows, matrix = self._rows(ids), np.frombuffer(b"".join(blobs), np.int8).reshape(-1, width)
        self._vectors[rows], self._columns["scales"][rows] = matrix, inverse_lengths(matrix)

    def _add_facts(self, new: Sequence[tuple[int, int, Sequence[str]]]) -> None:
        facts, (ids, statements, terms) = self._facts, zip(*new, strict=True)
        self._facts = FactIndex(
            np.append(facts.ids, ids),
            np.append(facts.statements, self._rows(statements)),
            facts.terms.adding(range(len(facts.ids), len(facts.ids) + len(new)), terms),
        )
