"""The queries that search needs. The ranking itself is in `bot.memory`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memory_store import term_index
from memory_store.connections import LIST, Database, Repository, column, listed, reads, value
from memory_store.records import Message, ReadAccess
from memory_store.rows import select_messages

_PAGE = 10_000
_PAUSE = 1800  # seconds of silence after which the next message in a channel is no neighbour


@dataclass(frozen=True)
class Cursor:
    """How far a cache has read a channel's changes."""

    erasures: int = 0
    message: int = 0
    vector: int = 0


@dataclass(frozen=True)
class Changes:
    cursor: Cursor
    remaining: Sequence[int] | None  # if there was an erasure, the ids that are left
    messages: Sequence[tuple[int, float, int, bool]]  # id, time, author, and whether it only asked the bot something
    vectors: Sequence[tuple[int, bytes]]
    complete: bool


Similarities = tuple[Sequence[int], Sequence[float]]  # messages, and the cosine of each


class Search(Repository):
    compares_vectors = False  # if not, `changes` returns the vectors for the caller to compare

    async def similarities(self, channel_id: int, model: str, vector: bytes) -> Similarities:
        return [], []

    @reads
    def changes(self, db: Database, channel_id: int, since: Cursor, model: str | None) -> Changes:
        erasures = value(db, "SELECT erasures FROM channels WHERE id = ?", channel_id)
        erased = since.message and erasures != since.erasures
        remaining = column(db, "SELECT id FROM messages WHERE channel_id = ?", channel_id) if erased else None
        sql = """SELECT id, time, author_id, (text LIKE '%?' OR text LIKE '%？') AND EXISTS (
                     SELECT 1 FROM questions q WHERE q.channel_id = m.channel_id AND q.external_id = m.external_id)
                 FROM messages m WHERE channel_id = ? AND id > ? AND +author_id IS NOT NULL ORDER BY id LIMIT ?"""
        messages = db.execute(sql, [channel_id, since.message, _PAGE]).fetchall()
        vectors = []
        if model and len(messages) < _PAGE:
            sql = """SELECT id, message_id, vector FROM vectors
                     WHERE channel_id = ? AND id > ? AND model = ? ORDER BY id LIMIT ?"""
            vectors = db.execute(sql, [channel_id, since.vector, model, _PAGE]).fetchall()
        cursor = Cursor(
            erasures, messages[-1][0] if messages else since.message, vectors[-1][0] if vectors else since.vector
        )
        return Changes(
            cursor, remaining, messages, [row[1:] for row in vectors], max(len(messages), len(vectors)) < _PAGE
        )

    @reads
    def postings(self, db: Database, access: ReadAccess, terms: Collection[str]) -> dict[str, list[int]]:
        """Return, for each term, the ids of the messages that hold it."""
        return {t: [id_ for c in access.channels for id_ in term_index.holding(db, "message", c.id, t)] for t in terms}

    @reads
    def usage(self, db: Database, access: ReadAccess, author_id: int, term: str | None) -> tuple[int, int]:
        """Count the messages that a member wrote, and those that hold a term."""
        holding = sum(len(term_index.holding(db, "message", c.id, term)) for c in access.channels) if term else 0
        return value(db, "SELECT count(*) FROM messages WHERE author_id = ?", author_id), holding

    @reads
    def holding_all(
        self, db: Database, channel_id: int, terms: Sequence[str], author_id: int | None, limit: int
    ) -> list[Message]:
        """Return the messages that have every one of the terms, newest first."""
        ids = listed(term_index.holding(db, "message", channel_id, *terms))
        where = f"m.id IN {LIST} AND a.id = coalesce(?, a.id) ORDER BY m.time DESC LIMIT ?"
        return select_messages(db, where, ids, author_id, limit)

    @reads
    def runs(self, db: Database, access: ReadAccess, ids: Collection[int], each_side: int) -> dict[int, list[int]]:
        """Map each message's id to the ids of itself and its neighbours, oldest first."""
        readable = {channel.id for channel in access.channels}
        seeds = [m for m in select_messages(db, f"m.id IN {LIST}", listed(ids)) if m.channel_id in readable]
        return {
            seed.id: [*reversed(_before(db, seed, each_side)), seed.id, *_after(db, seed, each_side)] for seed in seeds
        }


# In a busy channel a message's neighbours are those of its thread or chain of replies, not the nearest in time.
_TALK = "SELECT id FROM messages WHERE +author_id IS NOT NULL AND channel_id = ?"


def _before(db: Database, seed: Message, limit: int) -> list[int]:
    """Return the ids of a message's earlier neighbours, nearest first."""
    earlier = "AND (time, id) < (?, ?) ORDER BY time DESC, id DESC LIMIT ?"
    named, position = f"{_TALK} AND external_id = ?", (seed.time, seed.id, limit)
    if seed.reply_to and (parent := column(db, named, seed.channel_id, seed.reply_to)):
        return parent
    if seed.thread:
        thread = column(db, f"{_TALK} AND thread = ? {earlier}", seed.channel_id, seed.thread, *position)
        return (thread + column(db, named, seed.channel_id, seed.thread))[:limit]
    return column(
        db, f"{_TALK} AND thread || '' IS NULL AND time > ? {earlier}", seed.channel_id, seed.time - _PAUSE, *position
    )


def _after(db: Database, seed: Message, limit: int) -> list[int]:
    later, position = "AND (time, id) > (?, ?) ORDER BY time, id LIMIT ?", (seed.time, seed.id, limit)
    found = column(db, f"{_TALK} AND reply_to = ? ORDER BY id LIMIT ?", seed.channel_id, seed.external_id, limit)
    found = found or column(
        db, f"{_TALK} AND thread = ? {later}", seed.channel_id, seed.thread or seed.external_id, *position
    )
    if found or seed.thread:
        return found
    return column(
        db, f"{_TALK} AND thread || '' IS NULL AND time < ? {later}", seed.channel_id, seed.time + _PAUSE, *position
    )
