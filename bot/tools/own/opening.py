"""Starting the operator's tools, and stopping them again."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec

from bot.config.settings import Settings
from bot.errors import needs_extra
from bot.tools.own.config import Entry, read_entries
from bot.tools.own.functions import Functions
from bot.tools.own.tool import OwnTool, Provider
from bot.tools.tool import AnyTool


@asynccontextmanager
async def open_own_tools(settings: Settings, built_in: Sequence[AnyTool]) -> AsyncIterator[Sequence[OwnTool]]:
    entries = read_entries(settings.tools_file) if settings.tools_file else []
    providers = [_provider(entry, settings) for entry in entries]
    async with AsyncExitStack() as stack:
        for provider in providers:
            stack.push_async_callback(provider.close)
        # Concurrently, so that the timeouts of unresponsive servers do not add up.
        outcomes = await asyncio.gather(*(provider.start() for provider in providers), return_exceptions=True)
        tools: list[OwnTool] = []
        for entry, provider, outcome in zip(entries, providers, outcomes, strict=True):
            if isinstance(outcome, BaseException):
                raise outcome
            tools += [OwnTool(name, entry, provider, settings) for name in _chosen(entry, provider)]
        _check_names(tools, built_in)
        yield tools


def _provider(entry: Entry, settings: Settings) -> Provider:
    if not entry.is_server:
        return Functions(entry, settings.file_memory_mb)
    if not find_spec("mcp"):
        raise entry.fault(needs_extra("An MCP server", "mcp"))
    from bot.tools.own.server import Server

    return Server(entry)


def _chosen(entry: Entry, provider: Provider) -> Sequence[str]:
    """Return the names of the tools to offer. A server's must be listed, so that an update cannot add any."""
    available = f" It has: {', '.join(provider.specs)}." if provider.specs else ""
    if entry.is_server and not entry.tools:
        raise entry.fault(f'Name the tools to offer, as in tools = ["search"].{available}')
    if provider.specs and (unknown := [name for name in entry.tools if name not in provider.specs]):
        raise entry.fault(f"It has no tool {unknown[0]}, so correct `tools`.{available}")
    chosen = list(dict.fromkeys(entry.tools or provider.specs))
    if entry.unattended != "*" and (unknown := [name for name in entry.unattended if name not in ("*", *chosen)]):
        raise entry.fault(f"It offers no tool {unknown[0]}, so correct `unattended`. It offers: {', '.join(chosen)}.")
    return chosen


def _check_names(tools: Sequence[OwnTool], built_in: Sequence[AnyTool]) -> None:
    owners = dict.fromkeys((tool.spec.name for tool in built_in), "a built-in tool")
    for tool in tools:
        if tool.name in owners:
            raise tool.entry.fault(f"The name {tool.name} is taken by {owners[tool.name]}. Rename one of them.")
        owners[tool.name] = f"a tool of [{tool.entry.name}]"
