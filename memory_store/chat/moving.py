"""Following a channel whose platform has given it another id.

Events come in any order, so the new id may have a channel already. That duplicate is merged into the original.
"""

import json
from dataclasses import replace

from memory_store.answers import schedules
from memory_store.chat import admission, attachments
from memory_store.chat.admission import Scope
from memory_store.chat.channels import channel_at, configure, enrol, select_members
from memory_store.chat.rows import select_messages
from memory_store.database.connections import LIST, Database, Repository, column, listed, value, writes
from memory_store.documents import library
from memory_store.erasure import cascade, log, removal
from memory_store.erasure.requests import erase_conversation, erase_everything, erase_messages
from memory_store.records import Channel, NewMessage, Person, Place
from memory_store.search import term_index

_TABLES = (
    "messages", "vectors", "conversation_index", "summaries", "due_turns", "facts", "fact_links", "questions",
    "attachments", "schedules", "blackouts", "notes",
)  # fmt: skip
_MEMBER_COLUMNS = (("messages", "author_id"), ("questions", "asker_id"), ("offers", "asker_id"))
_CHANNEL_LISTS = (
    ("messages", "drawn_from"),
    ("summaries", "drawn_from"),
    ("offers", "channels"),
    ("schedules", "drawn_from"),
    ("schedules", "linked"),
)
_USAGE_KEY = ("day", "channel_id", "purpose", "model")


class Moving(Repository):
    @writes
    def change_id(self, db: Database, old: Place, new_id: str) -> None:
        """Give a channel its new id. The old one still finds it. Safe to run again."""
        change_id(db, old, new_id, self._clock())


def change_id(db: Database, old: Place, new_id: str, now: float) -> None:
    channel = channel_at(db, old)
    if channel is None or new_id in (channel.external_id, *channel.former_ids):
        return
    log.record(db, "moved", channel.id, new_id, version=now)
    former = [*channel.former_ids, channel.external_id]
    if duplicate := channel_at(db, replace(old, id=new_id)):
        _merge(db, duplicate, channel, now)
        *between, new_id = *duplicate.former_ids, duplicate.external_id  # it may have changed again
        former += between
    sql = "UPDATE channels SET external_id = ?, former_ids = ? WHERE id = ?"
    db.execute(sql, [new_id, json.dumps(former), channel.id])
    sql = "UPDATE messages SET link = replace(link, ?, ?) WHERE channel_id = ? AND link IS NOT NULL"
    db.execute(sql, [channel.external_id, new_id, channel.id])


def _merge(db: Database, duplicate: Channel, channel: Channel, now: float) -> None:
    removal.finish(db)  # a hidden message would clash with its copy
    _drop_what_is_barred(db, duplicate, channel)
    _repeat_erasures(db, duplicate, channel, now)
    removal.finish(db)
    _merge_members(db, duplicate, channel)
    _merge_library(db, duplicate, channel)
    _merge_usage(db, duplicate, channel)
    own = "SELECT id FROM {} WHERE channel_id = ?"
    term_index.move(db, "message", column(db, own.format("messages"), duplicate.id), duplicate.id, channel.id)
    term_index.move(db, "fact", column(db, own.format("facts"), duplicate.id), duplicate.id, channel.id)
    for table in _TABLES:
        db.execute(f"UPDATE {table} SET channel_id = ? WHERE channel_id = ?", [channel.id, duplicate.id])
    for table, name in _CHANNEL_LISTS:
        for id_, ids in db.execute(
            f"SELECT id, {name} FROM {table} WHERE instr({name}, ?) > 0", [str(duplicate.id)]
        ).fetchall():
            merged = {channel.id if each == duplicate.id else each for each in json.loads(ids)}
            db.execute(f"UPDATE {table} SET {name} = ? WHERE id = ?", [json.dumps(sorted(merged)), id_])
    configure(db, channel.id, duplicate.settings)
    sql = "UPDATE channels SET listening_since = coalesce(listening_since, ?), announced = ? WHERE id = ?"
    db.execute(sql, [duplicate.listening_since, channel.announced or duplicate.announced, channel.id])
    db.execute("DELETE FROM channels WHERE id = ?", [duplicate.id])


def _drop_what_is_barred(db: Database, duplicate: Channel, channel: Channel) -> None:
    """Erase from the duplicate what the channel has already, or would not have admitted."""
    ids = (duplicate.id, channel.id)
    both = "channel_id = ? AND {0} IN (SELECT {0} FROM {1} o WHERE o.channel_id = ?)"
    twice = column(db, f"SELECT id FROM messages WHERE {both.format('external_id', 'messages')}", *ids)
    cascade.forget(db, {"messages": twice})
    attachments.erase(db, both.format("message_id", "attachments"), *ids)
    asked_twice = both.format("external_id", "questions")
    schedules.erase(db, f"question_id IN (SELECT id FROM questions WHERE {asked_twice})", *ids)
    db.execute(f"DELETE FROM questions WHERE {asked_twice}", ids)
    barred = [
        each
        for each in select_messages(db, "m.channel_id = ?", duplicate.id)
        if each.author
        and admission.verdict(db, channel, NewMessage(each.external_id, Person(each.author.person_id), "", each.time))
        != "keep"
    ]
    attachments.erase(
        db, f"channel_id = ? AND message_id IN {LIST}", duplicate.id, listed(m.external_id for m in barred)
    )
    cascade.forget(db, {"messages": [each.id for each in barred]})


