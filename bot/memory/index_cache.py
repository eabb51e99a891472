"""The indexes of the channels that were asked in lately.

Before each use it asks the store what has changed, so it also sees the writes of other processes.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from bot.execution.threads import Threads
from bot.memory.channel_index import ChannelIndex
from bot.memory.message_index import MessageIndex
from memory_store.records import Channel, ReadAccess
from memory_store.search.message_search import Changes, Cursor
from memory_store.store import Store

CACHE_BYTES = 150_000_000  # channels that were not asked in lately are dropped past this
WAITED_FOR = 200_000  # messages, the most that an answer waits to have loaded, which takes seconds


@dataclass
class _Entry:
    former_ids: tuple[str, ...]  # its channel's. A change of id can bring rows that are older than the cursor
    index: ChannelIndex = field(default_factory=ChannelIndex)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    version: Cursor | None = None  # the store's, when it was last read
    size: int = 0  # bytes, as last counted


class IndexCache:
    def __init__(self, store: Store, threads: Threads, model: str | None) -> None:
        self._store = store
        self._threads = threads
        self._model = model
        self._entries: OrderedDict[int, _Entry] = OrderedDict()
        self._size = 0
        self._loading: set[asyncio.Task[None]] = set()

    @property
    def half_full(self) -> bool:
        return 2 * self._size >= CACHE_BYTES

    async def load(self, channels: Sequence[Channel]) -> None:
        """Load the channels that are not in the cache."""
        if missing := self._missing(channels):
            await asyncio.shield(self._load(missing))

    async def load_unless_large(self, channels: Sequence[Channel], *, may_defer: bool) -> bool:
        """Load the missing channels and return True, or with `may_defer` only begin to, if that would take long."""
        missing = self._missing(channels)
        if not (may_defer and missing and await self._store.search.has_over([c.id for c in missing], WAITED_FOR)):
            await self.load(missing)
            return True
        self._loading.add(task := asyncio.create_task(self._load(missing)))
        task.add_done_callback(self._loading.discard)
        return False

    async def close(self) -> None:
        for task in self._loading:
            task.cancel()
        await asyncio.gather(*self._loading, return_exceptions=True)

    async def shortlist(self, access: ReadAccess, terms: Sequence[str]) -> MessageIndex:
        """Return an index of only the messages that the store's keyword search offers."""
        found = await self._store.search.shortlisted(sorted(access.channel_ids), terms, self._model)
        snapshots = await self._threads.run(lambda: [_index_of(each).snapshot() for each in found])
        return MessageIndex(access, snapshots, is_shortlist=True)

    async def of(self, access: ReadAccess) -> MessageIndex:
        # Shielded, since a thread cannot be cancelled and must keep the channels' locks to the end.
        return await asyncio.shield(self._updated(access))

    def _missing(self, channels: Sequence[Channel]) -> list[Channel]:
        return [c for c in channels if c.id not in self._entries or self._entries[c.id].version is None]

    async def _load(self, channels: Sequence[Channel]) -> None:
        versions = await self._store.search.versions([channel.id for channel in channels])
        for channel in channels:
            entry = self._entry(channel)
            async with entry.lock:  # one at a time, so that a question in one channel does not wait for the rest
                if entry.version is None:
                    await self._update(channel.id, entry, versions.get(channel.id))

    def _entry(self, channel: Channel) -> _Entry:
        """Return a channel's entry, as the most recently used."""
        known = self._entries.get(channel.id)
        if known is None or known.former_ids != channel.former_ids:
            self._size -= known.size if known else 0
            self._entries[channel.id] = _Entry(channel.former_ids)
        self._entries.move_to_end(channel.id)
        return self._entries[channel.id]

    async def _updated(self, access: ReadAccess) -> MessageIndex:
        """Bring some channels up to date and join them. Those that have not changed cost no query."""
        entries = {each.id: self._entry(each) for each in sorted(access.channels, key=lambda each: each.id)}
        async with AsyncExitStack() as locks:
            for entry in entries.values():  # always in the order of their ids, so that two questions cannot deadlock
                await locks.enter_async_context(entry.lock)
            versions = await self._store.search.versions(list(entries))
            for id_, entry in entries.items():
                if entry.version is None or entry.version != versions.get(id_):
                    await self._update(id_, entry, versions.get(id_))
            while len(self._entries) > len(entries) and self._size > CACHE_BYTES:
                self._size -= self._entries.popitem(last=False)[1].size
            return await self._threads.run(_joined, access, [entry.index for entry in entries.values()])

    async def _update(self, channel_id: int, entry: _Entry, version: Cursor | None) -> None:
        while True:
            changes = await self._store.search.changes(channel_id, entry.index.cursor, self._model)
            if changes.cursor != entry.index.cursor:
                try:
                    await self._threads.run(entry.index.apply, changes)
                except BaseException:  # it holds a part of the changes, and would take that part again
                    entry.index, entry.version = ChannelIndex(), None
                    raise
            if changes.complete:
                break
        size = entry.index.size
        if self._entries.get(channel_id) is entry:  # another question may have pushed it out
            self._size += size - entry.size
        entry.version, entry.size = version, size


def _index_of(changes: Changes) -> ChannelIndex:
    index = ChannelIndex()
    index.apply(changes)
    return index


def _joined(access: ReadAccess, channels: Sequence[ChannelIndex]) -> MessageIndex:
    return MessageIndex(access, [channel.snapshot() for channel in channels])
