"""One bot for each SQLite file. The operating system holds the lock, so a killed process leaves none behind."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from memory_store.records import StoreError


@contextmanager
def locked(database: Path, remedy: str) -> Iterator[None]:
    # The library's fallback is a marker file, which a kill could leave in the way.
    lock = FileLock(f"{database.resolve()}-lock", mode=0o600, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(f"Another lorebot is running on {database}. {remedy}") from None
    except OSError as error:
        raise StoreError(
            f"Cannot lock {lock.lock_file}: {error.strerror}. Check its owner, and keep the database on a local disk."
        ) from error
    try:
        yield
    finally:
        lock.release()


@asynccontextmanager
async def serving(database: Path) -> AsyncIterator[None]:
    remedy = "Two would answer every question twice. Stop it, or give this one its own LOREBOT_DATABASE and tokens."
    with locked(database, remedy):
        yield
