"""Asking to forget in words. The tool only says what to look for, and the asker's button erases."""

from pydantic import BaseModel, Field

from bot.errors import ToolError
from bot.llm.part import unsourced
from bot.tools.tool import ForgetOffer, Tool, ToolContext, ToolOutput, asked_by_a_person
from bot.translation import tr_later
from memory_store.search import analyser


class _Arguments(BaseModel):
    text: str = Field(max_length=200, description="A few words that the messages contain")


async def _forget(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    if not analyser.terms(arguments.text):
        raise ToolError("Nothing was erased. Give `text` as words that the messages contain.")
    told = (
        "Nothing is erased yet. The asker is shown any matches in private, with a button that erases them. "
        "Do not say that you have forgotten anything, and do not repeat it."
    )
    return ToolOutput(unsourced(told), offers=(ForgetOffer(arguments.text),))


FORGET = Tool(
    "forget",
    "Offers the asker a button to erase messages. Never say you forgot.",
    tr_later("looking for what to forget"),
    _Arguments,
    _forget,
    asked_by_a_person,
)
