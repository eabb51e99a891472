"""What Discord said a short while ago, so that it need not be asked again."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

FRESH_SECONDS = 60.0


class Recent(Generic[K, V]):
    """Those who ask at the same time share one call. A failure is not kept."""

    def __init__(self, fetch: Callable[[K], Coroutine[Any, Any, V]], most: int, seconds: float = FRESH_SECONDS) -> None:
        self._fetch = fetch
        self._most = most
        self._seconds = seconds
        self._known: OrderedDict[K, tuple[float, asyncio.Task[V]]] = OrderedDict()

    async def get(self, key: K) -> V:
        if key not in self._known or time.monotonic() - self._known[key][0] > self._seconds:
            self._known[key] = time.monotonic(), (task := asyncio.create_task(self._fetch(key)))
            task.add_done_callback(partial(self._ended, key))
        self._known.move_to_end(key)
        task = self._known[key][1]
        if len(self._known) > self._most:
            self._known.popitem(last=False)
        return await asyncio.shield(task)

    def forget(self, key: K) -> None:
        self._known.pop(key, None)

    def _ended(self, key: K, task: asyncio.Task[V]) -> None:
        if task.cancelled() or task.exception():
            self.forget(key)
