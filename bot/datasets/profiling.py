"""Profiling a source: its tables, their keys, and the values in its columns."""

import re
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Inspector, create_engine, inspect
from sqlalchemy.exc import DBAPIError, NoSuchTableError

from bot import translation
from bot.datasets import servers, sqlite
from bot.datasets.profile import SMALL, Column, Dialect, Profile, Table
from bot.datasets.results import QUERY_SECONDS, plain_value
from bot.errors import InputError
from bot.translation import tr, tr_n

MOST_TABLES = 2000
VALUES_PER_COLUMN = 5000
VALUES_PER_SOURCE = 100_000  # past this, only small columns are kept
LONGEST_VALUE = 160
ROWS_READ = 1_000_000
SAMPLES = 3

COULD_WRITE = (
    "This role could write to the database. Queries run read-only, but a role that may only SELECT is the safer guard."
)

_ORDERED = re.compile(r"INT(?!ERVAL)|REAL|FLOAT|DOUBLE|NUMERIC|DECIMAL|DATE|TIME|YEAR")
# SQLite or sqlglot reserves these, and SQLAlchemy does not know it.
_RESERVED = re.compile(
    "alter|any|charset|cube|drop|fetch|glob|grant|ilike|insert|lateral|lock|nothing|notnull|offset|partitioned_by"
    "|qualify|regexp|returning|revoke|rlike|rollback|rollup|tablesample|uncache|window|with|xor",
    re.IGNORECASE,
)
_OPAQUE = re.compile(r"BLOB|BINARY|BYTEA|JSON|UUID|ARRAY|\[\]|POINT|VECTOR")


def of_file(path: Path) -> Profile:
    with create_engine("sqlite://", creator=lambda: sqlite.connect(path)).connect() as connection:
        return _Profiler(connection).profile("sqlite")


def of_server(address: URL, dialect: Dialect) -> tuple[Profile, list[str]]:
    """Profile a database server. Return the profile and remarks for the operator."""
    with servers.connect(address) as connection:
        return _Profiler(connection).profile(dialect), [COULD_WRITE] if servers.could_write(connection) else []


