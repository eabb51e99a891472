"""Awaiting two things at once. The embedding model, the scan of vectors and the database all release the GIL."""

from collections.abc import Awaitable
from typing import Any, TypeVar

from bot.execution.cancellation import together

A = TypeVar("A")
B = TypeVar("B")


async def both(first: Awaitable[A], second: Awaitable[B]) -> tuple[A, B]:
    results: list[Any] = await together([first, second])
    return results[0], results[1]
