"""Each channel's messages as arrays in memory, so that a question can scan all of them.

Before each use an index asks the store what has changed, so it also sees the writes of other processes.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bot.embedding.similarity import cosines, rows_of
from memory_store.records import ReadAccess
from memory_store.search import Changes, Cursor
from memory_store.store import Store

T = TypeVar("T")

CACHE_BYTES = 150_000_000  # channels that were not asked in lately are dropped past this

_STORED = [
    ("ids", np.int64),
    ("times", np.float64),
    ("authors", np.int64),
    ("lengths", np.int32),
    ("by_bot", np.bool_),
    ("in_thread", np.bool_),
    ("asks_the_bot", np.bool_),
]
_PLACED = [("conversations", np.int64), ("fingerprints", np.int64), ("parents", np.int64)]
_ROW = np.dtype([*_STORED, *_PLACED, ("repeats", np.int32)], align=True)


@dataclass(frozen=True, kw_only=True)
class MessageIndex:
    """All the messages that one question may read, as arrays sorted by id. A place in them is called a row."""

    ids: NDArray[np.int64]
    times: NDArray[np.float64]
    authors: NDArray[np.int64]
    lengths: NDArray[np.int32]  # in characters
    by_bot: NDArray[np.bool_]
    in_thread: NDArray[np.bool_]
    asks_the_bot: NDArray[np.bool_]
    conversations: NDArray[np.int64]
    fingerprints: NDArray[np.int64]
    parents: NDArray[np.int64]  # the id of the message that it replies to, or 0
    repeats: NDArray[np.int32]  # how many messages have its fingerprint
    similarity: NDArray[np.float32]  # to the question; NaN where either has no vector

    @property
    def years(self) -> range:
        first, last = (datetime.fromtimestamp(time, UTC).year for time in (self.times.min(), self.times.max()))
        return range(first, last + 1)

    def rows(self, ids: Sequence[int]) -> NDArray[np.intp]:
        return rows_of(self.ids, ids)


class _ChannelIndex:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.cursor = Cursor()
        self.version: Cursor | None = None  # the store's, when it was last read
        self._count = 0
        self._uncounted: list[NDArray[np.int64]] = []  # the fingerprints whose `repeats` are out of date
        self._rows = np.zeros(0, _ROW)  # these three have spare room past `_count`
        self._embedded = np.zeros(0, np.bool_)
        self._vectors = np.zeros((0, 0), np.int8)

    @property
    def size(self) -> int:
        return self._rows.nbytes + self._vectors.nbytes

    def apply(self, changes: Changes) -> None:
        if changes.remaining is not None:
            remains = np.isin(self._rows["ids"][: self._count], changes.remaining)
            self._uncounted.append(self._rows["fingerprints"][: self._count][~remains])
            kept = np.flatnonzero(remains)
            self._rows, self._embedded, self._vectors = self._rows[kept], self._embedded[kept], self._vectors[kept]
            self._count = len(kept)
        end = self._count + len(changes.messages)
        if end > len(self._rows):
            spare = (0, end - len(self._rows) + end // 8)
            self._rows = np.concatenate([self._rows, np.zeros(spare[1], _ROW)])
            self._embedded, self._vectors = np.pad(self._embedded, spare), np.pad(self._vectors, (spare, (0, 0)))
        # Until it is indexed, a message is a conversation of its own and repeats no other.
        self._rows[self._count : end] = [(*row, -row[0], -row[0], 0, 1) for row in changes.messages]
        self._count = end
        if changes.placements:
            placed, *columns = np.array(changes.placements, np.int64).T
            rows = self._rows["ids"][:end].searchsorted(placed)
            self._uncounted += [self._rows["fingerprints"][rows], columns[1]]
            for (name, _), values in zip(_PLACED, columns, strict=True):
                self._rows[name][rows] = values
        if changes.vectors:
            width = len(changes.vectors[-1][1])
            if width != self._vectors.shape[1]:
                self._vectors, self._embedded[:] = np.zeros((len(self._rows), width), np.int8), False
            ids, blobs = zip(*(each for each in changes.vectors if len(each[1]) == width), strict=True)
            rows = self._rows["ids"][:end].searchsorted(ids)
            self._vectors[rows] = np.frombuffer(b"".join(blobs), np.int8).reshape(-1, width)
            self._embedded[rows] = True
        self.cursor = changes.cursor

    def snapshot(self, question: NDArray[np.int8] | None) -> tuple[NDArray[np.void], NDArray[np.float32]]:
        """Return the rows, which are valid while the lock is held, and their similarity to a question."""
        rows = self._rows[: self._count]
        if self._uncounted:
            stale = np.isin(rows["fingerprints"], np.concatenate(self._uncounted))
            _, groups, counts = np.unique(rows["fingerprints"][stale], return_inverse=True, return_counts=True)
            rows["repeats"][stale], self._uncounted = counts[groups], []
        return rows, cosines(question, self._vectors[: self._count], self._embedded[: self._count])


class MessageIndexes:
    def __init__(self, store: Store, model: str | None) -> None:
        self._store = store
        self._model = model
        self._cached_model = None if store.search.compares_vectors else model
        self._cache: OrderedDict[int, _ChannelIndex] = OrderedDict()

    @property
    def half_full(self) -> bool:
        return 2 * self._size >= CACHE_BYTES

    async def load(self, channel_id: int) -> None:
        """Load a channel into the cache, unless it is there already."""
        if channel_id not in self._cache or self._cache[channel_id].version is None:
            await asyncio.shield(self._read_updated([channel_id], lambda _: None))

    async def of(self, access: ReadAccess, question: NDArray[np.int8] | None) -> MessageIndex:
        # Shielded, since a thread cannot be cancelled and must keep the channels' locks to the end.
        index = await asyncio.shield(self._read_updated(access.channel_ids, partial(_joined, question)))
        if question is not None and self._model and self._store.search.compares_vectors and len(index.ids):
            ids, found = await self._store.search.similarities(access.channel_ids, self._model, question.tobytes())
            index.similarity[index.rows(ids)] = np.asarray(found, np.float32)[np.isin(ids, index.ids)]
        return index

    @property
    def _size(self) -> int:
        return sum(channel_index.size for channel_index in self._cache.values())

    def _trim(self, keep: int) -> None:
        while len(self._cache) > keep and self._size > CACHE_BYTES:
            self._cache.popitem(last=False)

    async def _read_updated(self, channel_ids: Sequence[int], read: Callable[[Sequence[_ChannelIndex]], T]) -> T:
        """Bring some channels up to date and read them in a thread. Those that have not changed cost no query."""
        indexes = {id_: self._cache.pop(id_) if id_ in self._cache else _ChannelIndex() for id_ in sorted(channel_ids)}
        self._cache.update(indexes)  # as the most recently used
        async with AsyncExitStack() as locks:
            for index in indexes.values():  # always in the order of their ids, so that two questions cannot deadlock
                await locks.enter_async_context(index.lock)
            versions = await self._store.search.versions(channel_ids)
            for id_, index in indexes.items():
                if index.version is None or index.version != versions.get(id_):
                    await self._update(id_, index)
                    index.version = versions.get(id_)
            self._trim(keep=len(indexes))
            return await asyncio.to_thread(read, list(indexes.values()))

    async def _update(self, channel_id: int, index: _ChannelIndex) -> None:
        while True:
            changes = await self._store.search.changes(channel_id, index.cursor, self._cached_model)
            if changes.cursor != index.cursor:
                await asyncio.to_thread(index.apply, changes)
            if changes.complete:
                return


def _joined(question: NDArray[np.int8] | None, channels: Sequence[_ChannelIndex]) -> MessageIndex:
    rows, similarities = zip(*(channel.snapshot(question) for channel in channels), strict=True)
    order = np.argsort(np.concatenate([each["ids"] for each in rows]), kind="stable") if len(rows) > 1 else slice(None)
    columns = {name: np.concatenate([each[name] for each in rows])[order] for name in _ROW.names or ()}
    return MessageIndex(**columns, similarity=np.concatenate(similarities)[order])
