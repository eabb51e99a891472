"""Grouping people's messages into conversations, in whatever order they arrive.

A thread, with its first message, is a conversation. Any other message continues the conversation of the one that it
replies to, or else of the one before it unless a long pause lies between. A bot's message can open a conversation but
never continues one, so a stream of alerts does not join a whole day's talk together.

The index holds no text. A conversation is searched through the terms and vectors of its messages.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from memory_store.answers.schedules import run_of
from memory_store.chat.rows import select_messages
from memory_store.database.connections import LIST, Database, Repository, column, listed, reads, value, writes
from memory_store.database.inserting import insert_all
from memory_store.records import Channel, Message, ReadAccess
from memory_store.search import analyser

PAUSE = 2700  # seconds
_PAUSE_AFTER_A_BOT = 900
_BATCH = 500
_ANY_ID = 2**62

# `thread || ''` and `+` keep the planner on the index by time. Messages with ids above :last have yet to arrive.
_OUTSIDE_THREADS = """FROM messages m JOIN members a ON a.id = m.author_id
    WHERE m.channel_id = :channel AND +m.id <= :last AND m.thread || '' IS NULL AND NOT EXISTS (
        SELECT 1 FROM messages r
        WHERE r.channel_id = m.channel_id AND r.thread = m.external_id AND +r.author_id > 0 AND +r.id <= :last)"""
_EARLIER = "m.time > :bound AND (m.time, m.id) < (:time, :id) ORDER BY m.time DESC, m.id DESC LIMIT 1"
_LATER = "m.time < :bound AND (m.time, m.id) > (:time, :id) ORDER BY m.time, m.id LIMIT 1"
_INSERT = "INSERT INTO conversation_index (message_id, channel_id, fingerprint, conversation) VALUES {}"


class Position(NamedTuple):
    """What a stored message's conversation depends on."""

    id: int
    channel_id: int
    external_id: str
    time: float
    thread: str | None
    reply_to: str | None
    is_bot: bool

    @classmethod
    def of(cls, m: Message) -> "Position":
        return cls(m.id, m.channel_id, m.external_id, m.time, m.thread, m.reply_to, bool(m.author and m.author.is_bot))


def fingerprint(channel_id: int, text: str, terms: Sequence[str] | None = None) -> int:
    """Return a number that is the same for a channel's messages that differ only in their numbers, as alerts do."""
    terms = analyser.terms(text) if terms is None else terms
    words = " ".join([term for term in terms if term.isalpha() or not any(map(str.isdigit, term))] or terms) or text
    return int.from_bytes(hashlib.blake2b(f"{channel_id} {words}".encode(), digest_size=7).digest())


def add(db: Database, message: Message) -> None:
    """Put a person's message into its conversation. If it links two conversations, they become one."""
    _place(db, Position.of(message), fingerprint(message.channel_id, message.text), _ANY_ID)


def add_all(db: Database, messages: Sequence[Position], fingerprints: Sequence[int]) -> None:
    """Place the messages that a channel has just stored, in the order of their ids, as if each had come alone."""
    answered, latest = _surroundings(db, messages)
    rows: list[tuple[int, int, int, int]] = []
    previous, conversation = None, 0  # what the next plain message continues, where that needs no query
    for message, mark in zip(messages, fingerprints, strict=True):
        is_latest = message.time >= latest
        is_answered = answered.get(message.external_id, _ANY_ID) <= message.id
        is_plain = is_latest and not (message.thread or message.reply_to or message.is_bot or is_answered)
        if is_plain and previous and previous.time > message.time - PAUSE:
            rows.append((message.id, message.channel_id, mark, conversation))
        else:
            insert_all(db, _INSERT, rows)
            rows = []
            placed = _place(db, message, mark, message.id, is_latest=is_latest, is_answered=is_answered)
            conversation = placed if is_plain else conversation
        if is_plain:
            previous = message
        elif previous and (message.thread == previous.external_id or is_answered or not (is_latest or message.thread)):
            previous = None
        if is_latest and not message.thread:
            latest = message.time
    insert_all(db, _INSERT, rows)


