"""An MCP server, over stdio or Streamable HTTP. It is watched, and connected again when it fails."""

import asyncio
import json
import logging
import os
import shutil
from collections.abc import AsyncIterator, Mapping, Set
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError
from mcp.types import CallToolResult, EmbeddedResource, ResourceLink, TextContent, TextResourceContents, Tool

from bot.errors import ToolError
from bot.llm.model import ToolSpec
from bot.tools.own.config import Entry
from bot.tools.own.process import ToolResult
from bot.tools.own.tool import START_SECONDS

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 300.0  # seconds before the next attempt, doubling
CHECK_SECONDS = 60


class Server:
    """The connection to one server. A single task owns it, since the SDK must be entered and exited in one."""

    def __init__(self, entry: Entry) -> None:
        self.specs: Mapping[str, ToolSpec] = {}
        self.read_only: Set[str] = frozenset()
        self._entry = entry
        self._client: Client | None = None
        self._task: asyncio.Task[None] | None = None
        self._cancel_scope = anyio.CancelScope()  # the SDK stops its child process on this, but not on Task.cancel
        self._tried, self._call_failed = asyncio.Event(), asyncio.Event()
        self._pause = FIRST_PAUSE
        for name in ("mcp", "client"):  # the SDK's errors quote addresses, and whatever a server printed
            logging.getLogger(name).setLevel(logging.CRITICAL)

    async def start(self) -> None:
        """Connect in the background and wait for the first attempt. Only a missing program is an error."""
        if self._entry.command:
            program = self._entry.command[0]
            if not shutil.which(self._entry.folder / program if "/" in program else program, path=self._path):
                raise self._entry.fault(f"There is no program {program}. Install it, or give its full path.")
        self._task = asyncio.create_task(self._stay_connected())
        await self._tried.wait()

    async def close(self) -> None:
        self._cancel_scope.cancel()
        if self._task:
            await self._task

    async def run(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        """Call a tool. A failed call is never retried, since it may have had its effect."""
        if self._client is None:
            raise ToolError("The tool's server is down. Do not try it again now.")
        try:
            async with asyncio.timeout(self._entry.seconds):
                result = await self._client.call_tool(name, arguments)
        except Exception as error:
            self._call_failed.set()
            if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError | RequestTimeoutError):
                return ToolResult(error.error.message, failed=True)
            problem = f"took over {self._entry.seconds:g} s" if isinstance(error, TimeoutError) else "failed"
            raise ToolError(f"The tool's server {problem}. It may have done part of the work.") from None
        return ToolResult(_text_of(result), result.is_error)

    @property
    def _path(self) -> str | None:
        return self._entry.env.get("PATH")

    async def _stay_connected(self) -> None:
        remedy = "Run its command by hand to see why" if self._entry.command else "Check its url and headers"
        with self._cancel_scope:
            while True:
                try:
                    await self._serve()
                except Exception as error:
                    message = "The MCP server [%s] in LOREBOT_TOOLS_FILE is down (%s). %s. Trying again in %g s."
                    log.warning(message, self._entry.name, _cause(error), remedy, self._pause)
                self._tried.set()
                await asyncio.sleep(self._pause)
                self._pause = min(2 * self._pause, LONGEST_PAUSE)

    async def _serve(self) -> None:
        """Connect, then list the tools as a health check: at intervals, and after each failed call."""
        with anyio.fail_after(START_SECONDS) as timeout:
            async with self._connected() as client:
                try:
                    while True:
                        self._call_failed.clear()
                        tools, self._client = await _listed(client), client
                        self.specs = {t.name: ToolSpec(t.name, t.description or "", t.input_schema) for t in tools}
                        self.read_only = {t.name for t in tools if t.annotations and t.annotations.read_only_hint}
                        self._tried.set()
                        timeout.deadline = float("inf")
                        with anyio.move_on_after(CHECK_SECONDS) as wait:
                            await self._call_failed.wait()
                        if wait.cancelled_caught:  # only now, so that a server that dies at once still backs off
                            self._pause = FIRST_PAUSE
                        timeout.deadline = anyio.current_time() + START_SECONDS
                finally:
                    self.specs, self._client = {}, None

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Client]:
        entry = self._entry
        async with AsyncExitStack() as stack:
            if entry.command:
                program, *arguments = entry.command
                parameters = StdioServerParameters(command=program, args=arguments, env=entry.env, cwd=entry.folder)
                # What a server prints may hold its secrets or people's words, and the logs hold neither.
                nowhere = stack.enter_context(await asyncio.to_thread(open, os.devnull, "w"))
                transport = stdio_client(parameters, nowhere)
            else:
                http = await stack.enter_async_context(httpx2.AsyncClient(headers=entry.headers, timeout=None))
                transport = streamable_http_client(entry.url or "", http_client=http)
            yield await stack.enter_async_context(Client(transport, cache=None))


async def _listed(client: Client) -> list[Tool]:
    tools: list[Tool] = []
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools


def _text_of(result: CallToolResult) -> str:
    parts = []
    for block in result.content:
        match block:
            case TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text)):
                parts.append(text)
            case ResourceLink():
                parts.append(f"{block.name}: {block.uri}")
            case _:
                parts.append(f"({block.type}, which cannot be shown)")
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts)


def _cause(error: BaseException) -> str:
    """Return an error's type alone, since its message may quote the URL or a header."""
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else type(error).__name__
