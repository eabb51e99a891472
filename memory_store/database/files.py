"""Stored files. They have random names, and last for as long as a row names them."""

import asyncio
import secrets
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Container, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from memory_store.database.connections import Database
from memory_store.records import Item, StoreError

_ABANDONED_SECONDS = 86_400


def adopt(db: Database, folder: Path, item_id: int, files: Mapping[str, Path]) -> int:
    """Store these as an item's files, and return how many they replace."""
    replaced = db.execute("DELETE FROM files WHERE item_id = ?", [item_id]).rowcount
    for role, path in files.items():
        db.execute("INSERT INTO files VALUES (?, ?, ?)", [item_id, role, name := secrets.token_hex(16)])
        db.keep_file(path, folder / name)
    return replaced


def keep_only(named: Container[str], folder: Path) -> None:
    discard(path for path in folder.glob("*") if path.name not in named)


def discard(paths: Iterable[Path]) -> None:
    """Delete files, and those scratch folders that a killed process left behind."""
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):  # Windows cannot delete an open file; the next sweep will
            if not path.is_dir():
                path.unlink()
            elif time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(path)


class Files:
    def __init__(self, folder: Path, is_own: Callable[[Path], bool]) -> None:
        self._folder = folder
        self.is_own = is_own  # whether a path leads into the store

    async def fetch(self, item: Item) -> None:
        """Make sure that an item's files can be opened."""

    @asynccontextmanager
    async def scratch_folder(self) -> AsyncIterator[Path]:
        """Yield an empty folder in which to make files for the store. Those that it does not keep are deleted."""
        folder = self._folder
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            scratch = Path(tempfile.mkdtemp(dir=folder))
        except OSError as error:
            raise StoreError(f"Cannot write to {folder}: {error.strerror}. Check its owner and free space.") from error
        try:
            yield scratch
        finally:
            await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)
