"""The queries that search needs. The ranking itself is in `bot.memory`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memory_store import term_index
from memory_store.connections import LIST, Database, Repository, column, listed, reads, value
from memory_store.records import Message, ReadAccess
from memory_store.rows import select_messages

_PAGE = 10_000
_ASKS = """(text LIKE '%?' OR text LIKE '%？' OR lower(substr(text, 1, instr(text || ' ', ' ') - 1))
    IN ('who', 'what', 'when', 'where', 'why', 'which', 'how', 'is', 'are', 'did', 'does', 'can', 'tell', 'list'))"""
_MESSAGES = f"""
    SELECT m.id, time, author_id, length(text), is_bot, thread IS NOT NULL,
        CASE WHEN EXISTS (SELECT 1 FROM questions q WHERE q.channel_id = m.channel_id AND q.external_id = m.external_id
                          AND NOT unasked)
            THEN {_ASKS} ELSE FALSE END
    FROM messages m JOIN members a ON a.id = +author_id WHERE m.channel_id = ? AND m.id > ? ORDER BY m.id LIMIT ?"""
_PLACEMENTS = """
    SELECT c.id, message_id, conversation, fingerprint, coalesce(parent.id, 0)
    FROM conversation_index c JOIN messages m ON m.id = message_id
        LEFT JOIN messages parent ON parent.channel_id = m.channel_id AND parent.external_id = m.reply_to
    WHERE c.channel_id = ? AND c.id > ? ORDER BY c.id LIMIT ?"""
_VECTORS = (
    "SELECT id, message_id, vector FROM vectors WHERE channel_id = ? AND id > ? AND model = ? ORDER BY id LIMIT ?"
)


@dataclass(frozen=True)
class Cursor:
    """How far a cache has read a channel's changes."""

    erasures: int = 0
    message: int = 0
    placement: int = 0
    vector: int = 0


@dataclass(frozen=True, kw_only=True)
class Changes:
    cursor: Cursor
    remaining: Sequence[int] | None  # if there was an erasure, the ids that are left
    # Id, time, author and length; and whether it is a bot's, is in a thread, and only asked lorebot something.
    messages: Sequence[tuple[int, float, int, int, bool, bool, bool]]
    placements: Sequence[tuple[int, int, int, int]]  # message, conversation, fingerprint, and parent message or 0
    vectors: Sequence[tuple[int, bytes]]
    complete: bool


Similarities = tuple[Sequence[int], Sequence[float]]  # messages, and the cosine of each


class Search(Repository):
    compares_vectors = False  # if not, `changes` returns the vectors for the caller to compare

    async def similarities(self, channel_ids: Sequence[int], model: str, vector: bytes) -> Similarities:
        return [], []

    @reads
    def versions(self, db: Database, channel_ids: Sequence[int]) -> dict[int, Cursor]:
        """Return, for each channel, a value that differs whenever `changes` may have something new."""
        tables = ("messages", "conversation_index", "vectors")
        latest = ", ".join(f"(SELECT coalesce(max(id), 0) FROM {table} WHERE channel_id = c.id)" for table in tables)
        sql = f"SELECT id, erasures, {latest} FROM channels c WHERE id IN {LIST}"
        return {id_: Cursor(*row) for id_, *row in db.execute(sql, [listed(channel_ids)])}

    @reads
    def changes(self, db: Database, channel_id: int, since: Cursor, model: str | None) -> Changes:
        erasures = value(db, "SELECT erasures FROM channels WHERE id = ?", channel_id)
        erased = since.message and erasures != since.erasures
        remaining = column(db, "SELECT id FROM messages WHERE channel_id = ?", channel_id) if erased else None
        messages = db.execute(_MESSAGES, [channel_id, since.message, _PAGE]).fetchall()
        placements, vectors = [], []
        if len(messages) < _PAGE:  # these refer to messages, so those come first
            placements = db.execute(_PLACEMENTS, [channel_id, since.placement, _PAGE]).fetchall()
            vectors = db.execute(_VECTORS, [channel_id, since.vector, model, _PAGE]).fetchall() if model else []
        pages = ((messages, since.message), (placements, since.placement), (vectors, since.vector))
        return Changes(
            cursor=Cursor(erasures, *(page[-1][0] if page else last for page, last in pages)),
            remaining=remaining,
            messages=messages,
            placements=[row[1:] for row in placements],
            vectors=[row[1:] for row in vectors],
            complete=all(len(page) < _PAGE for page, _ in pages),
        )

    @reads
    def postings(self, db: Database, access: ReadAccess, terms: Collection[str]) -> dict[str, list[int]]:
        """Return, for each term, the ids of the messages that hold it or that state a fact which does.

        A fact names what "ok, the second one" leaves unsaid.
        """
        found, channels = {}, access.channel_ids
        sql = f"SELECT id FROM channels c WHERE id IN {LIST} AND EXISTS (SELECT 1 FROM facts WHERE channel_id = c.id)"
        with_facts = column(db, sql, listed(channels))
        for term in terms:
            found[term] = term_index.anywhere(db, "message", channels, term)
            if facts := term_index.anywhere(db, "fact", with_facts, term):
                found[term] += column(db, f"SELECT message_id FROM facts WHERE id IN {LIST}", listed(facts))
        return found

    @reads
    def usage(self, db: Database, access: ReadAccess, member_ids: Collection[int], term: str | None) -> tuple[int, int]:
        """Count the messages that some members wrote, and those that hold a term."""
        holding = len(term_index.anywhere(db, "message", access.channel_ids, term)) if term else 0
        return value(db, f"SELECT count(*) FROM messages WHERE author_id IN {LIST}", listed(member_ids)), holding

    @reads
    def holding_all(
        self, db: Database, channel_id: int, terms: Sequence[str], author_id: int | None, limit: int
    ) -> list[Message]:
        """Return the messages that have every one of the terms, newest first."""
        ids = listed(term_index.holding(db, "message", channel_id, *terms))
        where = f"m.id IN {LIST} AND a.id = coalesce(?, a.id) ORDER BY m.time DESC LIMIT ?"
        return select_messages(db, where, ids, author_id, limit)

    @reads
    def rare(self, db: Database, access: ReadAccess, terms: Collection[str], most: int) -> dict[str, list[int]]:
        """Return the postings of those terms that at most `most` messages hold."""
        found = {term: term_index.anywhere(db, "message", access.channel_ids, term, most + 1) for term in terms}
        return {term: ids for term, ids in found.items() if len(ids) <= most}

    @reads
    def vectors(self, db: Database, ids: Collection[int], model: str) -> dict[int, bytes]:
        sql = f"SELECT message_id, vector FROM vectors WHERE message_id IN {LIST} AND model = ?"
        return dict(db.execute(sql, [listed(ids), model]).fetchall())
