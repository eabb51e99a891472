"""Counting what one piece of work spends."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.llm.model import Completion, Model, OnText, Request


@dataclass
class Meter:
    """`before` sees each request first, and may stop it by raising."""

    before: Callable[[Request], Awaitable[None]]
    calls: int = 0
    tokens: int = 0

    def wrap(self, model: Model) -> Model:
        return _Metered(model, self)


@dataclass(frozen=True)
class _Metered:
    model: Model
    meter: Meter

    @property
    def room(self) -> int:
        return self.model.room

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        await self.meter.before(request)
        self.meter.calls += 1
        completion = await self.model.complete(request, on_text)
        self.meter.tokens += completion.tokens
        return completion
