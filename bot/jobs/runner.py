"""Starting the work that the database says is owed. Nothing here needs to survive the process."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from bot import engine
from bot.jobs.job import BackgroundJob
from bot.jobs.reminder import is_reminder, remind
from bot.platform import Platform, PlatformError
from bot.services import Services
from memory_store.records import Evidence, Question, StoreError, Superseded
from memory_store.schedules import Run

log = logging.getLogger(__name__)

T = TypeVar("T")

_RETRY_SECONDS = (1, 3, 10, 30, 30)
_REFUND_SECONDS = 2
_OWED_SECONDS = 86_400  # until then, `resume` takes a question up again after its retries


def lanes_of(question: Question) -> list[str]:
    """Questions are answered in order per thread, or per asker outside threads. A schedule waits for neither.

    One outside threads also holds the thread that it opens, where a later answer could be mistaken for its own.
    """
    thread = f"thread {question.thread or question.external_id}"
    own = question.external_id if Run.of(question) else f"asker {question.asker and question.asker.id}"
    keys = [own] if Run.of(question) else [thread] if question.thread else [thread, own]
    return [f"{question.channel.id} {key}" for key in keys]


class Runner:
    """It does all the work itself, in tasks."""

    resume_seconds = 60

    def __init__(self, services: Services) -> None:
        self._services = services
        self._tasks: dict[asyncio.Task[object], bool] = {}  # and whether shutting down waits for it
        self._running: set[object] = set()
        self._answering: set[int] = set()
        self._lanes: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._slots = asyncio.Semaphore(max(services.settings.questions_at_once, 1))
        self._reported: dict[str, float] = {}
        self._idle = asyncio.Event()
        self._idle.set()

    async def logged(self, work: Awaitable[T]) -> T | None:
        try:
            return await work
        except PlatformError as error:
            log.warning("%s", error)
        except StoreError as error:  # in an outage each chore meets it, every second
            if self._reported.get(str(error)) != (minute := time.monotonic() // 60):
                self._reported = {text: when for text, when in self._reported.items() if when == minute}
                self._reported[str(error)] = minute
                log.warning("%s", error)
        except Exception:
            log.exception("Background work failed")
        return None

    def spawn(self, work: Coroutine[Any, Any, object], *, awaited: bool = True) -> asyncio.Task[object]:
        task = asyncio.create_task(self.logged(work))
        self._tasks[task] = awaited
        task.add_done_callback(self._tasks.pop)
        task.add_done_callback(lambda _: work.close())
        return task

    def spawn_once(self, key: object, work: Callable[[], Awaitable[object]]) -> None:
        """Unless its last run is still going."""

        async def run() -> None:
            await work()

        if key not in self._running:
            self._running.add(key)
            self.spawn(run(), awaited=False).add_done_callback(lambda _: self._running.discard(key))

    def serve(self, platforms: Sequence[Platform], jobs: Sequence[BackgroundJob], grace: float) -> None:
        """Begin to take work that other processes have found, where there can be any."""

    async def start(self, job: BackgroundJob) -> None:
        for subject in await job.due():
            self.spawn_once((job, subject), partial(job.work, subject))

    def submit(self, platform: Platform, question: Question) -> None:
        if question.id not in self._answering:
            self._begin(question)
            lanes = [self._lanes.setdefault(lane, asyncio.Lock()) for lane in lanes_of(question)]
            self.spawn(self._answer(platform, question, lanes))

    async def resume(self, platform: Platform) -> None:
        for question in await self._services.store.questions.open([platform.name]):
            self.submit(platform, question)

    async def wait_until_idle(self, patience: float = 10) -> None:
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

    def _begin(self, question: Question) -> None:
        self._answering.add(question.id)
        self._idle.clear()

    def _end(self, question: Question) -> None:
        self._answering.discard(question.id)
        if not self._answering:
            self._idle.set()

    async def _answer(self, platform: Platform, question: Question, lanes: Sequence[asyncio.Lock]) -> None:
        try:
            async with AsyncExitStack() as held:
                for lane in lanes:
                    await held.enter_async_context(lane)
                for pause in (*_RETRY_SECONDS, 0):
                    if await self._settled(platform, question):
                        return
                    await asyncio.sleep(pause)
                await self._drop_if_stale(question)
        finally:
            self._end(question)

    async def _settled(self, platform: Platform, question: Question) -> bool:
        """One attempt. False if the question is still owed."""
        async with self._slots:
            try:
                settle = remind if await is_reminder(self._services, question) else engine.turn
                await settle(self._services, platform, question.id)
            except asyncio.CancelledError:
                with suppress(StoreError, TimeoutError):  # a database that is away must not hold up the stop
                    await asyncio.wait_for(self._services.store.questions.refund(question.id), _REFUND_SECONDS)
                raise
            except Superseded:
                raise StoreError(f"Question {question.id} has been taken over by another process.") from None
            except PlatformError as error:
                log.warning("The answer to question %d was not posted: %s", question.id, error)
                if error.permanent:
                    await self._drop(question)
                return error.permanent
            except StoreError as error:
                log.warning("Question %d must wait. %s", question.id, error)
                return False
            except Exception:
                log.exception("Question %d failed", question.id)
                return False
        return True

    async def _pause_after_failing(self, question: Question) -> int:
        """Seconds until its next try, by the attempts that it had before this one."""
        if question.attempts >= len(_RETRY_SECONDS):
            await self._drop_if_stale(question)
        return _RETRY_SECONDS[min(question.attempts, len(_RETRY_SECONDS) - 1)]

    async def _drop_if_stale(self, question: Question) -> None:
        if self._services.clock() - question.time > _OWED_SECONDS:
            await self._drop(question)

    async def _drop(self, question: Question) -> None:
        log.error("Question %d cannot be answered, and is dropped", question.id)
        await self._services.store.questions.finish(question, None, Evidence(), self._services.waiting)
