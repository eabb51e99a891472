"""The tool that offers to close a task or cancel a schedule."""

from typing import Literal

from pydantic import BaseModel, Field

from bot.llm.part import unsourced
from bot.tools.tool import CloseOffer, Tool, ToolContext, ToolOutput
from bot.translation import tr_later


class _Arguments(BaseModel):
    kind: Literal["task", "reminder"]
    words: str = Field("", max_length=200, description="That it contains")


async def _offer(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    told = unsourced("Nothing has changed yet. The asker is shown what matches, if anything does, with buttons.")
    return ToolOutput(told, offers=(CloseOffer(arguments.kind, arguments.words, context.access),))


CLOSE = Tool(
    "close",
    "Offers to close the asker's task, or cancel their reminder.",
    tr_later("looking for it"),
    _Arguments,
    _offer,
    offered=lambda context: context.can_ask,
)
