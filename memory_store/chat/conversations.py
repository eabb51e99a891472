"""Grouping people's messages into conversations, in whatever order they arrive.

A thread, with its first message, is a conversation. Any other message continues the conversation of the one that it
replies to, or else of the one before it unless a long pause lies between. A bot's message can open a conversation but
never continues one, so a stream of alerts does not join a whole day's talk together.

The index holds no text. A conversation is searched through the terms and vectors of its messages.
"""

import hashlib
import json
from collections.abc import Sequence

from memory_store.answers.schedules import run_of
from memory_store.chat.rows import select_messages
from memory_store.database.connections import LIST, Database, Repository, column, listed, reads, value, writes
from memory_store.records import Channel, Message, ReadAccess
from memory_store.search import analyser

PAUSE = 2700  # seconds
_PAUSE_AFTER_A_BOT = 900
_BATCH = 500

# `thread || ''` keeps the planner on the index by time.
_OUTSIDE_THREADS = """m.channel_id = ? AND m.thread || '' IS NULL AND NOT EXISTS (
    SELECT 1 FROM messages r WHERE r.channel_id = m.channel_id AND r.thread = m.external_id AND +r.author_id > 0)"""
_EARLIER = "m.time > ? AND (m.time, m.id) < (?, ?) ORDER BY m.time DESC, m.id DESC LIMIT 1"
_LATER = "m.time < ? AND (m.time, m.id) > (?, ?) ORDER BY m.time, m.id LIMIT 1"
_INSERT = "INSERT INTO conversation_index (message_id, channel_id, fingerprint, conversation) VALUES (?, ?, ?, ?)"


def fingerprint(channel_id: int, text: str) -> int:
    """Return a number that is the same for a channel's messages that differ only in their numbers, as alerts do."""
    terms = analyser.terms(text)
    words = " ".join([term for term in terms if not any(map(str.isdigit, term))] or terms) or text
    return int.from_bytes(hashlib.blake2b(f"{channel_id} {words}".encode(), digest_size=7).digest())


def add(db: Database, message: Message) -> None:
    """Put a person's message into its conversation. If it links two conversations, they become one."""
    conversation = _join_thread(db, message) or _join_neighbours(db, message)
    db.execute(_INSERT, [message.id, message.channel_id, fingerprint(message.channel_id, message.text), conversation])
    _adopt_replies(db, message, conversation)


def refresh(db: Database, message: Message) -> None:
    """Place a message again after a change to its terms, which renews its fingerprint and tells the caches."""
    if db.execute("DELETE FROM unindexed WHERE message_id = ?", [message.id]).rowcount:  # it has no place yet
        add(db, message)
        return
    sql = "DELETE FROM conversation_index WHERE message_id = ? RETURNING conversation"
    for conversation in column(db, sql, message.id):
        db.execute(
            _INSERT, [message.id, message.channel_id, fingerprint(message.channel_id, message.text), conversation]
        )


def _join_thread(db: Database, message: Message) -> int | None:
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


def _join_neighbours(db: Database, message: Message) -> int:
    """Return the conversation of the message that this one continues, merged with that of one which continues it."""
    position = (message.channel_id, message.time + PAUSE, message.time, message.id)
    later = select_messages(db, f"{_OUTSIDE_THREADS} AND NOT is_bot AND m.reply_to IS NULL AND {_LATER}", *position)
    linked = [_continued(db, message) or 0, *(each.id for each in later if _continued(db, each) == message.id)]
    sql = f"SELECT DISTINCT conversation FROM conversation_index WHERE message_id IN {LIST}"
    found: list[int] = column(db, sql, listed(linked))
    if len(found) > 1:
        found.sort(key=lambda id_: -value(db, "SELECT count(*) FROM conversation_index WHERE conversation = ?", id_))
        _move(db, "conversation = ?", [found[1]], found[0])
    return found[0] if found else message.id


def _adopt_replies(db: Database, message: Message, conversation: int) -> None:
    """Move the chains of replies that were stored before the message which they answer."""
    sql = f"SELECT id, external_id FROM messages WHERE channel_id = ? AND reply_to IN {LIST} AND thread || '' IS NULL"
    parents, seen = {message.external_id}, {message.external_id}
    while parents and (replies := db.execute(sql, [message.channel_id, listed(parents)]).fetchall()):
        _move(db, f"message_id IN {LIST}", [listed(id_ for id_, _ in replies)], conversation)
        parents = {external_id for _, external_id in replies} - seen
        seen |= parents


def _continued(db: Database, message: Message) -> int | None:
    """Return the id of the message that one outside threads continues, if any."""
    sql = "SELECT id FROM messages WHERE channel_id = ? AND external_id = ? AND author_id IS NOT NULL"
    if message.reply_to and (parent := value(db, sql, message.channel_id, message.reply_to)):
        return int(parent)
    if message.author and message.author.is_bot:
        return None
    # A reply may belong to an old conversation, so it counts only if nothing else was said lately.
    for kind, pause in (
        ("NOT is_bot AND m.reply_to IS NULL", PAUSE),
        ("NOT is_bot", PAUSE),
        ("is_bot", _PAUSE_AFTER_A_BOT),
    ):
        sql = f"SELECT m.id FROM messages m JOIN members a ON a.id = m.author_id WHERE {_OUTSIDE_THREADS}"
        position = (message.channel_id, message.time - pause, message.time, message.id)
        if earlier := value(db, f"{sql} AND {kind} AND {_EARLIER}", *position):
            return int(earlier)
    return None


def _move(db: Database, where: str, parameters: Sequence[object], conversation: int) -> None:
    sql = f"DELETE FROM conversation_index WHERE {where} RETURNING message_id, channel_id, fingerprint"
    for row in db.execute(sql, parameters).fetchall():
        db.execute(_INSERT, [*row, conversation])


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
