"""Runs the background jobs at intervals, with APScheduler."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot.documents.origins import syncing
from bot.embedding.embedder import Embedder
from bot.ingest.audit import Audit
from bot.ingest.catch_up import CatchUp
from bot.ingest.inbox import Inbox
from bot.jobs import retention
from bot.jobs.firing import fire_due
from bot.jobs.job import BackgroundJob, simple
from bot.jobs.lease import lease, summarising
from bot.jobs.runner import Runner
from bot.jobs.withdrawing import withdraw_posts
from bot.mcp import holders
from bot.memory.summariser import Summariser
from bot.platform import Connection
from bot.services import Services
from bot.text import date_phrases
from memory_store.records import TERMINAL

_CHANNELS_AT_ONCE = 4
_BATCHES_BEFORE_EXIT = 4
_BURST_PAUSE_SECONDS = 1
_BURST_SECONDS = 4  # with the wait for the next check, erased bytes still go within 10 s
_TERMINAL_QUESTION_SECONDS = 3600

Job = Callable[[], Awaitable[object]]


class PeriodicJobs:
    def __init__(self, services: Services, runner: Runner, inbox: Inbox) -> None:
        self._services = services
        self._runner = runner
        self._inbox = inbox
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        self._summarising = asyncio.Semaphore(_CHANNELS_AT_ONCE)
        self._erasures: dict[Job, float | None] = {}  # their count, when each scrub last looked

    def start(self, connections: Sequence[Connection] = (), grace: float = 0) -> None:
        """Start the jobs. `grace` is the seconds that queued answers get to finish at shutdown."""
        jobs = list(self._background_jobs(connections))
        self._runner.serve([connection.platform for connection in connections], [job for _, job in jobs], grace)
        for seconds, job in jobs:
            self._every(seconds, partial(self._runner.start, job))
        if connections:
            self._runner.worker.spawn(self._services.recall.warm(), awaited=False)
            self._runner.worker.spawn(asyncio.to_thread(date_phrases.warm), awaited=False)
        self._every(2, partial(self._scrub, self._services.store.scrubber.run))
        self._every(2, partial(self._scrub, self._services.store.scrubber.run_slow))
        self._every(1, self._services.store.admission.store_deferred)
        self._every(60, self._services.catalogue.drop_removed)
        if self._services.embedder:
            self._every(60, self._services.embedder.load)  # questions need it in every process
        for connection in connections:
            if connection.has_events:
                self._every(2, CatchUp(self._services, self._inbox, connection).keep_up)
            self._every(self._runner.resume_seconds, partial(self._runner.resume, connection.platform), at_once=False)
        self._scheduler.start()

    def _background_jobs(self, connections: Sequence[Connection]) -> Iterator[tuple[float, BackgroundJob]]:
        """Yield each job with the interval, in seconds, at which to check whether it is due."""
        services, store = self._services, self._services.store
        yield 600, simple("tidy", self._tidy)
        yield 2, simple("remove erased rows", store.erasure.remove_hidden, store.erasure.has_hidden)
        yield 10, simple("expire descendants", store.erasure.old_descendants, store.erasure.has_old_descendants)
        yield 10, simple("expire limits", store.usage.tidy, store.usage.has_expired)
        yield 60, simple("refresh data", services.catalogue.keep_fresh)
        sync, due = partial(syncing.on_schedule, store, services.settings), self._origins_due
        yield 60, BackgroundJob("sync documents", sync, due)
        yield 5, simple("index conversations", self._index_conversations, store.conversations.has_backlog)
        if services.models:
            summariser, builder = services.models.summariser, services.models.graph_builder
            to_summarise = partial(self._summaries_due, summariser)
            yield 1, BackgroundJob("summarise", partial(self._summarise, summariser), to_summarise)
            build = partial(builder.keep_building, self._runner.worker.wait_until_idle)
            yield 5, simple("build graphs", build, store.graph.requested)
        if embedder := services.embedder:
            yield 1, simple("embed", partial(self._embed, embedder), partial(store.vectors.missing, 2))
        for connection in connections:
            name, read = connection.platform.name, partial(services.attachment_reader.read_waiting, connection.platform)
            yield 2, simple("read files", read, partial(store.attachments.unread, name), platform=name)
            withdraw = partial(withdraw_posts, store, connection.platform)
            yield 2, simple("withdraw posts", withdraw, partial(store.posts.to_withdraw, name), platform=name)
            check, held = partial(holders.check_all, services, connection), partial(store.tokens.valid, name)
            yield 600, simple("check tokens", check, held, platform=name)
            audit = Audit(services, self._inbox, connection)
            yield 2, simple("audit", audit.run, audit.is_due, platform=name)
            fire, wanted = partial(self._fire_schedules, connection), partial(self._has_schedules, name)
            yield 1, simple("fire schedules", fire, wanted, platform=name, urgent=True)

    def stop(self) -> None:
        if self._scheduler.running:
            self._scheduler.pause()
            self._scheduler.shutdown(wait=False)

    async def run_once(self, channel_id: int) -> None:
        """Embed new messages and summarise one channel now, for a command that is about to exit."""
        await self._services.store.erasure.old_descendants()
        await self._services.store.conversations.index_backlog()
        if embedder := self._services.embedder:
            for _ in range(_BATCHES_BEFORE_EXIT):
                await embedder.work()
        if models := self._services.models:
            await models.summariser.work(channel_id)

    def _every(self, seconds: float, job: Job, *, at_once: bool = True) -> None:
        async def tick() -> None:
            self._runner.worker.spawn_once(job, job)

        first = {"next_run_time": datetime.now(UTC)} if at_once else {}
        self._scheduler.add_job(tick, "interval", seconds=seconds, **first)

    async def _origins_due(self) -> list[int]:
        return await syncing.due(self._services.store, self._services.settings, self._services.clock())

    async def _has_schedules(self, platform: str) -> bool:
        schedules = self._services.store.schedules
        return bool(await schedules.due(platform) or await schedules.spent())

    async def _fire_schedules(self, connection: Connection) -> None:
        if await connection.is_ready():
            await fire_due(self._services, self._runner, connection.platform)

    async def _summaries_due(self, summariser: Summariser) -> set[int]:
        due = await summariser.due()
        return due.difference(await self._services.store.messages.being_edited()) if due else due

    async def _summarise(self, summariser: Summariser, channel_id: int) -> None:
        async with self._summarising, lease(self._services, summarising(channel_id)) as is_ours:  # or a rollout's
            if is_ours and not summariser.is_resting(channel_id):  # it may be queued by one unaware of our failure
                await summariser.work(channel_id, before_call=self._runner.worker.wait_until_idle)

    async def _embed(self, embedder: Embedder) -> None:
        while True:
            await self._runner.worker.wait_until_idle(seconds=3)
            if not await embedder.work():
                return

    async def _index_conversations(self) -> None:
        while await self._services.store.conversations.index_backlog():
            await self._runner.worker.wait_until_idle(seconds=3)

    async def _scrub(self, run: Job) -> None:
        """Scrub once erasures have paused, so that a burst of them shares the work."""
        end = time.monotonic() + _BURST_SECONDS
        while (erasures := await self._services.store.counters.get("erasures")) != self._erasures.get(run, erasures):
            self._erasures[run] = erasures
            if time.monotonic() >= end:
                break
            await asyncio.sleep(_BURST_PAUSE_SECONDS)
        self._erasures[run] = erasures
        started = time.monotonic()
        if await run():  # a long read can make it hold up writes, and fail again
            await asyncio.sleep(time.monotonic() - started)

    async def _tidy(self) -> None:
        await self._services.store.questions.abandon(TERMINAL, self._services.clock() - _TERMINAL_QUESTION_SECONDS)
        await self._services.store.usage.tidy()
        await self._services.store.tokens.drop_expired()
        await retention.enforce(self._services)
