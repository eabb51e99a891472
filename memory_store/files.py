"""Stored files. They lie in a folder beside the database, under random names, for as long as a row names them."""

import asyncio
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Container, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from sqlite_utils import Database

from memory_store import sqlite_expiry
from memory_store.connections import Area, Connections, column
from memory_store.records import StoreError

_ABANDONED_SECONDS = 86_400


def folder_of(connections: Connections) -> Path:
    return folder_beside(connections.path)


def folder_beside(database: Path) -> Path:
    return database.absolute().with_name(f"{database.name}-files")


def is_own(path: Path, database: Path) -> bool:
    """Whether a path leads to the database, a stored file or a backup that lorebot took by itself."""
    resolved, folders = path.resolve(), (folder_beside(database), sqlite_expiry.folder_beside(database))
    own = [f"{database.resolve()}{end}" for end in ("", "-wal", "-shm", "-lock")]
    return str(resolved) in own or any(resolved.is_relative_to(folder.resolve()) for folder in folders)


def adopt(db: Database, folder: Path, item_id: int, files: Mapping[str, Path]) -> int:
    """Make these an item's files, and say how many it had. The transaction keeps `sweep` away meanwhile."""
    replaced = db.execute("DELETE FROM files WHERE item_id = ?", [item_id]).rowcount
    for role, path in files.items():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        db.execute("INSERT INTO files VALUES (?, ?, ?)", [item_id, role, name := secrets.token_hex(16)])
        path.rename(folder / name)
    return replaced


def sweep(db: Database, folder: Path) -> None:
    """Delete the files that no row names, and the workbenches of processes that were killed."""
    keep_only(set(column(db, "SELECT name FROM files")), folder)


def keep_only(named: Container[str], folder: Path) -> None:
    for path in folder.glob("*"):
        with suppress(FileNotFoundError, PermissionError):  # Windows keeps a file that is open for the next sweep
            if not path.is_dir() and path.name not in named:
                path.unlink()
            elif path.is_dir() and time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(path)


class Files(Area):
    @asynccontextmanager
    async def workbench(self) -> AsyncIterator[Path]:
        """An empty folder in which to make files for the store. What it does not take over is deleted."""
        folder = folder_of(self._connections)
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            bench = Path(tempfile.mkdtemp(dir=folder))
        except OSError as error:
            raise StoreError(f"Cannot write to {folder}: {error.strerror}. Check its owner and free space.") from error
        try:
            yield bench
        finally:
            await asyncio.to_thread(shutil.rmtree, bench, ignore_errors=True)

    def is_own(self, path: Path) -> bool:
        return is_own(path, self._connections.path)
