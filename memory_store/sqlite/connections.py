"""SQLite on its own threads: one writer and a few readers, behind async methods."""

import asyncio
import errno
import os
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from memory_store.database.batching import Batches
from memory_store.database.connections import BUSY_SECONDS
from memory_store.database.deferred import Deferred
from memory_store.erasure.log_file import LogFile
from memory_store.records import DiskFull, StoreError
from memory_store.sqlite.database import SqliteDatabase
from memory_store.sqlite.files import folder_beside

R = TypeVar("R")

_WRITE = "BEGIN IMMEDIATE"

# A checkpoint waits for the disk too, so an unsynced commit leaves it to a synced one for as long as it can.
_SYNCED = ("synchronous = FULL", "wal_autocheckpoint = 1000")
_UNSYNCED = ("synchronous = NORMAL", "wal_autocheckpoint = 4000")

# SQLite reports a quota, and a full disk under its log's index, as errors of input and output.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE, sqlite3.SQLITE_IOERR_SHMOPEN)


def refuse_if_full(error: sqlite3.DatabaseError, path: Path) -> None:
    if getattr(error, "sqlite_errorcode", None) in _NO_ROOM:
        raise _disk_full(error, path) from error


def _disk_full(error: Exception, path: Path) -> DiskFull:
    return DiskFull(
        f"The disk is full, or over its quota, so {path} cannot be written ({error}). Free some space there."
    )


class SqliteConnections:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.folder = folder_beside(path)
        self.batches: Batches[Any, Any] = Batches(lambda job: self.write(job, synced=bool(self.deferred)))
        self.deferred: Deferred[Any] = Deferred(self.folder)
        self.log_file: LogFile | None = None  # once the database has the log's table
        self._writer = ThreadPoolExecutor(1, "store-writer")
        self._readers = ThreadPoolExecutor(4, "store-reader")
        self._syncer = ThreadPoolExecutor(1, "store-syncer")
        self._syncs: Batches[None, None] = Batches(self._sync_for)
        self._pragmas: tuple[str, ...] = _SYNCED  # of the writer
        self._local = threading.local()
        self._opened: list[SqliteDatabase] = []

    async def read(self, work: Callable[[SqliteDatabase], R]) -> R:
        return await self._run(self._readers, work, "BEGIN")

    async def write(self, work: Callable[[SqliteDatabase], R], *, synced: bool = True) -> R:
        pragmas = _SYNCED if synced else _UNSYNCED
        return await self.deferred.before(work, lambda job: self._run(self._writer, job, _WRITE, pragmas))

    async def maintain(self, work: Callable[[SqliteDatabase], R]) -> R:
        """Run `work` on the writer, outside any transaction."""
        return await self._run(self._writer, work, None, _SYNCED)

    async def sync(self) -> None:
        await self._syncs.run(lambda _: None)

    def close(self) -> None:
        for threads in (self._readers, self._writer, self._syncer):
            threads.shutdown()
        for db in self._opened:
            db.close()

    async def _sync_for(self, close_batch: Callable[[None], list[None]]) -> list[None]:
        """Sync the write-ahead log, as a synced commit does. Closing this file drops none of SQLite's locks."""

        def sync() -> list[None]:
            waiting = close_batch(None)
            # A file that another program took out of WAL mode has no log, and each of its commits is synced.
            with suppress(FileNotFoundError), Path(f"{self.path.resolve()}-wal").open("rb+", buffering=0) as log:
                os.fsync(log)
            return waiting

        try:
            return await asyncio.get_running_loop().run_in_executor(self._syncer, sync)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise _disk_full(error, self.path) from error
            raise StoreError(f"Cannot write {self.path} to its disk: {error.strerror}. Check the disk.") from error

    async def _run(
        self,
        threads: ThreadPoolExecutor,
        work: Callable[[SqliteDatabase], R],
        begin: str | None,
        pragmas: tuple[str, ...] = (),
    ) -> R:
        try:
            return await asyncio.get_running_loop().run_in_executor(threads, self._transact, work, begin, pragmas)
        except sqlite3.DatabaseError as error:
            if type(error) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
                raise  # a fault in our SQL, which the operator can do nothing about
            refuse_if_full(error, self.path)
            raise StoreError(
                f"Cannot use the database {self.path}: {error}. Check that LOREBOT_DATABASE names a lorebot "
                "database that you may write to, and that no other program has locked it."
            ) from error

    def _transact(self, work: Callable[[SqliteDatabase], R], begin: str | None, pragmas: tuple[str, ...]) -> R:
        db = self._database()
        if pragmas and pragmas != self._pragmas:
            for pragma in pragmas:
                db.execute(f"PRAGMA {pragma}")
            self._pragmas = pragmas
        if begin is None:
            return work(db)
        db.execute(begin)
        try:
            result = work(db)
            db.commit()
        except BaseException:
            db.rollback()
            raise
        if self.log_file and begin == _WRITE:
            self.log_file.keep_up(db)
        return result

    def _database(self) -> SqliteDatabase:
        if not hasattr(self._local, "db"):
            # Each is used by one thread, and closed by another after that thread has ended.
            connection = sqlite3.connect(self.path, timeout=BUSY_SECONDS, check_same_thread=False)
            db = SqliteDatabase(connection, execute_plugins=False)
            self._opened.append(db)
            for pragma in ("foreign_keys = ON", "secure_delete = ON", *_SYNCED):
                db.execute(f"PRAGMA {pragma}")
            self._local.db = db
        database: SqliteDatabase = self._local.db
        return database
