"""Opening the store that the settings name."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path

from memory_store.records import Clock, PostgresUrl, StoreError
from memory_store.store import Store


def require_postgres_extra() -> None:
    if not (find_spec("psycopg") and find_spec("procrastinate")):
        raise StoreError("PostgreSQL needs the extra postgres. Install lorebot again, with `[postgres]` or `[all]`.")


@asynccontextmanager
async def open_store(database: Path | PostgresUrl, clock: Clock = time.time) -> AsyncIterator[Store]:
    """Open the database, making or migrating it as needed. On leaving, erased text is cleaned out of its files."""
    if isinstance(database, Path):
        from memory_store.sqlite.opening import open_sqlite

        opening = open_sqlite(database, clock)
    else:
        require_postgres_extra()
        from memory_store.postgres.opening import open_postgres

        opening = open_postgres(database, clock)
    async with opening as store:
        try:
            yield store
        finally:
            await store.erasure.remove_hidden()
            await store.scrubber.run()
