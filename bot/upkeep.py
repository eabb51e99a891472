"""The work that nobody waits for, on APScheduler's clock."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from functools import partial

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot import retention
from bot.catch_up import CatchUp
from bot.embedding.embedder import Embedder
from bot.inbox import Inbox
from bot.platform import Connection
from bot.runner import Runner
from bot.schedules.firing import fire_due
from bot.services import Services

_CHANNELS_AT_ONCE = 4
_BATCHES_IN_PASSING = 4
_TERMINAL_PATIENCE = 3600

Job = Callable[[], Awaitable[object]]


class Upkeep:
    def __init__(self, services: Services, runner: Runner, inbox: Inbox) -> None:
        self._services = services
        self._runner = runner
        self._inbox = inbox
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        self._running: set[object] = set()
        self._summarising = asyncio.Semaphore(_CHANNELS_AT_ONCE)

    def start(self, connections: Sequence[Connection] = ()) -> None:
        if connections:
            self._runner.spawn(self._services.recall.warm(), awaited=False)
        self._every(1, self._summarise)
        self._every(2, self._scrub)
        self._every(600, self._tidy)
        self._every(60, self._services.catalogue.keep_fresh)
        if self._services.embedder:
            self._every(1, partial(self._embed, self._services.embedder))
        if self._services.graph_builder:
            self._every(5, partial(self._services.graph_builder.keep_building, self._runner.lull))
        for connection in connections:
            self._every(2, CatchUp(self._services, self._inbox, connection).keep_up)
            self._every(2, partial(self._services.intake.read_waiting, connection.platform))
            self._every(1, partial(self._fire_schedules, connection))
            # For questions whose attempts failed on the database itself.
            self._every(60, partial(self._runner.resume, connection.platform), at_once=False)
        self._scheduler.start()

    def stop(self) -> None:
        if self._scheduler.running:
            self._scheduler.pause()
            self._scheduler.shutdown(wait=False)

    async def run_once(self, channel_id: int) -> None:
        """What is due in one channel, for a process that will not be there later."""
        if embedder := self._services.embedder:
            for _ in range(_BATCHES_IN_PASSING):
                await embedder.work()
        if summariser := self._services.summariser:
            await summariser.work(channel_id)

    def _every(self, seconds: float, job: Job, *, at_once: bool = True) -> None:
        async def tick() -> None:
            self._start(job, job)

        first = {"next_run_time": datetime.now(UTC)} if at_once else {}
        self._scheduler.add_job(tick, "interval", seconds=seconds, **first)

    def _start(self, key: object, job: Job) -> None:
        """Run a job, unless its last run is still going."""

        async def run() -> None:
            try:
                await job()
            finally:
                self._running.discard(key)

        if key not in self._running:
            self._running.add(key)
            self._runner.spawn(run(), awaited=False)

    async def _fire_schedules(self, connection: Connection) -> None:
        if await connection.is_ready():
            await fire_due(self._services, self._runner, connection.platform)

    async def _summarise(self) -> None:
        summariser = self._services.summariser
        if summariser is None:
            return

        async def work(channel_id: int) -> None:
            async with self._summarising:
                await summariser.work(channel_id, before_call=self._runner.lull)

        for channel_id in await summariser.due():
            self._start(channel_id, partial(work, channel_id))

    async def _embed(self, embedder: Embedder) -> None:
        await embedder.load()  # at once, since questions need it too
        while True:
            await self._runner.lull(patience=3)
            if not await embedder.work():
                return

    async def _scrub(self) -> None:
        started = time.monotonic()
        if await self._services.store.scrubber.run():
            await asyncio.sleep(2 * (time.monotonic() - started))  # writes wait for it, so give them their turn

    async def _tidy(self) -> None:
        await self._services.store.questions.abandon("terminal", self._services.clock() - _TERMINAL_PATIENCE)
        await self._services.store.usage.tidy()
        await retention.enforce(self._services)
