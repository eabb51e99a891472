"""PostgreSQL on its own threads. Like SQLite it gets one writer at a time, among all processes.

Each thread keeps one connection. psycopg-pool would hide why a connection fails, which the operator must be told.
"""

import asyncio
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from typing import Any, TypeVar

import psycopg
from platformdirs import user_cache_path

from memory_store.database.batching import Batches
from memory_store.database.connections import BUSY_SECONDS
from memory_store.database.deferred import Deferred
from memory_store.postgres.database import PostgresDatabase
from memory_store.records import DiskFull, PostgresUrl, StoreError

R = TypeVar("R")

# So that a server which disappears silently is noticed within half a minute.
OPTIONS = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}

# The queries rely on this lock: nothing is erased between a check and a commit, and ids rise in commit order.
BEGIN_WRITE = "BEGIN; SELECT pg_advisory_xact_lock(hashtext('lorebot'))"
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_SESSION = f"""SET jit = off; SET enable_seqscan = off; SET lock_timeout = '{BUSY_SECONDS}s';
               SET idle_in_transaction_session_timeout = '{BUSY_SECONDS}s'"""
_RECONNECT_SECONDS = 0.5

# libpq would take the rest of a password with a bare @ or / for a host or a port, look it up, and quote it.
_UNAMBIGUOUS_URL = re.compile(r"\w+://([^@/?:]*(:[^@/]*)?@)?[^@]*")


class PostgresConnections:
    def __init__(self, url: PostgresUrl) -> None:
        self.url = url
        digest = sha256(str(url).encode()).hexdigest()[:16]
        self.folder = user_cache_path("lorebot", appauthor=False) / f"files-{digest}"
        self.batches: Batches[Any, Any] = Batches(lambda job: self.write(job))
        self.deferred: Deferred[Any] = Deferred(self.folder)
        self._writer = ThreadPoolExecutor(1, "store-writer")
        self._readers = ThreadPoolExecutor(4, "store-reader")
        self._databases: dict[int, PostgresDatabase] = {}  # by thread
        self._retry_seconds = 0  # how long to reconnect; 0 at the start, when the address may be wrong
        self._closing = threading.Event()

    async def read(self, work: Callable[[PostgresDatabase], R]) -> R:
        return await self._run(self._readers, work, _READ)

    async def write(self, work: Callable[[PostgresDatabase], R]) -> R:
        return await self.deferred.before(work, lambda job: self._run(self._writer, job, BEGIN_WRITE))

    async def sync(self) -> None:
        """Do nothing, since every commit is synced. After a lost connection, a later sync could prove nothing."""

    def close(self) -> None:
        self._closing.set()
        self._readers.shutdown()
        self._writer.shutdown()
        for db in self._databases.values():
            db.connection.close()

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[[PostgresDatabase], R], begin: str) -> R:
        deadline = time.monotonic() + self._retry_seconds
        try:
            return await asyncio.get_running_loop().run_in_executor(threads, self._transact, work, begin, deadline)
        except (psycopg.OperationalError, psycopg.errors.InsufficientPrivilege, psycopg.InternalError) as error:
            raise unusable(self.url, error) from None
        except psycopg.Error as error:  # its details may quote a row, which the log must not hold
            raise RuntimeError(f"{type(error).__name__}: {error.diag.message_primary or error}") from None

    def _transact(self, work: Callable[[PostgresDatabase], R], begin: str, deadline: float) -> R:
        """Run `work` in a transaction. If the connection is lost before the commit, reconnect and run it again."""
        while True:
            db = None
            try:
                db = self._database()
                db.connection.execute(begin.encode())
                result = work(db)
                break
            except BaseException as error:
                if db and not db.connection.closed:
                    db.connection.rollback()
                    raise
                lost = isinstance(error, psycopg.OperationalError) and time.monotonic() < deadline
                if not lost or self._closing.wait(0 if db else _RECONNECT_SECONDS):
                    raise
        db.connection.commit()
        return result

    def _database(self) -> PostgresDatabase:
        db = self._databases.get(threading.get_ident())
        if db is None or db.connection.closed:
            connection = connect(self.url)
            connection.execute(_SESSION.encode())
            db = self._databases[threading.get_ident()] = PostgresDatabase(connection)
            self._retry_seconds = BUSY_SECONDS
        return db


def connect(url: PostgresUrl) -> psycopg.Connection[Any]:
    return psycopg.connect(conninfo(url), autocommit=True, prepare_threshold=None)


def conninfo(url: PostgresUrl) -> str:
    """Validate a URL, and return its connection string. The URL's own options override our defaults."""
    try:
        given = psycopg.conninfo.conninfo_to_dict(url.secret)
        psycopg.conninfo.timeout_from_conninfo(given)
        for host in str(given.get("host", "")).split(","):
            if not host.startswith("/"):
                host.encode("idna")
        is_valid = bool(_UNAMBIGUOUS_URL.fullmatch(url.secret) and re.fullmatch(r"[\d,]*", str(given.get("port", ""))))
    except (psycopg.ProgrammingError, UnicodeError):
        is_valid = False
    if not is_valid:
        raise StoreError(
            f"LOREBOT_DATABASE is not valid. Write it as {url.FORM}, with any special characters %-encoded, "
            "such as %40 for @ and %2F for /."
        )
    parameters = {"application_name": "lorebot"} | OPTIONS | given | {"client_encoding": "utf8"}
    return psycopg.conninfo.make_conninfo("", **parameters)


def unusable(url: PostgresUrl, error: psycopg.Error) -> StoreError:
    cause = (error.diag.message_primary or str(error)).splitlines()[0].rstrip(".")
    if isinstance(error, psycopg.errors.DiskFull):
        return DiskFull(f"The disk of the database {url} is full ({cause}). Free some space on its server.")
    return StoreError(
        f"Cannot use the database {url}: {cause}. Check that the server is up and has free space, and that "
        "LOREBOT_DATABASE has the right password and names a database that its user owns."
    )
