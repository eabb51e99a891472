"""A database that refuses writes, for a store in this process."""

from contextlib import asynccontextmanager


@asynccontextmanager
async def unwritable(store):
    writer = store.counters._connections.maintain
    await writer(lambda db: db.execute("PRAGMA query_only = ON"))
    try:
        yield
    finally:
        await writer(lambda db: db.execute("PRAGMA query_only = OFF"))
