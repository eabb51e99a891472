"""Reading on in a message, or in one of the bot's own replies, that the prompt has shortened."""

from dataclasses import replace

from pydantic import BaseModel, Field

from bot.context.markup import fenced
from bot.documents.text_files import text_file
from bot.errors import ToolError
from bot.llm import tokens
from bot.tools.tool import Tool, ToolContext, ToolOutput
from bot.translation import tr_later
from memory_store.evidence import Evidence
from memory_store.records import Message


class _Arguments(BaseModel):
    message: str = Field(max_length=20, description="A mark such as m3")
    part: int = Field(1, ge=1)


async def _read(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    render = context.render
    message = render.marked(arguments.message.strip("[] "))
    if not isinstance(message, Message):
        raise ToolError("No message has that mark.")
    posted = await context.reader.attachments(message.channel_id, [message.external_id])
    items = await context.reader.brought_by([each.id for each in posted]) if posted else []
    files = [file for item in items if (file := await text_file(context.reader, item))]
    whole = "\n\n".join([message.text, *(f"{file.passages[0].document}:\n{file.text}" for file in files)])
    parts = tokens.split(whole, context.reading_tokens // 2)
    if arguments.part > len(parts):
        raise ToolError(f"The last part is {len(parts)}.")
    text = f"{render.head(message)}, part {arguments.part} of {len(parts)}:\n{fenced(parts[arguments.part - 1])}"
    evidence = Evidence.of(message, *(passage for file in files for passage in file.passages))
    return ToolOutput(
        replace(render.showing(message, text), evidence=evidence, shown={message} if len(parts) == 1 else set())
    )


READ_MESSAGE = Tool(
    "read_message",
    "Reads all of a message, with its pasted files.",
    tr_later("reading a message"),
    _Arguments,
    _read,
    clips_itself=True,
)
