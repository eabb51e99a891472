"""What each release stored opens whole, and its rows are erased although 8ae847f kept no record of descent.

The release's own code wrote the fixtures: see `released/write.py`. In #general, in this order:

- Ana says that Jules owns billing (id1), Cy replies in its thread, id3 is deleted, and the bot says "Hello.";
- Bo says "I have diabetes" (id5), and Eve posts 130 build reports;
- from the summaries alone, the bot repeats Bo's statement and then paraphrases it;
- the bot answers from travel.md, and Dee restates who owns billing (id139).

#ops has a corrected fact, sales.csv, rack.png, two schedules and three settings. All channels have the data source
"stock", and Flo has opted out. 793a983 also has #eng and #books, with the kinds of rows that it added.
"""

import asyncio
import gzip
import json
import re
import zipfile
from pathlib import Path

import pytest

from memory_store.database.connections import column
from memory_store.erasure.expiring import WEEK
from memory_store.records import NewMessage
from tests.doubles import postgres
from tests.doubles.chat import START, Chat, on_disk, person
from tests.doubles.model import Reply
from tests.doubles.schedules import when

RELEASED = Path(__file__).with_name("released")
REPLIES = ["Hello.", "Bo has diabetes.", "Somebody avoids sugar.", "Through Railhub."]
SUMMARIES = ["Billing has an owner.", "Bo has diabetes.", *["Builds."] * 3, "Billing again."]
FACTS = [("Bo", "has", "diabetes"), ("Jules", "owns", "billing")]


def empty_server(folder):
    postgres.drop(postgres.databases.of(folder))
    postgres.databases.made[folder] = postgres.create()
    return postgres.databases.made[folder]


def unpack(folder, release):
    with zipfile.ZipFile(RELEASED / release / "database.zip") as archive:
        archive.extractall(folder)
    return folder / "memory.db"


def in_place(folder, lorebot, release):
    if postgres.databases.made is None:
        unpack(folder, release)
    else:
        dump = gzip.decompress((RELEASED / release / "postgres.sql.gz").read_bytes()).decode()
        postgres.execute(empty_server(folder), re.sub(r"(?m)^\\(un)?restrict .*", "", dump))  # those are for psql


def restored(folder, lorebot, release):
    lorebot("restore", RELEASED / release / "backup.zip", "--yes")


def copied(folder, lorebot, release):
    lorebot("copy", unpack(folder / "old", release), env={"LOREBOT_DATABASE": empty_server(folder)})


def restored_and_copied(folder, lorebot, release):
    lorebot(
        "restore",
        RELEASED / release / "backup.zip",
        "--yes",
        env={"LOREBOT_DATABASE": str(path := folder / "old" / "memory.db")},
    )
    lorebot("copy", path, env={"LOREBOT_DATABASE": empty_server(folder)})


@pytest.fixture
def release():
    return "8ae847f"


@pytest.fixture
async def chat(request, tmp_path, model, database, lorebot, release):
    await asyncio.to_thread(getattr(request, "param", in_place), tmp_path, lorebot, release)
    chat = Chat(tmp_path, model)
    chat.now, chat._ids = START + 1000, iter(range(1000, 2000))
    yield await chat.start()
    await chat.stop()


async def derived(chat):
    """Return the replies, summaries and facts of #general."""
    channel = await chat.channel()

    def read(db):
        tables = ("messages WHERE author_id IS NULL AND", "summaries WHERE")
        return [column(db, f"SELECT text FROM {table} channel_id = ? ORDER BY id", channel.id) for table in tables]

    return *await chat.store.channels._connections.read(read), await chat.facts()


async def assert_messages_are_found(chat):
    channel = await chat.channel()
    assert (await chat.store.messages.tally(channel.id))[0] == 138
    thread = await chat.store.messages.thread(channel.id, "id1", None, 5)
    assert [message.text for message in thread] == ["Jules owns billing.", "Invoices go out monthly."]
    assert (await chat.search("diabetes"))[0] == "I have diabetes"


async def assert_summaries_and_facts_are_shown(chat):
    assert await derived(chat) == (REPLIES, SUMMARIES, FACTS)
    assert "The pager moved." in (await chat.command("/memory show", at="ops")).text
    history = (await chat.command("/memory show the pager", at="ops")).text
    assert "Max runs the pager" in history and "Avant\xa0: Zoë runs the pager" in history  # #ops chose French


async def assert_documents_are_read(chat):
    assert "Trains are booked through Railhub" in (await chat.prompt("How are trains booked?")).text
    assert len((await chat.prompt("Is rack seven full?", at="ops")).images) == 1


async def assert_data_is_queried(chat):
    queries = {"sales": "SELECT sum(amount) FROM sales", "stock": "SELECT sum(count) FROM stock"}
    calls = [("sql_db_query", {"source": source, "query": query}) for source, query in queries.items()]
    chat.model.script(Reply(tools=calls), "Counted.")
    await chat.ask("What are the totals of sales and stock?", at="ops")
    sales, stock = chat.model.answers[-1].results
    assert "\n5\n" in sales and "\n42\n" in stock


async def assert_settings_apply(chat):
    prompt = (await chat.prompt("Who are you?", at="ops")).text
    assert "Sign as Ferris." in prompt and "French" in prompt
    assert "Max runs the pager now." in await chat.search("pager", at="general")  # since #ops is shared


