"""The queue, on Procrastinate. A job is never retried: it is dropped, and put again if its work is still owed."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from typing import Any

import procrastinate
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Status
from procrastinate.worker import Worker

from memory_store.jobs import Job
from memory_store.postgres.connections import conninfo
from memory_store.records import PostgresUrl, StoreError

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 3.0
STALLED_SECONDS = 20.0
_POLL_SECONDS = 0.5  # a lane that comes free sends no notification
_TASK = "lorebot"


class ProcrastinateQueue:
    def __init__(self, url: PostgresUrl) -> None:
        self._url = url
        connector = procrastinate.PsycopgConnector(
            conninfo=conninfo(url), kwargs={"prepare_threshold": None}, min_size=1, max_size=4
        )
        self._app = procrastinate.App(connector=connector)
        self._app.task(name=_TASK, pass_context=True)(self._run)
        self._opening = asyncio.Lock()
        self._ended: set[int | None] = set()  # the jobs that this process has run since it last freed lanes
        self._ended_before: set[int | None] = set()

    async def put(self, jobs: Sequence[Job]) -> None:
        async with self._manager() as manager:
            known = await manager.list_jobs_async(queueing_lock=jobs[0].key if len(jobs) == 1 else None)
            keys = {each.queueing_lock for each in known}
            for job in (job for job in jobs if job.key not in keys):
                task = self._app.configure_task(
                    _TASK, queue=job.queue, lock=job.lane or job.key, queueing_lock=job.key, priority=int(job.urgent)
                )
                with suppress(AlreadyEnqueued):
                    await task.defer_async(**asdict(job))

    async def work(
        self, queues: Sequence[str], handle: Callable[[Job], Awaitable[None]], at_once: int, grace: float
    ) -> None:
        """Procrastinate's worker stops when the server goes away, so another is started."""
        while True:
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
                stalled_worker_timeout=STALLED_SECONDS,
            )
            try:
                async with self._manager():
                    await worker.run()  # type: ignore[no-untyped-call]
            except StoreError as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise asyncio.CancelledError from None
                log.warning("%s", error)
            await asyncio.sleep(1)

    async def free_lanes(self) -> None:
        """Also those whose end this process failed to record."""
        ended, self._ended_before, self._ended = self._ended_before, self._ended, set()
        try:
            async with self._manager() as manager:
                stalled = list(await manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS))
                unrecorded = [job for job in await manager.list_jobs_async(status="doing") if job.id in ended]
                for job in {job.id: job for job in (*stalled, *unrecorded)}.values():
                    with suppress(ConnectorException):  # another process was first
                        await manager.finish_job(job, Status.FAILED, delete_job=True)
        except StoreError:
            self._ended_before |= ended
            raise

    async def close(self) -> None:
        await self._app.close_async()

    async def _run(self, context: procrastinate.JobContext, /, **job: Any) -> None:
        try:
            await context.additional_context["handle"](Job(**job))
        finally:
            self._ended.add(context.job.id)

    @asynccontextmanager
    async def _manager(self) -> AsyncIterator[procrastinate.manager.JobManager]:
        """Most commands never use the queue, so it connects at its first use."""
        try:
            async with self._opening:
                await self._app.open_async()
            yield self._app.job_manager
        except ConnectorException as error:
            cause = str(error.__cause__ or error).splitlines()[0]
            raise StoreError(f"Cannot use the queue in {self._url}: {cause}") from None
