"""SQLite on its own threads: one writer and a few readers, behind async methods."""

import asyncio
import functools
import json
import sqlite3
import threading
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlite_utils import Database

from memory_store.records import Clock, StoreError

P = ParamSpec("P")
R = TypeVar("R")

BUSY_SECONDS = 30


class Connections:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._writer = ThreadPoolExecutor(1, "store-writer")
        self._readers = ThreadPoolExecutor(4, "store-reader")
        self._local = threading.local()
        self._opened: list[Database] = []

    async def read(self, work: Callable[[Database], R]) -> R:
        """Run `work` on one snapshot of the database."""
        return await self._run(self._readers, work, "BEGIN")

    async def write(self, work: Callable[[Database], R]) -> R:
        """Run `work` in one transaction."""
        return await self._run(self._writer, work, "BEGIN IMMEDIATE")

    async def maintain(self, work: Callable[[Database], R]) -> R:
        """Run `work` on the writer, outside any transaction."""
        return await self._run(self._writer, work, None)

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.shutdown()
        for db in self._opened:
            db.close()

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[[Database], R], begin: str | None) -> R:
        try:
            return await asyncio.get_running_loop().run_in_executor(threads, self._transact, work, begin)
        except sqlite3.DatabaseError as error:
            if type(error) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
                raise  # a fault in our SQL, which the operator can do nothing about
            raise StoreError(
                f"Cannot use the database {self.path}: {error}. Check that LOREBOT_DATABASE names a lorebot "
                "database that you may write to, on a disk with free space, and that no other program has locked it."
            ) from error

    def _transact(self, work: Callable[[Database], R], begin: str | None) -> R:
        db = self._database()
        if begin is None:
            return work(db)
        db.execute(begin)
        try:
            result = work(db)
            db.commit()
        except BaseException:
            db.rollback()
            raise
        return result

    def _database(self) -> Database:
        if not hasattr(self._local, "db"):
            # Each is used by one thread, and closed by another after that thread has ended.
            connection = sqlite3.connect(self.path, timeout=BUSY_SECONDS, check_same_thread=False)
            db = Database(connection, execute_plugins=False)
            self._opened.append(db)
            for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL"):
                db.execute(f"PRAGMA {pragma}")
            self._local.db = db
        database: Database = self._local.db
        return database


class Area:
    """A group of queries. `reads` and `writes` make its methods async and hand them a connection."""

    def __init__(self, connections: Connections, clock: Clock) -> None:
        self._connections = connections
        self._clock = clock


A = TypeVar("A", bound=Area)


def reads(method: Callable[Concatenate[A, Database, P], R]) -> Callable[Concatenate[A, P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def read(area: A, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await area._connections.read(lambda db: method(area, db, *args, **kwargs))

    return read


def writes(method: Callable[Concatenate[A, Database, P], R]) -> Callable[Concatenate[A, P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def write(area: A, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await area._connections.write(lambda db: method(area, db, *args, **kwargs))

    return write


# `x IN {LIST}` takes any number of values as the one parameter `listed(values)`.
LIST = "(SELECT value FROM json_each(?))"


def listed(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


def column(db: Database, sql: str, *parameters: object) -> list[Any]:
    """The first value of each row."""
    return [row[0] for row in db.execute(sql, parameters)]


def value(db: Database, sql: str, *parameters: object) -> Any:
    """The first value of the first row, or None."""
    rows = db.execute(sql, parameters).fetchall()
    return rows[0][0] if rows else None
