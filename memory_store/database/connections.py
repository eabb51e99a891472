"""What the queries need of a database. `sqlite/` and `postgres/` each provide it.

The SQL is written once, in what both understand, with `?` or `:name` for parameters.
"""

import functools
import json
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from memory_store.database.batching import Batches
from memory_store.database.deferred import Deferred
from memory_store.records import Clock

P = ParamSpec("P")
R = TypeVar("R")

BUSY_SECONDS = 30

Parameters = Sequence[object] | Mapping[str, object]


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    def __iter__(self) -> Iterator[Any]: ...

    def fetchall(self) -> list[Any]: ...


class Executor(Protocol):
    def execute(self, sql: str, parameters: Any = ..., /) -> Cursor: ...


class Database(Executor, Protocol):
    """One connection, within a transaction. The methods after `query` differ between SQLite and PostgreSQL."""

    def query(self, sql: str, parameters: Any = ..., /) -> Iterator[dict[str, Any]]: ...

    def index(self, table: str, terms: Mapping[int, Sequence[str]]) -> None:
        """Index rows, given the terms of each by its id."""

    def rows_with(self, table: str, terms: Sequence[str]) -> list[int]:
        """Return the ids of the rows that hold all of the terms, in ascending order."""

    def rows_with_any(self, table: str, terms: Sequence[str], limit: int) -> list[int]: ...

    def unused(self, table: str, terms: Iterable[str]) -> set[str]: ...

    def terms_in(self, table: str, rows: Iterable[int]) -> list[tuple[int, str]]:
        """Return each row's id with its terms, separated by spaces."""

    def vector(self, signed_bytes: bytes) -> object:
        """Convert a vector to a query parameter. It is read back as bytes."""

    def keep_file(self, path: Path, as_: Path) -> None: ...


class Connections(Protocol):
    batches: Batches[Database, Any]  # of writes, which may be unsynced
    deferred: Deferred[Database]

    @property
    def folder(self) -> Path:
        """Where stored files can be opened."""

    async def read(self, work: Callable[[Database], R]) -> R:
        """Run `work` on one snapshot of the database."""

    async def write(self, work: Callable[[Database], R]) -> R:
        """Run `work` in one transaction, with no other write at the same time."""

    async def sync(self) -> None:
        """Wait until all batches that have been committed are safe from a power failure."""


class Repository:
    """A group of queries. `reads` and `writes` make its methods async and hand them a connection."""

    def __init__(self, connections: Connections, clock: Clock) -> None:
        self._connections = connections
        self._clock = clock


A = TypeVar("A", bound=Repository)


def reads(method: Callable[Concatenate[A, Database, P], R]) -> Callable[Concatenate[A, P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def read(repository: A, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await repository._connections.read(lambda db: method(repository, db, *args, **kwargs))

    return read


def writes(method: Callable[Concatenate[A, Database, P], R]) -> Callable[Concatenate[A, P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def write(repository: A, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await repository._connections.write(lambda db: method(repository, db, *args, **kwargs))

    return write


def writes_unsynced(
    method: Callable[Concatenate[A, Database, P], R],
) -> Callable[Concatenate[A, P], Coroutine[Any, Any, R]]:
    """Like `writes`, for a small write that may share its transaction. It must be safe to run again after a rollback.

    It survives a kill at once, and a power failure after the next `sync`.
    """

    @functools.wraps(method)
    async def write(repository: A, /, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = await repository._connections.batches.run(lambda db: method(repository, db, *args, **kwargs))
        return result

    return write


def writes_in_batches(
    method: Callable[Concatenate[A, Database, P], R],
) -> Callable[Concatenate[A, P], Coroutine[Any, Any, R]]:
    """Like `writes_unsynced`, and then waits for the disk. The next writes need not wait for that."""
    unsynced = writes_unsynced(method)

    @functools.wraps(method)
    async def write(repository: A, /, *args: P.args, **kwargs: P.kwargs) -> R:
        result = await unsynced(repository, *args, **kwargs)
        await repository._connections.sync()
        return result

    return write


# `x IN {LIST}` takes any number of values as the one parameter `listed(values)`.
LIST = "(SELECT value FROM json_each(?))"


class Listed(str):
    """A JSON array."""


def listed(values: Iterable[int | str]) -> Listed:
    return Listed(json.dumps(list(values)))


def column(db: Executor, sql: str, *parameters: object) -> list[Any]:
    """Return the first value of each row."""
    return [row[0] for row in db.execute(sql, parameters)]


def value(db: Executor, sql: str, *parameters: object) -> Any:
    """Return the first value of the first row, or None."""
    rows = db.execute(sql, parameters).fetchall()
    return rows[0][0] if rows else None
