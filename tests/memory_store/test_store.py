import sqlite3
import stat
from contextlib import closing

import pytest

from memory_store.opening import open_store
from memory_store.records import StoreError


def execute(path, sql):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql).fetchall()


async def test_a_new_database_is_private_and_in_wal_mode(tmp_path):
    path = tmp_path / "new/folder/lore.db"
    async with open_store(path):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert execute(path, "PRAGMA journal_mode") == [("wal",)]


@pytest.mark.parametrize("kind", ["text", "foreign", "newer"])
async def test_a_file_that_is_not_ours_to_use_is_refused_untouched(tmp_path, kind):
    path = tmp_path / "other.db"
    if kind == "text":
        path.write_text("my notes " * 100)
    elif kind == "foreign":
        execute(path, "CREATE TABLE albums (title)")
    else:
        async with open_store(path):
            pass
        execute(path, "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('lorebot', 'm999_future')")
    before = path.read_bytes()
    with pytest.raises(StoreError, match=r"LOREBOT_DATABASE|Upgrade lorebot"):
        async with open_store(path):
            pass
    assert path.read_bytes() == before
