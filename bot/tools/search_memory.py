"""Searching the messages that the asker may read."""

from datetime import date, timedelta

from pydantic import BaseModel, Field

from bot.context.query import Only
from bot.errors import ToolError
from bot.text.dates import midnight
from bot.tools.tool import Tool, ToolContext

_RESULTS = 15
_EARLIEST, _LATEST = date(1971, 1, 1), date(2999, 1, 1)


class _Arguments(BaseModel):
    query: str = Field("", max_length=500, description="What the messages would say")
    author: str = Field("", max_length=100, description="Only by this person")
    since: date = Field(_EARLIEST, description="First day, YYYY-MM-DD")
    until: date = Field(_LATEST, description="Last day, YYYY-MM-DD")


async def _search(arguments: _Arguments, context: ToolContext) -> str:
    zone, asked = context.sources.zone, context.question.message_id
    authors = span = None
    if arguments.author:
        authors = await context.recall.members_named(context.access, f" {arguments.author}")
        authors = [member for member in authors if member.label == arguments.author] or authors
        if not authors:
            raise ToolError(f"Nobody of that name has written in {context.sources.places}.")
    if {"since", "until"} & arguments.model_fields_set:
        first, last = max(arguments.since, _EARLIEST), min(arguments.until, _LATEST)
        span = midnight(first, zone), midnight(last + timedelta(1), zone)
    only, skip = Only(authors, span), [asked] if asked else []
    hits = await context.recall.search(context.access, arguments.query, _RESULTS, zone=zone, only=only, skip=skip)
    if not hits:
        return f"No message in {context.sources.places} matches."
    return context.sources.block("messages", [hit.message for hit in hits])


SEARCH_MEMORY = Tool(
    "search_memory",
    "Searches all that was said here, however long ago. Use it when your memory above does not hold the answer.",
    "searching memory",
    _Arguments,
    _search,
)
