"""The descendants of a deleted message that neither read nor repeat it. They stay until they are a week old.

Nearly every reply descends from every older message through a summary, so erasing these at once would end every
conversation in the channel. Meanwhile such a reply is shown only in its own conversation, and a DM's summaries.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from memory_store.database.connections import LIST, Database, listed, value

DAY, WEEK = 86_400, 7 * 86_400

# For a message `m`.
NOT_EXPIRING = "NOT EXISTS (SELECT 1 FROM expiring WHERE kind = 'messages' AND row_id = m.id)"

_TIMES = {"messages": "time", "summaries": "end_time", "facts": "time"}


def add(db: Database, rows: Mapping[str, Collection[int]]) -> None:
    for kind, time in _TIMES.items():
        if ids := rows.get(kind):
            sql = f"INSERT INTO expiring SELECT ?, id, {time} FROM {kind} WHERE id IN {LIST} ON CONFLICT DO NOTHING"
            db.execute(sql, [kind, listed(ids)])


def inherit(db: Database, kind: str, row_id: int) -> None:
    """Let a new row expire if a source does. It is never first, or it would be written from that source again."""
    sql = """SELECT max(e.time) FROM descent d JOIN expiring e ON e.kind = d.source_kind AND e.row_id = d.source_id
             WHERE d.kind = ? AND d.row_id = ?"""
    if (latest := value(db, sql, kind, row_id)) is not None:
        add(db, {kind: [row_id]})
        sql = "UPDATE expiring SET time = ? WHERE kind = ? AND row_id = ? AND time < ?"
        db.execute(sql, [latest, kind, row_id, latest])


def oldest(db: Database, skipping: int = 0) -> float | None:
    """Return the time of the oldest row, after skipping some."""
    time: float | None = value(db, "SELECT time FROM expiring ORDER BY time LIMIT 1 OFFSET ?", skipping)
    return time


def take(db: Database, until: float) -> defaultdict[str, set[int]]:
    """Return the rows up to a time, for the caller to erase. Some may have been erased already."""
    rows = defaultdict[str, set[int]](set)
    for kind, id_ in db.execute("DELETE FROM expiring WHERE time <= ? RETURNING kind, row_id", [until]).fetchall():
        rows[kind].add(id_)
    return rows
