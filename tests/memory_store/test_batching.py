import asyncio
import os
import sqlite3
from contextlib import closing

from bot.access import read_access
from memory_store.opening import open_store
from memory_store.records import NewMessage, Person, Place


def message(number, text="Hello"):
    return NewMessage(f"id{number}", Person("ana", "Ana"), text, number)


async def test_messages_that_come_together_share_a_commit_and_each_has_its_own_outcome(tmp_path):
    async with open_store(tmp_path / "memory.db") as store:
        channel = await store.channels.ensure(Place("test", "team", "general"))
        log = tmp_path / "memory.db-wal"
        before = log.stat().st_size
        numbers = [*range(300), 0]
        outcomes = await asyncio.gather(*(store.messages.add(channel, [message(n)], "batch") for n in numbers))
        assert outcomes == [["added"]] * 300 + [["known"]]
        assert log.stat().st_size - before < 300 * 4096  # a commit adds a page at least


async def test_new_channels_and_their_questions_share_commits_too(tmp_path):
    async def ask(number):
        channel = await store.channels.ensure(Place("test", "team", f"room{number % 100}"))
        await store.channels.listen(channel.id, 0)
        return await store.questions.add(channel, message(number), "test", "batch")

    async with open_store(tmp_path / "memory.db") as store:
        before = (log := tmp_path / "memory.db-wal").stat().st_size
        assert len({question.id for question in await asyncio.gather(*map(ask, range(300)))}) == 300
        assert len(await store.channels.all()) == 100
        assert log.stat().st_size - before < 300 * 4096


async def test_a_message_that_cannot_be_stored_takes_no_other_with_it(tmp_path):
    async with open_store(tmp_path / "memory.db") as store:
        channel = await store.channels.ensure(Place("test", "team", "general"))
        adding = (store.messages.add(channel, [each], "batch") for each in (message(1), message(2, None), message(3)))
        first, second, third = await asyncio.gather(*adding, return_exceptions=True)
        assert first == third == ["added"] and isinstance(second, TypeError)
        assert [each.external_id for each in await store.messages.page(channel.id, None, 10)] == ["id1", "id3"]


async def test_a_caller_that_gives_up_takes_no_other_with_it(tmp_path):
    async with open_store(tmp_path / "memory.db") as store:
        channel = await store.channels.ensure(Place("test", "team", "general"))
        first, second = (asyncio.create_task(store.messages.add(channel, [message(n)], "batch")) for n in (1, 2))
        await asyncio.sleep(0)
        first.cancel()
        assert await second == ["added"]


async def test_a_question_lets_a_flood_of_messages_be_stored_first(chat):
    services, channel = chat.app.services, await chat.channel()
    access = await read_access(services.settings, chat.store, chat.room, channel, "ana")
    async with services.recall.turn(access, ""):
        pass
    talk = [NewMessage(f"m{n}", Person("bo"), "Hello.", chat.now) for n in range(100)]
    storing = asyncio.gather(*(chat.store.messages.add(channel, [message], "batch") for message in talk))
    await asyncio.sleep(0)
    assert chat.store.messages.arriving == 100
    async with services.recall.turn(access, ""):
        assert chat.store.messages.arriving == 0
    await storing


async def test_an_event_is_acknowledged_only_once_its_message_is_on_the_disk(chat, monkeypatch):
    stored_when_synced, fsync = [], os.fsync

    def note(log):
        with closing(sqlite3.connect(log.name.removesuffix("-wal"))) as db:
            texts = [text for (text,) in db.execute("SELECT text FROM messages")]
        fsync(log)
        stored_when_synced.extend(texts)

    await chat.ask("Hello")
    monkeypatch.setattr(os, "fsync", note)
    await chat.say("We ship on Friday.")
    assert "We ship on Friday." in stored_when_synced
    await chat.say("When do we ship?", addressed=True)
    assert "When do we ship?" in stored_when_synced


async def test_a_database_without_a_log_takes_messages(tmp_path):
    async with open_store(path := tmp_path / "memory.db") as store:
        channel = await store.channels.ensure(Place("test", "team", "general"))
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = DELETE")
    async with open_store(path) as store:
        assert await store.messages.add(channel, [message(1)], "batch") == ["added"]
