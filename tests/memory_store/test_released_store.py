"""A store that the last release wrote opens whole, and its rows are erased although they have no record of descent.

`released_backup.zip` came from `lorebot backup` at SQLite's migration m006. In #general, in this order:

- Ana says that Jules owns billing (id1), Cy replies in its thread, id3 is deleted, and the bot says "Hello.";
- Bo says "I have diabetes" (id5), and Eve posts 130 build reports;
- from the summaries alone, the bot repeats Bo's statement and then paraphrases it;
- the bot answers from travel.md, and Dee restates who owns billing (id139).
"""

import asyncio
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from sqlite_utils import Database

from memory_store.connections import column
from memory_store.postgres import copying, schema
from memory_store.postgres.connections import BEGIN_WRITE, connect
from memory_store.postgres.database import PostgresDatabase
from memory_store.records import NewMessage, PostgresUrl
from memory_store.sqlite.source import Source
from tests.doubles import postgres
from tests.doubles.chat import START, Chat, on_disk, person

BACKUP = Path(__file__).with_name("released_backup.zip")
REPLIES = ["Hello.", "Bo has diabetes.", "Somebody avoids sugar.", "Through Railhub."]
SUMMARIES = ["Billing has an owner.", "Bo has diabetes.", *["Builds."] * 3, "Billing again."]
FACTS = [("Bo", "has", "diabetes"), ("Jules", "owns", "billing")]


def unpack(folder):
    with zipfile.ZipFile(BACKUP) as archive:
        (path := folder / "memory.db").write_bytes(archive.read("lorebot.db"))
    return path


def fill_as_released(url, path):
    """Give a server the released tables, and the file's rows."""
    released = {name: schema._MIGRATIONS[name] for name in ("m001_store", "m002_queue")}
    with pytest.MonkeyPatch.context() as patch, closing(connect(url)) as connection, closing(Database(path)) as file:
        patch.setattr(schema, "_MIGRATIONS", released)
        connection.execute(BEGIN_WRITE.encode())
        schema.migrate(db := PostgresDatabase(connection), url)
        for table in copying._tables(db):
            copying._fill(db, Source(file, []), table, lambda *_: None)
        connection.commit()


def empty_server(folder):
    postgres.drop(postgres.databases.of(folder))
    postgres.databases.made[folder] = postgres.create()
    return postgres.databases.made[folder]


async def started(folder, model):
    chat = Chat(folder, model)
    chat.now, chat._ids = START + 1000, iter(range(1000, 2000))
    return await chat.start()


@pytest.fixture
async def chat(tmp_path, model, database):
    path = unpack(tmp_path)
    if "://" in database:
        fill_as_released(PostgresUrl(empty_server(tmp_path)), path)
        path.unlink()
    chat = await started(tmp_path, model)
    yield chat
    await chat.stop()


async def derived(chat):
    """Return the replies, summaries and facts."""

    def read(db):
        tables = ("messages WHERE author_id IS NULL", "summaries")
        return [column(db, f"SELECT text FROM {table} ORDER BY id") for table in tables]

    return *await chat.store.channels._connections.read(read), await chat.facts()


async def assert_whole(chat):
    channel = await chat.channel()
    assert await derived(chat) == (REPLIES, SUMMARIES, FACTS)
    assert (await chat.store.messages.tally(channel.id))[0] == 138
    thread = await chat.store.messages.thread(channel.id, "id1", None, 5)
    assert [message.text for message in thread] == ["Jules owns billing.", "Invoices go out monthly."]
    deleted = NewMessage("id3", person("Ana"), "The door code is 4411.", START + 3)
    assert await chat.store.messages.add(channel, [deleted], "batch") == ["erased"]
    assert (await chat.search("diabetes"))[0] == "I have diabetes"
    assert "Trains are booked through Railhub" in (await chat.prompt("How are trains booked?")).text


async def delete(chat, id_):
    await chat.store.erasure.messages((await chat.channel()).id, [id_])


async def edit(chat, text):
    message = NewMessage("id5", person("Bo"), text, START + 5, edited=chat.now)
    await chat.store.messages.revise(await chat.channel(), message, "batch")


@pytest.mark.both_databases
async def test_it_opens_whole(chat):
    await assert_whole(chat)


async def test_it_can_be_restored(tmp_path, model, lorebot):
    lorebot("restore", BACKUP)
    chat = await started(tmp_path, model)
    await assert_whole(chat)
    await chat.stop()


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
async def test_it_can_be_copied_to_postgresql(tmp_path, model, lorebot, database):
    await asyncio.to_thread(lorebot, "copy", unpack(tmp_path), env={"LOREBOT_DATABASE": empty_server(tmp_path)})
    chat = await started(tmp_path, model)
    await assert_whole(chat)
    await chat.command("/memory forget-me confirm", by="Bo")
    assert await derived(chat) == (REPLIES[:1], SUMMARIES[:1], FACTS[1:])
    await chat.stop()


@pytest.mark.both_databases
async def test_forgetting_takes_all_that_came_later_and_nothing_earlier(chat):
    await chat.command("/memory forget-me confirm", by="Bo")
    assert await derived(chat) == (REPLIES[:1], SUMMARIES[:1], FACTS[1:])
    await chat.store.scrubber.run()
    assert not on_disk(chat.folder, "have diabetes")


@pytest.mark.both_databases
async def test_forgetting_a_restatement_spares_the_fact_and_the_replies_before_it(chat):
    await chat.command("/memory forget-me confirm", by="Dee")
    assert await derived(chat) == (REPLIES, SUMMARIES[:-1], FACTS)


@pytest.mark.both_databases
@pytest.mark.parametrize("steps", [["delete"], ["edit"], ["edit", "delete"]], ids="-".join)
async def test_a_deletion_or_edit_takes_what_repeats_it_and_forget_me_then_the_paraphrase(chat, steps):
    for step in steps:
        await (delete(chat, "id5") if step == "delete" else edit(chat, "I have plans"))
    replies, summaries, facts = await derived(chat)
    assert replies == [REPLIES[0], *REPLIES[2:]] and summaries == [SUMMARIES[0], *SUMMARIES[2:5]] and facts == FACTS[1:]
    await chat.command("/memory forget-me confirm", by="Bo")
    assert await derived(chat) == (REPLIES[:1], SUMMARIES[:1], FACTS[1:])


@pytest.mark.both_databases
async def test_removing_the_document_takes_only_the_reply_from_it(chat):
    await chat.command("/lore docs remove travel.md confirm")
    assert await derived(chat) == (REPLIES[:-1], SUMMARIES[:-1], FACTS)
