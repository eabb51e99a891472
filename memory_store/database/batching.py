"""Small jobs that wait for the database at the same time share one transaction, and so one commit.

Nothing waits for others to join it: a batch stays open only until its turn comes.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from memory_store.records import StoreError

D = TypeVar("D")  # a connection
R = TypeVar("R")

_MOST = 200  # jobs, so that other writes get their turn

Job = Callable[[D], R]


class Batches(Generic[D, R]):
    def __init__(self, transact: Callable[[Job[D, list[R]]], Coroutine[Any, Any, list[R]]]) -> None:
        self._transact = transact
        self._lock = threading.Lock()
        self._open: tuple[list[Job[D, R]], asyncio.Task[list[R]]] | None = None
        self.waiting = 0  # jobs

    async def run(self, job: Job[D, R]) -> R:
        """Run a job, and return once it is committed. A job that raises does not fail the others in its batch."""
        self.waiting += 1
        try:
            return await self._run(job)
        finally:
            self.waiting -= 1

    async def _run(self, job: Job[D, R]) -> R:
        with self._lock:
            if self._open is None or len(self._open[0]) >= _MOST or self._open[1].done():
                jobs: list[Job[D, R]] = []
                self._open = jobs, asyncio.create_task(self._transact(lambda db: self._do(db, jobs)))
            joined, task = self._open
            position = len(joined)
            joined.append(job)
        try:
            return (await asyncio.shield(task))[position]
        except Exception as error:
            if isinstance(error, StoreError) or len(joined) == 1:
                raise
        return (await self._transact(lambda db: [job(db)]))[0]

    def _do(self, db: D, jobs: list[Job[D, R]]) -> list[R]:
        with self._lock:
            if self._open and self._open[0] is jobs:
                self._open = None
        return [job(db) for job in jobs]
