import random
from collections import defaultdict

import pytest

from memory_store.records import NewMessage
from memory_store.search.message_search import Cursor
from tests.doubles.chat import START, person

pytestmark = pytest.mark.both_databases

TALK = [  # id, author, minute, thread, reply_to
    ("a1", "Ana", 0, None, None),
    ("t1", "Bo", 5, None, None),
    ("a2", "Cy", 30, None, None),
    ("t2", "Cy", 31, "t1", None),
    ("x1", "alertbot", 40, None, None),
    ("a3", "Ana", 60, None, None),
    ("y1", "alertbot", 90, None, None),
    ("b1", "alertbot", 120, None, None),
    ("b2", "Bo", 125, None, None),
    ("a4", "Cy", 126, None, "a1"),
    ("b3", "Ana", 127, None, None),
    ("t3", "Ana", 5000, "t1", None),
    ("c1", "Ana", 5001, None, None),
]
CONVERSATIONS = {"a1 a2 a3 a4", "t1 t2 t3", "x1", "y1", "b1 b2 b3", "c1"}


async def store(chat, talk):
    messages = [NewMessage(id_, person(by), id_, START + 60 * at, thread, to) for id_, by, at, thread, to in talk]
    await chat.store.messages.add(await chat.channel(), messages, "request")


async def conversations(chat):
    channel, groups = await chat.channel(), defaultdict(list)
    names = {message.id: message.text for message in await chat.store.messages.page(channel.id, None, 100)}
    for message_id, conversation, *_ in (await chat.store.search.changes(channel.id, Cursor(), None)).placements:
        groups[conversation].append(names[message_id])
    return {" ".join(sorted(group)) for group in groups.values()}


@pytest.mark.parametrize("order", [list, reversed])
async def test_threads_reply_chains_and_stretches_of_talk_are_conversations(chat, order):
    await store(chat, order(TALK))
    assert await conversations(chat) == CONVERSATIONS


async def test_a_message_that_arrives_late_joins_what_it_links(chat):
    talk = [(f"m{n:02}", "Ana", 30 * n, None, None) for n in range(20)]
    await store(chat, random.Random(1).sample(talk, len(talk)))
    assert await conversations(chat) == {" ".join(row[0] for row in talk)}


async def test_an_edited_message_stays_in_its_conversation_and_an_erased_one_leaves(chat):
    root = await chat.say("t1")
    second, third = [await chat.say(text, thread=root) for text in ("t2", "t3")]
    await chat.say("a1")
    await chat.edit(root, "t0")
    await chat.edit(second, "t4")
    await chat.delete(third)
    assert await conversations(chat) == {"t0 t4", "a1"}


async def test_a_database_from_before_the_index_answers_at_once_and_is_indexed_in_the_background(chat, database):
    def undo_the_migration(db):
        db.execute("DROP TABLE conversation_index")
        db.execute("DROP TABLE unindexed")
        db.execute("ALTER TABLE members DROP COLUMN is_moderator")
        table = "_sqlite_migrations" if "://" not in str(database) else "lorebot_migrations"
        db.execute(f"DELETE FROM {table} WHERE name LIKE '%conversations'")

    await store(chat, TALK)
    await chat.store.conversations._connections.write(undo_the_migration)
    chat.now += 30 * 86_400
    await chat.start()
    assert (await chat.prompt("t2?")).section("recalled").count(": t") == 1
    chat.app.periodic_jobs.start()
    while await chat.store.conversations.has_backlog():
        await chat.idle()
    assert await conversations(chat) == CONVERSATIONS | {"t2?"}
    assert (await chat.prompt("t2?")).section("recalled").count(": t") == 3
