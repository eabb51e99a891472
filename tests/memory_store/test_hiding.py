"""A large erasure holds from its first transaction, while its rows are only hidden."""

import ast
import re
import sqlite3
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import memory_store
from memory_store.database import hidden
from memory_store.erasure import hiding
from memory_store.erasure.requests import Erasure
from memory_store.records import NewMessage
from memory_store.sqlite.backup import back_up
from tests.doubles.chat import eventually, marker, on_disk, person
from tests.doubles.model import MARKER, Reply

ERASURES = pytest.mark.parametrize("command", ["/memory forget-me confirm", "/memory reset confirm"])
_NAME = re.compile(rf"(\S*)\s*(?<![\w'.])({'|'.join(hidden.FILTERED)})(?![\w'.])(?=(?:\s+(?:AS\s+)?(\w+))?)")
_CLAUSES = {None, "WHERE", "JOIN", "LEFT", "CROSS", "ON", "USING", "ORDER", "GROUP", "LIMIT", "UNION", "EXCEPT"}


def escaping(sql):
    """Return the tables that a statement reads without the filter."""
    return [
        found[2]
        for found in _NAME.finditer(sql)
        if found[1] not in ("INTO", "UPDATE", "AS", "SET")
        and not (found[1] in ("FROM", "JOIN") and (found[3] in _CLAUSES or found[3][0].islower()))
    ] + re.findall(rf"\b(?:main|public)\.({'|'.join(hidden.FILTERED)})\b", sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT text FROM channels c, messages m",
        "SELECT text from messages",
        'SELECT text FROM "messages"',
        "SELECT text FROM main.messages",
        "SELECT text FROM messages M",
        "SELECT text FROM (messages JOIN channels)",
    ],
)
def test_a_query_that_would_escape_the_filter_is_noticed(sql):
    assert escaping(sql) == ["messages"]


def test_no_query_escapes_the_filter():
    checked = 0
    for path in Path(memory_store.__file__).parent.rglob("*.py"):
        if "migrations" not in path.parts and path.name != "schema.py":
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Constant) and re.search(r"\b(SELECT|FROM|JOIN|WHERE)\b", str(node.value)):
                    assert not escaping(node.value), f"{path}:{node.lineno}"
                    checked += hidden.filtered(node.value) != node.value
    assert checked > 100


def test_every_row_that_goes_with_a_hidden_one_is_filtered_or_deleted_at_once(empty_store):
    sql = """SELECT t.name, "from", "table" FROM sqlite_master t, pragma_foreign_key_list(t.name)
             WHERE "table" IN ('messages', 'summaries', 'facts', 'members') AND on_delete = 'CASCADE'"""
    with closing(sqlite3.connect(f"file:{empty_store}?immutable=1", uri=True)) as db:
        keys = set(db.execute(sql))
    handled = hidden.FILTERED | hiding.DELETED
    assert keys and keys <= {(table, *key) for table, columns in handled.items() for key in columns.items()}


@pytest.fixture
async def secret(chat, model, monkeypatch):
    """A word of Ana's that is in a fact, a summary and a reply. No hidden row is deleted until the patch is undone."""
    await chat.start(embedding_model="bag")
    model.answer = lambda request: Reply(" ".join(["Heard of", *MARKER.findall(request.text)]))
    await chat.say(f"The vault code is {(word := marker())}.")
    await chat.say("Lunch is at noon.", "Bo")
    await chat.learn(("vault code", "vault", "has code", word))
    assert word in await chat.ask("What is the vault code?", "Bo")
    await chat.upkeep()
    return word


@pytest.fixture
def stalled():
    async def nothing(*_):
        pass

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Erasure, "remove_hidden", nothing)
        yield patch


@pytest.mark.both_databases
@ERASURES
async def test_hidden_rows_are_not_read_and_a_restart_deletes_them(chat, secret, stalled, command):
    receipt = (await chat.command(command)).text
    assert all(f"1 {kind}" in receipt for kind in ("summary", "fact"))
    assert await chat.store.erasure.has_hidden()
    assert (await chat.command(command)).text.startswith("Erased 0 messages.")

    for _ in range(2):  # the second time after a start with empty caches
        assert secret not in (await chat.prompt("What is the vault code?", "Bo")).text
        assert not await chat.facts() and secret not in str(await chat.search(secret))
        assert await chat.store.vectors.count_missing() == len(await chat.store.vectors.missing(100))
        for name in ("Ana", "Bo"):
            file = (await chat.command("/memory export-me", name)).file
            assert not file or secret.encode() not in file.content
        await chat.start()
    await chat.say("Back again, with the osprey.")
    assert on_disk(chat.folder, secret)

    stalled.undo()
    await chat.start()
    assert not await chat.store.erasure.has_hidden() and not on_disk(chat.folder, secret)
    assert "Back again, with the osprey." in await chat.search("osprey")


@pytest.mark.both_databases
@ERASURES
async def test_an_answer_that_read_a_hidden_row_is_not_shown(chat, model, secret, stalled, command):
    hold, asked = threading.Event(), len(model.answers)
    model.answer = lambda request: Reply(" ".join(["Late:", *MARKER.findall(request.text)]), hold=hold)
    question = await chat.say("Say the vault code again.", "Bo", addressed=True)
    await eventually(lambda: len(model.answers) > asked)
    await chat.command(command)
    hold.set()
    await chat.idle()
    assert secret in model.answers[asked].text and secret not in "".join(chat.room.answers(question))


@ERASURES
async def test_a_backup_and_an_export_lack_hidden_rows(chat, lorebot, database, secret, stalled, command):
    await chat.command(command)
    back_up(Path(database), chat.folder / "backup.zip")
    with zipfile.ZipFile(chat.folder / "backup.zip") as archive:
        assert secret[5:].encode() not in archive.read("lorebot.db")
    assert await chat.store.erasure.has_hidden()
    await chat.say("Back again.", "Bo")
    assert secret not in lorebot("export", "-", "--channel", "general").stdout


@pytest.mark.both_databases
async def test_a_running_bot_deletes_the_rows_that_another_process_left_hidden(chat, secret, stalled):
    await chat.command("/memory reset confirm")
    stalled.undo()
    chat.app.periodic_jobs.start()
    await eventually(lambda: not on_disk(chat.folder, secret), timeout=30)


@pytest.mark.both_databases
async def test_a_message_can_be_deleted_while_its_fact_is_hidden(chat, stalled):
    await chat.say("Hello.")
    said = await chat.say("Ana owns billing.", "Bo")
    await chat.learn(("owns billing", "Ana", "owns", "billing"))
    await chat.command("/memory forget-me confirm")
    receipt = await chat.store.erasure.messages((await chat.channel()).id, [said])
    assert (receipt.messages, receipt.summaries, receipt.facts) == (1, 0, 0)


@pytest.mark.both_databases
async def test_a_new_message_may_have_the_id_of_a_hidden_one(chat, stalled):
    id_ = await chat.say("The old words.")
    await chat.command("/memory reset confirm")
    new = NewMessage(id_, person("Bo"), "The new words.", chat.now + 50)
    assert await chat.store.messages.add(await chat.channel(), [new], "request") == ["added"]
    assert await chat.search("words") == ["The new words."]
