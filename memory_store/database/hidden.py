"""Leaving out the rows of a large erasure, from the moment it is accepted until `erasure/removal.py` has deleted them.

No query has to remember this. While the table `hidden` lists any row, each table below is read through a filter.
"""

import functools
import re
from typing import Any, TypeVar, cast

D = TypeVar("D")  # a connection

# For each table, the kind of row that its rows go with, and the column that has that row's id.
_TABLES = {
    **{kind: (kind, "id") for kind in ("messages", "summaries", "facts")},
    **dict.fromkeys(("vectors", "unembedded", "conversation_index", "fact_links"), ("messages", "message_id")),
    "due_turns": ("messages", "first_id"),
}
_TABLE = re.compile(rf"\b(FROM|JOIN)\s+({'|'.join(_TABLES)})\b(?:\s+(?:AS\s+)?([a-z]\w*))?")  # keywords are capitals


def visible(db: D) -> D:
    """Return a connection whose queries find no hidden row. It is for reading, within the present transaction."""
    return db if isinstance(db, _Visible) else cast(D, _Visible(db))


@functools.lru_cache(maxsize=1000)
def _filtered(sql: str) -> str:
    def replace(found: re.Match[str]) -> str:
        keyword, table, alias = found.groups()
        kind, id_ = _TABLES[table]
        is_hidden = f"EXISTS (SELECT 1 FROM hidden WHERE hidden.kind = '{kind}' AND hidden.row_id = {table}.{id_})"
        return f"{keyword} (SELECT * FROM {table} WHERE NOT {is_hidden}) {alias or table}"

    return _TABLE.sub(replace, sql)


class _Visible:
    def __init__(self, db: Any) -> None:
        self._db = db
        self._hides_any: bool | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._db, name)

    def execute(self, sql: str, *parameters: Any) -> Any:
        return self._db.execute(self._sql(sql), *parameters)

    def query(self, sql: str, *parameters: Any) -> Any:
        return self._db.query(self._sql(sql), *parameters)

    def _sql(self, sql: str) -> str:
        if (filtered := _filtered(sql)) != sql and self._hides_any is None:
            self._hides_any = bool(self._db.execute("SELECT 1 FROM hidden LIMIT 1").fetchall())
        return filtered if self._hides_any else sql
