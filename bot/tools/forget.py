"""Asking to forget in words. The tool only notes what to look for, and `forget_offers` makes the offer."""

from pydantic import BaseModel, Field

from bot.errors import ToolError
from bot.llm.part import Part, unsourced
from bot.tools.tool import Tool, ToolContext, asked_by_a_person
from memory_store.search import analyser

_MOST_SEARCHES = 3


class _Arguments(BaseModel):
    text: str = Field(max_length=200, description="A few words that the messages contain")


async def _forget(arguments: _Arguments, context: ToolContext) -> Part:
    if not analyser.terms(arguments.text):
        raise ToolError("Nothing was erased. Give `text` as words that the messages contain.")
    if len(context.to_forget) >= _MOST_SEARCHES:
        raise ToolError("Nothing was erased. The asker can use /memory forget TEXT for the rest.")
    context.to_forget.append(arguments.text)
    return unsourced(
        "Nothing is erased yet. The asker is shown any matches in private, with a button that erases them. "
        "Do not say that you have forgotten anything, and do not repeat it."
    )


FORGET = Tool(
    "forget",
    "Offers the asker a button to erase messages. Never say you forgot.",
    "looking for what to forget",
    _Arguments,
    _forget,
    asked_by_a_person,
)
