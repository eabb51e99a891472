import asyncio
import errno
import os
import shutil
import sqlite3
import stat
import zipfile
from contextlib import closing

import pytest

from memory_store.database import atomic_files
from memory_store.opening import open_store
from memory_store.records import StoreError
from memory_store.sqlite import backup as sqlite_backup
from memory_store.sqlite.backup import Contents, back_up
from memory_store.sqlite.restore import restore
from tests.doubles.chat import START, marker, on_disk
from tests.doubles.stored import execute, fingerprint, put_file, stored_files


@pytest.fixture
def database(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
async def backup(chat, database, tmp_path):
    """Of one message and one file. The database has since gained a message and another file."""
    await chat.say("The vault is osprey.")
    await put_file(chat.store, "early")
    assert back_up(database, tmp_path / "backup.zip") == Contents(1, 1, 0)
    await chat.say("The vault is heron.")
    await put_file(chat.store, "late")
    await chat.stop()
    return tmp_path / "backup.zip"


def put_back(backup, database):
    return restore(backup, database, START, lambda _: None)[1]


async def memory(chat):
    await chat.start()
    found = sorted(await chat.search("vault")), await stored_files(chat.store)
    await chat.stop()
    return found


async def test_a_restore_gives_back_messages_and_files_and_can_be_undone(chat, backup, database, tmp_path):
    kept = put_back(backup, database)
    assert await memory(chat) == (["The vault is osprey."], ["early"])
    (stored,) = (tmp_path / "memory.db-files").iterdir()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (backup, kept, database, stored)} == {0o600}
    assert put_back(kept, database) != kept
    assert await memory(chat) == (["The vault is heron.", "The vault is osprey."], ["early", "late"])
    assert list(tmp_path.rglob("lorebot-unfinished-*")) == []


@pytest.mark.parametrize("links", [True, False])
async def test_a_backup_is_of_one_moment_while_files_come_and_go(chat, database, tmp_path, monkeypatch, links):
    doomed, loop, link = await put_file(chat.store, "doomed"), asyncio.get_running_loop(), os.link

    async def meanwhile(path):
        if path == doomed.files["content"]:
            await chat.store.library.remove([doomed.id])
            await put_file(chat.store, "newcomer")
            await chat.store.scrubber.run()
        else:
            await chat.say("Too late for the backup.")

    def interrupted(path, copy):
        asyncio.run_coroutine_threadsafe(meanwhile(path), loop).result()
        if not links:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        link(path, copy)

    monkeypatch.setattr(os, "link", interrupted)
    for step in ("unused_space.UnusedSpace.clear", "scrub.Scrubber._empty_log"):
        monkeypatch.setattr(f"memory_store.sqlite.{step}", lambda *_, **__: None)  # it would wait 1 s for the reader
    assert await asyncio.to_thread(back_up, database, tmp_path / "b.zip") == Contents(0, 1, 0)
    assert put_back(tmp_path / "b.zip", tmp_path / "new/lore.db") is None
    async with open_store(tmp_path / "new/lore.db") as store:
        assert await stored_files(store) == ["newcomer"]


async def test_a_lost_file_is_counted_and_does_not_prevent_a_backup(chat, database, tmp_path):
    (await put_file(chat.store, "lost")).files["content"].unlink()
    await put_file(chat.store, "safe")
    assert back_up(database, tmp_path / "b.zip") == Contents(0, 1, 1)


async def test_text_that_awaits_its_clean_up_stays_out_of_a_backup(chat, database, tmp_path):
    await chat.delete(await chat.say(secret := marker()))
    back_up(database, tmp_path / "b.zip")
    with zipfile.ZipFile(tmp_path / "b.zip") as archive:
        assert secret[5:].encode() not in archive.read("lorebot.db") and on_disk(tmp_path, secret)


