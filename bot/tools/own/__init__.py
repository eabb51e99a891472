"""The operator's own tools: Python functions and MCP servers."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from bot.settings import Settings
from bot.tools.tool import AnyTool


@asynccontextmanager
async def open_own_tools(settings: Settings) -> AsyncIterator[Sequence[AnyTool]]:
    yield ()
