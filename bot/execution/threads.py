"""A few threads for work on large arrays. The allocator keeps memory for each thread, so more would only take more."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

R = TypeVar("R")
Arguments = TypeVarTuple("Arguments")


class Threads:
    def __init__(self, count: int, name: str) -> None:
        self._executor = ThreadPoolExecutor(count, name)

    async def run(self, work: Callable[[*Arguments], R], *arguments: *Arguments) -> R:
        return await asyncio.get_running_loop().run_in_executor(self._executor, work, *arguments)
