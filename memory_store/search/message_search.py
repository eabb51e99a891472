"""The queries that search needs. The ranking itself is in `bot.memory`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memory_store.chat.channels import RENAMES
from memory_store.chat.rows import select_messages
from memory_store.database.connections import LIST, Database, Repository, column, listed, reads, value
from memory_store.records import Message
from memory_store.search import shortlist, term_index

_PAGE = 2000  # rows. The memory that a larger page takes would stay with the process
_ASKS = """(text LIKE '%?' OR text LIKE '%？' OR lower(substr(text, 1, instr(text || ' ', ' ') - 1))
    IN ('who', 'what', 'when', 'where', 'why', 'which', 'how', 'is', 'are', 'did', 'does', 'can', 'tell', 'list'))"""
_MESSAGES = f"""
    SELECT m.id, time, author_id, length(text), is_bot, thread IS NOT NULL,
        CASE WHEN EXISTS (SELECT 1 FROM questions q WHERE q.channel_id = m.channel_id AND q.external_id = m.external_id
                          AND NOT unasked)
            THEN {_ASKS} ELSE FALSE END
    FROM messages m JOIN members a ON a.id = +author_id WHERE {{}}"""
_PLACEMENTS = """
    SELECT c.id, message_id, conversation, fingerprint, coalesce(parent.id, 0)
    FROM conversation_index c JOIN messages m ON m.id = message_id
        LEFT JOIN messages parent ON parent.channel_id = m.channel_id AND parent.external_id = m.reply_to
            AND parent.author_id IS NOT NULL
    WHERE {}"""
_VECTORS = "SELECT v.id, message_id, vector FROM vectors v WHERE model = ? AND {}"
_COUNTS = f"erasures, coalesce((SELECT CAST(value AS BIGINT) FROM marks WHERE name = '{RENAMES}' || c.id), 0)"
_FACTS = """SELECT f.id, message_id FROM facts f JOIN messages m ON m.id = message_id
    WHERE m.channel_id + 0 = f.channel_id AND author_id IS NOT NULL AND {}"""
_MEMBERS = "SELECT id, name FROM members WHERE channel_id = ? AND id > ? ORDER BY id"


@dataclass(frozen=True)
class Cursor:
    """How far a cache has read a channel's changes."""

    erasures: int = 0
    renames: int = 0
    message: int = 0
    placement: int = 0
    vector: int = 0
    fact: int = 0
    member: int = 0
    first_placement: int = 0  # the latest when the reading began. Any later one may come with new terms


@dataclass(frozen=True)
class Remaining:
    """The ids that are left after an erasure."""

    messages: Sequence[int]
    facts: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class Changes:
    cursor: Cursor
    remaining: Remaining | None  # None unless there was an erasure
    # Id, time, author and length; and whether it is a bot's, is in a thread, and only asked lorebot something.
    messages: Sequence[tuple[int, float, int, int, bool, bool, bool]]
    placements: Sequence[tuple[int, int, int, int]]  # message, conversation, fingerprint, and parent message or 0
    terms: Mapping[int, Sequence[str]]  # of the new messages, and of those that were indexed again
    vectors: Sequence[tuple[int, bytes]]
    facts: Sequence[tuple[int, int, Sequence[str]]]  # id, the message that states it, and terms
    members: Sequence[tuple[int, str]]  # id and name, of the new ones. After a rename or an erasure, of all
    complete: bool


def _with_terms(db: Database, channel_id: int, facts: Sequence[Any]) -> list[tuple[int, int, Sequence[str]]]:
    terms = term_index.terms_by_row(db, "fact", channel_id, [id_ for id_, _ in facts])
    return [(id_, message_id, terms.get(id_, ())) for id_, message_id in facts]


def _only(db: Database, channel_id: int, ids: Collection[int], model: str | None) -> Changes:
    """Return the changes that make an index of some messages of a channel."""

    def rows(sql: str, id_: str, *first: object) -> list[Any]:
        return db.execute(sql.format(f"{id_} IN {LIST} ORDER BY 1"), [*first, listed(ids)]).fetchall()

    return Changes(
        cursor=Cursor(),
        remaining=None,
        messages=rows(_MESSAGES, "m.id"),
        placements=[(m, c, f, up if up in ids else 0) for _, m, c, f, up in rows(_PLACEMENTS, "message_id")],
        terms=term_index.terms_by_row(db, "message", channel_id, ids),
        vectors=[row[1:] for row in rows(_VECTORS, "message_id", model)],
        facts=_with_terms(db, channel_id, rows(_FACTS, "message_id")),
        members=db.execute(_MEMBERS, [channel_id, 0]).fetchall(),
        complete=True,
    )


