"""The conversations around some messages, in the order said, and the parts of them that are worth showing."""

import numpy as np
from numpy.typing import NDArray

from bot.memory.message_index import MessageIndex

Rows = NDArray[np.intp]

_CHARACTERS_PER_TOKEN, _TOKENS_PER_LINE = 3.5, 7
_NEAR_END = 15  # messages. In a longer stretch of flat talk, its ends are about something else
_LONGEST = 1000  # characters of one message that are shown
_REPLIES, _CHAIN = 3, 4  # replies at each step of a chain, and steps in each direction
_END_TOKENS = 70  # a decision is often followed by a few words of thanks
_ROUND = 6  # people


class Conversations:
    """The conversations that hold the given rows of an index."""

    def __init__(self, index: MessageIndex, rows: Rows) -> None:
        self._index = index
        members = np.flatnonzero(np.isin(index.conversations, index.conversations[rows]))
        self._order = members[np.lexsort((index.times[members], index.conversations[members]))]
        self._ids = index.conversations[self._order]
        self._places = np.zeros(len(index.ids), np.intp)
        self._places[self._order] = np.arange(len(members))

    def windows(self, rows: Rows, each_side: int) -> Rows:
        """Return each row between its neighbours, with -1 past the ends of its conversation."""
        places = self._places[rows, None] + np.arange(-each_side, each_side + 1)
        clipped = places.clip(0, len(self._order) - 1)
        inside = (places == clipped) & (self._ids[clipped] == self._index.conversations[rows, None])
        return np.where(inside, self._order[clipped], -1)

    def parents(self, rows: Rows) -> Rows:
        """Return the row that each row replies to, or -1."""
        index = self._index
        found = index.ids.searchsorted(index.parents[rows]).clip(max=len(index.ids) - 1)
        same = (index.ids[found] == index.parents[rows]) & (index.conversations[found] == index.conversations[rows])
        return np.where(same, found, -1)

    def replies(self, rows: Rows) -> Rows:
        return self._order[np.isin(self._index.parents[self._order], self._index.ids[rows])]

    def sizes(self, rows: Rows) -> NDArray[np.intp]:
        ids = self._index.conversations[rows]
        return self._ids.searchsorted(ids, "right") - self._ids.searchsorted(ids)

    def whole(self, row: int) -> Rows:
        id_ = self._index.conversations[row]
        return self._order[self._ids.searchsorted(id_) : self._ids.searchsorted(id_, "right")]

    def is_a_round(self, rows: Rows) -> bool:
        """Whether many people each spoke once outside a thread, as in a standup, and so not to each other."""
        speakers = len(set(self._index.authors[rows].tolist()))
        return speakers >= max(_ROUND, len(rows) - 1) and not self._index.in_thread[rows].any()

    def position(self, row: int) -> int:
        """Return how many messages of its conversation come before a row."""
        return int(self._places[row] - self._ids.searchsorted(self._index.conversations[row]))

    def tokens(self, rows: Rows) -> float:
        """Estimate the tokens that it takes to show these rows."""
        characters = sum(min(length, _LONGEST) for length in self._index.lengths[rows].tolist())
        return characters / _CHARACTERS_PER_TOKEN + _TOKENS_PER_LINE * len(rows)

    def part(self, row: int, *, with_neighbours: bool, with_ends: bool) -> Rows:
        """Return a row with its chain of replies, and its thread's opening and end.

        Flat talk gives its ends only `with_ends`.
        """
        whole, at = self.whole(row), self.position(row)
        parts = [self._chain(row), whole[max(at - with_neighbours, 0) : at + 1 + with_neighbours]]
        if self._index.in_thread[whole].any():
            count = 1 + with_neighbours
            while count < len(whole) and self.tokens(whole[-count - 1 :]) <= _END_TOKENS:
                count += 1
            parts += [whole[:1], whole[-count:]]
        elif with_ends:
            parts += [whole[: int(at <= _NEAR_END)], whole[len(whole) - int(len(whole) - at <= _NEAR_END) :]]
        return np.unique(np.concatenate(parts))

    def _chain(self, row: int) -> Rows:
        """Return what a row replies to and the replies to it, and theirs in turn."""
        above = below = np.array([row])
        found = []
        for _ in range(_CHAIN):
            above = self.parents(above)
            above, below = above[above >= 0], self.replies(below)[:_REPLIES] if len(below) else below
            found += [above, below]
        return np.concatenate(found)
