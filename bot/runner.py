"""Starting the work that the database says is owed. Nothing here needs to survive the process."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from typing import Any
from weakref import WeakValueDictionary

from bot import engine
from bot.platform import Platform, PlatformError
from bot.schedules.reminder import is_reminder, remind
from bot.services import Services
from memory_store.records import Evidence, Question, StoreError
from memory_store.schedules import Run

log = logging.getLogger(__name__)

_AT_ONCE = 64
_RETRY_SECONDS = (1, 3, 10, 30, 30)
_OWED_SECONDS = 86_400  # until then, `resume` takes a question up again after its retries


class Runner:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._tasks: dict[asyncio.Task[None], bool] = {}  # and whether shutting down waits for it
        self._answering: set[int] = set()
        self._lanes: WeakValueDictionary[tuple[object, ...], asyncio.Lock] = WeakValueDictionary()
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._idle = asyncio.Event()
        self._idle.set()

    def spawn(self, work: Coroutine[Any, Any, object], *, awaited: bool = True) -> None:
        async def logged() -> None:
            try:
                await work
            except (PlatformError, StoreError) as error:
                log.warning("%s", error)
            except Exception:
                log.exception("Background work failed")

        task = asyncio.create_task(logged())
        self._tasks[task] = awaited
        task.add_done_callback(self._tasks.pop)
        task.add_done_callback(lambda _: work.close())

    def submit(self, platform: Platform, question: Question) -> None:
        """Questions are answered in order per thread, or per asker outside threads. A schedule waits for neither."""
        if question.id not in self._answering:
            self._answering.add(question.id)
            self._idle.clear()
            keys = [Run.of(question) or question.thread or (question.asker and question.asker.id)]
            if not question.thread:  # it opens one, where a later answer's post could be mistaken for its own
                keys.insert(0, question.external_id)
            lanes = [self._lanes.setdefault((question.channel.id, key), asyncio.Lock()) for key in keys]
            self.spawn(self._answer(platform, question, lanes))

    async def resume(self, platform: Platform) -> None:
        for question in await self._services.store.questions.open([platform.name]):
            self.submit(platform, question)

    async def lull(self, patience: float = 10) -> None:
        """Wait until no question is being answered, but not for ever."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._idle.wait(), patience)

    async def close(self, grace: float) -> None:
        """Let answers under way finish. Those that do not are still owed, and the next start resumes them."""
        if awaited := [task for task, wanted in self._tasks.items() if wanted]:
            await asyncio.wait(awaited, timeout=grace)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _answer(self, platform: Platform, question: Question, lanes: list[asyncio.Lock]) -> None:
        try:
            async with AsyncExitStack() as held:
                for lane in lanes:
                    await held.enter_async_context(lane)
                for pause in (*_RETRY_SECONDS, 0):
                    if await self._settled(platform, question):
                        return
                    await asyncio.sleep(pause)
                if self._services.clock() - question.time > _OWED_SECONDS:
                    await self._drop(question)
        finally:
            self._answering.remove(question.id)
            if not self._answering:
                self._idle.set()

    async def _settled(self, platform: Platform, question: Question) -> bool:
        async with self._slots:
            try:
                settle = remind if await is_reminder(self._services, question) else engine.turn
                await settle(self._services, platform, question.id)
            except asyncio.CancelledError:
                await self._services.store.questions.refund(question.id)
                raise
            except PlatformError as error:
                log.warning("The answer to question %d was not posted: %s", question.id, error)
                if error.lasting:
                    await self._drop(question)
                return error.lasting
            except StoreError as error:
                log.warning("Question %d must wait. %s", question.id, error)
                return False
            except Exception:
                log.exception("Question %d failed", question.id)
                return False
        return True

    async def _drop(self, question: Question) -> None:
        log.error("Question %d cannot be answered, and is dropped", question.id)
        await self._services.store.questions.finish(question, None, Evidence(), self._services.waiting)
