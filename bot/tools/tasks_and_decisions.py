"""The tool that lists a person's open tasks, or the team's decisions."""

from typing import Literal

from pydantic import BaseModel, Field

from bot.context.fit import those_that_fit
from bot.context.markup import section
from bot.errors import ToolError
from bot.llm.part import joined, unsourced
from bot.memory.fact_lines import with_history
from bot.memory.other_forms import decisions_about
from bot.tools.tool import Tool, ToolContext, ToolOutput
from bot.translation import tr_later
from memory_store.records import Fact

_MOST = 40
_EARLIER_VALUES = 3


class _Arguments(BaseModel):
    kind: Literal["tasks", "decisions"]
    about: str = Field("", max_length=200, description="Whose tasks, if not the asker's; or the decisions' topic")


async def _list(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    if arguments.kind == "tasks":
        facts = await _tasks(arguments.about, context)
    else:
        index = await context.recall.index(context.access)
        facts = await decisions_about(context.reader, index, arguments.about, _MOST + 1)
    if not facts:
        none = f"None is on record in {context.render.places}. A model may not have read the talk yet, so search it."
        return ToolOutput(unsourced(none))
    histories = await context.reader.history(facts[:_MOST], _EARLIER_VALUES)
    every = (with_history(context.render, fact, histories[fact.id]) for fact in facts[:_MOST])
    lines = those_that_fit(every, context.reading_tokens // 2)
    more = unsourced("There are more." if len(lines) < len(facts) else "")
    return ToolOutput(joined([section("facts", lines), more]))


async def _tasks(name: str, context: ToolContext) -> list[Fact]:
    reader, asker = context.reader, context.question.asker
    if not name.strip():
        return await reader.open_tasks([asker.person_id] if asker else None)
    if not (members := await reader.members_called(name) or await reader.members_named(f" {name}")):
        raise ToolError(f"Nobody of that name is known in {context.render.places}. For the asker's own, give no name.")
    return await reader.open_tasks({member.person_id for member in members})


TASKS_AND_DECISIONS = Tool(
    "tasks_and_decisions",
    "Lists a person's open tasks, or the decisions made.",
    tr_later("looking up tasks and decisions"),
    _Arguments,
    _list,
    clips_itself=True,
)