def _repeat_erasures(db: Database, duplicate: Channel, channel: Channel, now: float) -> None:
    """Erase from the channel what was deleted or forgotten under its new id."""
    erase_messages(
        db, channel.id, column(db, "SELECT external_id FROM tombstones WHERE channel_id = ?", duplicate.id), now
    )
    db.execute("DELETE FROM tombstones WHERE channel_id = ?", [duplicate.id])
    sql = "SELECT person_id, until FROM blackouts WHERE channel_id = ? AND reason = 'erasure'"
    for person_id, until in db.execute(sql, [duplicate.id]).fetchall():
        (erase_everything if person_id else erase_conversation)(db, Scope.of(channel, person_id), until)
    # The access lists judged the duplicate without its former id.
    db.execute("DELETE FROM blackouts WHERE channel_id = ? AND reason IN ('erasure', 'denial')", [duplicate.id])


def _merge_members(db: Database, duplicate: Channel, channel: Channel) -> None:
    for member in select_members(db, "channel_id = ?", duplicate.id):
        person = Person(member.person_id, member.name, is_bot=member.is_bot, timezone=member.timezone)
        kept = replace(member, id=enrol(db, channel.id, person))
        for table, name in _MEMBER_COLUMNS:
            db.execute(f"UPDATE {table} SET {name} = ? WHERE {name} = ?", [kept.id, member.id])
        for name in ("subject_key", "object_key"):
            sql = f"UPDATE facts SET {name} = ? WHERE channel_id = ? AND {name} = ?"
            db.execute(sql, [kept.key, duplicate.id, member.key])
        sql = """UPDATE closed_tasks SET owner_key = ?
                 WHERE owner_key = ? AND message_id IN (SELECT id FROM messages WHERE channel_id = ?)"""
        db.execute(sql, [kept.key, member.key, duplicate.id])
        sql = """INSERT INTO descent SELECT source_kind, ?, kind, row_id, cited FROM descent
                 WHERE source_kind = 'members' AND source_id = ? ON CONFLICT DO NOTHING"""
        db.execute(sql, [kept.id, member.id])
        db.execute("DELETE FROM descent WHERE source_kind = 'members' AND source_id = ?", [member.id])
    db.execute("DELETE FROM members WHERE channel_id = ?", [duplicate.id])


def _merge_library(db: Database, duplicate: Channel, channel: Channel) -> None:
    """Move documents and data. Each replaces one of the same name, as a new upload does."""
    source, target = (value(db, "SELECT id FROM shelves WHERE channel_id = ?", c.id) for c in (duplicate, channel))
    if source is None or target is None:
        db.execute("UPDATE shelves SET channel_id = ? WHERE channel_id = ?", [channel.id, duplicate.id])
        return
    sql = "SELECT a.id, b.id FROM items a JOIN items b USING (kind, name) WHERE a.shelf_id = ? AND b.shelf_id = ?"
    replaced = dict(db.execute(sql, [target, source]).fetchall())
    for old, new in replaced.items():
        db.execute("UPDATE notes SET item_id = ? WHERE item_id = ?", [new, old])
    library.erase(db, list(replaced))
    term_index.move(db, "passage", column(db, "SELECT id FROM passages WHERE shelf_id = ?", source), source, target)
    for table in ("items", "passages"):
        db.execute(f"UPDATE {table} SET shelf_id = ? WHERE shelf_id = ?", [target, source])
    db.execute("UPDATE shelves SET changes = changes + 1 WHERE id = ?", [target])
    db.execute("DELETE FROM shelves WHERE id = ?", [source])


def _merge_usage(db: Database, duplicate: Channel, channel: Channel) -> None:
    for row in db.query("SELECT * FROM usage WHERE channel_id = ?", [duplicate.id]):
        sums = ", ".join(f"{name} = usage.{name} + excluded.{name}" for name in row if name not in _USAGE_KEY)
        sql = f"""INSERT INTO usage VALUES ({", ".join("?" * len(row))})
                  ON CONFLICT ({", ".join(_USAGE_KEY)}) DO UPDATE SET {sums}"""
        db.execute(sql, list((row | {"channel_id": channel.id}).values()))
    db.execute("DELETE FROM usage WHERE channel_id = ?", [duplicate.id])
