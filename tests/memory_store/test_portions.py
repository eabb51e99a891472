"""A portion of messages is stored with few statements, and must leave what its messages would leave one by one."""

import random
from dataclasses import replace

import pytest

from memory_store.chat import admission
from memory_store.chat.admission import Scope
from memory_store.chat.messages import admit
from memory_store.chat.personas import persona
from memory_store.database.connections import column
from memory_store.records import NewMessage, Person, PostedFile, Reaction
from tests.doubles.chat import START

pytestmark = pytest.mark.both_databases

AUTHORS = [
    *(Person(f"U{n}", name) for n, name in enumerate(["Ana", "Bo", "Bo", "Cy"])),
    Person("U0", "Ana B", timezone="Europe/Paris"),
    Person("U4", "U4"),
    Person("B1", "alerts", is_bot=True),
    persona("B1", "alerts"),
]
TEXTS = [
    "the deploy of 12 failed",
    "c++ won't build",
    "le but est de la finir",
    "東京の会議",
    "use postgres://ana:hunter2x@db/main",
    "[file: clip]\n[automatic transcript] hello",
]
TABLES = dict.fromkeys(["messages", "members", "conversation_index", "unembedded", "attachments"], "1")
TABLES |= {"reactions": "1, 2, 3", "tombstones": "1, 2"}


def history(seed, count=150):
    """Return talk with threads, replies, pauses, repeats and edits, of which some is out of order."""
    dice, time, messages = random.Random(seed), START, []
    odd = dice.choice([0.03, 0.1, 0.3])

    def sometimes(value, otherwise=None):
        return value if dice.random() < odd else otherwise

    def nearby(n):
        return str(n + dice.choice([-9, -3, -2, -1, -1, 1, 4]))

    for n in range(count):
        time += dice.choice([0, 5, 60, 60, 1000, 1700, 2700])
        message = NewMessage(
            id=sometimes(nearby(n), str(n)),
            author=sometimes(dice.choice(AUTHORS), dice.choice(AUTHORS[:6])),
            text=f"{dice.choice(TEXTS[:-1])} {n}\n{sometimes(TEXTS[-1], '')}".strip(),
            time=time + sometimes(dice.randint(-6000, 6000), 0),
            thread=sometimes(nearby(n)),
            reply_to=sometimes(nearby(n)),
            edited=sometimes(time + 3000),
            files=sometimes((PostedFile(f"F{n}", "plan.txt", 5),), ()),
            preview=sometimes("a page about otters"),
            reactions=sometimes((Reaction("👍", 2, ("U1",)),), ()),
            mentions=sometimes((Person(f"U{dice.randint(3, 5)}", "Di"),), ()),
        )
        messages.append(message)
    return messages


def bar_some(db, channel):
    admission.add_tombstones(db, channel.id, ["7", "70"])
    admission.extend(db, "pause", Scope.of(channel), START + 30_000, START + 33_000)
    admission.cut_off(db, "erasure", Scope.of(channel, "B1"), START + 20_000)
    admission.extend(db, "opt-out", Scope(channel.platform, person_id="U1"), START + 90_000, None)


def contents(db):
    """Return the rows of the tables, with each id as its rank, since a rollback need not return ids."""
    ranks = {
        table: {id_: rank for rank, id_ in enumerate(column(db, f"SELECT id FROM {table} ORDER BY id"))}
        for table in ("messages", "members")
    }
    links = {"message_id": "messages", "conversation": "messages", "author_id": "members"}
    seen = {}

    def rank(name, value):
        if name == "conversation":  # the message that began it may have been edited away
            return seen.setdefault(value, len(seen))
        return ranks[links[name]].get(value, value) if name in links else value

    found = {
        table: [
            {name: rank(name, value) for name, value in row.items() if name != "id"}
            for row in db.query(f"SELECT * FROM {table} ORDER BY {order}")
        ]
        for table, order in TABLES.items()
    }
    return found, [terms for _, terms in sorted(db.terms_in("message_terms", ranks["messages"]))]


class Undo(Exception):
    pass


@pytest.mark.parametrize("seed", range(8))
async def test_portions_leave_what_their_messages_leave_one_by_one(chat, seed):
    channel, messages, waiting = await chat.channel(), history(seed), ["request", "batch"][seed % 2]
    messages += [replace(each, fetched=bool(seed % 3)) for each in messages[40:60]]
    write = chat.store.messages._connections.write
    await write(lambda db: bar_some(db, channel))

    def one_by_one(db):
        raise Undo([admit(db, channel, each, waiting, START) for each in messages], contents(db))

    with pytest.raises(Undo) as alone:
        await write(one_by_one)
    results = []
    for start in range(0, len(messages), 60):
        results += await chat.store.messages.add(channel, messages[start : start + 60], waiting)
    assert {"added", "known", "withheld", "erased"} <= set(results)
    assert (results, await write(contents)) == alone.value.args
