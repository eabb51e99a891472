"""A store that is being copied out of SQLite."""

import asyncio
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlite_utils import Database

from memory_store.database.connections import value
from memory_store.records import StoreError
from memory_store.sqlite import files, lock, version
from memory_store.sqlite.connections import SqliteConnections
from memory_store.sqlite.schema import migrations
from memory_store.sqlite.upgrade import upgrade

_NAME_IT = "Name the file that the bot used, which `lorebot doctor` shows there. Restore a backup before copying it."
_ITEMS_NAMED = 5


@dataclass(frozen=True)
class Source:
    db: Database
    files: list[Path]

    def last_id(self, table: str) -> int:
        """Return the highest id that a table has used, even if that row has been erased."""
        used = value(self.db, "SELECT seq FROM sqlite_sequence WHERE name = ?", table)
        return int(max(used or 0, value(self.db, f"SELECT max(id) FROM {table}") or 0))


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    """Upgrade a store and lock it for reading. Raise StoreError at the end if anything wrote to it meanwhile."""
    try:
        _refuse_others(path)
        with closing(SqliteConnections(path)) as connections:
            asyncio.run(upgrade(connections, time.time))
        remedy = "Stop it first, or the copy would lack what it stores."
        with lock.locked(path, remedy), version.open_untouched(path) as db:
            changes = value(db, "PRAGMA data_version")
            db.execute("BEGIN")
            yield Source(db, _stored_files(db, path))
            db.rollback()
            if value(db, "PRAGMA data_version") != changes:
                raise StoreError(f"{path} changed while it was read. Let other lorebot commands end, and copy again.")
    except OSError as error:
        raise StoreError(f"Cannot read {error.filename or path}: {error.strerror}. Run lorebot as its owner.") from None
    except sqlite3.DatabaseError as error:
        raise StoreError(f"Cannot read {path}: {error}. {_NAME_IT}") from None


def _refuse_others(path: Path) -> None:
    if not path.is_file():
        raise StoreError(f"There is no database at {path}. {_NAME_IT}")
    path.open("rb").close()  # SQLite would not say why it cannot
    with version.open_untouched(path) as db:
        if not migrations.applied(db):
            raise StoreError(f"{path} is not lorebot's database. {_NAME_IT}")


def _stored_files(db: Database, path: Path) -> list[Path]:
    folder = files.folder_beside(path)
    named = dict(db.execute("SELECT files.name, items.name FROM files JOIN items ON items.id = item_id").fetchall())
    if lost := sorted({item for name, item in named.items() if not (folder / name).is_file()}):
        raise StoreError(
            f"The stored files of {', '.join(lost[:_ITEMS_NAMED])}{' and more' if lost[_ITEMS_NAMED:] else ''} are "
            f"missing. Put the folder {folder.name} beside the database, or remove those documents and data sources."
        )
    return [folder / name for name in named]