class Search(Repository):
    @reads
    def versions(self, db: Database, channel_ids: Sequence[int]) -> dict[int, Cursor]:
        """Return, for each channel, a value that differs whenever `changes` may have something new."""
        tables = ("messages", "conversation_index", "vectors", "facts")  # a new member matters only with one of these
        latest = ", ".join(f"(SELECT coalesce(max(id), 0) FROM {table} WHERE channel_id = c.id)" for table in tables)
        sql = f"SELECT id, {_COUNTS}, {latest} FROM channels c WHERE id IN {LIST}"
        return {id_: Cursor(*row) for id_, *row in db.execute(sql, [listed(channel_ids)])}

    @reads
    def changes(self, db: Database, channel_id: int, since: Cursor, model: str | None) -> Changes:
        """Return the next page of a channel's changes."""
        [(erasures, renames)] = db.execute(f"SELECT {_COUNTS} FROM channels c WHERE id = ?", [channel_id]).fetchall()
        remaining = None
        if not since.message:
            sql = "SELECT coalesce(max(id), 0) FROM conversation_index WHERE channel_id = ?"
            since = Cursor(first_placement=value(db, sql, channel_id))
        elif erasures != since.erasures:
            ids = (column(db, f"SELECT id FROM {t} WHERE channel_id = ?", channel_id) for t in ("messages", "facts"))
            remaining = Remaining(*ids)

        def page(sql: str, table: str, after: int, *first: object) -> list[Any]:
            where = f"{table}.channel_id = ? AND {table}.id > ? ORDER BY {table}.id LIMIT ?"
            return db.execute(sql.format(where), [*first, channel_id, after, _PAGE]).fetchall()

        messages = page(_MESSAGES, "m", since.message)
        placements, vectors, facts = [], [], []
        if len(messages) < _PAGE:  # these refer to messages, so those come first
            placements = page(_PLACEMENTS, "c", since.placement)
            vectors = page(_VECTORS, "v", since.vector, model) if model else []
            facts = page(_FACTS, "f", since.fact)
        with_terms = {row[0] for row in messages} | {row[1] for row in placements if row[0] > since.first_placement}
        all_members = (erasures, renames) != (since.erasures, since.renames)
        members = db.execute(_MEMBERS, [channel_id, 0 if all_members else since.member]).fetchall()
        return Changes(
            cursor=Cursor(
                erasures=erasures,
                renames=renames,
                message=messages[-1][0] if messages else since.message,
                placement=placements[-1][0] if placements else since.placement,
                vector=vectors[-1][0] if vectors else since.vector,
                fact=facts[-1][0] if facts else since.fact,
                member=members[-1][0] if members else since.member,
                first_placement=since.first_placement,
            ),
            remaining=remaining,
            messages=messages,
            placements=[row[1:] for row in placements],
            terms=term_index.terms_by_row(db, "message", channel_id, with_terms),
            vectors=[row[1:] for row in vectors],
            facts=_with_terms(db, channel_id, facts),
            members=members,
            complete=all(len(page) < _PAGE for page in (messages, placements, vectors, facts)),
        )

    @reads
    def has_over(self, db: Database, channel_ids: Sequence[int], count: int) -> bool:
        """Whether some channels have more than a number of messages."""
        sql = f"SELECT 1 FROM messages WHERE channel_id IN {LIST} LIMIT 1 OFFSET ?"
        return bool(value(db, sql, listed(channel_ids), count))

    @reads
    def shortlisted(
        self, db: Database, channel_ids: Sequence[int], terms: Sequence[str], model: str | None
    ) -> list[Changes]:
        """Return, for each channel, the rows of the few messages that the keyword index offers for some terms."""
        found = shortlist.by_channel(db, channel_ids, terms)
        return [_only(db, id_, found.get(id_, set()), model) for id_ in channel_ids]

    @reads
    def holding_all(
        self, db: Database, channel_id: int, terms: Sequence[str], author_id: int | None, limit: int
    ) -> list[Message]:
        """Return the messages that have every one of the terms, newest first."""
        ids = listed(term_index.holding(db, "message", channel_id, *terms))
        where = f"m.id IN {LIST} AND a.id = coalesce(?, a.id) ORDER BY m.time DESC LIMIT ?"
        return select_messages(db, where, ids, author_id, limit)

    @reads
    def vectors(self, db: Database, ids: Collection[int], model: str) -> dict[int, bytes]:
        sql = f"SELECT message_id, vector FROM vectors WHERE message_id IN {LIST} AND model = ?"
        return dict(db.execute(sql, [listed(ids), model]).fetchall())
