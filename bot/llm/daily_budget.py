"""The daily token budgets, and the limit on the rate of questions. Every model call is charged and masked here."""

import asyncio
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from bot.config.settings import Settings
from bot.llm import tokens
from bot.llm.model import Completion, LimitReached, Model, ModelError, NamedModel, OnText, Request, UnusableReply
from bot.metrics import Metrics
from bot.translation import tr, tr_later, tr_n
from memory_store.answers.usage import DAY, Use
from memory_store.records import TERMINAL, Channel, Clock, Question, StoreError
from memory_store.secrets.setting import masks_secrets
from memory_store.store import Store

Purpose = Literal["answers", "memory", "graph"]

Whose = Literal["My", "This channel's", "Your"]
_BACKGROUND_SHARE = 0.8  # of a budget, so that a backlog cannot take all from the questions
_MINUTE = 60
_HOLD_SECONDS, _RENEWAL_SECONDS = 30, 10
_POLL_SECONDS = 0.1  # between checks for tokens that the calls under way have released
_USED_UP: dict[Whose, str] = {
    "My": tr_later("My budget of tokens for today is used up, so I write no answers until midnight UTC."),
    "This channel's": tr_later(
        "This channel's budget of tokens for today is used up, so I write no answers until midnight UTC."
    ),
    "Your": tr_later("Your budget of tokens for today is used up, so I write no answers until midnight UTC."),
}


@dataclass(frozen=True)
class Allowance:
    payer: str
    whose: Whose
    setting: str
    tokens: int


class DailyBudget:
    def __init__(self, store: Store, settings: Settings, clock: Clock, metrics: Metrics) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._metrics = metrics
        self.limits_met: dict[int | None, LimitReached] = {}  # by channel, the last that stopped a call

    def budgets(self, channel: Channel | None, person_id: str | None = None) -> list[Allowance]:
        """Return the budgets that apply to a call. At the terminal, the operator has only the installation's."""
        settings = self._settings
        found = [Allowance("all", "My", "LOREBOT_DAILY_TOKENS", settings.daily_tokens)]
        if channel and channel.platform != TERMINAL:
            setting, most = "LOREBOT_DAILY_TOKENS_PER_CHANNEL", settings.daily_tokens_per_channel
            found.append(Allowance(f"channel {channel.id}", "This channel's", setting, most))
            if person_id:
                setting, most = "LOREBOT_DAILY_TOKENS_PER_PERSON", settings.daily_tokens_per_person
                found.append(Allowance(f"person {channel.platform} {person_id}", "Your", setting, most))
        return found

    def charging(
        self,
        model: NamedModel,
        purpose: Purpose,
        channel: Channel | None,
        person_id: str | None = None,
        *,
        by_operator: bool = False,
    ) -> Model:
        budgets = self.budgets(None if by_operator else channel, person_id)
        # What is written in the background is read in other channels too.
        masks = purpose != "answers" or channel is None or masks_secrets(channel)
        return _Charged(self, model, purpose, channel.id if channel else None, budgets, masks)

    async def check_rate(self, question: Question) -> None:
        most = self._settings.questions_per_minute
        if question.asker and await self._store.usage.count_question(question, question.asker, _MINUTE) >= most:
            raise LimitReached(
                "Its asker reached LOREBOT_QUESTIONS_PER_MINUTE.",
                tr_n(
                    "You have asked more than {n} question in a minute, so I write no answers until you slow down.",
                    "You have asked more than {n} questions in a minute, so I write no answers until you slow down.",
                    most,
                ),
                f"rate {question.asker.person_id}",
                self._clock() + _MINUTE,
            )

    async def should_announce(self, limit: LimitReached, question: Question) -> bool:
        """Whether to announce a limit. Each channel is told once, and so is each person who asks there in private."""
        privately = f" to {question.asker.id}" if question.origin == "private" and question.asker else ""
        return await self._store.notices.claim(f"{limit.name} in {question.channel.id}{privately}", limit.until)

    async def complete(self, charged: "_Charged", request: Request, on_text: OnText | None) -> Completion:
        call, size, so_far = uuid.uuid4().hex, request.tokens, ""
        use: Use | None = None  # a call that is interrupted, or gives nothing usable, is still paid for
        renewing = asyncio.create_task(self._renew(call))

        def note(text: str) -> None:
            nonlocal so_far
            so_far = text
            if on_text:
                on_text(text)

        try:
            await self._hold(call, charged, size)
            use = Use(charged.channel_id, charged.purpose, charged.model.name, 1, size, 0)
            completion = await charged.model.complete(request, note)
            use = replace(use, read=completion.tokens - completion.written, written=completion.written)
            use = replace(use, cache_read=completion.cache_read, cache_written=completion.cache_written)
        except ModelError as error:
            self._metrics.model_failures.inc(not isinstance(error, LimitReached))
            use = use if so_far or isinstance(error, UnusableReply) else None
            if use and isinstance(error, UnusableReply) and error.truncated:  # reasoning used up the output limit
                use = replace(use, written=min(self._settings.answer_tokens, charged.max_prompt_tokens // 3))
            raise
        finally:
            renewing.cancel()
            if use:
                use = replace(use, written=use.written or tokens.count(so_far))
                self._metrics.used(use)
            await asyncio.shield(self._store.usage.settle(call, [budget.payer for budget in charged.budgets], use))
        return completion

    async def _renew(self, call: str) -> None:
        """Keep renewing a call's reservation. It lapses otherwise, so that a killed process blocks nobody."""
        while True:
            await asyncio.sleep(_RENEWAL_SECONDS)
            with suppress(StoreError):
                await self._store.usage.renew(call, _HOLD_SECONDS)

    async def _hold(self, call: str, charged: "_Charged", size: int) -> None:
        """Reserve the most tokens that a call could use, so that a budget is overdrawn by one answer at most."""
        settings, share = self._settings, 1 if charged.purpose == "answers" else _BACKGROUND_SHARE
        budgets = {budget.payer: budget.tokens * share for budget in charged.budgets}
        while short := await self._store.usage.hold(call, budgets, size, size + settings.answer_tokens, _HOLD_SECONDS):
            if short.for_today:
                budget = next(budget for budget in charged.budgets if budget.payer == short.payer)
                self.limits_met[charged.channel_id] = LimitReached(
                    f"{budget.setting} leaves nothing for {charged.purpose} until midnight UTC.",
                    tr(_USED_UP[budget.whose]),
                    budget.payer,
                    (self._clock() // DAY + 1) * DAY,
                )
                raise self.limits_met[charged.channel_id]
            await asyncio.sleep(_POLL_SECONDS)


@dataclass(frozen=True)
class _Charged:
    daily_budget: DailyBudget
    model: NamedModel
    purpose: Purpose
    channel_id: int | None
    budgets: list[Allowance]
    masks: bool

    @property
    def max_prompt_tokens(self) -> int:
        return self.model.max_prompt_tokens

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        if self.masks:
            request = replace(request, turns=tuple(replace(turn, part=turn.part.masked()) for turn in request.turns))
        return await self.daily_budget.complete(self, request, on_text)
