"""Examining the database without writing to it, so also while the bot runs."""

import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlite_utils import Database

from memory_store.chat import sweeps
from memory_store.database.connections import column, value
from memory_store.database.hidden import filtered
from memory_store.records import StoreError
from memory_store.sqlite import version
from memory_store.sqlite.files import folder_beside

_BUSY_SECONDS = 5
_RESTORE = "Restore a backup, or set LOREBOT_DATABASE to another file."


@dataclass(frozen=True)
class Condition:
    free_bytes: int
    size: int = 0  # 0 until the database is made
    is_private: bool = True
    pending_migrations: int = 0
    messages: int = 0
    lost_items: tuple[str, ...] = ()  # documents and data sources whose stored files are gone
    source_schemes: tuple[str, ...] = ()  # of the data sources that are on servers
    audit: sweeps.AuditProgress | None = None


def examine(path: Path) -> Condition:
    """Report a database's condition. Raise StoreError for whatever would stop the bot from using it."""
    version.require_recent_sqlite()
    try:
        free = shutil.disk_usage(_writable_folder(path)).free
        if not path.exists() or not (stat := path.stat()).st_size:
            return Condition(free)
        with closing(connect_read_only(path)) as connection:
            db = Database(connection, execute_plugins=False)
            pending = len(version.pending(db, path))
            if value(db, "PRAGMA quick_check(1)") != "ok":
                raise StoreError(f"{path} is damaged: it fails SQLite's quick_check. {_RESTORE}")
            is_private = os.name != "posix" or not stat.st_mode & 0o077
            if pending:
                return Condition(free, stat.st_size, is_private, pending)
            messages = value(db, filtered("SELECT count(*) FROM messages"))
            lost, schemes = _lost_items(db, path), _source_schemes(db)
            return Condition(free, stat.st_size, is_private, 0, messages, lost, schemes, sweeps.progress(db))
    except OSError as error:
        raise StoreError(f"Cannot reach {path}: {error.strerror}. Check LOREBOT_DATABASE and its owner.") from None
    except sqlite3.DatabaseError as error:
        remedy = "Close the program that has locked it." if "locked" in str(error) else _RESTORE
        raise StoreError(f"Cannot read {path}: {error}. {remedy}") from None


def _writable_folder(path: Path) -> Path:
    """Return the database's folder, or the nearest above it that exists. Raise StoreError if it is not writable."""
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir():
        raise StoreError(f"{folder} is a file, so {path} cannot be made. Change LOREBOT_DATABASE.")
    for each in (folder, path, *_journals(path), folder_beside(path)):
        if each.exists() and not os.access(each, os.W_OK):
            raise StoreError(f"You may not write to {each}. Run lorebot as its owner, or change LOREBOT_DATABASE.")
    return folder


def _journals(path: Path) -> list[Path]:
    return [Path(f"{path.resolve()}-{suffix}") for suffix in ("wal", "shm", "journal")]


def connect_read_only(path: Path) -> sqlite3.Connection:
    # Even a reader would make a WAL file, and leave it behind. Where there is none, nobody has the database open.
    at_rest = not any(journal.exists() for journal in _journals(path))
    uri = f"{path.resolve().as_uri()}?mode=ro&immutable={int(at_rest)}"
    return sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS)


def _lost_items(db: Database, path: Path) -> tuple[str, ...]:
    rows = db.execute("SELECT items.name, files.name FROM files JOIN items ON items.id = item_id")
    return tuple(sorted({item for item, file in rows if not (folder_beside(path) / file).exists()}))


def _source_schemes(db: Database) -> tuple[str, ...]:
    urls = column(db, "SELECT json_extract(details, '$.url') FROM items WHERE kind = 'data'")
    return tuple(sorted({url.partition(":")[0] for url in urls if url and "://" in url}))
