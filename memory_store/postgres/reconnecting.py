"""Procrastinate's calls to the database, made to survive an outage of the server.

Its worker would stop at the first that fails, and cancel every answer under way.
"""

import asyncio
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from procrastinate.connector import BaseConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 1


def cause_of(error: ConnectorException) -> str:
    return str(error.__cause__ or error).splitlines()[0].rstrip(".")


class ReconnectingJobManager(JobManager):
    """Ignores lost connections. A job whose start or end goes unrecorded keeps its lane until the sweep drops it."""

    def __init__(self, connector: BaseConnector) -> None:
        super().__init__(connector)
        self._disconnected = False

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        with self._reported():
            return await super().fetch_job(queues, worker_id)
        return None

    async def update_heartbeat(self, worker_id: int) -> None:
        with self._reported():
            await super().update_heartbeat(worker_id)

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        with suppress(ConnectorException):  # also if it has been dropped
            await super().finish_job(job, status, delete_job)

    async def retry_job(self, job: Job, *args: Any, **kwargs: Any) -> None:
        with suppress(ConnectorException):
            await super().retry_job(job, *args, **kwargs)

    async def unregister_worker(self, worker_id: int) -> None:
        with suppress(ConnectorException):
            await super().unregister_worker(worker_id)

    async def list_jobs_to_abort_async(self, queue: str | None = None) -> Iterable[int]:
        return []  # an answer is stopped through its question's row

    async def listen_for_jobs(self, **options: Any) -> None:
        while True:
            with suppress(ConnectorException):
                await super().listen_for_jobs(**options)
            await asyncio.sleep(_PAUSE_SECONDS)

    @contextmanager
    def _reported(self) -> Iterator[None]:
        """Suppress a lost connection, and log it once for each outage."""
        try:
            yield
        except ConnectorException as error:
            if isinstance(error.__cause__, psycopg.errors.ForeignKeyViolation):
                raise  # the worker was gone for so long that it must register again
            if error.__cause__ and not self._disconnected:  # with no cause, another worker was first in a lane
                self._disconnected = True
                log.warning("No jobs are taken until the database is back: %s.", cause_of(error))
        else:
            if self._disconnected:
                self._disconnected = False
                log.info("Jobs are taken again")
