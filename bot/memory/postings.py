"""An inverted index in memory. It holds hashes of terms, and no text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.int64]

_SMALL = 20_000  # entries, which are quickly sorted again
_GROWTH = 8


def hashes_of(terms: Iterable[str]) -> Hashes:
    return np.fromiter(map(hash, terms), np.int64)


@dataclass(frozen=True)
class _Run:
    hashes: Hashes  # in ascending order
    rows: NDArray[np.int32]


@dataclass(frozen=True)
class Postings:
    """Which rows hold which terms. They are kept in a few sorted runs, so that adding a row sorts only a small one."""

    runs: tuple[_Run, ...] = ()

    @property
    def size(self) -> int:
        return sum(run.hashes.nbytes + run.rows.nbytes for run in self.runs)

    def adding(self, rows: Sequence[int], terms: Sequence[Sequence[str]]) -> "Postings":
        """Return a copy that also has the terms of each of some rows."""
        hashes = hashes_of(chain.from_iterable(terms))
        if not len(hashes):
            return self
        holders, runs = np.repeat(np.array(rows, np.int32), list(map(len, terms))), list(self.runs)
        while runs and len(runs[-1].rows) < max(_GROWTH * len(holders), _SMALL):
            last = runs.pop()
            hashes, holders = np.concatenate([last.hashes, hashes]), np.concatenate([last.rows, holders])
        order = np.argsort(hashes, kind="stable")
        return Postings((*runs, _Run(hashes[order], holders[order])))

    def keeping(self, kept: NDArray[np.bool_], *, renumber: bool) -> "Postings":
        """Return a copy with only some rows. With `renumber`, they close up."""
        numbers = np.cumsum(kept, dtype=np.int32) - 1 if renumber else np.arange(len(kept), dtype=np.int32)
        masks = ((run, kept[run.rows]) for run in self.runs)
        return Postings(tuple(_Run(run.hashes[mask], numbers[run.rows[mask]]) for run, mask in masks))

    def counts(self, hashes: Hashes) -> NDArray[np.intp]:
        """Return how many rows hold each term."""
        each = (run.hashes.searchsorted(hashes, "right") - run.hashes.searchsorted(hashes) for run in self.runs)
        return sum(each, np.zeros(len(hashes), np.intp))

    def find(self, hashes: Hashes) -> Iterator[tuple[int, NDArray[np.int32]]]:
        """Yield the number of a term with rows that hold it. A term may come several times, or never."""
        for run in self.runs:
            starts, ends = run.hashes.searchsorted(hashes).tolist(), run.hashes.searchsorted(hashes, "right").tolist()
            for n, (start, end) in enumerate(zip(starts, ends, strict=True)):
                if start < end:
                    yield n, run.rows[start:end]
