"""Counting what one piece of work spends."""

from collections.abc import Awaitable, Callable

from bot.llm.model import Completion, Model, OnText, Request


class Meter:
    """Wraps a model. `before` sees each request first, and may stop it by raising."""

    def __init__(self, model: Model, before: Callable[[Request], Awaitable[None]]) -> None:
        self._model = model
        self._before = before
        self.calls = 0
        self.tokens = 0

    @property
    def room(self) -> int:
        return self._model.room

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        await self._before(request)
        self.calls += 1
        completion = await self._model.complete(request, on_text)
        self.tokens += completion.tokens
        return completion
