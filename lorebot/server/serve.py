"""Serves every configured platform until SIGINT or SIGTERM."""

import asyncio
import gc
import importlib
import logging
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from bot.config.settings import Settings
from bot.platform import Connection
from lorebot.app import App, open_app
from lorebot.server.mcp_extra import require_sdk

log = logging.getLogger(__name__)

GRACE_SECONDS = 7  # Docker kills a process ten seconds after asking it to stop
ADD_A_MODEL = (
    "No language model is set up, so I answer by quoting what I remember. To add one, put OPENAI_API_KEY in .env, "
    "or OPENAI_BASE_URL for a local server such as Ollama."
)


def platforms_in(settings: Settings) -> list[str]:
    tokens = {
        "slack": settings.slack_bot_token or settings.slack_app_token or settings.slack_signing_secret,
        "discord": settings.discord_token,
    }
    return [name for name, token in tokens.items() if token]


@asynccontextmanager
async def serving(app: App, *, events: bool = True) -> AsyncIterator[list[Connection]]:
    from lorebot.server.health import health_routes  # the terminal has no use for a web server

    settings = app.services.settings
    async with AsyncExitStack() as stack:
        made: dict[str, Connection | None] = dict.fromkeys(platforms_in(settings))
        await stack.enter_async_context(health_routes(app.services, made))
        if settings.mcp_port and events:  # a worker may share the bot's settings and machine
            require_sdk("LOREBOT_MCP_PORT")
            from lorebot.server.mcp_http import mcp_route

            await stack.enter_async_context(mcp_route(app.services, made))
        try:
            for name in made:
                adapter = importlib.import_module(f"adapters.{name}.connection")  # only the SDKs in use are loaded
                connecting = adapter.connect(settings, app.inbox) if events else adapter.connect_for_replies(settings)
                made[name] = await stack.enter_async_context(connecting)
            app.periodic_jobs.start(connections := list(filter(None, made.values())), GRACE_SECONDS)
            yield connections
        finally:
            await app.wind_down(GRACE_SECONDS)  # while answers can still be posted


async def serve(settings: Settings, *, events: bool = True) -> None:
    serving_task = asyncio.create_task(_serve(settings, events))
    loop = asyncio.get_running_loop()

    def stop() -> None:
        if not serving_task.cancelling():
            log.info("Stopping")
            serving_task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    await asyncio.wait([serving_task])
    if not serving_task.cancelled():
        serving_task.result()


async def _serve(settings: Settings, events: bool) -> None:
    async with (
        open_app(settings, serving=True) as app,
        app.services.store.serving_lock(),
        serving(app, events=events) as connections,
    ):
        sys.setswitchinterval(0.0005)  # the store's writer must win the GIL back after each statement
        gc.freeze()  # or each full collection would scan the SDKs' objects, and delay an answer
        log.info("Memory is in %s", settings.database)
        if app.services.models is None:
            log.warning(ADD_A_MODEL)
        lifelines = [connection.lifeline for connection in connections if connection.lifeline]
        ended, _ = await asyncio.wait([*lifelines, asyncio.Future[None]()], return_when=asyncio.FIRST_COMPLETED)
        ended.pop().result()
