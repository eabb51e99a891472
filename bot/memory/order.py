"""A channel's rows in the order of their conversations, and within each by time."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Order:
    rows: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))
    places: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))  # of each row in `rows`
    starts: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))  # where conversations begin

    def renewed(self, conversations: NDArray[np.int64], times: NDArray[np.float64], moved: NDArray[np.intp]) -> "Order":
        """Return a copy in which some rows, which include all the new ones, are where they now belong.

        Most messages continue the latest talk, so only what follows the first difference is sorted again.
        """
        if not len(moved):
            return self
        first = moved[np.lexsort((times[moved], conversations[moved]))[0]]
        unmoved = int(self.places[moved[moved < len(self.rows)]].min(initial=len(self.rows)))
        kept = bisect_left(
            self.rows, (conversations[first], times[first]), hi=unmoved, key=lambda r: (conversations[r], times[r])
        )
        rest = np.concatenate([np.sort(self.rows[kept:]), np.arange(len(self.rows), len(times), dtype=np.int32)])
        rest = rest[np.lexsort((times[rest], conversations[rest]))]
        rows, places = np.concatenate([self.rows[:kept], rest]), np.pad(self.places, (0, len(times) - len(self.rows)))
        places[rest] = np.arange(kept, len(rows), dtype=np.int32)
        before = conversations[rows[kept - 1]] if kept else -1
        starts = kept + np.flatnonzero(np.diff(conversations[rest], prepend=before))
        return Order(rows, places, np.concatenate([self.starts[: self.starts.searchsorted(kept)], starts]))
