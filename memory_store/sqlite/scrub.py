"""Getting erased text out of the database files.

A deleted row's bytes survive in three places: the keyword indexes, the write-ahead log, and now and then
the unused part of a page that was rebalanced while the row lived, which `secure_delete` does not reach.
They also survive in the backups that lorebot takes by itself, until those expire.
"""

import asyncio
from typing import get_args

from sqlite_utils import Database

from memory_store import counters, term_index
from memory_store.connections import BUSY_SECONDS, value
from memory_store.records import Clock
from memory_store.sqlite import expiry, files
from memory_store.sqlite.connections import SqliteConnections

# VACUUM holds up every write while it runs, so a file larger than this gets one a day.
VACUUM_ALWAYS_BYTES = 200_000_000
_DAY = 86_400
_EXPIRY_CHECK_SECONDS = 600


class Scrubber:
    def __init__(self, connections: SqliteConnections, clock: Clock) -> None:
        self._connections = connections
        self._clock = clock
        self._next_expiry_check = 0.0

    async def run(self) -> bool:
        """Clean up after all erasures so far, and return whether there were any."""
        if (now := self._clock()) >= self._next_expiry_check:
            self._next_expiry_check = now + _EXPIRY_CHECK_SECONDS
            await asyncio.to_thread(expiry.expire, self._connections.path, now)
        erasures, vacuum = await self._connections.read(self._due)
        if erasures is not None:
            await self._connections.write(lambda db: files.sweep(db, self._connections.folder))
            await self._connections.maintain(lambda db: self._scrub(db, erasures, vacuum))
        return erasures is not None

    def _due(self, db: Database) -> tuple[float | None, bool]:
        erasures = counters.get(db, "erasures")
        size = value(db, "PRAGMA page_count") * value(db, "PRAGMA page_size")
        affordable = size <= VACUUM_ALWAYS_BYTES or self._clock() - (counters.get(db, "vacuum time") or 0) > _DAY
        vacuum = affordable and erasures != counters.get(db, "erasures vacuumed")
        return (erasures if vacuum or erasures != counters.get(db, "erasures scrubbed") else None), vacuum

    def _scrub(self, db: Database, erasures: float, vacuum: bool) -> None:
        for index in get_args(term_index.Index):
            db.execute(f"INSERT INTO {index}_terms ({index}_terms) VALUES ('optimize')")
        if vacuum:
            db.execute("VACUUM")
            counters.put(db, "erasures vacuumed", erasures)
            counters.put(db, "vacuum time", self._clock())
        db.execute("PRAGMA busy_timeout = 1000")  # writes wait behind this, so give up early on a slow reader
        try:
            if not value(db, "PRAGMA wal_checkpoint(TRUNCATE)"):
                counters.put(db, "erasures scrubbed", erasures)
        finally:
            db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
