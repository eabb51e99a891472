"""What a tool is."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from bot.errors import ToolError
from bot.llm.model import ToolSpec
from bot.memory.recall import Recall
from bot.memory.sources import Sources
from memory_store.records import Clock, Question, Reach

A = TypeVar("A", bound=BaseModel)


@dataclass(frozen=True)
class ToolContext:
    """What a tool may know of the question at hand. None of it is the model's to choose."""

    question: Question
    reach: Reach
    sources: Sources
    recall: Recall
    clock: Clock


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    activity: str  # shown to the asker while it runs
    arguments: type[A]
    run: Callable[[A, ToolContext], Awaitable[str]]

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        properties = {
            name: {key: value for key, value in field.items() if key not in ("title", "default")}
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
