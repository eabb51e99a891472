"""The record of what each reply, summary and fact was written from, and the chains that it forms.

A row descends from another if a chain of records leads to it. The records hold only ids.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from memory_store.database import counters
from memory_store.database.connections import LIST, Database, column, listed

# Ids by the name of their table. Besides what a prompt can hold, a member stands for their messages that are gone,
# and a channel for whatever an unrecorded row of it was written from.
Rows = Mapping[str, Collection[int]]

DERIVED = ("messages", "summaries", "facts")


def record(db: Database, kind: str, row_id: int, sources: Rows, cited: Rows | None = None) -> None:
    for source_kind, ids in sources.items():
        if ids:
            sql = f"INSERT INTO descent SELECT ?, id, ?, ?, id IN {LIST} FROM {source_kind} WHERE id IN {LIST}"
            db.execute(sql, [source_kind, kind, row_id, listed((cited or {}).get(source_kind, ())), listed(ids)])


def descendants(db: Database, sources: Rows) -> defaultdict[str, set[int]]:
    """Return all that descends from some rows, in any channel. Some of it may have been erased already."""
    found = _recorded(db, sources)
    unrecorded = _unrecorded_after(db, merged(sources, found))
    return _recorded(db, merged(sources, unrecorded), including=unrecorded) if unrecorded else found


def citing(db: Database, sources: Rows, kind: str) -> set[int]:
    """Return the rows of a kind that rest directly on one of some rows."""
    return written_from(db, sources, kind, "cited")


def written_from(db: Database, sources: Rows, kind: str, condition: str = "TRUE") -> set[int]:
    """Return the rows of a kind whose prompt held one of some rows."""
    sql = f"SELECT row_id FROM descent WHERE source_kind = ? AND source_id IN {LIST} AND kind = ? AND {condition}"
    return {id_ for source_kind, ids in sources.items() for id_ in column(db, sql, source_kind, listed(ids), kind)}


def last_unrecorded(db: Database, kind: str) -> int:
    """Return the highest id of the rows that were stored before descent was recorded."""
    return int(counters.get(db, f"unrecorded {kind}") or 0)


def hand_over(db: Database, going: tuple[str, int], heir: tuple[str, int]) -> None:
    """Let another row take the place of one that is going, as the source of what was written from it."""
    sql = """INSERT INTO descent SELECT ?, ?, kind, row_id, FALSE FROM descent
             WHERE source_kind = ? AND source_id = ? ON CONFLICT DO NOTHING"""
    db.execute(sql, [*heir, *going])
    db.execute("DELETE FROM descent WHERE source_kind = ? AND source_id = ?", going)
    for channel_id, first in _first_unrecorded(db, {going[0]: [going[1]]}).items():
        sql = """INSERT INTO unrecorded_heirs VALUES (?, ?, ?, ?) ON CONFLICT (kind, heir_id)
                 DO UPDATE SET first_id = excluded.first_id WHERE excluded.first_id < unrecorded_heirs.first_id"""
        db.execute(sql, [*heir, channel_id, first])
        db.execute("DELETE FROM unrecorded_heirs WHERE kind = ? AND heir_id = ?", going)


def keep_chains_through(db: Database, rows: Rows) -> None:
    """Give a source to the unrecorded rows among some that are going, since they cannot be found by id afterwards."""
    for kind in DERIVED:
        derived = "author_id IS NULL" if kind == "messages" else "channel_id IS NOT NULL"
        sql = f"""INSERT INTO descent SELECT 'channels', channel_id, ?, id, FALSE FROM {kind}
                  WHERE id IN {LIST} AND id <= ? AND {derived} ON CONFLICT DO NOTHING"""
        if (ids := rows.get(kind)) and (last := last_unrecorded(db, kind)):
            db.execute(sql, [kind, listed(ids), last])


def prune(db: Database, erased: Rows) -> None:
    """Delete the records of erased rows, unless a chain to an existing row runs through them."""
    while erased:
        sources = defaultdict(set)
        for kind in DERIVED:
            sql = f"""DELETE FROM descent WHERE kind = ? AND row_id IN {LIST}
                          AND NOT EXISTS (SELECT 1 FROM {kind} WHERE id = descent.row_id)
                          AND NOT EXISTS (SELECT 1 FROM descent d WHERE source_kind = ? AND source_id = descent.row_id)
                      RETURNING source_kind, source_id"""
            for source_kind, source_id in db.execute(sql, [kind, listed(erased.get(kind, ())), kind]).fetchall():
                sources[source_kind].add(source_id)
        erased = sources


def discard(db: Database, rows: Rows) -> None:
    """Delete the records of rows that were erased together with all their descendants."""
    sources = defaultdict(set)
    for kind, ids in rows.items():
        db.execute(f"DELETE FROM unrecorded_heirs WHERE kind = ? AND heir_id IN {LIST}", [kind, listed(ids)])
        sql = f"DELETE FROM descent WHERE kind = ? AND row_id IN {LIST} RETURNING source_kind, source_id"
        for source_kind, source_id in db.execute(sql, [kind, listed(ids)]).fetchall():
            sources[source_kind].add(source_id)
    prune(db, sources)


def merged(*many: Rows) -> defaultdict[str, set[int]]:
    union = defaultdict[str, set[int]](set)
    for rows in many:
        for kind, ids in rows.items():
            union[kind].update(ids)
    return union


def _recorded(db: Database, sources: Rows, including: Rows | None = None) -> defaultdict[str, set[int]]:
    found, kinds = merged(including or {}), [kind for kind, ids in sources.items() if ids]
    first = f"SELECT kind, row_id FROM descent WHERE source_kind = ? AND source_id IN {LIST}"
    sql = f"""WITH RECURSIVE reached (kind, id) AS (
                  {" UNION ".join(first for _ in kinds)}
                  UNION SELECT d.kind, d.row_id FROM reached r
                      JOIN descent d ON source_kind = r.kind AND source_id = r.id)
              SELECT kind, id FROM reached"""
    for kind, id_ in db.execute(sql, [each for k in kinds for each in (k, listed(sources[k]))]) if kinds else ():
        found[kind].add(id_)
    return found


def _first_unrecorded(db: Database, rows: Rows) -> dict[int, int]:
    """Return, by channel, the first message from before the records that some rows are or stand for."""
    if not (last := last_unrecorded(db, "messages")):
        return {}
    sql = f"SELECT channel_id, min(id) FROM messages WHERE id IN {LIST} GROUP BY channel_id"
    found = list(db.execute(sql, [listed(id_ for id_ in rows.get("messages", ()) if id_ <= last)]))
    sql = f"SELECT channel_id, first_id FROM unrecorded_heirs WHERE kind = ? AND heir_id IN {LIST}"
    found += [row for kind, ids in rows.items() for row in db.execute(sql, [kind, listed(ids)])]
    return dict(sorted(found, reverse=True))


def _unrecorded_after(db: Database, rows: Rows) -> dict[str, set[int]]:
    """Return the unrecorded rows that may descend from the messages that some rows are or stand for.

    Those are the ones of the same channel that are known to have been written after one of them was stored.
    """
    found = defaultdict[str, set[int]](set)
    last, last_summary = last_unrecorded(db, "messages"), last_unrecorded(db, "summaries")
    for channel_id, first in _first_unrecorded(db, rows).items():
        later = (channel_id, first, last)
        sql = "FROM messages WHERE channel_id = ? AND id BETWEEN ? AND ?"
        found["channels"].add(channel_id)
        found["messages"].update(column(db, f"SELECT id {sql} AND +author_id IS NULL", *later))
        leaves = column(db, f"SELECT DISTINCT leaf_id {sql} AND +leaf_id <= ?", *later, last_summary)
        found["summaries"].update(with_ancestors(db, leaves))
        sql = f"SELECT id FROM facts WHERE message_id IN (SELECT id {sql}) AND id <= ?"
        found["facts"].update(column(db, sql, *later, last_unrecorded(db, "facts")))
    return found


def with_extensions(db: Database, summary_ids: Iterable[int]) -> list[int]:
    """Return some summaries, and all those that were written from them directly, in turn."""
    sql = f"""WITH RECURSIVE onwards (id) AS (
                  SELECT id FROM summaries WHERE id IN {LIST}
                  UNION SELECT row_id FROM onwards
                      JOIN descent ON source_kind = 'summaries' AND source_id = id AND kind = 'summaries')
              SELECT id FROM onwards"""
    return column(db, sql, listed(summary_ids))


def with_ancestors(db: Database, summary_ids: Iterable[int]) -> list[int]:
    sql = f"""WITH RECURSIVE upwards (id) AS (
                  SELECT id FROM summaries WHERE id IN {LIST}
                  UNION SELECT parent_id FROM summaries JOIN upwards USING (id) WHERE parent_id IS NOT NULL)
              SELECT id FROM upwards"""
    return column(db, sql, listed(summary_ids))
