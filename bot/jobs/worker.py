"""The work that one process does, whichever runner hands it out: background tasks, and attempts at answers."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from bot import engine
from bot.execution.backpressure import let_messages_pass
from bot.jobs.reminder import is_reminder, remind
from bot.outage import Delays, report_delay
from bot.platform import Address, Platform, PlatformError
from bot.services import Services
from memory_store.evidence import Evidence
from memory_store.records import DiskFull, Question, StoreError, Superseded

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_SECONDS = (1, 3, 10, 30, 30)
_REFUND_SECONDS = 2
_STALE_SECONDS = 86_400  # a younger question is resumed again after its retries


class Worker:
    def __init__(self, services: Services) -> None:
        self._services = services
        self.delays = Delays()
        self._tasks: dict[asyncio.Task[object], bool] = {}  # and whether shutting down waits for it
        self._running: set[object] = set()
        self._answering: set[int] = set()
        self._slots = asyncio.Semaphore(max(services.settings.questions_at_once, 1))
        self._reported: dict[str, float] = {}
        self._idle = asyncio.Event()
        self._idle.set()

    async def logged(self, work: Awaitable[T]) -> T | None:
        try:
            return await work
        except PlatformError as error:
            log.warning("%s", error)
        except StoreError as error:  # in an outage every job fails each second, so log once a minute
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
        """Start a task, unless the last one with this key is still running."""

        async def run() -> None:
            await work()

        if key not in self._running:
            self._running.add(key)
            self.spawn(run(), awaited=False).add_done_callback(lambda _: self._running.discard(key))

    async def wait_until_idle(self, seconds: float = 10) -> None:
        """Wait until no question is being answered, but not for ever."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._idle.wait(), seconds)

    async def close(self, grace: float) -> None:
        """Wait `grace` seconds for the answers and commands under way, and then cancel all tasks."""
        if awaited := [task for task, wanted in self._tasks.items() if wanted]:
            await asyncio.wait(awaited, timeout=grace)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    @property
    def is_idle(self) -> bool:
        return self._idle.is_set()

    def is_answering(self, question: Question) -> bool:
        return question.id in self._answering

    def begin(self, question: Question) -> None:
        self._answering.add(question.id)
        self._idle.clear()

    def end(self, question: Question) -> None:
        self._answering.discard(question.id)
        if not self._answering:
            self._idle.set()

    async def try_answering(self, platform: Platform, question: Question) -> bool:
        """Make one attempt. False if the question must be tried again."""
        async with self._slots:
            await let_messages_pass(self._services.store)
            try:
                settle = remind if await is_reminder(self._services, question) else engine.turn
                await settle(self._services, platform, question.id)
            except asyncio.CancelledError:
                with suppress(StoreError, TimeoutError):  # an unreachable database must not delay shutdown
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
                self._report_delay(platform, question, error)
                return False
            except Exception:
                log.exception("Question %d failed", question.id)
                return False
        return True

    def _report_delay(self, platform: Platform, question: Question, error: StoreError) -> None:
        if isinstance(error, DiskFull) and question.origin == "message" and question.asker:
            to = Address(question.channel, question.external_id, question.thread, person_id=question.asker.person_id)
            if self.delays.is_new(to):
                self.spawn(report_delay(self._services.store, platform, to, error))

    async def drop_if_stale(self, question: Question) -> None:
        if self._services.clock() - question.time > _STALE_SECONDS:
            await self._drop(question)

    async def _drop(self, question: Question) -> None:
        log.error("Question %d cannot be answered, and is dropped", question.id)
        await self._services.store.questions.finish(question, None, Evidence(), self._services.waiting)
