"""A backup: one ZIP file with the database as it was at one moment, and the stored files that it named then."""

import os
import shutil
import sqlite3
import zipfile
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlite_utils import Database

from memory_store.database import atomic_files, counters
from memory_store.database.connections import column, value
from memory_store.erasure import removal
from memory_store.records import StoreError
from memory_store.sqlite import files, version
from memory_store.sqlite.database import SqliteDatabase

DATABASE, FILES = "lorebot.db", "files/"  # names in the archive


@dataclass(frozen=True)
class Contents:
    messages: int
    files: int
    missing_files: int  # named by the database, but gone from the disk before the backup was made


def back_up(database: Path, target: Path) -> Contents:
    """Write a backup, without blocking writers or migrating the database."""
    if not database.is_file() or not database.stat().st_size:
        raise StoreError(f"There is no database at {database}. Set LOREBOT_DATABASE to the one that the bot uses.")
    try:
        with atomic_files.draft_of(target) as draft:
            copy = draft.with_name(DATABASE)
            with version.open_untouched(database) as live, closing(Database(copy, execute_plugins=False)) as db:
                version.pending(live, database)
                stored = _snapshot(live, files.folder_beside(database), draft.parent)
                live.conn.backup(db.conn)
                live.rollback()
                check_integrity(db)
                drop_erased_text(db)
                contents = contents_of(db, len(stored))
            pack(draft, {DATABASE: copy} | {FILES + path.name: path for path in stored})
    except (OSError, sqlite3.OperationalError, zipfile.BadZipFile) as error:
        raise StoreError(
            f"Cannot back {database} up to {target}: {getattr(error, 'strerror', None) or error}. Check that you may "
            "read the one, and that the other's folder is yours to write to and has room for twice the database."
        ) from error
    except sqlite3.DatabaseError as error:
        raise StoreError(
            f"{database} is damaged: {error}. No backup was made. Put an earlier one back with `lorebot restore`."
        ) from error
    return contents


def stored_names(db: Database) -> set[str]:
    return set(column(db, "SELECT name FROM files")) if db["files"].exists() else set()


def contents_of(db: Database, files_present: int) -> Contents:
    messages = value(db, "SELECT count(*) FROM messages WHERE author_id IS NOT NULL")
    return Contents(messages, files_present, len(stored_names(db)) - files_present)


def check_integrity(db: Database) -> None:
    if (verdict := value(db, "PRAGMA integrity_check(1)")) != "ok":
        raise sqlite3.DatabaseError(verdict.splitlines()[-1])


def pack(archive_path: Path, members: Mapping[str, Path], comment: str = "") -> None:
    """Write an archive, and read it back against its checksums."""
    with zipfile.ZipFile(archive_path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.comment = comment.encode()
        for name, path in members.items():
            with path.open("rb") as source, archive.open(name, "w", force_zip64=True) as member:
                shutil.copyfileobj(source, member)
    with zipfile.ZipFile(archive_path) as archive:
        if bad := archive.testzip():
            raise zipfile.BadZipFile(f"{bad} did not read back as it was written")


def _snapshot(live: Database, folder: Path, scratch: Path) -> list[Path]:
    """Leave a read transaction open, with the files that it names safe in `scratch`.

    A stored file never changes, and is deleted only after its row. So one that is gone was either erased since the
    transaction began, and a new transaction will not name it, or it is lost for good.
    """
    held: set[str] = set()
    gone: set[str] = set()
    while True:
        live.execute("BEGIN")
        names = stored_names(live)
        for name in names - held - gone:
            if _link_or_copy(folder / name, scratch / name):
                held.add(name)
        if names <= held | gone:
            return [scratch / name for name in sorted(names & held)]
        gone |= names - held
        live.rollback()


def _link_or_copy(path: Path, copy: Path) -> bool:
    try:
        os.link(path, copy)
    except OSError:  # another disk, or one without hard links
        try:
            shutil.copyfile(path, copy)
        except FileNotFoundError:
            return False
    return True


def drop_erased_text(copy: Database) -> None:
    """Scrub a copy of the erased text that the live database has not yet cleaned up."""
    if copy["hidden"].exists():
        copy.execute("PRAGMA foreign_keys = ON")
        with copy.atomic():
            removal.finish(SqliteDatabase(copy.conn, recursive_triggers=False, execute_plugins=False))
    if counters.get(copy, "erasures") != counters.get(copy, "erasures vacuumed"):
        with copy.atomic():
            for index in copy.table_names(fts5=True):  # an older release has fewer
                copy.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
        copy.execute("VACUUM")
