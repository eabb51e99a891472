"""A module of the operator's functions. Its code runs in child processes, and never in the bot's."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Set
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

from bot.errors import InputError, ToolError
from bot.execution.child_process import ChildProcess
from bot.llm.model import ToolSpec
from bot.tools.own.config import Entry
from bot.tools.own.process import Origin, ToolResult, call, describe
from bot.tools.own.tool import START_SECONDS

log = logging.getLogger(__name__)

_PROCESSES = 4  # for one module. More than one is started only when calls overlap


class Functions:
    def __init__(self, entry: Entry, megabytes: int) -> None:
        self.specs: Mapping[str, ToolSpec] = {}
        self.read_only: Set[str] = frozenset()
        self._entry = entry
        self._origin = Origin(entry.name, entry.module, entry.folder, tuple(entry.env.items()))
        self._all = [ChildProcess(megabytes) for _ in range(_PROCESSES)]
        self._idle = asyncio.LifoQueue[ChildProcess]()  # so that one that has already started is used first
        for child in self._all:
            self._idle.put_nowait(child)

    async def start(self) -> None:
        try:
            async with self._process() as child:
                self.specs = await child.run(partial(describe, self._origin), START_SECONDS)
        except InputError as error:
            raise self._entry.fault(str(error)) from None

    async def run(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        try:
            async with self._process() as child:
                # A new process imports the module first, which must not count against the function's time.
                await child.run(partial(describe, self._origin), START_SECONDS)
                outcome, trace = await child.run(partial(call, self._origin, name, arguments), self._entry.seconds)
        except InputError:
            problem = f"It crashed, or was stopped after {self._entry.seconds:g} s."
            log.warning("The tool %s gave no result. %s", name, problem)
            raise ToolError(f"The tool gave no result. {problem} It may have done part of its work.") from None
        if trace:
            log.warning("The tool %s raised %s", name, trace)
        return outcome

    async def close(self) -> None:
        async with AsyncExitStack() as stack:
            for child in self._all:
                stack.push_async_exit(child.__aexit__)

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[ChildProcess]:
        child = await self._idle.get()
        try:
            yield child
        finally:
            self._idle.put_nowait(child)
