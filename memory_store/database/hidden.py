"""Leaving out the rows of a large erasure, from the moment it is accepted until `erasure/removal.py` has deleted them.

No query has to remember this. While the table `hidden` lists any row, each table below is read through a filter, in
reads and writes alike. Views cannot do that, since a table that is read is also written, under the same name.
"""

import functools
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

from memory_store.database.connections import LIST, Connections, Database, Executor, column, listed, value

R = TypeVar("R")

# For each table, the columns that name a row which its own rows go with, and the kind of that row.
FILTERED = {
    **{kind: {"id": kind} for kind in ("messages", "summaries", "facts", "members")},
    **{
        table: {"message_id": "messages"}
        for table in ("vectors", "unembedded", "unindexed", "conversation_index", "reactions", "feedback")
    },
    "reply_calls": {"reply_id": "messages"},
    "fact_sources": {"fact_id": "facts", "message_id": "messages"},
}
_INDEXED = {"message_terms": "messages", "fact_terms": "facts"}
_TABLE = re.compile(rf"\b((?<!DELETE )FROM|JOIN)\s+({'|'.join(FILTERED)})\b(?:\s+(?:AS\s+)?([a-z]\w*))?")
SET_ASIDE = "'ERASED ' || id"  # in place of a unique value, which a new row may need
_FIRST_LOOK = 20  # rows with a term, of which one that is not hidden is enough


def is_hidden(kind: str, id_: str) -> str:
    """Return a condition on an id. As a join, PostgreSQL would plan it for the empty table that it last counted."""
    return f"(SELECT 1 FROM hidden WHERE hidden.kind = '{kind}' AND hidden.row_id = {id_}) IS NOT NULL"


def has_any(db: Executor) -> bool:
    return bool(value(db, "SELECT 1 FROM hidden LIMIT 1"))


def hide(db: Database, kind: str, where: str, *parameters: object) -> int:
    """Hide some rows of a table, and return how many were not hidden already."""
    sql = f"INSERT INTO hidden SELECT '{kind}', id FROM {kind} WHERE {where} ON CONFLICT DO NOTHING"
    count = unfiltered(db).execute(sql, parameters).rowcount
    if count and isinstance(db, _Visible):
        db.is_hiding = True
    return count


def free_external_ids(db: Database, channel_id: int, external_ids: Iterable[str]) -> None:
    """Take some of the platform's ids from the hidden messages that have them, for new messages."""
    if has_any(db):
        where = f"channel_id = ? AND external_id IN {LIST} AND {is_hidden('messages', 'messages.id')}"
        db.execute(f"UPDATE messages SET external_id = {SET_ASIDE} WHERE {where}", [channel_id, listed(external_ids)])


def visible(db: Database) -> Database:
    """Return a connection whose queries find no hidden row. It is good for the present transaction."""
    return db if isinstance(db, _Visible) else cast(Database, _Visible(db))


def unfiltered(db: Database) -> Database:
    return db.unfiltered if isinstance(db, _Visible) else db


def hiding(connections: Connections) -> Connections:
    """Return connections that hand all their work a `visible` connection."""
    return cast(Connections, _Hiding(connections))


@functools.lru_cache(maxsize=1000)
def filtered(sql: str) -> str:
    """Return a statement that reads no hidden row. Its keywords must be in capitals, and its aliases must not."""

    def replace(found: re.Match[str]) -> str:
        keyword, table, alias = found.groups()
        hidden = " OR ".join(is_hidden(kind, f"{table}.{id_}") for id_, kind in FILTERED[table].items())
        return f"{keyword} (SELECT * FROM {table} WHERE NOT ({hidden})) {alias or table}"

    return _TABLE.sub(replace, sql)


class _Visible:
    def __init__(self, db: Database) -> None:
        self.unfiltered = db

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unfiltered, name)

    @functools.cached_property
    def is_hiding(self) -> bool:
        return has_any(self.unfiltered)

    def execute(self, sql: str, *parameters: Any) -> Any:
        return self.unfiltered.execute(self._sql(sql), *parameters)

    def query(self, sql: str, *parameters: Any) -> Any:
        return self.unfiltered.query(self._sql(sql), *parameters)

    def rows_with(self, table: str, terms: Sequence[str]) -> list[int]:
        return self._shown(table, self.unfiltered.rows_with(table, terms))

    def rows_with_any(self, table: str, terms: Sequence[str], limit: int) -> list[int]:
        most = limit
        while True:
            shown = self._shown(table, found := self.unfiltered.rows_with_any(table, terms, most))
            if len(shown) >= limit or len(found) < most:
                return shown[:limit]
            most = max(4 * most, _FIRST_LOOK)

    def unused(self, table: str, terms: Iterable[str]) -> set[str]:
        if self.is_hiding:
            return {term for term in terms if not self.rows_with_any(table, [term], 1)}
        return self.unfiltered.unused(table, terms)

    def terms_in(self, table: str, rows: Iterable[int]) -> list[tuple[int, str]]:
        return self.unfiltered.terms_in(table, self._shown(table, list(rows)))

    def _shown(self, table: str, ids: list[int]) -> list[int]:
        if not (ids and table in _INDEXED and self.is_hiding):
            return ids
        sql = f"SELECT row_id FROM hidden WHERE kind = ? AND row_id IN {LIST}"
        hidden = set(column(self.unfiltered, sql, _INDEXED[table], listed(ids)))
        return [id_ for id_ in ids if id_ not in hidden]

    def _sql(self, sql: str) -> str:
        return changed if (changed := filtered(sql)) != sql and self.is_hiding else sql


class _Hiding:
    """Wraps connections, or their batches."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._inner, name)
        if name in ("read", "write", "run"):
            return functools.partial(_with_visible, found)
        return _Hiding(found) if name == "batches" else found


def _with_visible(run: Callable[..., Awaitable[R]], work: Callable[[Database], R], **options: Any) -> Awaitable[R]:
    return run(lambda db: work(visible(db)), **options)
