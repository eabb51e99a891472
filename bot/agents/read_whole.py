"""The tool that reads a whole file or thread with the gist agent."""

from pydantic import BaseModel, Field

from bot.agents import gist
from bot.context.markup import as_question
from bot.documents.formats import captions
from bot.llm.part import unsourced
from bot.tools.tool import Tool, ToolContext, ToolOutput
from bot.translation import tr_later


class _Arguments(BaseModel):
    question: str = Field(max_length=1000)
    file: str = Field("", max_length=200, description="Its name; leave it out for this thread")


async def _read(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    asked = as_question(arguments.question)
    within, caveats = await gist.read(context, arguments.question, asked, arguments.file)
    part = within(context.reading_tokens) or unsourced("There is nothing to read.")
    return ToolOutput(part, tuple(f"_{caveat}_" for caveat in caveats))


def _has_long_text(context: ToolContext) -> bool:
    has_meeting = any(name.lower().endswith(captions.SUFFIXES) for name in context.render.files_read)
    return bool(context.documents.count or context.question.thread or has_meeting)


READ_WHOLE = Tool(
    "read_whole",
    "Reads all of a long file or thread. It is slow: use it when the answer is spread over the whole.",
    tr_later("reading it all"),
    _Arguments,
    _read,
    _has_long_text,
    seconds=3600,  # the question's own limit comes first
    clips_itself=True,
)
