"""The record of what each reply, summary, fact and note was written from, and the chains that it forms.

A row descends from another if a chain of records leads to it. The records hold only ids.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from memory_store.database.connections import LIST, Database, column, listed
from memory_store.erasure import expiring

# Ids by the name of their table. Besides what a prompt can hold, a member stands for their messages that are gone.
# The kind "earlier" has no table: it stands for all of a channel's messages up to the one with its id.
Rows = Mapping[str, Collection[int]]
Selection = Mapping[str, tuple[str, object]]  # by table, a condition with its one parameter

DERIVED = ("messages", "summaries", "facts")


def record(db: Database, kind: str, row_id: int, sources: Rows, cited: Rows | None = None) -> None:
    """Record what a new row was written from. If any of that is to expire, so is the row."""
    for source_kind, ids in sources.items():
        if ids:
            sql = f"""INSERT INTO descent SELECT ?, id, ?, ?, id IN {LIST} FROM (
                          SELECT id FROM {source_kind} WHERE id IN {LIST}
                          UNION SELECT row_id FROM outdated WHERE kind = ? AND row_id IN {LIST}) known"""
            resting_on, read = listed((cited or {}).get(source_kind, ())), listed(ids)
            db.execute(sql, [source_kind, kind, row_id, resting_on, read, source_kind, read])
    expiring.inherit(db, kind, row_id)


def descendants(db: Database, sources: Rows) -> defaultdict[str, set[int]]:
    """Return all that descends from some rows, in any channel. Some of it may have been erased already."""
    return _reached(db, {kind: (LIST, listed(ids)) for kind, ids in sources.items() if ids})


def descendants_of(db: Database, selection: Selection) -> defaultdict[str, set[int]]:
    """Like `descendants`, for rows that may be too many to list."""
    return _reached(db, {k: (f"(SELECT id FROM {k} WHERE {where})", given) for k, (where, given) in selection.items()})


def _reached(db: Database, sources: Mapping[str, tuple[str, object]]) -> defaultdict[str, set[int]]:
    first = "SELECT kind, row_id FROM descent WHERE source_kind = ? AND source_id IN {}"
    sql = f"""WITH RECURSIVE reached (kind, id) AS (
                  {" UNION ".join(first.format(ids) for ids, _ in sources.values())}
                  UNION SELECT d.kind, d.row_id FROM reached r
                      JOIN descent d ON source_kind = r.kind AND source_id = r.id)
              SELECT kind, id FROM reached"""
    found, parameters = merged(), [each for kind, (_, given) in sources.items() for each in (kind, given)]
    for kind, id_ in db.execute(sql, parameters) if sources else ():
        found[kind].add(id_)
    return found


def citing(db: Database, sources: Rows, kind: str) -> set[int]:
    """Return the rows of a kind that rest directly on one of some rows."""
    return written_from(db, sources, kind, "cited")


def written_from(db: Database, sources: Rows, kind: str, condition: str = "TRUE") -> set[int]:
    """Return the rows of a kind whose prompt held one of some rows."""
    sql = f"SELECT row_id FROM descent WHERE source_kind = ? AND source_id IN {LIST} AND kind = ? AND {condition}"
    return {id_ for source_kind, ids in sources.items() for id_ in column(db, sql, source_kind, listed(ids), kind)}


def hand_over(db: Database, going: tuple[str, int], heir: tuple[str, int]) -> None:
    """Let another row take the place of one that is going, as the source of what was written from it."""
    sql = """INSERT INTO descent SELECT ?, ?, kind, row_id, FALSE FROM descent
             WHERE source_kind = ? AND source_id = ? ON CONFLICT DO NOTHING"""
    db.execute(sql, [*heir, *going])
    db.execute("DELETE FROM descent WHERE source_kind = ? AND source_id = ?", going)


def prune(db: Database, erased: Rows) -> None:
    """Delete the records of erased rows, unless a chain runs through them to an existing row or an answer under way."""
    while erased:
        sources = defaultdict(set)
        for kind in erased.keys() & {*DERIVED, "earlier"}:
            exists = f"EXISTS (SELECT 1 FROM {kind} WHERE id = descent.row_id)" if kind in DERIVED else "FALSE"
            sql = f"""DELETE FROM descent WHERE kind = ? AND row_id IN {LIST} AND NOT {exists}
                          AND NOT EXISTS (SELECT 1 FROM descent d WHERE source_kind = ? AND source_id = descent.row_id)
                          AND row_id NOT IN (SELECT o.row_id FROM outdated o WHERE o.kind = ?)
                      RETURNING source_kind, source_id"""
            for source_kind, source_id in db.execute(sql, [kind, listed(erased[kind]), kind, kind]).fetchall():
                sources[source_kind].add(source_id)
        erased = sources


def discard(db: Database, rows: Rows) -> None:
    """Delete the records of rows that were erased together with all their descendants."""
    sources = defaultdict(set)
    for kind, ids in rows.items():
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
