"""The runner for a database that one process serves. It does all the work itself, in asyncio tasks."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from weakref import WeakValueDictionary

from bot.jobs.job import BackgroundJob
from bot.jobs.runner import lanes_of
from bot.jobs.worker import RETRY_SECONDS, Worker
from bot.platform import Platform
from bot.services import Services
from memory_store.records import Question


class LocalRunner:
    resume_seconds: float = 60

    def __init__(self, services: Services) -> None:
        self.worker = Worker(services)
        self._questions = services.store.questions
        self._lanes: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def serve(self, platforms: Sequence[Platform], jobs: Sequence[BackgroundJob], grace: float) -> None:
        """Do nothing, since no other process has work to give."""

    def submit(self, platform: Platform, question: Question) -> None:
        if not self.worker.is_answering(question):
            self.worker.begin(question)
            lanes = [self._lanes.setdefault(lane, asyncio.Lock()) for lane in lanes_of(question)]
            self.worker.spawn(self._answer(platform, question, lanes))

    async def resume(self, platform: Platform) -> None:
        for question in await self._questions.open([platform.name]):
            self.submit(platform, question)

    async def start(self, job: BackgroundJob) -> None:
        for subject in await job.due():
            self.worker.spawn_once((job, subject), partial(job.work, subject))

    async def close(self, grace: float) -> None:
        await self.worker.close(grace)

    async def _answer(self, platform: Platform, question: Question, lanes: Sequence[asyncio.Lock]) -> None:
        try:
            async with AsyncExitStack() as held:
                for lane in lanes:
                    await held.enter_async_context(lane)
                for pause in (*RETRY_SECONDS, 0):
                    if await self.worker.try_answering(platform, question):
                        return
                    await asyncio.sleep(pause)
                await self.worker.drop_if_stale(question)
        finally:
            self.worker.end(question)
