"""One SQLite connection. Its keyword indexes use FTS5, and its stored files are in a folder."""

import json
import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from memory_store.database.connections import LIST, listed, value


class SqliteDatabase(Database):
    def query(self, sql: str, params: Any = None) -> Generator[dict[str, Any], None, None]:
        """Skip the savepoint and checks of the inherited method, which take longer than most queries."""
        cursor = self.execute(sql, params)
        names = [each[0] for each in cursor.description]
        return (dict(zip(names, row, strict=True)) for row in cursor.fetchall())

    def index(self, table: str, terms: Mapping[int, Sequence[str]]) -> None:
        """Use one statement, since FTS5 writes a segment for each, which it must later merge."""
        sql = f"INSERT INTO {table} (rowid, terms) SELECT CAST(key AS INTEGER), value FROM json_each(?)"
        self.execute(sql, [json.dumps({id_: " ".join(its) for id_, its in terms.items()}, ensure_ascii=False)])

    def rows_with(self, table: str, terms: Sequence[str]) -> list[int]:
        """Fetch the matching ids as one JSON value, since the driver releases the GIL for each row."""
        query = " AND ".join(f'"{term}"' for term in terms)
        return list(
            json.loads(value(self, f"SELECT json_group_array(rowid) FROM {table} WHERE {table} MATCH ?", query))
        )

    def rows_with_any(self, table: str, terms: Sequence[str], limit: int) -> list[int]:
        query = " OR ".join(f'"{term}"' for term in terms)
        sql = f"SELECT json_group_array(rowid) FROM (SELECT rowid FROM {table} WHERE {table} MATCH ? LIMIT ?)"
        return list(json.loads(value(self, sql, query, limit)))

    def unused(self, table: str, terms: Iterable[str]) -> set[str]:
        sql = f"SELECT rowid FROM {table} WHERE {table} MATCH ? LIMIT 1"
        return {term for term in terms if value(self, sql, f'"{term}"') is None}

    def terms_in(self, table: str, rows: Iterable[int]) -> list[tuple[int, str]]:
        return self.execute(f"SELECT rowid, terms FROM {table} WHERE rowid IN {LIST}", [listed(rows)]).fetchall()

    def vector(self, signed_bytes: bytes) -> object:
        return signed_bytes

    def keep_file(self, path: Path, as_: Path) -> None:
        """Move a file into the store. The write transaction keeps the sweep from deleting it meanwhile."""
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        path.rename(as_)
