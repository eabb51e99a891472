"""The record of all that one answer's models were sent. Erasure and citation rest on it, and nothing else keeps one."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from bot.execution.cancellation import Check, ensure
from bot.llm.model import Completion, Model, OnText, Request
from bot.llm.part import Citable, Part, joined
from memory_store.evidence import Evidence


class Record:
    def __init__(self) -> None:
        self.evidence = Evidence()  # of all requests so far, since what a model wrote may repeat any of them
        self.citable: Mapping[str, Citable] = {}  # in the last request, by mark
        self.seen: Set[Citable] = frozenset()  # in the last request, if the model can go on from there with a tool

    def wrap(self, model: Model, still_valid: Check) -> Model:
        """Return a model that records each request, and sends it only if nothing on record has been erased."""
        return _Recorded(model, self, still_valid)

    def passed_on(self, part: Part) -> None:
        """Record text that goes from one tool to the next with no model between them."""
        self.evidence |= part.evidence

    def _sending(self, request: Request) -> None:
        whole = joined(turn.part for turn in request.turns)
        self.evidence |= whole.evidence
        self.citable, self.seen = whole.citable, whole.shown if request.tools else frozenset()


@dataclass(frozen=True)
class _Recorded:
    model: Model
    record: Record
    still_valid: Check

    @property
    def max_prompt_tokens(self) -> int:
        return self.model.max_prompt_tokens

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        self.record._sending(request)
        await ensure(self.still_valid)
        return await self.model.complete(request, on_text)
