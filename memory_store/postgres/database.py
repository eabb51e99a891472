"""One PostgreSQL connection, which translates and runs the shared SQL."""

import functools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader

from memory_store.database.connections import LIST, Cursor, Listed, Parameters, column, listed
from memory_store.database.inserting import insert_all

CHUNK_BYTES = 1 << 20

_TOKEN = re.compile(rf"'[^']*'|::|(?:NOT )?IN {re.escape(LIST)}|\?|:(\w+)")


@functools.lru_cache(maxsize=1000)
def _translated(sql: str) -> tuple[str, tuple[str, ...]]:
    """Return SQL with psycopg's placeholders, and the names of its parameters if they have any."""
    names: list[str] = []

    def replace(found: re.Match[str]) -> str:
        if found[0][0] == "'" or found[0] == "::":
            return found[0]
        names.extend(filter(None, [found[1]]))
        return {"IN": "= ANY(%s)", "NOT": "!= ALL(%s)"}.get(found[0].split()[0], "%s")

    return _TOKEN.sub(replace, sql.replace("%", "%%")), tuple(names)


def _adapted(given: object) -> object:
    """Convert a parameter. A list becomes an array literal, which takes the type of whatever it is compared with."""
    if isinstance(given, Listed):
        quoted = (str(each).replace("\\", "\\\\").replace('"', '\\"') for each in json.loads(given))
        given = "{" + ",".join(f'"{each}"' for each in quoted) + "}"
    return given.replace("\0", "") if isinstance(given, str) else given


class _Vector(Loader):
    def load(self, data: Buffer) -> bytes:
        return np.fromstring(bytes(data)[1:-1], np.int8, sep=",").tobytes()


class _Sum(Loader):
    def load(self, data: Buffer) -> int:
        return int(bytes(data))


class PostgresDatabase:
    """A connection that binds values in the client, so that a NULL or a list needs no cast."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection = connection
        connection.adapters.register_loader("numeric", _Sum)
        if oid := column(self, "SELECT to_regtype('halfvec')::oid")[0]:
            connection.adapters.register_loader(oid, _Vector)

    def execute(self, sql: str, parameters: Parameters = ()) -> Cursor:
        return self._run(sql, parameters)

    def query(self, sql: str, parameters: Parameters = ()) -> Iterator[dict[str, Any]]:
        cursor = self._run(sql, parameters)
        names = [each.name for each in cursor.description or ()]
        return (dict(zip(names, row, strict=True)) for row in cursor)

    def index(self, table: str, terms: Mapping[int, Sequence[str]]) -> None:
        """Index rows by the analyser's terms, bypassing PostgreSQL's own parser and stemmer."""
        rows = [(id_, listed(its)) for id_, its in terms.items()]
        insert_all(self, f"INSERT INTO {table} VALUES {{}}", rows, "?, array_to_tsvector(?::text[])")

    def rows_with(self, table: str, terms: Sequence[str]) -> list[int]:
        sql = f"SELECT array(SELECT rowid FROM {table} WHERE terms @@ ?::tsquery ORDER BY rowid + 0)"
        rows: list[int] = column(self, sql, " & ".join(f"'{term}'" for term in terms))[0]
        return rows

    def rows_with_any(self, table: str, terms: Sequence[str], limit: int) -> list[int]:
        query = " | ".join(f"'{term}'" for term in terms)
        sql = f"SELECT array(SELECT rowid FROM {table} WHERE terms @@ ?::tsquery LIMIT ?)"
        rows: list[int] = column(self, sql, query, limit)[0]
        return rows

    def unused(self, table: str, terms: Iterable[str]) -> set[str]:
        sql = f"""SELECT term FROM unnest(?::text[]) term
                  WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE terms @@ quote_literal(term)::tsquery)"""
        return set(column(self, sql, listed(terms)))

    def terms_in(self, table: str, rows: Iterable[int]) -> list[tuple[int, str]]:
        sql = f"SELECT rowid, array_to_string(tsvector_to_array(terms), ' ') FROM {table} WHERE rowid IN {LIST}"
        return self.execute(sql, [listed(rows)]).fetchall()

    def vector(self, signed_bytes: bytes) -> object:
        """Format a vector for `halfvec`, which holds each signed byte exactly."""
        return str(np.frombuffer(signed_bytes, np.int8).tolist())

    def keep_file(self, path: Path, as_: Path) -> None:
        with path.open("rb") as file, self.connection.cursor().copy("COPY file_chunks FROM STDIN BINARY") as copy:
            copy.set_types(["text", "int4", "bytea"])
            for n, chunk in enumerate(iter(lambda: file.read(CHUNK_BYTES), b"")):
                copy.write_row((as_.name, n, chunk))

    def _run(self, sql: str, parameters: Parameters) -> psycopg.ClientCursor[Any]:
        sql, names = _translated(sql)
        values = [parameters[name] for name in names] if isinstance(parameters, Mapping) else parameters
        return psycopg.ClientCursor(self.connection).execute(sql, [_adapted(each) for each in values])
