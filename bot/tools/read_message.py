"""Reading on in a message, or in one of the bot's own replies, that the prompt has shortened."""

from dataclasses import replace

from pydantic import BaseModel, Field

from bot.context.markup import fenced
from bot.errors import ToolError
from bot.llm import tokens
from bot.llm.part import Part
from bot.tools.tool import Tool, ToolContext
from memory_store.records import Message


class _Arguments(BaseModel):
    message: str = Field(max_length=20, description="A mark such as m3")
    part: int = Field(1, ge=1)


async def _read(arguments: _Arguments, context: ToolContext) -> Part:
    render = context.render
    message = render.marked(arguments.message.strip("[] "))
    if not isinstance(message, Message):
        raise ToolError("No message has that mark.")
    parts = tokens.split(message.text, context.reading_tokens // 2)
    if arguments.part > len(parts):
        raise ToolError(f"The last part is {len(parts)}.")
    text = f"{render.head(message)}, part {arguments.part} of {len(parts)}:\n{fenced(parts[arguments.part - 1])}"
    return replace(render.showing(message, text), shown={message} if len(parts) == 1 else set())


READ_MESSAGE = Tool(
    "read_message", "Reads all of a shortened message.", "reading a message", _Arguments, _read, clips_itself=True
)
