"""What a tool is."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from bot.datasets.desk import Desk
from bot.documents.stacks import Stacks
from bot.embedding.embedder import Embedder
from bot.errors import ToolError
from bot.llm.model import ToolSpec
from bot.memory.recall import Recall
from bot.memory.sources import Sources
from memory_store.records import Clock, Question, Reach

A = TypeVar("A", bound=BaseModel)

_UNSENT = ("title", "default", "anyOf")


@dataclass(frozen=True)
class ToolContext:
    """What a tool may know of the question at hand. None of it is the model's to choose."""

    question: Question
    reach: Reach
    sources: Sources
    desk: Desk
    stacks: Stacks
    recall: Recall
    embedder: Embedder | None
    clock: Clock


def has_data(context: ToolContext) -> bool:
    return bool(context.desk.sources)


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    activity: str  # shown to the asker while it runs
    arguments: type[A]
    run: Callable[[A, ToolContext], Awaitable[str]]
    offered: Callable[[ToolContext], bool] = lambda _: True

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        properties = {
            # Of a choice of types the model is offered the first, since many servers take no `anyOf`.
            name: {k: v for k, v in (field.get("anyOf", [{}])[0] | field).items() if k not in _UNSENT}
            for name, field in schema["properties"].items()
        }
        parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
        return ToolSpec(self.name, self.description, parameters)

    async def call(self, arguments: str, context: ToolContext) -> str:
        try:
            return await self.run(self.arguments.model_validate(self._parsed(arguments)), context)
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ToolError(f"Wrong arguments. {problems}") from None

    def _parsed(self, arguments: str) -> dict[str, object]:
        """A bare value is taken as the first argument, as small models often mean it."""
        try:
            parsed = json.loads(arguments)
        except ValueError:
            if arguments.lstrip().startswith("{"):
                raise ToolError("The arguments are not valid JSON.") from None
            parsed = arguments
        if isinstance(parsed, dict):
            return {name: value for name, value in parsed.items() if value not in (None, "")}
        return dict.fromkeys(list(self.arguments.model_fields)[:1], str(parsed))
