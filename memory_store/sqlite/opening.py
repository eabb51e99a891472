"""A store on one file."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

from memory_store.database.files import Files
from memory_store.database.hidden import hiding
from memory_store.erasure.log_file import LogFile
from memory_store.records import Clock, StoreError
from memory_store.sqlite import files, lock, replaying, version
from memory_store.sqlite.connections import SqliteConnections
from memory_store.sqlite.database import SqliteDatabase
from memory_store.sqlite.scrub import Scrubber
from memory_store.sqlite.unused_space import UnusedSpace
from memory_store.sqlite.upgrade import upgrade
from memory_store.store import Store


@asynccontextmanager
async def open_sqlite(path: Path, clock: Clock) -> AsyncIterator[Store]:
    version.require_recent_sqlite()
    _create(path)
    with closing(UnusedSpace(path)) as unused, closing(SqliteConnections(path)) as connections:
        await upgrade(connections, clock)
        connections.log_file = await connections.read(partial(_log_file, path))
        stored = Files(connections.folder, partial(files.is_own, database=path))
        scrubber = Scrubber(connections, unused, clock)
        try:
            yield Store(hiding(connections), clock, stored, scrubber, partial(lock.serving, path))
        finally:
            await scrubber.run_slow()


def _log_file(database: Path, db: SqliteDatabase) -> LogFile:
    """Bring the erasure log's file up to date. One that is new to this database also gets its earlier erasures."""
    file = LogFile(files.log_beside(database), replaying.installation(db))
    file.keep_up(db, () if replaying.COMPLETE in file.read() else replaying.entries_in(db))
    return file


def _create(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its other files the same mode
    except OSError as error:
        raise StoreError(
            f"Cannot create the database {path}: {error.strerror}. Set LOREBOT_DATABASE to a file that you may write."
        ) from error
