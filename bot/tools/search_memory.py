"""Searching the messages that the asker may read."""

from pydantic import BaseModel, Field

from bot.tools.tool import Tool, ToolContext

_RESULTS = 10


class _Arguments(BaseModel):
    query: str = Field(max_length=500, description="Words that the messages would contain")


async def _search(arguments: _Arguments, context: ToolContext) -> str:
    asked = context.question.message_id
    hits = await context.recall.search(context.reach, arguments.query, _RESULTS, skip={asked} if asked else set())
    if not hits:
        return f"No message in {context.sources.places} matches."
    return context.sources.block("messages", [hit.message for hit in hits])


SEARCH_MEMORY = Tool(
    "search_memory",
    "Searches all that was said here, however long ago. Use it when the context does not hold the answer.",
    "searching memory",
    _Arguments,
    _search,
)
