"""Reaching the database and its stored files directly."""

import sqlite3
from contextlib import closing

from memory_store.records import NewItem


def execute(path, sql):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql).fetchall()


def fingerprint(database):
    """The bytes of a database, its log and its folders' files. SQLite's shared memory and our lock hold no data."""
    paths = [*database.parent.glob(f"{database.name}*"), *database.parent.glob(f"{database.name}-*/*")]
    return {path: path.read_bytes() for path in paths if path.is_file() and not path.name.endswith(("-shm", "-lock"))}


async def put_file(store, text):
    async with store.files.scratch_folder() as scratch:
        (scratch / "content").write_text(text)
        item = NewItem("document", await store.library.scope(), text, text, {}, {"content": scratch / "content"})
        return await store.library.put(item)


async def stored_files(store):
    return [item.files["content"].read_text() for item in await store.library.every("document")]
