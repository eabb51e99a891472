"""Stopping work as soon as something that it has read is erased, by this process or any other."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

Check = Callable[[], Awaitable[bool]]

_CHECK_SECONDS = 0.5


class Erased(Exception):
    pass


async def ensure(intact: Check) -> None:
    if not await intact():
        raise Erased


async def unless_erased(intact: Check, work: Callable[[], Awaitable[T]]) -> T:
    await ensure(intact)
    return await until_erased(intact, work)


async def until_erased(intact: Check, work: Callable[[], Awaitable[T]]) -> T:
    """Like `unless_erased`, for work that has read nothing yet."""
    task = asyncio.ensure_future(work())
    try:
        while not (await asyncio.wait([task], timeout=_CHECK_SECONDS))[0]:
            await ensure(intact)
        result = task.result()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
    await ensure(intact)
    return result


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Run work concurrently like `asyncio.gather`, but cancel the rest if one fails."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
