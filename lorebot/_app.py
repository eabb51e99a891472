"""The one place where the parts are put together."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from bot.inbox import Inbox
from bot.memory.digest import Digest, Prompts
from bot.memory.recall import Recall
from bot.memory.summariser import Summariser
from bot.runner import Runner
from bot.services import Services
from bot.settings import Settings
from bot.upkeep import Upkeep
from memory_store.records import Clock
from memory_store.store import open_store


@dataclass(frozen=True)
class App:
    services: Services
    inbox: Inbox
    runner: Runner
    upkeep: Upkeep

    async def wind_down(self, grace: float = 0) -> None:
        self.upkeep.stop()
        await self.runner.close(grace)


@asynccontextmanager
async def open_app(settings: Settings, clock: Clock = time.time, *, with_model: bool = True) -> AsyncIterator[App]:
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(open_store(settings.database, clock))
        model = summariser = None
        if with_model and settings.has_model:
            from bot.llm.connect import connect  # the SDK takes most of a second to import

            model, utility = await stack.enter_async_context(connect(settings))
            summariser = Summariser(store, Digest(store, utility, Prompts()), clock)
            await summariser.adopt_small_backlogs()
        services = Services(settings, store, clock, Recall(store), model, summariser)
        runner = Runner(services)
        app = App(services, Inbox(services, runner), runner, Upkeep(services, runner))
        stack.push_async_callback(app.wind_down)
        yield app
