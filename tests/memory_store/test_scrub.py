import asyncio
import random
import re
import sqlite3
from contextlib import closing

from memory_store.opening import open_store
from memory_store.records import NewMessage, Person, Place
from memory_store.sqlite import scrub
from tests.doubles.chat import eventually, marker, on_disk


def talk(ids, rng):
    return [NewMessage(id_, Person("ana"), f"zq{id_}x {'a ' * rng.randint(5, 150)}", 1) for id_ in ids]


async def churn(store, channel, rounds):
    """Add and erase messages, and return the ids of those that are left."""
    rng, live = random.Random(1), []
    for start in range(0, 200 * rounds, 200):
        live += (ids := [f"{n:06}" for n in range(start, start + 200)])
        await store.messages.add(channel, talk(ids, rng), "batch")
        rng.shuffle(live)
        await store.erasure.messages(channel.id, live[:100])
        del live[:100]
    return set(live)


def ids_in(folder):
    content = b"".join(path.read_bytes() for path in folder.glob("churn.db*"))
    return {found.decode() for found in re.findall(rb"zq(\d{6})x", content)}


async def test_no_erased_word_is_left_in_any_file_after_heavy_churn(tmp_path):
    async with open_store(tmp_path / "churn.db") as store:
        live = await churn(store, await store.channels.ensure(Place("test", "team", "general")), 30)
        assert await store.scrubber.run() and not await store.scrubber.run()
        assert ids_in(tmp_path) == live


async def test_writes_go_on_during_a_scrub_and_none_is_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(scrub, "_MERGE_PAGES", 2)
    path, rng, added = tmp_path / "churn.db", random.Random(2), set()
    async with open_store(path) as store:
        channel = await store.channels.ensure(Place("test", "team", "general"))
        live = await churn(store, channel, 15)
        await store.messages.add(channel, [NewMessage("last", Person("ana"), secret := marker(), 1)], "batch")
        await store.erasure.messages(channel.id, ["last"])
        scrubbing = asyncio.create_task(store.scrubber.run())
        while not scrubbing.done():
            added.add(id_ := f"{500_000 + len(added)}")
            await store.messages.add(channel, talk([id_], rng), "batch")
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert {id_ for (id_,) in db.execute("SELECT external_id FROM messages")} == live | added
            db.execute("INSERT INTO message_terms (message_terms) VALUES ('integrity-check')")
        assert len(added) > 1 and ids_in(tmp_path) == live | added and not on_disk(tmp_path, secret)


async def test_a_file_that_is_mostly_empty_shrinks(tmp_path):
    async with open_store(path := tmp_path / "churn.db") as store:
        channel = await store.channels.ensure(Place("test", "team", "general"))
        await store.messages.add(channel, [NewMessage("1", Person("ana"), "a " * 2_000_000, 1)], "batch")
        await store.erasure.messages(channel.id, ["1"])
    assert path.stat().st_size < 2_000_000


async def test_a_burst_of_deletions_shares_one_scrub(chat, monkeypatch):
    words = [marker() for _ in range(8)]
    ids, run, ran = [await chat.say(word) for word in words], chat.store.scrubber.run, []

    async def counted():
        ran.append(await run())

    monkeypatch.setattr(chat.store.scrubber, "run", counted)
    chat.app.periodic_jobs.start()
    await eventually(lambda: ran)
    for id_ in ids:  # over more than the time between two checks
        await chat.delete(id_)
        await asyncio.sleep(0.3)
    await eventually(lambda: any(ran))
    assert ran.count(True) == 1 and not any(on_disk(chat.folder, word) for word in words)


async def test_a_database_that_another_program_left_without_a_log_is_scrubbed(chat, monkeypatch):
    monkeypatch.setattr(scrub, "_QUICK_VACUUM_BYTES", 0)
    said = await chat.say(f"The code is {(word := marker())}.")
    await chat.stop()
    with closing(sqlite3.connect(next(chat.folder.glob("*.db")))) as db:
        db.execute("PRAGMA journal_mode = DELETE")
    await chat.start()
    await chat.delete(said)
    await chat.store.scrubber.run()
    assert not on_disk(chat.folder, word) and not await chat.store.scrubber.run()
