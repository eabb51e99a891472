"""The protocol for language models, with its requests, completions and errors."""

import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol

from bot.llm import tokens
from bot.llm.part import Part, joined
from bot.translation import tr, tr_later

TOKENS_PER_TURN = 6
_MOST_BREAKPOINTS = 4  # that OpenAI writes for one request


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON schema

    @property
    def definition(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "parameters": self.parameters}

    @cached_property
    def tokens(self) -> int:
        return tokens.count(f"{self.name} {self.description}") + len(json.dumps(self.parameters)) // 3


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON, if the model got it right


@dataclass(frozen=True)
class Turn:
    role: Literal["system", "user", "assistant", "tool"]
    part: Part
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""  # the call that a tool's turn answers
    replay: tuple[Mapping[str, Any], ...] = ()  # the service's own record of an assistant's turn

    @property
    def text(self) -> str:
        return self.part.text

    @property
    def tokens(self) -> int:
        calls = sum(TOKENS_PER_TURN + tokens.count(call.name + call.arguments) for call in self.calls)
        return TOKENS_PER_TURN + self.part.tokens + calls


def tokens_in(turns: Iterable[Turn]) -> int:
    return sum(turn.tokens for turn in turns)


def alternating(turns: Iterable[Turn]) -> list[Turn]:
    """Join each run of turns of one role, since some chat templates demand that roles alternate."""
    runs = (list(run) for _, run in itertools.groupby(turns, lambda turn: turn.role))
    return [replace(run[0], part=joined((turn.part for turn in run), "\n\n")) for run in runs]


@dataclass(frozen=True)
class Request:
    turns: tuple[Turn, ...]
    tools: tuple[ToolSpec, ...] = ()
    schema: Mapping[str, Any] | None = None  # of the JSON that is wanted

    @property
    def tokens(self) -> int:
        return tokens_in(self.turns) + sum(tool.tokens for tool in self.tools)

    @property
    def breakpoints(self) -> list[int]:
        """The turns after which a prompt cache pays: the instructions, and the last user turns before the question.

        The question's turn holds what was found for it, and no later question repeats that. Each question adds a user
        turn, so the breakpoint that the one before it wrote is still among these.
        """
        earlier = [n for n, turn in enumerate(self.turns) if turn.role in ("system", "user")][:-1]
        return earlier[:1] + earlier[1:][1 - _MOST_BREAKPOINTS :]

    @property
    def has_pictures(self) -> bool:
        return any(turn.part.pictures for turn in self.turns)


@dataclass(frozen=True)
class Completion:
    turn: Turn
    _: KW_ONLY
    tokens: int = 0  # in and out; 0 if the service did not say
    truncated: bool = False  # it ran into the limit on output
    written: int = 0  # how many of the tokens are output
    cache_read: int = 0  # how many of the input came from the service's prompt cache
    cache_written: int = 0  # and how many were written to it


OnText = Callable[[str], None]


class Model(Protocol):
    @property
    def max_prompt_tokens(self) -> int:
        """The most tokens that a request may hold, so that there is space left to answer it."""

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        """Make one call. While it runs, `on_text` is given all the visible text so far."""


class NamedModel(Model, Protocol):
    @property
    def name(self) -> str: ...


class ModelError(Exception):
    """A model call failed. The text is for the log, and `plain` is a translated sentence for the person in chat."""

    plain = tr_later("The model service failed.")

    def __init__(self, detail: str, plain: str | None = None) -> None:
        super().__init__(detail)
        self.plain = plain or tr(self.plain)


class ContextOverflow(ModelError):
    plain = tr_later("That is more than the model can read at once.")


class ToolsRefused(ModelError):
    plain = tr_later("The model service does not accept tools.")


class ImagesRefused(ModelError):
    plain = tr_later("The model cannot see images.")


class UnusableReply(ModelError):
    plain = tr_later("The model gave no usable answer.")

    def __init__(self, detail: str, plain: str | None = None, *, truncated: bool = False) -> None:
        super().__init__(detail, plain)
        self.truncated = truncated  # it reached the output limit before it wrote an answer


class LimitReached(ModelError):
    """A limit prevented the call. `name` identifies the limit, and `until` is when it lifts."""

    def __init__(self, detail: str, plain: str, name: str, until: float) -> None:
        super().__init__(detail, plain)
        self.name, self.until = name, until
