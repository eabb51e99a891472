"""Putting a backup in the place of the database. One rename makes the change, so a kill leaves the old or the new."""

import re
import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from memory_store.database import atomic_files
from memory_store.database.files import keep_only
from memory_store.records import StoreError
from memory_store.sqlite import expiry, files, lock, version
from memory_store.sqlite.backup import DATABASE, FILES, Contents, check_integrity, contents_of, pack, stored_names

_SQLITE_HEADER = b"SQLite format 3\0"
_STORED = re.compile(rf"{FILES}[0-9a-f]+")


def restore(
    backup: Path, database: Path, now: float, confirm: Callable[[Contents], None]
) -> tuple[Contents, Path | None]:
    """Restore a backup, and return its contents and where the old database is kept. `confirm` may raise to stop it."""
    real = database.resolve()
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        with lock.locked(database, "Stop it before you restore."), atomic_files.scratch(real.parent) as scratch:
            contents, stored = _unpack(backup, scratch)
            kept = None
            if _present(database):
                confirm(contents)
                kept = _set_aside(database, now)
            _install(scratch / DATABASE, stored, database)
    except OSError as error:
        raise StoreError(
            f"Cannot restore to {database}: {error}. Check that its folder is yours to write to and has free space, "
            "then restore again."
        ) from error
    return contents, kept


def _unpack(backup: Path, scratch: Path) -> tuple[Contents, list[Path]]:
    """Extract and verify a backup, and return its contents and stored files. Extracting checks the checksums."""
    try:
        with zipfile.ZipFile(backup) as archive:
            if DATABASE not in archive.namelist():
                raise zipfile.BadZipFile(f"it has no {DATABASE}")
            members = list(filter(_STORED.fullmatch, dict.fromkeys(archive.namelist())))
            _check_before_unpacking(archive, scratch)
            for name in (DATABASE, *members):
                Path(archive.extract(name, scratch)).chmod(0o600)
        with version.open_untouched(scratch / DATABASE) as db:
            if not db["_sqlite_migrations"].exists():
                raise sqlite3.DatabaseError("its database is not lorebot's")
            version.pending(db, backup)
            check_integrity(db)
            named = stored_names(db)
            stored = [path for name in members if (path := scratch / name).name in named]
            return contents_of(db, len(stored)), stored
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise StoreError(f"Cannot read {backup}: {error.strerror}. Name a file that `lorebot backup` made.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, sqlite3.DatabaseError) as error:
        raise StoreError(
            f"{backup} is damaged, or is no backup: {error}. Nothing was changed. "
            "Name a file that `lorebot backup` made."
        ) from error


def _check_before_unpacking(archive: zipfile.ZipFile, scratch: Path) -> None:
    """Refuse what would fill the memory or the disk. There is no limit on the ratio, as erased pages pack very well."""
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
        raise zipfile.BadZipFile("it is compressed in another way than lorebot's backups")
    with archive.open(DATABASE) as database:
        if database.read(len(_SQLITE_HEADER)) != _SQLITE_HEADER:
            raise zipfile.BadZipFile(f"its {DATABASE} is not a database")
    needed, free = sum(member.file_size for member in archive.infolist()), shutil.disk_usage(scratch).free
    if needed > free:
        raise StoreError(
            f"{archive.filename} unpacks to {needed >> 20:,} MB, and {scratch.parent} has {free >> 20:,} MB free. "
            "Nothing was changed. Make room, then restore again."
        )


def _present(database: Path) -> dict[str, Path]:
    """Return the files that a restore would replace, by their names in an archive."""
    paths = {DATABASE + end: Path(f"{database.resolve()}{end}") for end in ("", "-wal")}
    paths |= {FILES + path.name: path for path in files.folder_beside(database).glob("*")}
    return {name: path for name, path in paths.items() if path.is_file()}


def _set_aside(database: Path, now: float) -> Path:
    """Pack the files as they are, since the database may be damaged or from a newer release."""
    real = database.resolve()
    with suppress(sqlite3.DatabaseError), version.open_untouched(real) as db:
        version.refuse_foreign(db, database)
    before = _at_rest(real)
    kept = expiry.new_path(database, "restore", now)
    with atomic_files.draft_of(kept) as draft:
        pack(draft, _present(database))
        if _at_rest(real) != before:
            raise StoreError(f"Another program wrote to {database} meanwhile. Nothing was changed. Restore again.")
    return kept


def _at_rest(database: Path) -> tuple[int, int] | None:
    """Make sure that nothing has the database open, checkpoint its log, and return its size and time."""
    if not database.exists():
        return None
    try:
        with closing(sqlite3.connect(database, timeout=0)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:  # any other error is the damage that calls for a restore
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise StoreError(
                f"Another program has {database} open, such as `lorebot chat`. Close it before you restore."
            ) from error
    status = database.stat()
    return status.st_size, status.st_mtime_ns


def _install(new: Path, stored: list[Path], database: Path) -> None:
    """Move a backup into place. Stored files have random names, so old and new can share the folder meanwhile."""
    real, folder = database.resolve(), files.folder_beside(database)
    folder.mkdir(mode=0o700, exist_ok=True)
    with atomic_files.scratch(folder) as near:  # the folder may be on another disk
        for path in stored:
            atomic_files.publish(Path(shutil.move(path, near)), folder / path.name)
    for end in ("-wal", "-shm"):
        Path(f"{real}{end}").unlink(missing_ok=True)
    atomic_files.publish(new, real)
    keep_only({path.name for path in stored}, folder)