async def assert_schedules_fire(chat):
    assert await chat.tick(when("2026-03-03 08:59")) == []
    (reminder,) = await chat.tick(when("2026-03-03 09:00"))
    assert "Send the report" in reminder
    chat.model.script("Max does.")
    for friday in ("2026-03-06", "2026-03-13"):
        (answer,) = await chat.tick(when(f"{friday} 16:00+01:00"))
        assert "Max does." in answer and "Who runs the pager?" in chat.model.answers[-1].section("question")


async def assert_what_was_kept_out_stays_out(chat):
    deleted = NewMessage("id3", person("Ana"), "The door code is 4411.", START + 3)
    assert await chat.store.messages.add(await chat.channel(), [deleted], "batch") == ["erased"]
    await chat.say("My door code is 9922.", "Flo")
    await chat.say("The door is blue.", "Cy")
    assert await chat.search("door code") == ["The door is blue."]


async def delete(chat, id_):
    await chat.store.erasure.messages((await chat.channel()).id, [id_])


async def edit(chat, text):
    message = NewMessage("id5", person("Bo"), text, START + 5, edited=chat.now)
    await chat.store.messages.revise(await chat.channel(), message, "batch")


async def assert_what_793a983_added_is_there(chat):
    assert "example/eng/" in (await chat.command("/lore why", at="eng")).text
    assert "Postgres" in (await chat.command("/memory decisions", at="eng")).text
    assert "TLS certificate" in (await chat.command("/memory todo", "Bo", "eng")).text
    assert "cables" not in (await chat.command("/memory todo", "Cy", "eng")).text
    prompt = (await chat.prompt("What about elephants?", at="eng")).text
    assert all(each in prompt for each in ("Elephants never forget", "👍", "Be brief."))
    eng = await chat.channel("eng")
    assert [vote.helped for vote in await chat.store.feedback.votes(eng.id)] == [True]
    assert await chat.store.people.my_channels_choice("test", "cy")
    assert len(await chat.store.graph.relations(await chat.store.library.scopes_around([eng]))) == 3
    [story] = await chat.store.library.items(
        "document", scopes := [await chat.store.library.scope_of(await chat.channel("books"))]
    )
    passages = await chat.store.passages.of(scopes, story.id, 100, 0)
    assert len(await chat.store.gists.of("passage", [each.id for each in passages])) == len(passages)


@pytest.mark.parametrize(
    ("release", "database", "chat"),
    [
        ("8ae847f", "sqlite", in_place),
        ("8ae847f", "sqlite", restored),
        ("8ae847f", "postgres", in_place),
        ("8ae847f", "postgres", copied),
        ("8ae847f", "postgres", restored_and_copied),
        ("793a983", "sqlite", in_place),
        ("793a983", "postgres", in_place),
        ("793a983", "postgres", restored_and_copied),
    ],
    indirect=["database", "chat"],
)
async def test_it_opens_whole(chat, release):
    await assert_messages_are_found(chat)
    await assert_summaries_and_facts_are_shown(chat)
    await assert_documents_are_read(chat)
    await assert_data_is_queried(chat)
    await assert_settings_apply(chat)
    await assert_schedules_fire(chat)
    await assert_what_was_kept_out_stays_out(chat)
    if release != "8ae847f":
        await assert_what_793a983_added_is_there(chat)


@pytest.mark.both_databases
async def test_its_vectors_are_searched_and_not_made_again(chat, model):
    model.synonyms["illness"] = "diabetes"
    await chat.start(embedding_model="service:small")
    while await chat.app.services.embedder.work():
        pass
    assert not any("diabetes" in text for _, text in model.embedded)
    assert "I have diabetes" in await chat.search("illness")


@pytest.mark.parametrize("release", ["8ae847f", "793a983"])
def test_its_export_imports(lorebot, release):
    report = json.loads(lorebot("import", RELEASED / release / "export.jsonl", "--channel", "ops", "--json").stdout)
    assert (report["added"], report["bad"]) == (5, 0)
    first = json.loads(lorebot("search", "Zoë", "--channel", "ops", "--json").stdout)["results"][0]
    assert first == {
        "id": "id140",
        "author": "Ana",
        "time": "2026-03-02T10:02:28Z",
        "text": "Zoë runs the pager.",
        "link": "https://chat.example/ops/id140",
    }


@pytest.mark.parametrize(
    ("database", "chat"), [("sqlite", in_place), ("postgres", in_place), ("postgres", copied)], indirect=True
)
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
@pytest.mark.parametrize("release", ["8ae847f", "793a983"])
async def test_a_week_after_a_deletion_its_paraphrase_has_gone(chat):
    await delete(chat, "id5")
    assert REPLIES[2] in (await derived(chat))[0]
    chat.now += WEEK
    await chat.store.erasure.old_descendants()
    replies, summaries, facts = await derived(chat)
    assert (replies, summaries[:1], facts) == (REPLIES[:1], SUMMARIES[:1], FACTS[1:])


@pytest.mark.both_databases
async def test_removing_the_document_takes_only_the_reply_from_it(chat):
    await chat.command("/lore docs remove travel.md confirm")
    assert await derived(chat) == (REPLIES[:-1], SUMMARIES[:-1], FACTS)
