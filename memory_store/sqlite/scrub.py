"""Getting erased text out of the database files.

A deleted row's bytes survive in three places: the keyword indexes, the write-ahead log, and now and then
the unused part of a page that was rebalanced while the row lived, which `secure_delete` does not reach.
They also survive in the backups that lorebot takes by itself.
"""

import asyncio
import logging
import sqlite3
from functools import partial
from typing import NamedTuple, get_args

from sqlite_utils import Database

from memory_store.database import counters, hidden
from memory_store.database.connections import BUSY_SECONDS, value
from memory_store.records import Clock, StoreError
from memory_store.search import term_index
from memory_store.sqlite import expiry, files
from memory_store.sqlite.automatic_backups import AutomaticBackups
from memory_store.sqlite.connections import SqliteConnections
from memory_store.sqlite.unused_space import UnusedSpace, can_clear

log = logging.getLogger(__name__)

# Clearing unused space reads the whole file, so a file larger than this gets it once a day.
_ALWAYS_BYTES = 200_000_000
_QUICK_VACUUM_BYTES = 10_000_000  # in use. Writes wait for a VACUUM
_MERGE_PAGES = 32  # of a keyword index, in one transaction
_DAY = 86_400
_EXPIRY_CHECK_SECONDS = 600


class _Due(NamedTuple):
    erasures: float  # these two are the counts so far
    discarded: float
    erased: bool  # if not, emptying the log is enough
    clear: bool  # the unused space


class Scrubber:
    def __init__(self, connections: SqliteConnections, unused: UnusedSpace, clock: Clock) -> None:
        self._connections = connections
        self._unused = unused
        self._running = asyncio.Lock()
        self._clock = clock
        self._backups = AutomaticBackups(connections.path)
        self._next_expiry_check = self._next_backup_check = 0.0

    async def run(self) -> bool:
        """Clean up after all erasures so far, and return whether there were any."""
        if (now := self._clock()) >= self._next_expiry_check:
            self._next_expiry_check = now + _EXPIRY_CHECK_SECONDS
            await asyncio.to_thread(expiry.expire, self._connections.path, now)
        async with self._running:
            if not (due := await self._connections.read(self._due)):
                return False
            if due.erased:
                await self._connections.write(lambda db: files.sweep(db, self._connections.folder))
                await self._merge_indexes()
            is_clear = due.clear and await self._clear()
            await self._connections.maintain(lambda db: self._empty_log(db, due, is_clear=is_clear))
            return True

    async def run_slow(self) -> bool:
        """Erase from the automatic backups, and return whether any had to be rewritten."""
        path, now = self._connections.path, self._clock()
        if now < self._next_backup_check:
            return False
        try:
            return await asyncio.to_thread(self._backups.erase, now, _ALWAYS_BYTES)
        except (OSError, StoreError, sqlite3.DatabaseError) as error:
            self._next_backup_check = now + _EXPIRY_CHECK_SECONDS
            log.warning("Cannot erase from %s: %s. Make room there, or empty it.", expiry.folder_beside(path), error)
            return False

    def _due(self, db: Database) -> _Due | None:
        def count(name: str) -> float:
            return counters.get(db, name) or 0

        erasures, discarded = count("erasures"), count("discarded questions")
        small = value(db, "PRAGMA page_count") * value(db, "PRAGMA page_size") <= _ALWAYS_BYTES
        daily = self._clock() - count("vacuum time") > _DAY and not hidden.has_any(db)
        clear = (small or daily) and erasures != count("erasures vacuumed")
        # A discarded question was stored for seconds, and a small edit takes out little, so their clearing can wait.
        clear = clear or 0 < count("discarded since") < self._clock() - _DAY
        erased = clear or erasures != count("erasures scrubbed")
        return _Due(erasures, discarded, erased, clear) if erased or discarded != count("discarded scrubbed") else None

    async def _merge_indexes(self) -> None:
        """Merge each keyword index into one segment, which drops its deleted terms."""
        for index in get_args(term_index.Index):
            pages = -_MERGE_PAGES  # a negative number starts a merge of all segments, and a positive one continues it
            while await self._connections.write(partial(_merge, f"{index}_terms", pages)):
                pages = _MERGE_PAGES

    async def _clear(self) -> bool:
        if await self._connections.read(_needs_vacuum):
            await self._connections.maintain(lambda db: db.execute("VACUUM"))
            return True
        try:
            return await asyncio.to_thread(self._unused.clear)
        except (OSError, sqlite3.OperationalError) as error:
            log.warning("Erased text may still be in unused space of %s: %s.", self._connections.path, error)
            return False

    def _empty_log(self, db: Database, due: _Due, *, is_clear: bool) -> None:
        db.execute("PRAGMA busy_timeout = 1000")  # writes wait behind this, so give up early on a slow reader
        try:
            if value(db, "PRAGMA wal_checkpoint(TRUNCATE)"):
                return
        finally:
            db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
        marks = {"erasures scrubbed": due.erasures, "discarded scrubbed": due.discarded}
        if is_clear:
            marks |= {"erasures vacuumed": due.erasures, "discarded since": 0, "vacuum time": self._clock()}
        elif due.discarded != (counters.get(db, "discarded scrubbed") or 0) and not counters.get(db, "discarded since"):
            marks["discarded since"] = self._clock()
        with db.atomic():
            for name, number in marks.items():
                counters.put(db, name, number)


def _merge(table: str, pages: int, db: Database) -> bool:
    """Merge some pages, and return whether there may be more."""
    if pages < 0:  # or two or three new segments, too few to merge, would keep an unfinished merge from going on
        db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('usermerge', 2)")
    before = db.conn.total_changes
    db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', ?)", [pages])
    return bool(db.conn.total_changes - before >= _MERGE_PAGES)


def _needs_vacuum(db: Database) -> bool:
    """Whether the file is mostly empty and quick to shrink, or cannot be cleared in place."""
    free, pages, size = (value(db, f"PRAGMA {name}") for name in ("freelist_count", "page_count", "page_size"))
    return (pages - free) * size <= min(_QUICK_VACUUM_BYTES, free * size) or not can_clear(db)
