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


def find(indexes: Sequence[Postings], terms: Iterable[str]) -> Iterator[tuple[int, int, NDArray[np.int32]]]:
    """Yield the number of an index, that of a term, and rows there that hold it. A pair may come twice, or never."""
    hashes, runs = hashes_of(terms), [(n, run) for n, each in enumerate(indexes) for run in each.runs]
    if not runs:
        return
    # With many channels the calls take the time, and not the searching, so each run gets just one.
    bounds = np.concatenate([hashes, hashes + 1])
    starts, ends = np.hsplit(np.array([run.hashes.searchsorted(bounds) for _, run in runs]), 2)
    found = np.nonzero(starts < ends)
    for at, term, start, end in zip(*(each.tolist() for each in (*found, starts[found], ends[found])), strict=True):
        index, run = runs[at]
        yield index, term, run.rows[start:end]
