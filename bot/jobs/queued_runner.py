"""The runner for a database that several processes share. Whichever is free takes the work from its queue."""

import asyncio
from collections.abc import Sequence

from bot.jobs.job import BackgroundJob
from bot.jobs.runner import lanes_of
from bot.jobs.worker import RETRY_SECONDS, Worker
from bot.platform import Platform
from bot.services import Services
from memory_store.database.jobs import Job, Later, Queue
from memory_store.records import Question

_ANSWER = "answer"
_JOBS_AT_ONCE = 8
_REQUEUE_SECONDS = 2


class QueuedRunner:
    resume_seconds: float = 5

    def __init__(self, services: Services, queue: Queue) -> None:
        self.worker = Worker(services)
        self._services = services
        self._queue = queue
        self._platforms: dict[str, Platform] = {}
        self._background_jobs: dict[tuple[str, str], BackgroundJob] = {}
        self._consumers: list[asyncio.Task[None]] = []

    def submit(self, platform: Platform, question: Question) -> None:
        self.worker.spawn(self._queue.put([_job_for(platform, question)]))

    async def resume(self, platform: Platform) -> None:
        if unanswered := await self._services.store.questions.open([platform.name]):
            await self._queue.put([_job_for(platform, question) for question in unanswered])

    async def start(self, job: BackgroundJob) -> None:
        queue = _queue_of(job)
        if entries := [Job(job.name, subject, queue, urgent=job.urgent) for subject in await job.due()]:
            await self._queue.put(entries)

    def serve(self, platforms: Sequence[Platform], jobs: Sequence[BackgroundJob], grace: float) -> None:
        """Consume the queues. Background jobs have their own consumer, so that they never hold up an answer."""
        self._platforms = {platform.name: platform for platform in platforms}
        self._background_jobs = {(_queue_of(job), job.name): job for job in jobs}
        if at_once := self._services.settings.questions_at_once:
            slow = {_queue_of(job) for job in jobs if not job.urgent}
            self._consumers = [
                asyncio.create_task(self._queue.work(list(self._platforms), self._handle, at_once, grace)),
                asyncio.create_task(self._queue.work(sorted(slow), self._handle, _JOBS_AT_ONCE, 0)),
            ]

    async def close(self, grace: float) -> None:
        """Take no more jobs, and give those under way the same grace as the commands."""
        consumers, self._consumers = self._consumers, []
        for consumer in consumers:
            consumer.cancel()
        ending = [asyncio.wait(consumers, timeout=grace + _REQUEUE_SECONDS)] if consumers else []
        await asyncio.gather(self.worker.close(grace), *ending)

    async def _handle(self, entry: Job) -> None:
        if entry.kind == _ANSWER:
            if pause := await self.worker.logged(self._answer_up_to(self._platforms[entry.queue], entry.subject)):
                raise Later(pause)
        elif job := self._background_jobs.get((entry.queue, entry.kind)):
            await self.worker.logged(job.work(entry.subject))

    async def _answer_up_to(self, platform: Platform, question_id: int) -> int:
        """Answer a question after the earlier ones of its lane, whose jobs may have been lost or queued later.

        Return the seconds until the next try if one of them is still unanswered, and else 0.
        """
        unanswered = await self._services.store.questions.open_up_to(question_id)
        lane = lanes_of(unanswered[-1])[-1] if unanswered else None
        for question in (each for each in unanswered if lane in lanes_of(each)):
            if lanes_of(question)[-1] != lane:  # it opens the thread, and is answered in its asker's lane
                return 1
            self.worker.begin(question)
            try:
                if await self.worker.try_answering(platform, question):
                    continue
            finally:
                self.worker.end(question)
            if question.attempts >= len(RETRY_SECONDS):
                await self.worker.drop_if_stale(question)
            return RETRY_SECONDS[min(question.attempts, len(RETRY_SECONDS) - 1)]
        return 0


def _job_for(platform: Platform, question: Question) -> Job:
    return Job(_ANSWER, question.id, platform.name, lanes_of(question)[-1])


def _queue_of(job: BackgroundJob) -> str:
    return job.platform if job.urgent else f"chores {job.platform}".strip()
