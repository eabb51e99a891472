"""A store on a server, which any number of processes may share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, nullcontext

from memory_store.chat import sweeps
from memory_store.database import counters
from memory_store.database.connections import value
from memory_store.database.hidden import hiding
from memory_store.erasure import log, replay
from memory_store.erasure.log_file import INSTALLATION, LogFile
from memory_store.postgres import schema
from memory_store.postgres.connections import PostgresConnections
from memory_store.postgres.database import PostgresDatabase
from memory_store.postgres.files import CachedFiles
from memory_store.postgres.queue import ProcrastinateQueue
from memory_store.postgres.scrub import Scrubber
from memory_store.records import Clock, PostgresUrl
from memory_store.store import Store


@asynccontextmanager
async def open_postgres(url: PostgresUrl, clock: Clock) -> AsyncIterator[Store]:
    with closing(PostgresConnections(url)) as connections:
        if await connections.read(lambda db: schema.pending(db, url)):
            await connections.write(lambda db: schema.migrate(db, url))
    with closing(PostgresConnections(url)) as connections:  # new ones, which know the type of a vector
        installation = await connections.read(lambda db: counters.get(db, INSTALLATION))
        if installation is None:
            installation = await connections.write(lambda db: _name_installation(db, clock()))
        log_file = LogFile(connections.folder.with_name(f"{connections.folder.name}-erasures"), installation)
        await _repeat_erasures(connections, log_file, clock)
        copies, queue = CachedFiles(connections), ProcrastinateQueue(url)
        scrubber = Scrubber(connections, clock, copies, log_file)
        store = Store(hiding(connections), clock, copies, scrubber, nullcontext, queue)
        try:
            yield store
            await connections.read(log_file.keep_up)  # a command runs no scrubber
        finally:
            await queue.close()


def _name_installation(db: PostgresDatabase, now: float) -> float:
    """Store when a database began. An earlier release's is named by what its dumps have too."""
    is_used = value(db, "SELECT 1 FROM channels LIMIT 1")
    began = (value(db, "SELECT min(listening_since) FROM channels") or 0) if is_used else now
    counters.put(db, INSTALLATION, installation := counters.get(db, INSTALLATION) or began)
    return installation


async def _repeat_erasures(connections: PostgresConnections, log_file: LogFile, clock: Clock) -> None:
    """Apply what this machine's file has and the database lacks, as it does after pg_restore."""
    entries = await asyncio.to_thread(log_file.read)

    def lacking(db: PostgresDatabase) -> list[log.Entry]:
        return log.lacking(entries, log.after(db).values())

    if entries and await connections.read(lacking):
        await connections.write(lambda db: replay.apply(db, lacking(db), clock()))
    await connections.read(log_file.keep_up)


async def audit_progress(url: PostgresUrl) -> sweeps.AuditProgress:
    with closing(PostgresConnections(url)) as connections:
        return await connections.read(sweeps.progress)


async def examine_server(url: PostgresUrl) -> bool:
    """Return whether the tables are current, and change nothing. Raise StoreError if the bot could not start."""

    def try_migrating(db: PostgresDatabase) -> bool:
        if lacking := schema.pending(db, url):
            schema.migrate(db, url)
            db.connection.rollback()
        return not lacking

    with closing(PostgresConnections(url)) as connections:
        return await connections.write(try_migrating)
