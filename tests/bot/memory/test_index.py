from dataclasses import replace
from random import Random

import numpy as np
import pytest

from bot.execution.threads import Threads
from bot.memory import postings
from bot.memory.conversations import Conversations
from bot.memory.index_cache import IndexCache
from memory_store.chat.admission import Scope
from memory_store.records import NewMessage, Person, ReadAccess
from memory_store.search import analyser, message_search

pytestmark = pytest.mark.both_databases

WORDS = ["osprey", "falcon", "kestrel", "harrier", "merlin", "buzzard", "goshawk"]
NAMES = ["Ana", "Bo", "Cy Young", "_dee", "山田"]


def described(index):
    """All that a search can learn from an index, by message id."""
    rows, conversations, terms = np.arange(len(index.ids)), Conversations(index), analyser.terms(" ".join(WORDS))
    columns = (
        conversations.ids(rows),
        conversations.positions(rows),
        index.ids[rows + index.to_parent],
        index.repeats,
        index.similarity(np.ones(256, np.int8)).round(4).astype(str),
    )
    return {
        "rows": dict(zip(index.ids.tolist(), zip(*(each.tolist() for each in columns), strict=True), strict=True)),
        "terms": [sorted(index.ids[found].tolist()) for found in index.holding(terms, by_facts=True)],
        "counts": index.counts(terms),
        "facts": sorted(map(sorted, index.facts_holding(terms))),
    }


async def change(chat, chance, said):
    at, text = chance.choice(["a", "b"]), " ".join(chance.sample(WORDS, 2))
    channel, earlier = await chat.channel(at), chance.choice(said[at] or [None])
    match chance.choice(["say", "say", "thread", "reply", "edit", "preview", "delete", "learn", "embed"]):
        case "edit" if earlier:
            await chat.edit(earlier, text)
        case "preview" if earlier:
            await chat.store.messages.revise(channel, replace(chat.room.said[earlier].message, preview=text), "batch")
        case "delete" if earlier:
            await chat.delete(earlier)
        case "learn":
            said[at].append(id_ := await chat.say(f"Ana keeps {text} in cage {len(said[at])}.", at=at))
            await chat.learn((chat.room.said[id_].message.text, "Ana", "keeps", text), at=at)
        case "embed":
            await chat.app.services.embedder.work()
        case kind:
            chat.now += chance.choice([0, 5000])
            where = {"thread": {"thread": earlier}, "reply": {"reply_to": earlier}}.get(kind, {})
            said[at].append(await chat.say(text, at=at, **where))


@pytest.mark.parametrize("seed", range(2))
async def test_an_index_that_followed_every_change_equals_one_that_is_read_afresh(chat, monkeypatch, seed):
    monkeypatch.setattr(message_search, "_PAGE", 7)
    monkeypatch.setattr(postings, "_SMALL", 0)
    await chat.start(embedding_model="service:small")
    access, threads = ReadAccess(await chat.channel("a"), (await chat.channel("b"),)), Threads(1, "test")
    chance, said, model = Random(seed), {"a": [], "b": []}, chat.app.services.embedder.model
    following = IndexCache(chat.store, threads, model)
    for _ in range(12):
        for _ in range(chance.randint(1, 6)):
            await change(chat, chance, said)
        found = described(await following.of(access))
        assert found == described(await IndexCache(chat.store, threads, model).of(access))
    holders = [await chat.store.search.holding_all(id_, ["osprey"], None, 100) for id_ in access.channel_ids]
    assert found["facts"]
    assert found["counts"][0] == sum(map(len, holders)) > 0


async def test_a_question_keeps_its_rows_while_the_channel_changes(chat):
    first, _ = [await chat.say(text) for text in ("The osprey.", "The falcon.")]
    recall, access = chat.app.services.recall, ReadAccess(await chat.channel())
    before = described(index := await recall.index(access))
    await chat.say("The kestrel.", thread=first)
    await recall.index(access)
    await chat.delete(first)
    assert described(await recall.index(access)) != before == described(index)


@pytest.mark.parametrize("name", NAMES)
async def test_a_member_is_found_by_their_new_name_at_once(chat, name):
    channel, question = await chat.channel(), f"What did {name} say?".replace("山田 ", "山田さん ")
    await chat.store.messages.add(channel, [NewMessage("1", Person("u1", "Zed"), "Hello.", chat.now)], "batch")
    await chat.store.messages.add(channel, [NewMessage("2", Person("u2", "Kim"), "Goodbye.", chat.now)], "batch")
    assert not await chat.search(question)
    await chat.store.questions.add_private(channel, Person("u1", name), "Who am I?", None)
    assert (await chat.search(question))[0] == "Hello."


async def test_a_fact_that_is_erased_without_any_message_leaves_the_index(chat):
    await chat.say("Zed keeps ospreys.", mentions=(Person("zed", "Zed"),))
    await chat.learn(("keeps", "Zed", "keeps", "ospreys"))
    recall, access = chat.app.services.recall, ReadAccess(await chat.channel())
    assert list((await recall.index(access)).facts_holding(["osprey"]))
    await chat.store.erasure.conversation(Scope.of(access.home, "zed"))
    assert not list((await recall.index(access)).facts_holding(["osprey"]))


@pytest.mark.parametrize("old, new", [("The osprey.", "The falcon."), ("The osprey.", ""), ("", "The falcon.")])
async def test_a_message_that_an_upgrade_has_yet_to_place_is_found_by_its_present_preview(chat, old, new):
    def as_after_an_upgrade(db):
        db.execute("INSERT INTO unindexed SELECT message_id FROM conversation_index")
        db.execute("DELETE FROM conversation_index")

    channel, message = await chat.channel(), NewMessage("1", Person("u1", "Zed"), "Look.", chat.now, preview=old)
    await chat.store.messages.add(channel, [message], "batch")
    await chat.store.conversations._connections.write(as_after_an_upgrade)
    assert bool(await chat.search("osprey")) == bool(old)
    await chat.store.messages.revise(channel, replace(message, preview=new), "batch")
    assert not await chat.search("osprey")
    assert bool(await chat.search("falcon")) == bool(new)
    assert not await chat.store.conversations.index_backlog()


async def test_an_update_that_fails_halfway_leaves_no_trace_in_the_index(chat, monkeypatch):
    def out_of_memory(*_):
        raise MemoryError

    recall, access = chat.app.services.recall, ReadAccess(await chat.channel())
    await chat.say("The osprey.")
    await recall.index(access)
    await chat.say("The falcon.")
    with monkeypatch.context() as patch:
        patch.setattr(postings.Postings, "adding", out_of_memory)
        with pytest.raises(MemoryError):
            await recall.index(access)
    index = await recall.index(access)
    assert len(index.ids) == 2
    assert described(index) == described(await IndexCache(chat.store, Threads(1, "test"), None).of(access))


async def test_a_channel_can_be_emptied_and_filled_again(chat):
    await chat.start(embedding_model="service:small")
    assert not await chat.search("osprey")
    first = await chat.say("The osprey.")
    await chat.app.services.embedder.work()
    assert await chat.search("osprey") == ["The osprey."]
    await chat.delete(first)
    assert not await chat.search("osprey")
    await chat.say("The falcon.")
    assert await chat.search("falcon") == ["The falcon."]
    for follow_up in ("?", "and why?", "and when did that falcon land there?"):
        assert "osprey" not in (await chat.prompt(follow_up)).section("recalled")
