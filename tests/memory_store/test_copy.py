import asyncio
import json
import os
import re
import shutil
import uuid
from contextlib import closing

import pytest
from sqlite_utils import Database

from bot.config.settings import Settings
from bot.errors import OperatorError
from lorebot.cli.backup import copy_to_postgres as copy_command
from memory_store.opening import open_store
from memory_store.postgres import copying
from memory_store.postgres.database import CHUNK_BYTES, PostgresDatabase
from memory_store.records import NewItem, PostgresUrl, StoreError
from memory_store.sqlite.schema import migrations
from tests.doubles import postgres
from tests.doubles.chat import Chat, marker
from tests.doubles.model import Reply
from tests.doubles.schedules import listing, set_up
from tests.doubles.stored import execute, fingerprint, put_file

pytestmark = pytest.mark.postgres

TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"


@pytest.fixture
def source(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def target(tmp_path, monkeypatch):
    """An empty database with pgvector, as its owner, who has no other rights."""
    monkeypatch.setattr("memory_store.postgres.connections.user_cache_path", lambda *_, **__: tmp_path / "cache")
    url, owner = postgres.create(), f"owner_{uuid.uuid4().hex}"
    name = url.rpartition("/")[2]
    postgres.execute(url, f"CREATE EXTENSION vector; CREATE USER {owner}; ALTER DATABASE {name} OWNER TO {owner}")
    yield re.sub(r"//.*@", f"//{owner}@", url)
    postgres.drop(url)
    postgres.execute(postgres.SERVER, f"DROP USER {owner}")


async def copy(source, target, progress=lambda *_: None):
    counts = await asyncio.to_thread(copying.copy, source, PostgresUrl(target), progress)
    return {count.table: count.postgresql for count in counts}


async def make_tables(target):
    """As any command does, such as `lorebot channels`."""
    async with open_store(PostgresUrl(target)):
        pass


async def store_everything(chat, model, source, word):
    await chat.start(embedding_model="service:words")
    await chat.fill(12)
    await chat.say(f"Teo owns billing, under the name {word}.", "Bo")
    await chat.say("Ёж 🦔 likes C++, 東京 and a back\\slash.\tIt's\r\n\\N", "Cy")
    await chat.learn(("owns billing", "Teo", "owns", "billing"))
    await chat.say("Teo runs billing no more.", "Bo")
    await chat.learn(("no more", "Teo", "has left", "billing", "Teo owns"))
    await chat.add_documents({"leave.md": "Parental leave lasts twenty weeks.", "tea.md": "Tea is served at four."})
    model.script(Reply(tools=[("sql_db_query", {"query": "SELECT sum(amount) FROM sales"})]), f"Five, says {word}.")
    await chat.ask("What is the total of billing?", files={"sales.csv": "shop,amount\nLyon,2\nOslo,3\n"})
    await set_up(chat, kind="question", text="What is open?", time="16:00", repeat="fri", timezone="Berlin")
    await chat.command("/memory opt-out", "Di")
    await chat.store.channels.set_defaults({"language": "French"}, "test", "team")
    await chat.upkeep()
    await chat.say("This one has no vector yet.")
    await chat.delete(erased := await chat.say("The newest message is erased."))
    await chat.stop()
    for sql in (  # what only a long script for the model would leave, or a kill
        "INSERT INTO reports VALUES (7, 'Leave', 'It is long.')",
        "INSERT INTO gists VALUES (3, 'About leave')",
        "INSERT INTO gist_sources VALUES (3, 1, NULL)",
        "INSERT INTO holds VALUES ('call', 'all', 10, 0)",
        "INSERT INTO unindexed VALUES (1)",
        "DELETE FROM conversation_index WHERE message_id = 1",
        "INSERT INTO sweeps VALUES (1, 'history', 5, 9e999, -9e999, 9e999, 1, 0, 0)",
        "INSERT INTO notices VALUES ('budget', 0)",
        "INSERT INTO offers VALUES ('7', 1, 1, 'test', 'call', '{}', NULL, '[]', 0, 'offered', '[]', NULL)",
        "INSERT INTO offer_sources (offer_id, message_id) VALUES ('7', 1)",
        "INSERT INTO notes SELECT 4, id, 1, NULL, NULL, 'cy', 'Cy', 'It is net.', '', 0 FROM items WHERE kind = 'data'",
        "INSERT INTO closed_tasks VALUES (1, NULL, 1, 'teo', 7)",
        "INSERT INTO reactions VALUES (1, 'eyes', 'cy', 1, 0)",
        "INSERT INTO feedback VALUES (1, 'cy', 'button', 1, 2, 0)",
        "INSERT INTO people VALUES ('test', 'cy', 1, 1)",
        "INSERT INTO tokens VALUES ('0a1b', 'test', 'team', 'cy', 0, 1e12)",
        "INSERT INTO expiring VALUES ('summaries', 49, 1e12)",
        "INSERT INTO outdated VALUES (1, 'summaries', 49, NULL)",
        "INSERT INTO summaries SELECT 50, 1, NULL, 1, 'Above', start_time, end_time, NULL, NULL FROM summaries LIMIT 1",
        "INSERT INTO due_turns VALUES (1, 1, NULL, '[1]', 500)",
        "UPDATE summaries SET parent_id = 50 WHERE id < 50",
    ):
        execute(source, sql)
    return erased


async def behaviour(chat, model, erased):
    """All that it says, from reading through writing to erasing."""
    seen = [await chat.search(text) for text in ("Who owns billing?", "nightly component 14", "ёж", "東京", "c++")]
    seen += [await chat.facts(), await listing(chat)]
    for line in ("/lore docs", "/lore data", "/lore usage"):
        seen.append((await chat.command(line)).text)
    model.script(Reply(tools=[("sql_db_query", {"query": "SELECT shop, amount * 7 FROM sales"})]), "Done.")
    seen.append((await chat.prompt("How long is parental leave, and what are the sales?")).section("documents"))
    seen.append(model.answers[-1].results)
    assert all(seen) and "twenty weeks" in seen[-2] and "21" in seen[-1][0]
    await chat.deliver(erased)
    await chat.say("Di has opted out of the newest things.", "Di")
    assert not {"erased", "opted"} & set(re.findall(r"\w+", str(await chat.search("newest erased opted"))))
    await chat.say("The vault is osprey.")
    seen.append(await chat.store.vectors.missing(10))  # by id, and only if the triggers are on again
    seen.append((await chat.command("/memory forget-me confirm", "Bo")).text)
    return [*seen, await chat.facts(), await chat.search("billing vault")]


async def test_a_store_with_every_kind_of_content_behaves_the_same_after_the_copy(
    chat, model, source, target, tmp_path
):
    erased = await store_everything(chat, model, source, word := marker())
    before, counts = fingerprint(source), await copy(source, target)
    assert fingerprint(source) == before
    assert [table for table, rows in counts.items() if not rows] == ["hidden"]  # which has rows only during an erasure
    with closing(copying.connect(PostgresUrl(target))) as connection:
        db = PostgresDatabase(connection)
        for table in counts.keys() - {"file_chunks"}:
            assert_same_rows(source, db, table)

    moved = Chat(tmp_path, model)
    moved.now, moved.room.said, moved.room.posts = chat.now, dict(chat.room.said), dict(chat.room.posts)
    moved._ids, chat._ids = iter(range(100, 200)), iter(range(100, 200))
    try:
        await moved.start(embedding_model="service:words", database=target)
        assert await behaviour(moved, model, erased) == await behaviour(await chat.start(), model, erased)
    finally:
        await moved.stop()
    rows = " UNION ALL ".join(f"SELECT t::text FROM {table} t" for table in counts)
    assert word[5:] not in str(postgres.execute(target, rows))


def assert_same_rows(source, db, table):
    if table.endswith("_terms"):
        arrived = {(id_, *sorted(t)) for id_, t in db.execute(f"SELECT rowid, tsvector_to_array(terms) FROM {table}")}
        sent = {(id_, *sorted(t.split())) for id_, t in execute(source, f"SELECT rowid, terms FROM {table}")}
    else:
        arrived, sent = set(db.execute(f"SELECT * FROM {table}")), set(execute(source, f"SELECT * FROM {table}"))
    assert {row for row in arrived if (table, row[0]) != ("marks", "installation")} == sent, table


async def test_the_command_prints_counts_and_refuses_to_copy_twice(chat, source, target, capsys):
    await chat.say("A NUL\0 is dropped.")
    contents = {"large": os.urandom(CHUNK_BYTES + 1), "empty": b""}
    async with chat.store.files.scratch_folder() as scratch:
        for role, content in contents.items():
            (scratch / role).write_bytes(content)
        scope = await chat.store.library.scope()
        await chat.store.library.put(
            NewItem("document", scope, "a", "a", {}, {role: scratch / role for role in contents})
        )
    await chat.stop()
    with pytest.raises(OperatorError, match="Set LOREBOT_DATABASE to the empty database"):
        copy_command(Settings(), source, False)
    settings = Settings(LOREBOT_DATABASE=target)
    await asyncio.to_thread(copy_command, settings, source, True)
    out, err = capsys.readouterr()
    assert {"table": "file_chunks", "sqlite": 2, "postgresql": 2} in json.loads(out) and "all counts agree" in err
    with pytest.raises(StoreError, match="already holds data"):
        await asyncio.to_thread(copy_command, settings, source, False)
    await chat.start(database=target)
    await chat.store.files.fetch(item := (await chat.store.library.every("document"))[0])
    assert {role: path.read_bytes() for role, path in item.files.items()} == contents
    assert await chat.search("dropped") == ["A NUL is dropped."]
    await chat.stop()


async def test_an_older_source_is_backed_up_and_upgraded_first(source, target, capsys):
    with closing(Database(source)) as db:
        migrations.apply(db, stop_before="m002_library")
        db["marks"].insert({"name": "first on slack", "value": 1.5})
    await asyncio.to_thread(copy_command, Settings(LOREBOT_DATABASE=target), source, False)
    assert re.search(r"Table +SQLite +PostgreSQL\n.*\nmarks +1 +1\n", capsys.readouterr().out, re.DOTALL)
    assert postgres.execute(target, "SELECT * FROM marks WHERE name != 'installation'") == [("first on slack", 1.5)]
    assert len(list(source.parent.glob("memory.db-backups/*"))) == 1


async def test_a_source_that_will_not_do_is_refused_and_left_alone(chat, source, target, tmp_path):
    async def refused(path, cause):
        before = fingerprint(path)
        with pytest.raises(StoreError, match=cause):
            await copy(path, target)
        assert fingerprint(path) == before

    await make_tables(target)
    await put_file(chat.store, "handbook")
    async with chat.store.serving_lock():
        await refused(source, "Another lorebot is running")
    await chat.stop()
    await refused(tmp_path / "typo.db", "no database at")
    (tmp_path / "backup.zip").write_bytes(b"PK" * 1000)
    await refused(tmp_path / "backup.zip", "not a database.*Restore a backup")
    execute(tmp_path / "shop.db", "CREATE TABLE orders (id)")
    await refused(tmp_path / "shop.db", "not lorebot's database")
    await refused(shutil.copy(source, tmp_path / "alone.db"), "files of handbook are missing.*alone.db-files")
    execute(source, "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('lorebot', 'm999_future')")
    await refused(source, "newer lorebot")
    assert postgres.execute(target, "TABLE items") == []


async def test_a_copy_that_fails_midway_leaves_the_target_empty(chat, source, target, monkeypatch):
    async def fails(error, cause, meanwhile=lambda: None):
        with pytest.raises(error, match=cause) as raised:
            await copy(source, target, lambda table, *_: table == "messages" and meanwhile())
        assert "osprey" not in str(raised.value)

    def cut_off():
        sql = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s AND usename != user"
        postgres.execute(postgres.SERVER, sql, target.rpartition("/")[2])

    await chat.say("The vault is osprey.")
    await chat.stop()
    await fails(StoreError, "Cannot use the database", cut_off)
    assert postgres.execute(target, TABLES) == []
    await make_tables(target)
    await fails(StoreError, "changed while it was read", lambda: execute(source, "INSERT INTO marks VALUES ('a', 1)"))
    with monkeypatch.context() as patch:
        rows = copying._rows
        patch.setattr(copying, "_rows", lambda *given: iter(()) if "marks" in given else rows(*given))
        await fails(StoreError, r"undone, since marks has 0 rows of \d")
    execute(source, "UPDATE messages SET author_id = 99")
    before = fingerprint(source)
    await fails(StoreError, "a row that PostgreSQL refuses.*messages")
    assert fingerprint(source) == before
    execute(source, "UPDATE messages SET author_id = 1")
    assert (await copy(source, target))["messages"] == 1  # which any row left behind would prevent
