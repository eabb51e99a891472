"""A restore keeps every later erasure, and the automatic backups lose what is erased."""

import sqlite3
import time
import zipfile
from contextlib import closing

import pytest

from bot.jobs.withdrawing import WITHDRAWN, withdraw_posts
from memory_store.chat.admission import Scope
from memory_store.database.deferred import Deferred
from memory_store.erasure.expiring import DAY
from memory_store.records import NewMessage
from memory_store.sqlite.backup import back_up
from memory_store.sqlite.restore import restore
from tests.doubles.chat import START, marker, on_disk, person, place
from tests.doubles.invented_keys import github_token
from tests.doubles.schedules import set_up
from tests.doubles.stored import execute, put_file
from tests.memory_store.test_released_store import unpack


@pytest.fixture
def database(tmp_path):
    return tmp_path / "memory.db"


def save(chat, name="saved.zip"):
    back_up(chat.folder / "memory.db", chat.folder / name)
    return chat.folder / name


async def put_back(chat, backup, fate="whole"):
    """Restore after something has befallen the database. Return the plans that were asked about, and the old state."""
    await chat.stop()
    database, asked = chat.folder / "memory.db", []
    if fate == "damaged":
        database.write_bytes(b"x" * 8192)
    if fate in ("missing", "both missing"):
        database.unlink()
    if fate in ("no log", "both missing"):
        (chat.folder / "memory.db-erasures").unlink()
    return asked, restore(backup, database, chat.now, asked.append)[1]


