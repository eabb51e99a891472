"""The interface of a tool, and the context in which it runs."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from bot.config.settings import Settings
from bot.context.recording import Record
from bot.context.render import Renderer
from bot.datasets.session import DataSession
from bot.documents.graph.extraction import KeepRelations
from bot.documents.session import DocumentSession
from bot.embedding.embedder import Embedder
from bot.errors import ToolError
from bot.llm.model import Model, ToolSpec
from bot.llm.part import Part
from bot.llm.question_budget import QuestionBudget
from bot.llm.schemas import portable
from bot.memory.recall import Recall
from bot.translation import tr
from memory_store.answers.offers import NewCall
from memory_store.answers.schedules import NewSchedule
from memory_store.documents.gists import Kind
from memory_store.evidence import Evidence
from memory_store.reader import Reader
from memory_store.records import Channel, Clock, Item, NewNote, Question, ReadAccess

A = TypeVar("A", bound=BaseModel)

_UNSENT = ("title", "default", "anyOf")


@dataclass(frozen=True)
class ScheduleOffer:
    schedule: NewSchedule
    why_this_zone: str
    on_data: str = ""  # Markdown: its queries and what they give now


@dataclass(frozen=True)
class CallOffer:
    call: NewCall
    shown: str  # its arguments, without the operator's secrets


@dataclass(frozen=True)
class ForgetOffer:
    words: str  # that the messages contain


@dataclass(frozen=True)
class NoteOffer:
    note: NewNote
    leaves_private: bool  # it was worded in private or from private text, which not all its readers may see
    item: Item = field(compare=False)
    access: ReadAccess = field(compare=False)  # the asker's


@dataclass(frozen=True)
class CloseOffer:
    kind: str  # "task" or "reminder"
    words: str  # that it contains
    access: ReadAccess = field(compare=False)


Offer = ScheduleOffer | CallOffer | ForgetOffer | NoteOffer | CloseOffer


@dataclass(frozen=True)
class ToolOutput:
    part: Part  # for the model
    notices: tuple[str, ...] = ()  # Markdown for the asker, which is shown whatever the model says
    offers: tuple[Offer, ...] = ()  # changes that wait for the asker's button. A tool makes none itself


class Progress(Protocol):
    def write(self, text: str) -> None:
        """Show the answer so far."""

    def work_on(self, activity: str, *, long: bool = False) -> None:
        """Show the current activity. In a `long` run, also tell the asker how to stop it."""

    def disclose(self, receipt: str) -> None:
        """Tell the asker what is about to leave the bot. It is shown even if the call fails or is cancelled."""


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    """The state of the current question that tools can use. The model chooses none of it."""

    question: Question
    render: Renderer
    record: Record
    data: DataSession
    documents: DocumentSession
    recall: Recall
    embedder: Embedder | None
    clock: Clock
    reader: Reader
    keep_gist: Callable[[Kind, Sequence[int], str], Awaitable[None]]  # so that a second question need not pay again
    keep_relations: KeepRelations
    settings: Settings
    budget: QuestionBudget
    model: Model  # writes the answer; calls to it and to `utility` count against `budget`
    utility: Model
    progress: Progress
    can_ask: bool  # the asker is there to press a button
    about_to_read: Evidence = field(default_factory=Evidence)  # in the request that the tools are offered with

    @property
    def access(self) -> ReadAccess:
        return self.reader.access

    @property
    def reading_tokens(self) -> int:
        """Tokens for a long text in one request."""
        return min(self.model.max_prompt_tokens * 2 // 3, self.settings.memory_tokens)

    @property
    def private_origins(self) -> list[Channel]:
        """The channels that the model has read or is about to, other than the asker's own, that are not public."""
        return private_origins(self.record.evidence | self.about_to_read, self.access)


def private_origins(evidence: Evidence, access: ReadAccess) -> list[Channel]:
    others = (access.by_id[id_] for id_ in evidence.channels_besides(access.home.id))
    return [channel for channel in others if channel.kind != "public"]


def channel_named(context: ToolContext, name: str) -> Channel:
    """Return the channel that the model names, if the asker may read it."""
    wanted = name.strip().removeprefix("#").casefold()
    for channel in context.access.channels:
        if wanted in (channel.name.casefold(), channel.label):
            return channel
    raise ToolError(f"You cannot read a channel of that name. You can read: {context.render.places}.")


def has_documents(context: ToolContext) -> bool:
    return bool(context.documents.count)


def asked_by_a_person(context: ToolContext) -> bool:
    return context.question.origin != "schedule"


def has_data(context: ToolContext) -> bool:
    return bool(context.data.sources)


class AnyTool(Protocol):
    """What every agent needs of a tool."""

    @property
    def spec(self) -> ToolSpec: ...

    @property
    def activity(self) -> str:
        """The text shown to the asker while the tool runs."""

    @property
    def seconds(self) -> float:
        """The timeout of one call."""

    def offered(self, context: ToolContext, /) -> bool:
        """Return whether the tool is available to this asker in this channel."""

    async def call(self, arguments: str, context: ToolContext) -> ToolOutput:
        """Run the tool on the arguments that the model wrote. A ToolError is sent back to the model."""


@dataclass(frozen=True)
class Tool(Generic[A]):
    """A tool whose arguments are a pydantic model."""

    name: str
    description: str
    untranslated_activity: str  # marked with `tr_later`
    arguments: type[A]
    run: Callable[[A, ToolContext], Awaitable[ToolOutput]]
    offered: Callable[[ToolContext], bool] = lambda _: True
    seconds: float = 30
    clips_itself: bool = False  # it limits its result to `reading_tokens`, so the usual cap is not applied

    @property
    def activity(self) -> str:
        return tr(self.untranslated_activity)

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        properties = {
            # Of a choice of types the model is offered the first, since many servers take no `anyOf`.
            name: {k: v for k, v in (field.get("anyOf", [{}])[0] | field).items() if k not in _UNSENT}
            for name, field in schema["properties"].items()
        }
        parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
        return ToolSpec(self.name, self.description, portable(parameters))

    async def call(self, arguments: str, context: ToolContext) -> ToolOutput:
        try:
            return await self.run(self.arguments.model_validate(self._parsed(arguments)), context)
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ToolError(f"Wrong arguments. {problems}") from None

    def _parsed(self, arguments: str) -> dict[str, object]:
        """Parse the arguments as JSON. A bare value becomes the first argument, as small models often mean it."""
        try:
            parsed = json.loads(arguments)
        except (ValueError, RecursionError):
            if arguments.lstrip().startswith("{"):
                raise ToolError("The arguments are not valid JSON.") from None
            parsed = arguments
        if isinstance(parsed, dict):
            return {name: value for name, value in parsed.items() if value not in (None, "")}
        return dict.fromkeys(list(self.arguments.model_fields)[:1], str(parsed))