class _Profiler:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection.execution_options(no_parameters=True)
        self._inspector: Inspector = inspect(connection)
        self._quote = connection.dialect.identifier_preparer.quote
        self._values_left = VALUES_PER_SOURCE

    def profile(self, dialect: Dialect) -> Profile:
        warnings.simplefilter("ignore")  # of column types that SQLAlchemy does not know
        names = list(self._names(dialect))
        if len(names) > MOST_TABLES:
            raise InputError(
                tr_n(
                    "It has {n} table, and at most {most} can be used.",
                    "It has {n} tables, and at most {most} can be used.",
                    len(names),
                    most=translation.number(MOST_TABLES),
                )
            )
        tables = [table for schema, name in names if (table := self._table(schema, name))]
        if not tables:
            raise InputError(tr("It has no table that can be read."))
        return Profile(dialect, tables, None if dialect == "sqlite" else self._inspector.default_schema_name)

    def _names(self, dialect: Dialect) -> Iterator[tuple[str | None, str]]:
        inspector = self._inspector
        others = set(inspector.get_schema_names()) if dialect == "postgres" else set()
        listed = self._rows("SELECT name FROM pragma_table_list WHERE type = 'shadow'") if dialect == "sqlite" else None
        inner = {name for (name,) in listed or ()}  # the internal tables of full-text and spatial indexes
        for schema in (None, *sorted(others - {inspector.default_schema_name, "information_schema"})):
            names = inspector.get_table_names(schema) + inspector.get_view_names(schema)
            names += inspector.get_materialized_view_names(schema) if dialect == "postgres" else []
            yield from ((schema, name) for name in sorted(set(names) - inner))

    def _table(self, schema: str | None, name: str) -> Table | None:
        """Profile one table. Return None if the role may not read it."""
        written = ".".join(self._written(part) for part in (schema, name) if part)
        samples = self._rows(f"SELECT * FROM {written} LIMIT {SAMPLES}")
        if samples is None:
            return None
        try:
            described = self._inspector.get_columns(name, schema)
            keys = self._inspector.get_pk_constraint(name, schema)["constrained_columns"]
            links = self._inspector.get_foreign_keys(name, schema)
        except (DBAPIError, NoSuchTableError):
            return None
        targets = {
            own: (".".join(filter(None, (link["referred_schema"], link["referred_table"]))), other)
            for link in links
            for own, other in zip(link["constrained_columns"], link["referred_columns"], strict=False)
        }
        columns = []
        for each in described:
            column = Column(each["name"], self._written(each["name"]), self._type(each["type"]), each["name"] in keys)
            column.refers_to, column.description = targets.get(column.name), each.get("comment") or ""
            columns.append(column)
        count = self._rows(f"SELECT count(*) FROM {written}")
        table = Table(".".join(filter(None, (schema, name))), written, count[0][0] if count else None, columns, [])
        table.samples = [[_short(value) for value in row] for row in samples]
        for column in columns:
            self._profile_column(table, column)
        return table

    def _profile_column(self, table: Table, column: Column) -> None:
        whole = table.rows is not None and table.rows <= ROWS_READ
        part = f"(SELECT {column.written} AS v FROM {table.written}{'' if whole else f' LIMIT {ROWS_READ}'}) AS part"
        if _OPAQUE.search(column.type):
            return
        if _ORDERED.search(column.type):
            span = (
                whole and not (column.is_key or column.refers_to) and self._rows(f"SELECT min(v), max(v) FROM {part}")
            )
            least = span[0][0] if span else None
            # SQLite takes a type that it does not know, such as STRING, for NUMERIC.
            if not (isinstance(least, str) and column.type == "NUMERIC"):
                if span and least is not None:
                    column.span = (str(_short(least)), str(_short(span[0][1])))
                return
        limit = VALUES_PER_COLUMN if self._values_left > 0 else SMALL
        sql = f"SELECT v FROM {part} WHERE v IS NOT NULL GROUP BY v ORDER BY count(*) DESC, v LIMIT {limit + 1}"
        if (rows := self._rows(sql)) is not None:
            values = [str(plain_value(value)) for (value,) in rows]
            column.values = [value for value in values[:limit] if len(value) <= LONGEST_VALUE]
            column.complete = whole and len(column.values) == len(values)
            self._values_left -= len(column.values)

    def _rows(self, sql: str) -> Sequence[Any] | None:
        """Run a query. Return None if it is refused or times out, which only leaves a gap in the profile."""
        raw = self._connection.connection.driver_connection
        if isinstance(raw, sqlite3.Connection):
            sqlite.stop_after(raw, QUERY_SECONDS)
        postgres = self._connection.dialect.name == "postgresql"  # where an error spoils the transaction
        try:
            with suppress(DBAPIError), self._connection.begin_nested() if postgres else nullcontext():
                return self._connection.exec_driver_sql(sql).fetchall()
            return None
        finally:
            if isinstance(raw, sqlite3.Connection):
                raw.set_progress_handler(None, 0)

    def _written(self, name: str) -> str:
        """Quote a name if SQL needs it. Only PostgreSQL needs quotation marks to keep capitals."""
        if _RESERVED.fullmatch(name):
            return self._connection.dialect.identifier_preparer.quote_identifier(name)
        quoted = self._quote(name).replace("%%", "%")
        capitals_only = self._connection.dialect.name != "postgresql" and self._quote(name.lower()) == name.lower()
        return name if capitals_only else quoted

    def _type(self, kind: Any) -> str:
        with suppress(Exception):  # an untyped column has nothing to compile
            return re.sub(r"\(.*\)| (?:CHARACTER SET|COLLATE) .*", "", kind.compile(self._connection.dialect))
        return ""


def _short(value: object) -> str | int | float | None:
    plain = plain_value(value)
    return plain[:LONGEST_VALUE] + "…" if isinstance(plain, str) and len(plain) > LONGEST_VALUE else plain
