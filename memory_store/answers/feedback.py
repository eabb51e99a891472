"""What people thought of the bot's answers. A vote belongs to the question's message, and is erased with it."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from memory_store.chat import admission
from memory_store.chat.rows import select_messages
from memory_store.database import counters
from memory_store.database.connections import LIST, Database, Repository, listed, reads, value, writes
from memory_store.records import Channel, Message, ReactionChange, Trace

_BUTTON = "button"
_THUMBS = {"👍": True, ":+1:": True, ":thumbsup:": True, "👎": False, ":-1:": False, ":thumbsdown:": False}

Thread = tuple[int, str]  # a channel's id, and the platform's id of the message that starts the thread


@dataclass(frozen=True, kw_only=True)
class Vote:
    message_id: str  # the platform's, of the question
    person_id: str
    helped: bool
    time: float


@dataclass(frozen=True)
class Handling:
    """What the bot did about a message."""

    addressed: bool
    trace: Trace | None  # None until it has posted an answer
    escalated: bool


def hand_over(db: Database, message_id: int, successor: int) -> None:
    """Move the votes that name a message to its edited version."""
    for name in ("message_id", "source_id"):
        db.execute(f"UPDATE feedback SET {name} = ? WHERE {name} = ?", [successor, message_id])


def erase_by(db: Database, channel_id: int, person_id: str) -> None:
    sql = "DELETE FROM feedback WHERE person_id = ? AND (SELECT channel_id FROM messages WHERE id = message_id) = ?"
    if db.execute(sql, [person_id, channel_id]).rowcount:
        counters.count_erasure(db)


class Feedback(Repository):
    @writes
    def vote(self, db: Database, channel: Channel, question_id: int, person_id: str, helped: bool) -> bool:
        """Record the press of a button, in place of that person's last. Return False if it may not be kept."""
        return self._put(db, channel, question_id, (person_id, _BUTTON), helped)

    @writes
    def react(self, db: Database, channel: Channel, change: ReactionChange) -> None:
        """Record or take back a thumb on any post of an answer. Other reactions change nothing."""
        helped = next((each for thumb, each in _THUMBS.items() if (change.emoji or "").startswith(thumb)), None)
        if change.emoji and helped is None:
            return
        sql = "SELECT id, external_id FROM questions WHERE channel_id = ? AND instr(posts, ?) > 0"
        for question_id, external_id in db.execute(sql, [channel.id, json.dumps(change.message_id)]).fetchall():
            how = None if helped is None else "thumb up" if helped else "thumb down"
            if change.added and change.person_id and how:
                self._put(db, channel, question_id, (change.person_id, how), bool(helped))
                continue
            sql = """DELETE FROM feedback WHERE how != ? AND how = coalesce(?, how)
                     AND person_id = coalesce(?, person_id)
                     AND message_id = (SELECT id FROM messages WHERE channel_id = ? AND external_id = ?)"""
            db.execute(sql, [_BUTTON, how, change.person_id, channel.id, external_id])

    @reads
    def votes(self, db: Database, channel_id: int) -> list[Vote]:
        sql = """SELECT external_id, person_id, helped, f.time FROM feedback f JOIN messages m ON m.id = message_id
                 WHERE channel_id = ? ORDER BY f.time"""
        rows = db.execute(sql, [channel_id]).fetchall()
        return [Vote(message_id=id_, person_id=by, helped=bool(helped), time=time) for id_, by, helped, time in rows]

    @reads
    def handling(self, db: Database, channel_id: int, since: float) -> dict[str, Handling]:
        """Return how a channel's questions since a time were handled, by the platform's id of their message."""
        sql = "SELECT external_id, unasked, trace, posts, escalated FROM questions WHERE channel_id = ? AND time >= ?"
        return {
            id_: Handling(not unasked, Trace(**json.loads(trace)) if trace and posts != "[]" else None, bool(escalated))
            for id_, unasked, trace, posts, escalated in db.execute(sql, [channel_id, since]).fetchall()
        }

    @reads
    def since(self, db: Database, channel_id: int, since: float, limit: int) -> list[Message]:
        """Return a channel's latest messages since a time, the bot's included, oldest first."""
        where = "m.channel_id = ? AND m.time >= ? ORDER BY m.time DESC, m.id DESC LIMIT ?"
        return select_messages(db, where, channel_id, since, limit)[::-1]

    @reads
    def confirmations(self, db: Database, threads: Collection[Thread]) -> tuple[set[Thread], dict[Thread, str]]:
        """Return the threads that an asker's vote confirms, and the asker's last words in each of some threads.

        A vote confirms the question's own thread, and the thread of the answer's first source.
        """
        channels, starts = listed({channel for channel, _ in threads}), listed({start for _, start in threads})
        sql = f"""SELECT m.channel_id, coalesce(m.thread, m.external_id) FROM feedback f
                  JOIN messages q ON q.id = f.message_id
                  JOIN members a ON a.id = q.author_id AND a.person_id = f.person_id
                  JOIN messages m ON m.id IN (f.message_id, f.source_id)
                  WHERE helped AND m.channel_id IN {LIST}"""
        voted = {(channel, start) for channel, start in db.execute(sql, [channels]).fetchall()}
        sql = f"""SELECT m.channel_id, m.thread, substr(m.text, 1, 300) FROM messages q
                  JOIN messages m ON m.channel_id = q.channel_id AND m.thread = q.external_id
                  WHERE q.channel_id IN {LIST} AND q.external_id IN {LIST} AND m.author_id = q.author_id
                  ORDER BY m.time"""
        return voted, {(channel, start): text for channel, start, text in db.execute(sql, [channels, starts])}

    def _put(self, db: Database, channel: Channel, question_id: int, voter: tuple[str, str], helped: bool) -> bool:
        sql = "SELECT m.id, trace FROM questions q JOIN messages m USING (channel_id, external_id) WHERE q.id = ?"
        found = db.execute(sql, [question_id]).fetchall()
        if not found or admission.blackouts(db, channel, voter[0], self._clock()):
            return False
        [(message_id, trace)] = found
        cited = Trace(**json.loads(trace or "{}")).messages
        source_id = value(db, "SELECT id FROM messages WHERE id = ?", cited[0]) if cited else None
        sql = """INSERT INTO feedback (message_id, person_id, how, helped, source_id, time) VALUES (?, ?, ?, ?, ?, ?)
                 ON CONFLICT (message_id, person_id, how)
                 DO UPDATE SET helped = excluded.helped, time = excluded.time"""
        db.execute(sql, [message_id, *voter, helped, source_id, self._clock()])
        return True
