"""The protocol for language models, with its requests, completions and errors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON schema


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON, if the model got it right


@dataclass(frozen=True)
class Turn:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""  # the call that a tool's turn answers
    replay: tuple[Mapping[str, Any], ...] = ()  # the service's own record of an assistant's turn
    images: tuple[str, ...] = ()  # as data URLs


@dataclass(frozen=True)
class Request:
    turns: tuple[Turn, ...]
    tools: tuple[ToolSpec, ...] = ()
    schema: Mapping[str, Any] | None = None  # of the JSON that is wanted


@dataclass(frozen=True)
class Completion:
    turn: Turn
    tokens: int = 0  # in and out; 0 if the service did not say
    truncated: bool = False  # it ran into the limit on output
    written: int = 0  # how many of the tokens are output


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
    """A model call failed. The text is for the log, and `plain` is one sentence for the person in chat."""

    plain = "The model service failed."

    def __init__(self, detail: str, plain: str | None = None) -> None:
        super().__init__(detail)
        self.plain = plain or self.plain


class ContextOverflow(ModelError):
    plain = "That is more than the model can read at once."


class ToolsRefused(ModelError):
    plain = "The model service does not accept tools."


class ImagesRefused(ModelError):
    plain = "The model cannot see images."


class UnusableReply(ModelError):
    plain = "The model gave no usable answer."

    def __init__(self, detail: str, plain: str | None = None, *, truncated: bool = False) -> None:
        super().__init__(detail, plain)
        self.truncated = truncated  # it reached the output limit before it wrote an answer


class LimitReached(ModelError):
    """A limit prevented the call. `name` identifies the limit, and `until` is when it lifts."""

    def __init__(self, detail: str, plain: str, name: str, until: float) -> None:
        super().__init__(detail, plain)
        self.name, self.until = name, until
