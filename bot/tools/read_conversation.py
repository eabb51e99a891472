"""Reading the whole conversation around a message."""

from pydantic import BaseModel, Field

from bot.context.markup import section
from bot.context.transcript import Transcript
from bot.errors import ToolError
from bot.tools.tool import Tool, ToolContext, ToolOutput
from bot.translation import tr_later
from memory_store.records import Message


class _Arguments(BaseModel):
    message: str = Field(max_length=500, description="A mark such as m3, or a message's link")


async def _read(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    wanted, room = arguments.message.strip("[]<> \n"), context.reading_tokens // 2
    message = context.render.marked(wanted) or await context.reader.at_link(wanted)
    excerpt = isinstance(message, Message) and await context.recall.around(context.access, message, room)
    if not excerpt:
        raise ToolError(f"No message that you may read has that mark or link. You can read: {context.render.places}.")
    return ToolOutput(section("messages", Transcript(context.render, room, with_times=True).fill([excerpt])))


READ_CONVERSATION = Tool(
    "read_conversation",
    "Reads the conversation around a message, in order. Use it to fill a gap, or to open a link to a message.",
    tr_later("reading the conversation"),
    _Arguments,
    _read,
    clips_itself=True,
)
