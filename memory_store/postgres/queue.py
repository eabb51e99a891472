"""The queue, on Procrastinate.

A dead process's job is dropped, and not retried: two processes may both find it, and only dropping is safe to repeat.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import procrastinate
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Status
from procrastinate.worker import Worker
from psycopg import AsyncConnection
from psycopg_pool import AsyncConnectionPool

from memory_store.database.jobs import Handler, Job, Later
from memory_store.postgres.connections import conninfo
from memory_store.postgres.reconnecting import ReconnectingJobManager, cause_of
from memory_store.records import PostgresUrl, StoreError

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 3.0
STALLED_SECONDS = 20.0  # without a heartbeat, after which a process is taken for dead
_FORGOTTEN_SECONDS = 3600  # without a heartbeat, after which its registration is deleted
_POLL_SECONDS = 0.5  # a lane that comes free sends no notification
_CONNECT_SECONDS = 5  # the pool then starts afresh, where its pauses would grow to minutes
_TASK = "lorebot"


class _WhenAskedOrStopped(procrastinate.BaseRetryStrategy):
    def get_retry_decision(self, *, exception: BaseException, job: object) -> procrastinate.RetryDecision | None:
        if not isinstance(exception, Later | asyncio.CancelledError):
            return None
        return procrastinate.RetryDecision(retry_in={"seconds": getattr(exception, "seconds", 0)})


async def _autocommit(connection: AsyncConnection[Any]) -> None:
    await connection.set_autocommit(True)  # each call is one statement


class ProcrastinateQueue:
    def __init__(self, url: PostgresUrl) -> None:
        self._url = url
        self._pool = AsyncConnectionPool(
            conninfo(url),
            kwargs={"prepare_threshold": None},
            min_size=1,
            max_size=3,
            open=False,
            configure=_autocommit,
            check=AsyncConnectionPool.check_connection,
            timeout=_CONNECT_SECONDS,
            reconnect_timeout=_CONNECT_SECONDS,
        )
        logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # it would report each attempt to reconnect
        self._app = procrastinate.App(connector=procrastinate.PsycopgConnector())
        self._app.job_manager = self._jobs = ReconnectingJobManager(self._app.connector)
        self._app.task(name=_TASK, pass_context=True, retry=_WhenAskedOrStopped())(self._run)
        self._running: set[int | None] = set()

    async def put(self, jobs: Sequence[Job]) -> None:
        await self._open()
        try:
            known = await self._jobs.list_jobs_async(queueing_lock=jobs[0].key if len(jobs) == 1 else None)
            keys = {each.queueing_lock for each in known}
            for job in (job for job in jobs if job.key not in keys):
                task = self._app.configure_task(
                    _TASK, queue=job.queue, lock=job.lane or job.key, queueing_lock=job.key, priority=int(job.urgent)
                )
                with suppress(AlreadyEnqueued):
                    await task.defer_async(**asdict(job))
        except ConnectorException as error:
            raise StoreError(f"Cannot use the queue in {self._url}: {cause_of(error)}.") from None

    async def work(self, queues: Sequence[str], handle: Handler, at_once: int, grace: float) -> None:
        await self._open()
        worker = Worker(
            self._app,
            queues,
            concurrency=at_once,
            fetch_job_polling_interval=_POLL_SECONDS,
            shutdown_graceful_timeout=grace,
            delete_jobs="always",
            additional_context={"handle": handle},
            install_signal_handlers=False,
            update_heartbeat_interval=HEARTBEAT_SECONDS,
            stalled_worker_timeout=_FORGOTTEN_SECONDS,
        )
        sweeping = asyncio.create_task(self._sweep(worker))
        try:
            while (task := asyncio.current_task()) and not task.cancelling():
                try:
                    await worker.run()  # type: ignore[no-untyped-call]
                except ConnectorException as error:
                    log.warning("Cannot take jobs from %s: %s.", self._url, cause_of(error))
                except Exception:
                    log.exception("Taking jobs failed")
                await asyncio.sleep(1)
        finally:
            sweeping.cancel()

    async def close(self) -> None:
        await self._pool.close(timeout=1)

    async def _open(self) -> None:
        """Connect on first use, since most commands never use the queue."""
        await self._pool.open()
        await self._app.open_async(self._pool)

    async def _run(self, context: procrastinate.JobContext, /, **job: Any) -> None:
        self._running.add(context.job.id)
        try:
            await context.additional_context["handle"](Job(**job))
        finally:
            self._running.discard(context.job.id)

    async def _sweep(self, worker: Worker) -> None:
        """Free the lanes of dead processes' jobs, and of this worker's own whose start or end went unrecorded."""
        in_touch_since, suspects = time.monotonic(), set[int | None]()
        while True:
            asked = time.monotonic()
            try:
                stalled = list(await self._jobs.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS))
                own = await self._jobs.list_jobs_async(status="doing", worker_id=worker.worker_id or 0)
            except ConnectorException:
                in_touch_since = time.monotonic()
            else:
                if time.monotonic() - asked > HEARTBEAT_SECONDS:
                    in_touch_since = time.monotonic()
                # After an outage every heartbeat is old, and live workers need time to send a new one.
                can_tell = time.monotonic() - in_touch_since > STALLED_SECONDS / 2
                lost = [job for job in stalled if can_tell and job.queue in (worker.queues or ())]
                idle = [job for job in own if job.id not in self._running]
                for job in (*lost, *(job for job in idle if job.id in suspects)):
                    await self._jobs.finish_job(job, Status.FAILED, delete_job=True)
                if lost:
                    log.warning("A process has gone silent. Its jobs (%d) will be taken up again.", len(lost))
                suspects = {job.id for job in idle}
            await asyncio.sleep(HEARTBEAT_SECONDS)
