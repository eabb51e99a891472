import asyncio
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from sqlite_utils import Database, Migrations

from memory_store.opening import open_store
from memory_store.records import StoreError
from memory_store.sqlite.backup import back_up
from memory_store.sqlite.lock import locked
from memory_store.sqlite.restore import restore
from memory_store.sqlite.schema import migrations
from tests.doubles.chat import START, eventually
from tests.doubles.stored import execute, fingerprint

WEEK = 7 * 86_400
FUTURE = "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('lorebot', 'm999_future')"


@pytest.fixture
def old(tmp_path):
    """A database as the first release left it."""
    with closing(Database(path := tmp_path / "old.db")) as db:
        db.enable_wal()
        migrations.apply(db, stop_before="m002_library")
    execute(path, "INSERT INTO marks VALUES ('erasures', 1)")
    return path


def backups(database):
    return list(database.parent.glob(f"{database.name}-backups/*"))


def version(database):
    return execute(database, "SELECT count(*) FROM _sqlite_migrations")[0][0]


async def visit(database, now=START):
    async with open_store(database, lambda: now):
        pass


async def test_a_migration_first_takes_one_backup_which_expires(old, tmp_path):
    await asyncio.gather(visit(old), visit(old))
    (backup,) = backups(old)
    assert backup.name == "before-m002-until-20260309T100000Z.zip" and version(old) > 1
    restore(backup, tmp_path / "back.db", START, lambda _: None)
    assert version(tmp_path / "back.db") == 1
    (mine := backup.with_name("mine.zip")).touch()
    await visit(old, START + WEEK - 1)
    assert backup.exists()
    await visit(old, START + WEEK)
    assert backups(old) == [mine]


async def test_a_backup_expires_in_a_bot_that_keeps_running(chat, old, tmp_path):
    assert backups(tmp_path / "memory.db") == []
    await chat.start(database=old)
    await chat.upkeep()
    assert len(backups(old)) == 1
    chat.now += WEEK
    chat.app.periodic_jobs.start()
    await eventually(lambda: not backups(old))


async def test_a_migration_that_keeps_failing_changes_nothing_and_keeps_one_backup(old, monkeypatch):
    def fail(db):
        db.execute("SELECT * FROM nowhere")

    monkeypatch.setattr(migrations, "_migrations", [*migrations._migrations, Migrations._Migration("m999_bad", fail)])
    for attempt in range(2):
        with pytest.raises(StoreError, match="nowhere"):
            await visit(old, START + attempt)
    assert (version(old), len(backups(old))) == (1, 1)


async def test_there_is_no_migration_under_a_running_bot_or_without_a_backup(old, tmp_path):
    with locked(old, ""), pytest.raises(StoreError, match="stop that one first"):
        await visit(old)
    (tmp_path / "old.db-backups").touch()
    with pytest.raises(StoreError, match="waits for a backup"):
        await visit(old)
    back_up(old, tmp_path / "by hand.zip")
    assert version(old) == 1


@pytest.mark.parametrize("killed", [False, True])
async def test_a_newer_database_is_refused_byte_for_byte_until_a_restore(old, tmp_path, killed):
    await visit(old)
    newer = tmp_path / "newer #1?.db"
    with closing(sqlite3.connect(old, isolation_level=None)) as db:
        db.execute(FUTURE)
        if killed:  # the new migration is then only in the log
            shutil.copy(f"{old}-wal", f"{newer}-wal")
        else:
            db.execute("PRAGMA wal_checkpoint")
        shutil.copy(old, newer)
    folder = tmp_path / f"{newer.name}-backups"
    (backup,) = shutil.copytree(tmp_path / "old.db-backups", folder).iterdir()
    before = fingerprint(newer)
    assert len(before) == 2 + killed
    with pytest.raises(StoreError, match="newer lorebot"):
        await visit(newer, START + 2 * WEEK)
    with pytest.raises(StoreError, match="newer lorebot"):
        back_up(newer, tmp_path / "b.zip")
    assert fingerprint(newer) == before
    _, kept = restore(backup, newer, START, lambda _: None)
    with zipfile.ZipFile(kept) as archive:
        assert b"m999_future" in archive.read("lorebot.db") and version(newer) == 1
