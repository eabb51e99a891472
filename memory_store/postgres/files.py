"""Stored files are rows. A machine copies those that it opens into its cache, until their rows are gone."""

import asyncio
from functools import partial
from pathlib import Path

from memory_store.database.connections import LIST, column, listed, value
from memory_store.database.files import Files, discard
from memory_store.postgres.connections import PostgresConnections
from memory_store.postgres.database import PostgresDatabase
from memory_store.records import Item, StoreError


class CachedFiles(Files):
    def __init__(self, connections: PostgresConnections) -> None:
        super().__init__(connections.folder, lambda path: path.resolve().is_relative_to(connections.folder.resolve()))
        self._connections = connections

    async def fetch(self, item: Item) -> None:
        for path in item.files.values():
            if not await asyncio.to_thread(path.exists):
                async with self.scratch_folder() as scratch:
                    await self._connections.read(partial(_copy, draft=scratch / "draft", path=path))

    async def run(self) -> bool:
        """Delete the copies of what has been erased."""
        copies = await asyncio.to_thread(lambda: {path.name for path in self._folder.glob("*")})
        sql = f"SELECT name FROM files WHERE name IN {LIST}"
        named = set(await self._connections.read(lambda db: column(db, sql, listed(copies)))) if copies else set()
        if copies != named:
            await asyncio.to_thread(discard, [self._folder / name for name in copies - named])
        return copies != named


def _copy(db: PostgresDatabase, draft: Path, path: Path) -> None:
    if not value(db, "SELECT 1 FROM files WHERE name = ?", path.name):
        return
    try:
        with draft.open("wb") as file:
            sql = "SELECT content FROM file_chunks WHERE name = %s ORDER BY position"
            file.writelines(chunk for (chunk,) in db.connection.cursor().stream(sql, [path.name], binary=True))
        draft.replace(path)
    except OSError as error:
        raise StoreError(f"Cannot write to {path.parent}: {error.strerror}. Check its owner and free space.") from error