async def test_a_full_disk_leaves_no_file(chat, database, tmp_path, monkeypatch):
    def full(source, member):
        member.write(source.read(100))
        assert not (tmp_path / "out/b.zip").exists()
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "out/lorebot-unfinished-killed").mkdir(parents=True)
    os.utime(tmp_path / "out/lorebot-unfinished-killed", (0, 0))
    monkeypatch.setattr(sqlite_backup.shutil, "copyfileobj", full)
    with pytest.raises(StoreError, match="No space left"):
        back_up(database, tmp_path / "out/b.zip")
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize("part", ["header", "index"])
async def test_a_damaged_database_is_not_backed_up_but_can_be_replaced(chat, backup, database, tmp_path, part):
    ((page,),) = execute(database, "SELECT rootpage FROM sqlite_master WHERE name = 'messages_by_time'")
    with database.open("rb+") as file:
        file.seek(0 if part == "header" else (page - 1) * 4096)
        file.write(b"x" * 4096)
    damaged = database.read_bytes()
    with pytest.raises(StoreError, match="is damaged"):
        back_up(database, tmp_path / "b.zip")
    assert not (tmp_path / "b.zip").exists()
    with zipfile.ZipFile(put_back(backup, database)) as kept:
        assert kept.read("lorebot.db") == damaged
    assert await memory(chat) == (["The vault is osprey."], ["early"])


async def test_a_bad_backup_changes_nothing(backup, database, tmp_path):
    whole, before = backup.read_bytes(), fingerprint(database)
    (tmp_path / "cut.zip").write_bytes(whole[:-200])
    (tmp_path / "flipped.zip").write_bytes(whole[:900] + bytes([whole[900] ^ 255]) + whole[901:])
    sqlite_backup.pack(tmp_path / "other.zip", {"notes.txt": backup})
    execute(tmp_path / "albums.db", "CREATE TABLE albums (title)")
    sqlite_backup.pack(tmp_path / "foreign.zip", {"lorebot.db": tmp_path / "albums.db"})
    put_back(backup, newer := tmp_path / "newer.db")
    execute(newer, "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('lorebot', 'm999_future')")
    sqlite_backup.pack(tmp_path / "newer.zip", {"lorebot.db": newer})
    causes = dict.fromkeys(("cut", "flipped", "other", "foreign"), "is no backup")
    for name, cause in (causes | {"newer": "newer lorebot", "absent": "Cannot read"}).items():
        with pytest.raises(StoreError, match=cause):
            put_back(tmp_path / f"{name}.zip", database)
    assert fingerprint(database) == before
    with pytest.raises(StoreError, match="another program's"):
        put_back(backup, tmp_path / "albums.db")


async def test_a_restore_is_refused_while_the_database_is_in_use(chat, backup, database):
    async with open_store(database) as store, store.serving_lock():
        with pytest.raises(StoreError, match="Stop it before you restore"):
            put_back(backup, database)
    with closing(sqlite3.connect(database)) as idle:
        idle.execute("SELECT * FROM marks").fetchall()
        with pytest.raises(StoreError, match="Close it before you restore"):
            put_back(backup, database)
    assert await memory(chat) == (["The vault is heron.", "The vault is osprey."], ["early", "late"])


async def test_a_restore_that_stops_short_leaves_the_database_whole(chat, backup, database, monkeypatch):
    publish = atomic_files.publish

    def interrupted(draft, target):
        if target == database:
            raise KeyboardInterrupt
        publish(draft, target)

    monkeypatch.setattr(atomic_files, "publish", interrupted)
    with pytest.raises(KeyboardInterrupt):
        put_back(backup, database)
    assert await memory(chat) == (["The vault is heron.", "The vault is osprey."], ["early", "late"])


async def test_a_backup_that_would_fill_the_disk_is_not_unpacked(backup, database, tmp_path, monkeypatch):
    before, usage = fingerprint(database), shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with pytest.raises(StoreError, match=r"unpacks to .* Make room"):
        put_back(backup, database)
    with zipfile.ZipFile(tmp_path / "zeros.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("lorebot.db", bytes(100_000))
    with pytest.raises(StoreError, match="is not a database"):
        put_back(tmp_path / "zeros.zip", database)
    assert fingerprint(database) == before