def in_archive(path, word):
    with zipfile.ZipFile(path) as archive:
        return any(word[-7:].encode() in archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize("fate", ["whole", "damaged", "missing", "no log"])
async def test_every_kind_of_erasure_outlasts_a_restore(chat, tmp_path, fate):
    kinds = ("deleted", "edited", "forgotten", "thread", "reset thread", "person", "reset", "channel", "expired")
    words = {kind: marker() for kind in (*kinds, "document", "attachment", "schedule", "preview", "moved")}
    await chat.say(words["expired"], at="old")
    chat.now += 3 * DAY
    await chat.say(kept := marker())
    ids = {kind: await chat.say(words[kind]) for kind in ("deleted", "edited", "forgotten")}
    for kind in ("thread", "reset thread"):
        await chat.say(words[kind], thread=kind)
    await chat.say(words["person"], by="Cy")
    for kind in ("reset", "channel", "moved"):
        ids[kind] = await chat.say(words[kind], at=kind)
    await chat.say("A file.", files={f"{words['attachment']}.txt": "content"}, at="files")
    linking = await chat.say("A link.", preview=words["preview"])
    item = await put_file(chat.store, words["document"])
    await set_up(chat, text="Water the plants", at="plans", time="09:00")
    general, erasure = await chat.channel(), chat.store.erasure
    (schedule,) = await chat.store.schedules.of((await chat.channel("plans")).id)
    backup = save(chat)

    await chat.delete(ids["deleted"])
    await chat.edit(ids["edited"], new := marker())
    await erasure.forget(general.id, [ids["forgotten"]])
    await erasure.thread(general.id, "thread")
    await erasure.forget_thread(general.id, "reset thread", ())
    await chat.command("/memory forget-me confirm", "Cy")
    await chat.command("/memory reset confirm", at="reset")
    await erasure.everything(Scope.of(await chat.channel("channel")))
    await erasure.expired(await chat.channel("old"), START + DAY)
    await chat.store.library.remove([item.id])
    await chat.store.schedules.remove(schedule.id)
    await chat.store.moving.change_id(place("moved"), "renamed")
    await erasure.messages((await chat.channel("renamed")).id, [ids["moved"]])
    await chat.store.messages.revise(general, NewMessage(linking, person("Ana"), "A link.", START, preview=""), "batch")
    await chat.store.attachments.erase_file("test", next(id_ for id_ in chat.room.files if words["attachment"] in id_))
    del words["attachment"]  # its name is in its message too
    asked, _ = await put_back(chat, backup, fate)

    assert all(plan.knows_erasures for plan in asked)
    assert [kind for kind, word in words.items() if on_disk(tmp_path, word)] == [] and on_disk(tmp_path, kept)
    await chat.start()
    await chat.store.messages.add(
        general, [NewMessage(ids["edited"], person("Ana"), words["edited"], START)], "request"
    )
    assert not on_disk(tmp_path, words["edited"])
    assert on_disk(tmp_path, new) == (fate in ("whole", "no log"))
    for table in ("schedules", "attachments", "items"):
        assert execute(tmp_path / "memory.db", f"SELECT * FROM {table}") == []
    assert execute(tmp_path / "memory.db", "SELECT external_id FROM channels WHERE name = 'moved'") == [("renamed",)]


@pytest.mark.parametrize("fate", ["whole", "missing"])
async def test_what_was_kept_out_stays_out_and_what_was_let_in_again_comes_in(chat, fate):
    await chat.channel()
    await chat.command("/memory opt-out", "Dee")
    await chat.store.channels.configure((await chat.channel("eng")).id, {"retention_days": 5})
    backup = save(chat)
    await chat.command("/memory opt-in", "Dee")
    await chat.command("/memory opt-out", "Bo")
    await chat.command("/memory pause", at="new")
    during = [await chat.say("The vault is out.", "Bo"), await chat.say("The vault is paused.", at="new")]
    await chat.command("/memory resume", at="new")
    await chat.store.channels.configure((await chat.channel("eng")).id, {"retention_days": None})
    await chat.store.channels.configure((await chat.channel()).id, {"retention_days": 30})
    await chat.store.channels.set_defaults({"retention_days": 90}, "test", "team")
    await put_back(chat, backup, fate)
    await chat.start()
    for id_ in during:
        await chat.deliver(id_)
    for by, at in (("Bo", "general"), ("Dee", "general"), ("Ana", "new")):
        await chat.say(f"The vault is {by}'s.", by, at)
    assert await chat.search("vault") == ["The vault is Dee's."]
    assert await chat.search("vault", at="new") == ["The vault is Ana's."]
    general, eng = await chat.channel(), await chat.channel("eng")
    assert (general.settings, eng.settings, eng.defaults) == ({"retention_days": 30}, {}, {"retention_days": 90})


async def test_a_pause_that_a_full_disk_deferred_holds_in_a_channel_that_the_backup_lacks(chat, tmp_path):
    backup, new = save(chat), await chat.channel("new")
    Deferred(tmp_path / "memory.db-files").add(f'["pause",{chat.now},"test",null,{new.id},null]', print)
    await put_back(chat, backup)
    await chat.start()
    assert (await chat.channel("new")).paused and not (await chat.channel("other")).paused


async def test_erasures_outlast_two_restores_and_undoing_one(chat, tmp_path):
    first, second = [await chat.say(f"The vault is {word}.") for word in ("osprey", "heron")]
    backup = save(chat)
    await chat.say("The vault is wren.")
    await chat.say("The vault is crane.", "Cy")
    await chat.delete(first)
    _, before = await put_back(chat, backup)
    await chat.start()
    await chat.delete(second)
    await chat.command("/memory forget-me confirm", "Cy")
    await put_back(chat, backup, "no log")
    assert not on_disk(tmp_path, "     osprey") and not on_disk(tmp_path, "     heron")
    assert in_archive(before, "is wren") and not in_archive(before, "heron") and not in_archive(before, "crane")
    await put_back(chat, before)
    await chat.start()
    assert await chat.search("vault") == ["The vault is wren."]


async def test_without_a_record_of_its_installation_a_restore_says_so_and_asks(chat, lorebot, tmp_path):
    await chat.say("Hello.")
    backup = save(chat)
    await chat.stop()
    assert "still hold" in lorebot("restore", backup, fails=True).stderr
    elsewhere = {"LOREBOT_DATABASE": str(other := tmp_path / "other.db")}
    assert "No record" in lorebot("restore", backup, env=elsewhere, fails=True).stderr and not other.exists()
    lorebot("channels", env=elsewhere)
    assert "No record" in lorebot("restore", backup, "--yes", env=elsewhere).stderr
    assert execute(other, "SELECT text FROM messages") == [("Hello.",)]


async def test_the_log_holds_no_text_survives_a_torn_line_and_ignores_ordinary_talk(chat, tmp_path):
    file, id_ = tmp_path / "memory.db-erasures", await chat.say(word := marker())
    item, backup = await put_file(chat.store, word), save(chat)
    file.write_bytes(torn := file.read_bytes() + b'\n[["mess\xff')
    await chat.say("Hello.")
    assert file.read_bytes() == torn
    await chat.delete(id_)
    await chat.store.library.remove([item.id])
    assert word.encode() not in file.read_bytes() and file.stat().st_mode & 0o077 == 0
    await put_back(chat, backup, "missing")
    assert not on_disk(tmp_path, word)


@pytest.mark.parametrize("release", ["8ae847f", "793a983"])
async def test_the_erasures_in_a_released_database_are_applied(chat, tmp_path, release):
    database = unpack(tmp_path / "old", release)
    back_up(database, backup := tmp_path / "old.zip")
    with closing(sqlite3.connect(database)) as db, db:  # as that release erases
        db.execute("INSERT INTO tombstones SELECT channel_id, external_id FROM messages WHERE external_id = 'id5'")
        db.execute("INSERT INTO blackouts (reason, platform, person_id, since) VALUES ('opt-out', 'test', 'cy', 1)")
        db.execute("UPDATE messages SET text = 'Kim owns billing.', edited = time + 9 WHERE external_id = 'id1'")
        db.execute("DELETE FROM items WHERE name = 'travel.md'")
        db.execute("DELETE FROM schedules")
    restore(backup, database, START, lambda _: None)
    assert not on_disk(database.parent, "     diabetes") and not on_disk(database.parent, "     Railhub")
    assert execute(database, "SELECT text FROM messages WHERE external_id = 'id1'") == [("Kim owns billing.",)]
    assert execute(database, "SELECT until FROM blackouts WHERE person_id = 'cy'") == [(None,)]
    assert execute(database, "SELECT * FROM schedules") == []


@pytest.mark.parametrize("release", ["8ae847f", "793a983"])
async def test_the_backup_before_an_upgrade_loses_erased_text_and_keeps_its_tables(chat, tmp_path, release):
    database, tables = unpack(tmp_path / "old", release), "SELECT name, sql FROM sqlite_master ORDER BY name"
    schema = execute(database, tables)
    await chat.start(database=database)
    (backup,), general = (tmp_path / "old/memory.db-backups").iterdir(), await chat.channel()
    assert in_archive(backup, "diabetes") and in_archive(backup, "Railhub")
    await chat.store.erasure.forget(general.id, ["id5"])
    edit = NewMessage("id1", person("Ana"), "Kimberley owns billing.", START, edited=START + DAY)
    await chat.store.messages.revise(general, edit, "batch")
    documents = await chat.store.library.every("document")
    await chat.store.library.remove([each.id for each in documents if each.name == "travel.md"])
    await chat.command("/memory opt-out", "Cy")
    assert await chat.store.scrubber.run_slow() and not await chat.store.scrubber.run_slow()
    assert not in_archive(backup, "diabetes") and not in_archive(backup, "Railhub")
    restore(backup, back := tmp_path / "back.db", chat.now, lambda _: None)
    assert execute(back, tables) == schema and execute(back, "PRAGMA foreign_key_check") == []
    said = "SELECT external_id, text FROM messages WHERE author_id IS NOT NULL ORDER BY 1"
    assert execute(back, said) == execute(database, said)
    assert execute(back, "SELECT reason FROM blackouts WHERE person_id = 'cy'") == [("opt-out",)]


async def test_a_large_automatic_backup_is_rewritten_daily(chat, monkeypatch):
    monkeypatch.setattr("memory_store.sqlite.scrub._ALWAYS_BYTES", 0)
    id_ = await chat.say(word := marker())
    _, kept = await put_back(chat, save(chat))
    await chat.start()
    assert await chat.store.scrubber.run_slow()
    await chat.delete(id_)
    assert not await chat.store.scrubber.run_slow() and in_archive(kept, word)
    chat.now += DAY + 1
    assert await chat.store.scrubber.run_slow() and not in_archive(kept, word)


async def test_a_damaged_database_that_was_set_aside_goes_a_day_after_the_next_erasure(chat):
    id_ = await chat.say("Hello.")
    _, kept = await put_back(chat, save(chat), "damaged")
    await chat.start()
    await chat.store.scrubber.run_slow()
    assert kept.exists()
    await chat.delete(id_)
    await chat.store.scrubber.run_slow()
    chat.now += DAY
    await chat.store.scrubber.run()
    assert list(kept.parent.iterdir()) == []


@pytest.mark.parametrize("fate", ["whole", "missing"])
async def test_what_was_closed_stays_closed(chat, fate):
    general, opened = await chat.channel(), {"shared": True, "mask_secrets": False, "web": "on", "language": "Welsh"}
    await chat.store.channels.configure(general.id, opened)
    await chat.store.people.set_my_channels("test", "bo", True)
    backup, closed = save(chat), {"shared": False, "member_search": False, "web": "off"}
    await chat.store.channels.configure(general.id, closed | {"mask_secrets": None, "language": None})
    await chat.store.people.set_my_channels("test", "bo", False)
    await put_back(chat, backup, fate)
    await chat.start()
    assert (await chat.channel()).settings == closed | {"language": "Welsh"}
    assert not await chat.store.people.my_channels_choice("test", "bo")


@pytest.mark.parametrize("fate", ["whole", "missing"])
async def test_what_was_masked_stays_masked_also_in_the_automatic_backups(chat, lorebot, tmp_path, fate):
    token = github_token()
    await chat.command("/lore settings mask_secrets off")
    files = {"deploy.txt": f"The deploy key is {token}.", "keys.csv": f"service,key\ndeploy,{token}\nci,x\n"}
    await chat.ask(f"Is {token} the deploy token?", files=files)
    backup = save(chat)
    await chat.command("/lore settings mask_secrets on")
    chat.now = time.time()  # as the command's clock has it
    _, automatic = await put_back(chat, backup)
    assert in_archive(automatic, token)
    lorebot("mask", "--yes")
    assert not in_archive(automatic, token) and not in_archive(automatic, token.lower())
    await put_back(chat, backup, fate)
    assert not on_disk(tmp_path, token) and not on_disk(tmp_path, token.lower())
    kinds = execute(tmp_path / "memory.db", "SELECT kind FROM items ORDER BY 1")
    assert kinds == ([("data",), ("document",)] if fate == "whole" else [("document",)])
    for (name,) in execute(tmp_path / "memory.db", "SELECT name FROM files"):
        assert (tmp_path / "memory.db-files" / name).exists()
    await chat.start()
    assert "The deploy key is [masked GitHub token]" in (await chat.prompt("What is the deploy key?", "Bo")).text


@pytest.mark.parametrize("is_in_backup", [True, False])
async def test_a_pending_withdrawal_outlasts_a_restore_and_a_finished_one_is_not_repeated(chat, is_in_backup):
    backup = save(chat)
    asked = await chat.say("Remember that my pin is heron.", addressed=True)
    await chat.idle()
    backup = save(chat, "later.zip") if is_in_backup else backup
    await chat.command("/memory forget pin confirm")
    await put_back(chat, backup, "missing")
    await chat.start()
    await withdraw_posts(chat.store, chat.room)
    assert chat.room.answers(asked) == [WITHDRAWN]
    await put_back(chat, backup)
    await chat.start()
    assert await chat.store.posts.to_withdraw(chat.room.name) == []


async def test_a_new_installation_gets_no_earlier_ones_erasures_and_passes_its_own_back(chat, tmp_path):
    id_ = await chat.say("The vault is osprey.")
    await chat.say("The vault is wren.", "Cy")
    await chat.say("The vault is crane.", "Bo")
    first = save(chat)
    await chat.delete(id_)
    await chat.stop()
    (tmp_path / "memory.db").write_bytes(b"")
    await chat.start()
    message = NewMessage(id_, person("Ana"), "The vault is heron.", START)
    await chat.store.messages.add(await chat.channel(), [message], "request")
    await put_back(chat, save(chat, "second.zip"))
    await chat.start()
    assert await chat.search("vault") == ["The vault is heron."]
    await chat.command("/memory forget-me confirm", "Cy")
    await put_back(chat, first, "missing")
    await chat.start()
    assert await chat.search("vault") == ["The vault is crane."]


async def test_a_backup_from_elsewhere_does_not_get_the_erasures_of_an_older_database_that_it_replaces(chat, tmp_path):
    await chat.channel()
    (tmp_path / "other.db").touch()
    await chat.start(database=tmp_path / "other.db")
    await chat.say("The vault is osprey.")
    back_up(tmp_path / "other.db", backup := tmp_path / "other.zip")
    await chat.start(database=tmp_path / "memory.db")
    await chat.command("/memory reset confirm")
    ((plan,), _) = await put_back(chat, backup)
    assert plan.contents.messages == 1 and not plan.knows_erasures