def _surroundings(db: Database, messages: Sequence[Position]) -> tuple[dict[str, int], float]:
    """Return the id of the first answer to each message that has one, and the last time of the older ones nearby."""
    channel_id, ids, times = messages[0].channel_id, [m.external_id for m in messages], [m.time for m in messages]
    sql = f"""SELECT thread, id FROM messages WHERE channel_id = ? AND thread IN {LIST}
              UNION ALL SELECT reply_to, id FROM messages WHERE channel_id = ? AND reply_to IN {LIST}"""
    answers = sorted(db.execute(sql, [channel_id, listed(ids)] * 2).fetchall(), reverse=True)
    sql = """SELECT time FROM messages WHERE channel_id = ? AND time >= ? AND time <= ? AND +id < ?
             AND thread || '' IS NULL ORDER BY time DESC LIMIT 1"""
    latest = value(db, sql, channel_id, min(times), max(times) + PAUSE, messages[0].id)
    return dict(answers), -math.inf if latest is None else latest


def _place(
    db: Database, message: Position, mark: int, last: int, *, is_latest: bool = False, is_answered: bool = True
) -> int:
    """Index a message among those with ids up to `last`, and return its conversation."""
    in_thread = _join_thread(db, message) if message.thread or is_answered else None
    conversation = in_thread or _join_neighbours(db, message, last, is_latest)
    insert_all(db, _INSERT, [(message.id, message.channel_id, mark, conversation)])
    if is_answered:
        _adopt_replies(db, message, conversation, last)
    return conversation


def refresh(db: Database, message: Message) -> None:
    """Place a message again after a change to its terms, which renews its fingerprint and tells the caches."""
    if db.execute("DELETE FROM unindexed WHERE message_id = ?", [message.id]).rowcount:  # it has no place yet
        add(db, message)
        return
    sql = "DELETE FROM conversation_index WHERE message_id = ? RETURNING conversation"
    for conversation in column(db, sql, message.id):
        mark = fingerprint(message.channel_id, message.text)
        insert_all(db, _INSERT, [(message.id, message.channel_id, mark, conversation)])


def _join_thread(db: Database, message: Position) -> int | None:
    """Return the conversation of the thread that a message is in or opens, if there is one."""
    thread = (message.channel_id, message.thread or message.external_id)
    sql = """SELECT conversation FROM messages m JOIN conversation_index ON message_id = m.id
             WHERE m.channel_id = ? AND m.thread = ? LIMIT 1"""
    if known := value(db, sql, *thread):
        return int(known)
    if not message.thread:
        return None
    _move(db, "message_id = (SELECT id FROM messages WHERE channel_id = ? AND external_id = ?)", thread, message.id)
    return message.id


def _join_neighbours(db: Database, message: Position, last: int, is_latest: bool) -> int:
    """Return the conversation of the message that this one continues, merged with that of one which continues it."""
    linked = [earlier] if (earlier := _continued(db, message, last)) else []
    if not is_latest:
        sql = f"SELECT m.id, m.time {_OUTSIDE_THREADS} AND NOT is_bot AND m.reply_to IS NULL AND {_LATER}"
        for id_, time in db.execute(sql, _near(message, PAUSE, last)).fetchall():
            if _continued(db, Position(id_, message.channel_id, "", time, None, None, False), last) == message.id:
                linked.append(id_)
    if len(linked) < 2:
        sql = "SELECT conversation FROM conversation_index WHERE message_id = ?"
        return (value(db, sql, *linked) if linked else None) or message.id
    sql = f"SELECT DISTINCT conversation FROM conversation_index WHERE message_id IN {LIST}"
    found: list[int] = column(db, sql, listed(linked))
    if len(found) > 1:
        found.sort(key=lambda id_: -value(db, "SELECT count(*) FROM conversation_index WHERE conversation = ?", id_))
        _move(db, "conversation = ?", [found[1]], found[0])
    return found[0] if found else message.id


