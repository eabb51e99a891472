"""Querying PostgreSQL and MySQL, in a read-only transaction that the server itself times out."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection, NullPool, create_engine, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from bot.datasets.profile import Dialect
from bot.datasets.results import QUERY_SECONDS, Result, collect
from bot.errors import InputError, needs_extra

_DRIVERS = {"postgres": "postgresql+psycopg", "mysql": "mysql+pymysql"}
_SCHEMES: dict[str, Dialect] = {"postgresql": "postgres", "postgres": "postgres", "mysql": "mysql", "mariadb": "mysql"}
CONNECT_SECONDS = 5

# A read-only transaction stops writes to tables. It does not stop what reads files or signals other sessions.
_BARRED_IN_MYSQL = {"load_file", "sleep", "benchmark", "get_lock", "sys_exec", "sys_eval"}
_BARRED_IN_POSTGRES = text("""
    SELECT proname FROM pg_proc WHERE proname = ANY(:names) AND (
        proname ~ '^pg_(?!typeof|size_pretty)|_to_xml|^current_setting$' OR provolatile = 'v' AND proname NOT IN
            ('random', 'clock_timestamp', 'gen_random_uuid', 'system', 'bernoulli'))
""")
_POSTGRES_COULD_WRITE = """
    SELECT current_setting('is_superuser') = 'on' OR EXISTS (
        SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p') AND nspname !~ '^pg_|^information_schema$'
            AND has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE'))
"""
_READING_GRANT = re.compile(r"GRANT (?:(?:USAGE|SELECT(?: \([^)]*\))?|SHOW VIEW)(?:, )?)+ ON |GRANT `|SET DEFAULT ROLE")


def parse(url: str) -> tuple[Dialect, URL]:
    """Parse a database URL into its dialect and address."""
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        raise InputError("The URL cannot be read. Write it as postgresql://user:${PASSWORD}@host:5432/name.") from None
    if address.get_backend_name() not in _SCHEMES:
        raise InputError("Only postgresql:// and mysql:// URLs can be added. Give any other source as a file.")
    if not address.database:
        raise InputError("The URL names no database. Add its name after the host, as in host:5432/name.")
    return _SCHEMES[address.get_backend_name()], address


@contextmanager
def connect(address: URL, seconds: float = QUERY_SECONDS) -> Iterator[Connection]:
    """Open a read-only connection. Server errors become InputErrors, with the password removed."""
    dialect = _SCHEMES[address.get_backend_name()]
    try:
        timeouts = {"connect_timeout": CONNECT_SECONDS}
        engine = create_engine(address.set(drivername=_DRIVERS[dialect]), poolclass=NullPool, connect_args=timeouts)
    except ImportError:
        raise InputError(needs_extra("It", dialect)) from None
    try:
        connection = engine.connect().execution_options(no_parameters=True)
    except (DBAPIError, TypeError) as error:
        raise InputError(f"The server cannot be reached, or refused: {_error_text(error, address)}") from None
    try:
        (_restrict_postgres if dialect == "postgres" else _restrict_mysql)(connection, seconds)
        yield connection
    except DBAPIError as error:
        raise InputError(_error_text(error, address)) from None
    finally:
        connection.invalidate()  # a normal close would first read the rest of a long result


def query(address: URL, sql: str, functions: Collection[str], seconds: float = QUERY_SECONDS) -> Result:
    """Run a query, unless one of `functions`, the names in it that may be calls, does more than read."""
    with connect(address, seconds) as connection:
        if connection.dialect.name == "postgresql":
            barred = set(connection.scalars(_BARRED_IN_POSTGRES, {"names": list(functions)}))
            _drop_superuser(connection)
        else:
            barred = _BARRED_IN_MYSQL.intersection(functions)
        if barred:
            raise InputError(f"{min(barred)}() does more than read tables, so it is not allowed.")
        # On PostgreSQL this declares a cursor, which the server allows for a plain query alone.
        rows = connection.execution_options(yield_per=500).exec_driver_sql(sql)
        return collect(list(rows.keys()), rows)


def could_write(connection: Connection) -> bool:
    if connection.dialect.name == "postgresql":
        return bool(connection.exec_driver_sql(_POSTGRES_COULD_WRITE).scalar())
    return not all(_READING_GRANT.match(grant) for grant in connection.exec_driver_sql("SHOW GRANTS").scalars())


def _restrict_postgres(connection: Connection, seconds: float) -> None:
    """Make the transaction read-only and timed. Local settings end with it, so a connection pooler is safe."""
    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
    connection.exec_driver_sql(f"SET LOCAL statement_timeout = {int(seconds * 1000)}")
    connection.exec_driver_sql("SET LOCAL standard_conforming_strings = on")  # as `statement.check` reads strings


def _drop_superuser(connection: Connection) -> None:
    sql = "SELECT current_setting('is_superuser') = 'on' AND to_regrole('pg_read_all_data') IS NOT NULL"
    if connection.exec_driver_sql(sql).scalar():
        connection.exec_driver_sql("SET LOCAL ROLE pg_read_all_data")
        connection.exec_driver_sql("SET LOCAL row_security = off")  # an error, where rows would be hidden in silence


def _restrict_mysql(connection: Connection, seconds: float) -> None:
    maria = getattr(connection.dialect, "is_mariadb", False)
    limit = f"max_statement_time = {seconds}" if maria else f"max_execution_time = {int(seconds * 1000)}"
    # No other mode, so that strings are read as by `statement.check`. Without this one, a || b is a silent 0.
    connection.exec_driver_sql(f"SET SESSION {limit}, sql_mode = 'PIPES_AS_CONCAT'")
    connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
    connection.exec_driver_sql("START TRANSACTION READ ONLY")


def _error_text(error: Exception, address: URL) -> str:
    cause = getattr(error, "orig", error)
    lines = [line for line in str(cause.args[-1] if cause.args else cause).splitlines() if line.strip(" ^")]
    message = " ".join(" ".join(line for line in lines if not line.startswith("LINE ")).split())
    return (message.replace(address.password, "[secret]") if address.password else message)[:400].rstrip(".") + "."
