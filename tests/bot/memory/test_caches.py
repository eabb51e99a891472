import asyncio

import pytest

from bot.documents import passage_index
from bot.memory import index_cache
from memory_store.records import ReadAccess
from memory_store.search import shortlist


def spy(monkeypatch, repository, method):
    """The arguments of each call."""
    calls, real = [], getattr(repository, method)
    monkeypatch.setattr(repository, method, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def read_in(calls):
    """The channels that were read from their start."""
    return [channel_id for channel_id, cursor, _ in calls if not cursor.message]


async def test_past_the_cap_the_channel_that_was_searched_longest_ago_is_dropped(chat, monkeypatch):
    for name in "abc":
        await chat.fill(100, at=name)
    monkeypatch.setattr(index_cache, "CACHE_BYTES", 40_000)  # room for two
    calls = spy(monkeypatch, chat.store.search, "changes")
    for name in "abacab":
        assert await chat.search("begun", at=name, limit=1) == ["The nightly builds have begun."]
    assert read_in(calls) == [(await chat.channel(name)).id for name in "abcb"]


async def test_past_the_cap_the_shelf_that_was_searched_longest_ago_is_dropped(chat, monkeypatch):
    await chat.start(embedding_model="service:small")
    scopes = {}
    for name in "ab":
        await chat.add_documents({"vault.txt": "The vault is called osprey."}, at=name)
        scopes[name] = await chat.store.library.scope_of(await chat.channel(name))
    await chat.upkeep()
    monkeypatch.setattr(passage_index, "CACHE_BYTES", 300)  # room for one
    calls = spy(monkeypatch, chat.store.passages, "outlines")
    for name in "aaba":
        assert await chat.app.services.finder.search([scopes[name]], "vault", 1)
    assert [scope_id for scope_id, _ in calls] == [scopes[name].id for name in "aba"]


async def test_the_channels_that_were_talked_in_last_are_read_in_before_anybody_asks(chat, monkeypatch):
    for name in "abc":
        await chat.fill(100, at=name)
    monkeypatch.setattr(index_cache, "CACHE_BYTES", 50_000)  # two take half of it
    calls = spy(monkeypatch, chat.store.search, "changes")
    await chat.app.services.recall.warm()
    await chat.search("begun", at="c")
    assert read_in(calls) == [(await chat.channel(name)).id for name in "cb"]


async def test_a_channel_that_is_slow_to_read_in_holds_up_no_other(chat, monkeypatch):
    for name in ("slow", "quick"):
        await chat.fill(5, at=name)
    slow, real, released = await chat.channel("slow"), chat.store.search.changes, asyncio.Event()

    async def changes(channel_id, *rest):
        if channel_id == slow.id:
            await released.wait()
        return await real(channel_id, *rest)

    async def take_turn(channel):
        async with chat.app.services.recall.turn(ReadAccess(channel), ""):
            return channel.name

    monkeypatch.setattr(chat.store.search, "changes", changes)
    waiting = asyncio.gather(*(take_turn(slow) for _ in range(20)))
    assert await asyncio.wait_for(take_turn(await chat.channel("quick")), 10) == "quick"
    released.set()
    assert await waiting == ["slow"] * 20


@pytest.mark.both_databases
async def test_a_very_large_channel_answers_by_keywords_until_it_has_loaded(chat, model, monkeypatch):
    model.synonyms = {"snapshots": "backups"}
    await chat.start(embedding_model="service:small")
    await chat.say("Snapshots.", "Cy")
    chat.now += 86_400
    root = await chat.say("Which region hosts the backups?", "Cy")
    await chat.say("The backups are in Lima.", at="private-ops")
    await chat.fill(30)
    await chat.say("Frankfurt.", thread=root)
    await chat.delete(await chat.say("Or the backups are in Oslo.", thread=root))
    chat.now += 86_400
    await chat.fill(250)
    await chat.upkeep()
    real, released = chat.store.search.changes, asyncio.Event()

    async def changes(*arguments):
        await released.wait()
        return await real(*arguments)

    monkeypatch.setattr(index_cache, "WAITED_FOR", 100)
    monkeypatch.setattr(shortlist, "_LATEST", 20)
    monkeypatch.setattr(chat.store.search, "changes", changes)
    warming = asyncio.create_task(chat.app.services.recall.warm())
    assert "searched only part of my memory" in await chat.ask("Where are the backups?", "Di")
    recalled = chat.model.answers[-1].section("recalled")
    assert [word in recalled for word in ("Frankfurt", "Snapshots", "Lima", "Oslo")] == [True, False, False, False]
    released.set()
    await warming
    assert "only part" not in await chat.ask("Where are the backups?", "Ed")
    assert "Snapshots" in chat.model.answers[-1].section("recalled")


async def test_after_the_start_a_question_waits_for_a_large_channel(chat, monkeypatch):
    await chat.fill(150)
    monkeypatch.setattr(index_cache, "WAITED_FOR", 100)
    async with chat.app.services.recall.turn(ReadAccess(await chat.channel()), "") as index:
        assert len(index.ids) == 150 and not index.is_shortlist


async def test_loading_many_channels_measures_each_once_and_asks_for_their_versions_together(chat, monkeypatch):
    for n in range(20):
        await chat.say("Planned for March.", at=f"room{n}")
    channels, measured = await chat.store.channels.all(), []
    monkeypatch.setattr(index_cache.ChannelIndex, "size", property(lambda index: measured.append(index) or 1))
    versions = spy(monkeypatch, chat.store.search, "versions")
    async with chat.app.services.recall.turn(ReadAccess(channels[0], own=tuple(channels[1:])), ""):
        assert (len(measured), len(versions)) == (20, 2)  # to load them, and to see that they are current


async def test_the_words_of_a_replaced_document_leave_the_vocabulary(chat):
    await chat.start()
    finder, scope = chat.app.services.finder, await chat.store.library.scope_of(await chat.channel())
    for text, is_known in ("Der Fahrradkeller ist offen.", True), ("Die Garage ist zu.", False):
        await chat.add_documents({"haus.txt": text})
        (vocabulary,) = await finder._vocabularies.of(await finder._indexes.of([scope]))
        assert (" fahrrad" in vocabulary.text) == is_known
