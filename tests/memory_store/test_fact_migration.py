"""Facts that were stored with the column `replaces`."""

from sqlite_utils import Database

from memory_store.opening import open_store
from memory_store.records import ReadAccess
from memory_store.sqlite.schema import migrations

FACTS = [  # its kind and object, and the number of the fact that it replaces
    ("decision", "3 March", None),
    ("decision", "10 March", 1),
    ("decision", "17 March", 2),
    ("task", "closed by a message", None),
    ("done", "closed by a message", 4),
    ("task", "closed by its button", None),
    ("task", "reopened", None),
    ("done", "reopened", 7),
    ("task", "reopened with a new date", 8),
]


def write_old_store(path):
    db = Database(path)
    migrations.apply(db, stop_before="m018_facts")
    with db.conn:
        place = {"platform": "test", "workspace": "team", "external_id": "c"}
        db["channels"].insert(place | {"name": "general", "workspace_name": "Team", "kind": "public"})
        names = {"person_id": "bo", "name": "Bo", "label": "Bo", "label_key": "bo"}
        db["members"].insert(names | {"channel_id": 1, "is_bot": False})
        for n, (kind, what, replaces) in enumerate(FACTS, 1):
            said = {"channel_id": 1, "time": n}
            db["messages"].insert(said | {"external_id": str(n), "author_id": 1, "text": what})
            triple = {"subject": "Bo", "subject_key": "@1", "relation": "has", "object": what, "object_key": what}
            db["facts"].insert(said | triple | {"sentence": what, "kind": kind, "message_id": n, "replaces": replaces})
            db["fact_sources"].insert({"fact_id": n, "message_id": n})
            db.execute("INSERT INTO descent VALUES ('messages', ?, 'facts', ?, TRUE)", [n, n])
        db["closed_tasks"].insert({"fact_id": 6, "message_id": 6, "owner_key": "@1", "fingerprint": 1})
    db.close()


async def test_histories_and_closed_tasks_are_kept(tmp_path):
    write_old_store(tmp_path / "old.db")
    async with open_store(tmp_path / "old.db") as store:
        reader = store.reader(ReadAccess(await store.channels.get(1)))
        facts = await reader.latest_facts(1, 20)
        assert {fact.id: fact.closed for fact in facts} == {3: False, 4: True, 6: True, 9: False}
        histories = await reader.history(facts, 5)
        assert [[old.id for old in histories[id_]] for id_ in (3, 9)] == [[2, 1], [7]]
        assert await store.facts.unlinked() == {}
        await store.erasure.messages(1, ["3", "5"])
        assert [fact.id for fact in await reader.decisions([], 5)] == [2]
        assert [task.id for task in await reader.open_tasks(["bo"])] == [9, 4]
