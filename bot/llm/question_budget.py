"""One question's budget of model calls, tokens and time, and what it has spent."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from bot.config.settings import Settings
from bot.llm.model import Completion, LimitReached, Model, ModelError, OnText, Request
from bot.translation import tr_later

_KEPT_FOR_THE_ANSWER = 0.2


class OverBudget(ModelError):
    plain = tr_later("That took more than one question may.")


class QuestionBudget:
    """Counts and limits one question's calls."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._start = time.monotonic()
        self.calls = 0
        self.tokens = 0

    def wrap(self, model: Model) -> Model:
        return _Budgeted(model, self)

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._settings.question_seconds) as limit:
                yield
        except TimeoutError:
            if limit.expired():
                raise OverBudget("The question reached LOREBOT_QUESTION_SECONDS.") from None
            raise

    def affords(self, calls: int = 1) -> bool:
        """Whether so many calls would still leave enough to write the answer."""
        settings, usable = self._settings, 1 - _KEPT_FOR_THE_ANSWER
        in_time = time.monotonic() - self._start < settings.question_seconds * usable
        has_tokens = self.tokens < settings.question_tokens * usable
        return in_time and has_tokens and self.calls + calls < settings.question_calls

    def charge(self) -> None:
        """Count a call, or raise OverBudget. It counts before any await, so that concurrent calls cannot overdraw."""
        if self.calls >= self._settings.question_calls or self.tokens >= self._settings.question_tokens:
            raise OverBudget("The question reached LOREBOT_QUESTION_CALLS or LOREBOT_QUESTION_TOKENS.")
        self.calls += 1


@dataclass(frozen=True)
class _Budgeted:
    model: Model
    budget: QuestionBudget

    @property
    def max_prompt_tokens(self) -> int:
        return self.model.max_prompt_tokens

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        self.budget.charge()
        try:
            completion = await self.model.complete(request, on_text)
        except LimitReached:
            self.budget.calls -= 1
            raise
        except ModelError:
            self.budget.tokens += request.tokens  # a service may well charge for it
            raise
        self.budget.tokens += completion.tokens
        return completion
