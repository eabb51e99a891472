"""What was said in a period. Each query covers any number of channels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memory_store.chat.rows import select_messages
from memory_store.database.connections import LIST, Database, Repository, listed, reads
from memory_store.derived.fact_rows import OPEN_TASK, select_facts
from memory_store.records import Channel, Fact, Message, Summary

Span = tuple[float, float]
Tree = dict[Summary, int | None]  # each node with its parent's id

_SAID = f"m.channel_id IN {LIST} AND m.time >= ? AND m.time < ? AND +m.author_id IS NOT NULL"
_NEWEST_FIRST = "ORDER BY m.time DESC, m.id DESC"


@dataclass(frozen=True)
class Activity:
    """How many messages people wrote in one channel."""

    messages: int
    unsummarised: int


@dataclass(frozen=True)
class Signs:
    """What has been derived from a message, and tells how much it matters."""

    fact_kinds: Collection[str]
    vector: bytes  # empty if it has none yet


def _merged(spans: Collection[Span], start: float, end: float) -> list[Span]:
    merged: list[Span] = []
    for since, until in sorted((max(since, start), min(until, end)) for since, until in spans):
        if merged and since <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(until, merged[-1][1]))
        elif since < until:
            merged.append((since, until))
    return merged


class Periods(Repository):
    @reads
    def activity(self, db: Database, channel_ids: Collection[int], period: Span) -> dict[int, Activity]:
        """Return the counts of the channels in which people wrote."""
        sql = f"SELECT channel_id, count(*), count(*) - count(leaf_id) FROM messages m WHERE {_SAID} GROUP BY 1"
        return {id_: Activity(*counts) for id_, *counts in db.execute(sql, [listed(channel_ids), *period])}

    @reads
    def candidates(self, db: Database, channel_ids: Collection[int], period: Span, limit: int) -> list[Message]:
        """Return people's messages, oldest first. If there are over `limit`, channels take turns with their likeliest.

        Those are the sources of facts, then people's long messages, above all in threads or with reactions.
        """
        likeliest = """EXISTS (SELECT 1 FROM fact_sources s WHERE s.message_id = m.id) DESC, a.is_bot,
                       length(substr(m.text, 1, 300))
                           * CASE WHEN m.thread IS NULL AND m.reactions IS NULL THEN 1 ELSE 2 END DESC, m.time DESC"""
        ranked = f"""SELECT m.id, row_number() OVER (PARTITION BY m.channel_id ORDER BY {likeliest}) AS place
                     FROM messages m JOIN members a ON a.id = m.author_id WHERE {_SAID}"""
        where = f"m.id IN (SELECT id FROM ({ranked}) ranked ORDER BY place, id LIMIT ?) ORDER BY m.time, m.id"
        return select_messages(db, where, listed(channel_ids), *period, limit)

    @reads
    def signs(self, db: Database, message_ids: Collection[int], model: str) -> dict[int, Signs]:
        ids, kinds = listed(message_ids), dict[int, set[str]]()
        sql = f"""SELECT s.message_id, f.kind FROM fact_sources s JOIN facts f ON f.id = s.fact_id
                  WHERE s.message_id IN {LIST}"""
        for id_, kind in db.execute(sql, [ids]).fetchall():
            kinds.setdefault(id_, set()).add(kind)
        sql = f"SELECT message_id, vector FROM vectors WHERE message_id IN {LIST} AND model = ?"
        vectors = dict(db.execute(sql, [ids, model]).fetchall())
        return {id_: Signs(kinds.get(id_, ()), vectors.get(id_, b"")) for id_ in message_ids}

    @reads
    def facts(
        self, db: Database, channel_ids: Collection[int], readable: Collection[int], period: Span, limit: int
    ) -> list[Fact]:
        """Return a period's facts that are current or have been replaced, the most important and newest first."""
        where = f"""channel_id IN {LIST} AND time >= ? AND time < ? AND (is_current OR id IN (
                        SELECT fact_id FROM fact_links WHERE kind = 'replaces' AND channel_id IN {LIST}))
                    ORDER BY is_current DESC, CASE WHEN kind = 'decision' OR has_history OR {OPEN_TASK} THEN 0
                        WHEN kind = 'incident' THEN 1 ELSE 2 END, time DESC, id DESC LIMIT ?"""
        return select_facts(db, readable, where, listed(channel_ids), *period, listed(readable), limit)

    @reads
    def naming(
        self, db: Database, channel_ids: Collection[int], period: Span, person_id: str, name: str, limit: int
    ) -> list[Message]:
        """Return others' latest messages that contain a name, even inside a word, newest first."""
        where = f"{_SAID} AND a.person_id != ? AND instr(lower(m.text), lower(?)) > 0 {_NEWEST_FIRST} LIMIT ?"
        return select_messages(db, where, listed(channel_ids), *period, person_id, name, limit)

    @reads
    def trees(self, db: Database, channel_ids: Collection[int], period: Span) -> dict[int, Tree]:
        """Return the summaries that overlap a period, for the channels that have any."""
        sql = f"""SELECT parent_id, id, level, text, start_time, end_time, channel_id FROM summaries
                  WHERE channel_id IN {LIST} AND level >= 0 AND end_time >= ? AND start_time < ?"""
        found: dict[int, Tree] = {}
        for parent_id, *node in db.execute(sql, [listed(channel_ids), *period]):
            found.setdefault(node[-1], {})[Summary(*node)] = parent_id
        return found

    @reads
    def gaps(self, db: Database, channels: Sequence[Channel], period: Span) -> dict[int, list[Span]]:
        """Return the spans in which channels were not stored: before their memory began, or withheld."""
        (start, end), ids = period, listed(channel.id for channel in channels)
        sql = f"SELECT id, (SELECT min(time) FROM messages WHERE channel_id = c.id) FROM channels c WHERE id IN {LIST}"
        first = dict(db.execute(sql, [ids]).fetchall())
        spans = {c.id: [(start, min(first.get(c.id) or end, c.listening_since or end))] for c in channels}
        sql = f"""SELECT c.id, coalesce(b.since, ?), coalesce(b.until, ?) FROM channels c JOIN blackouts b
                      ON b.person_id IS NULL AND b.platform = c.platform AND coalesce(b.channel_id, c.id) = c.id
                      AND coalesce(b.workspace, c.workspace) = c.workspace
                  WHERE c.id IN {LIST}"""
        for id_, since, until in db.execute(sql, [start, end, ids]):
            spans[id_].append((since, until))
        return {id_: merged for id_, each in spans.items() if (merged := _merged(each, start, end))}
