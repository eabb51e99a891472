"""Who reacted to a message, and with what. The counts are copied to the message, so reading it takes no join."""

import json
from collections.abc import Iterable

from memory_store.chat import admission
from memory_store.chat.rows import storable
from memory_store.database import counters
from memory_store.database.connections import Database, Repository, column, value, writes
from memory_store.records import Channel, NewMessage, Reaction, ReactionChange

_UNNAMED = ""  # stands for the people whom a history counted but did not name
_LONGEST_EMOJI = 100
_PUT = """INSERT INTO reactions (message_id, emoji, person_id, count, time) VALUES (?, ?, ?, ?, ?)
          ON CONFLICT (message_id, emoji, person_id) DO UPDATE SET count = excluded.count, time = excluded.time"""


def replace_all(db: Database, channel: Channel, message_id: int, message: NewMessage) -> None:
    """Make a message's reactions those that a history lists."""
    sql = "DELETE FROM reactions WHERE message_id = ? RETURNING emoji, person_id, count, time"
    before = db.execute(sql, [message_id]).fetchall()
    for reaction in message.reactions:
        known = {person: time for emoji, person, count, time in before if emoji == _name(reaction.emoji) and count}
        known.pop(_UNNAMED, None)
        people = set(reaction.people)
        if len(people | set(known)) <= reaction.count:  # otherwise it is unknown who took theirs back
            people.update(known)
        for person in people:
            if person in known or not admission.was_barred_since(db, channel, person, message.time):
                db.execute(_PUT, [message_id, _name(reaction.emoji), storable(person), 1, known.get(person, 0)])
        if reaction.count > len(people):
            db.execute(_PUT, [message_id, _name(reaction.emoji), _UNNAMED, reaction.count - len(people), 0])
    if before or message.reactions:
        _recount(db, [message_id])


def hand_over(db: Database, message_id: int, successor: int) -> None:
    """Move a message's reactions to its edited version."""
    if db.execute("UPDATE reactions SET message_id = ? WHERE message_id = ?", [successor, message_id]).rowcount:
        _recount(db, [successor])


def erase_by(db: Database, channel_id: int, person_id: str) -> None:
    sql = """DELETE FROM reactions WHERE person_id = ?
             AND (SELECT channel_id FROM messages WHERE id = message_id) = ? RETURNING message_id"""
    if message_ids := column(db, sql, person_id, channel_id):
        _recount(db, set(message_ids))
        counters.count_erasure(db)


def _name(emoji: str) -> str:
    return storable(emoji[:_LONGEST_EMOJI])


def _recount(db: Database, message_ids: Iterable[int]) -> None:
    sql = "SELECT emoji, sum(count) FROM reactions WHERE message_id = ? AND count > 0 GROUP BY emoji"
    for id_ in message_ids:
        found = [Reaction(emoji, int(count)) for emoji, count in db.execute(sql, [id_])]
        counts = {each.emoji: each.count for each in sorted(found, key=lambda each: (-each.count, each.emoji))}
        db.execute("UPDATE messages SET reactions = ? WHERE id = ?", [json.dumps(counts) if counts else None, id_])


class Reactions(Repository):
    @writes
    def apply(self, db: Database, channel: Channel, change: ReactionChange) -> None:
        """Add or remove reactions to a stored message. A repeated or overtaken event changes nothing."""
        sql = "SELECT id FROM messages WHERE channel_id = ? AND external_id = ?"
        if not (message_id := value(db, sql, channel.id, change.message_id)):
            return
        emoji = change.emoji and _name(change.emoji)
        if emoji and change.person_id:
            self._apply_own(db, channel, (message_id, emoji, change.person_id), change)
        else:
            db.execute("DELETE FROM reactions WHERE message_id = ? AND emoji = coalesce(?, emoji)", [message_id, emoji])
        _recount(db, [message_id])

    def _apply_own(self, db: Database, channel: Channel, key: tuple[int, str, str], change: ReactionChange) -> None:
        message_id, emoji, person_id = key
        time = change.time or self._clock()
        latest = value(db, "SELECT time FROM reactions WHERE message_id = ? AND emoji = ? AND person_id = ?", *key)
        if change.time and latest and change.time < latest:
            return
        if (change.added or latest is None) and admission.blackouts(db, channel, person_id, time):
            return
        if latest is None and not change.added:
            sql = "UPDATE reactions SET count = count - 1 WHERE message_id = ? AND emoji = ? AND person_id = ?"
            db.execute(f"{sql} AND count > 0", [message_id, emoji, _UNNAMED])
        db.execute(_PUT, [*key, int(change.added), time])