def _adopt_replies(db: Database, message: Position, conversation: int, last: int) -> None:
    """Move the chains of replies that were stored before the message which they answer."""
    sql = f"""SELECT id, external_id FROM messages
              WHERE channel_id = ? AND reply_to IN {LIST} AND thread || '' IS NULL AND +id <= ?"""
    parents, seen = {message.external_id}, {message.external_id}
    while parents and (replies := db.execute(sql, [message.channel_id, listed(parents), last]).fetchall()):
        _move(db, f"message_id IN {LIST}", [listed(id_ for id_, _ in replies)], conversation)
        parents = {external_id for _, external_id in replies} - seen
        seen |= parents


def _continued(db: Database, message: Position, last: int) -> int | None:
    """Return the id of the message that one outside threads continues, if any."""
    sql = "SELECT id FROM messages WHERE channel_id = ? AND external_id = ? AND author_id IS NOT NULL AND +id <= ?"
    if message.reply_to and (parent := value(db, sql, message.channel_id, message.reply_to, last)):
        return int(parent)
    if message.is_bot:
        return None
    # A reply may belong to an old conversation, so it counts only if nothing else was said lately.
    for kind, pause in (
        ("NOT is_bot AND m.reply_to IS NULL", PAUSE),
        ("NOT is_bot", PAUSE),
        ("is_bot", _PAUSE_AFTER_A_BOT),
    ):
        sql = f"SELECT m.id {_OUTSIDE_THREADS} AND {kind} AND {_EARLIER}"
        if earlier := db.execute(sql, _near(message, -pause, last)).fetchall():
            return int(earlier[0][0])
    return None


def _near(message: Position, seconds: float, last: int) -> dict[str, float]:
    time = message.time
    return {"channel": message.channel_id, "id": message.id, "time": time, "bound": time + seconds, "last": last}


def _move(db: Database, where: str, parameters: Sequence[object], conversation: int) -> None:
    sql = f"DELETE FROM conversation_index WHERE {where} RETURNING message_id, channel_id, fingerprint"
    insert_all(db, _INSERT, [(*row, conversation) for row in db.execute(sql, parameters).fetchall()])


class Conversations(Repository):
    @reads
    def has_backlog(self, db: Database) -> bool:
        return bool(value(db, "SELECT 1 FROM unindexed LIMIT 1"))

    @writes
    def index_backlog(self, db: Database) -> int:
        """Index a batch of the messages from before there was an index, newest first, and return their number."""
        ids = listed(column(db, "SELECT message_id FROM unindexed ORDER BY message_id DESC LIMIT ?", _BATCH))
        for message in select_messages(db, f"m.id IN {LIST} ORDER BY m.id", ids):
            add(db, message)
        return db.execute(f"DELETE FROM unindexed WHERE message_id IN {LIST}", [ids]).rowcount

    @reads
    def at_link(self, db: Database, access: ReadAccess, link: str) -> Message | None:
        """Return the readable message that has this link, whatever follows a question mark in either."""
        address, channels = link.partition("?")[0], listed(access.by_id)
        where = f"m.channel_id IN {LIST} AND (m.link = ? OR instr(m.link, ?) = 1) LIMIT 1"
        return next(iter(select_messages(db, where, channels, address, f"{address}?")), None)

    @reads
    def asked_in_thread(
        self, db: Database, channel: Channel, thread: str, person_id: str, since: float, before: float
    ) -> bool:
        """Whether a person asked the bot within a period: in a thread, or by the message or for the answer above it."""
        sql = """SELECT q.external_id FROM questions q JOIN members a ON a.id = q.asker_id
                 WHERE q.channel_id = ? AND q.time >= ? AND q.time < ? AND a.person_id = ? AND NOT unasked
                   AND (? IN (q.thread, q.external_id) OR instr(q.posts, ?) > 0)"""
        asked = column(db, sql, channel.id, since, before, person_id, thread, json.dumps(thread))
        return not all(map(run_of, asked))

    @reads
    def opens_with_question(self, db: Database, channel: Channel, thread: str, person_id: str, first: str) -> bool:
        """Whether a thread's first message was a person's question, or the thread is under the answer to one."""
        sql = """SELECT external_id FROM questions WHERE NOT unasked AND (external_id = ? OR instr(posts, ?) > 0)
                 AND asker_id = (SELECT id FROM members WHERE channel_id = ? AND person_id = ?)"""
        return not all(map(run_of, column(db, sql, first, json.dumps(thread), channel.id, person_id)))
