"""Searching the conversations that the asker may read."""

from datetime import date, timedelta

from pydantic import BaseModel, Field

from bot.context.attribution import listing_for_model
from bot.context.markup import section
from bot.context.query import Only, terms_in
from bot.context.transcript import Transcript
from bot.errors import ToolError
from bot.llm.part import joined, unsourced
from bot.text.dates import midnight
from bot.tools.tool import Tool, ToolContext, ToolOutput, channel_named
from bot.translation import tr_later
from memory_store.records import ReadAccess

_TOKENS = 2000
_POINTED_TO = 5
_EARLIEST, _LATEST = date(1971, 1, 1), date(2999, 1, 1)


class _Arguments(BaseModel):
    query: str = Field("", max_length=500, description="What the messages would say")
    author: str = Field("", max_length=100, description="Only by this person")
    channel: str = Field("", max_length=100, description="Only in this channel")
    since: date = Field(_EARLIEST, description="First day, YYYY-MM-DD")
    until: date = Field(_LATEST, description="Last day, YYYY-MM-DD")


async def _search(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    render, seen, question = context.render, context.record.seen, context.question
    access = ReadAccess(channel_named(context, arguments.channel)) if arguments.channel else context.access
    places = listing_for_model(access.channels)
    authors = span = None
    if arguments.author:
        authors = await context.reader.members_named(f" {arguments.author}", access.channels)
        authors = [member for member in authors if member.label == arguments.author] or authors
        if not authors:
            raise ToolError(f"Nobody of that name has written in {places}.")
    if {"since", "until"} & arguments.model_fields_set or not arguments.query.strip():  # no query: any will do
        first, last = (min(max(day, _EARLIEST), _LATEST) for day in (arguments.since, arguments.until))
        span = midnight(first, render.zone), midnight(last + timedelta(1), render.zone)
    room = min(_TOKENS, context.reading_tokens // 2)
    recalled = await context.recall.conversations(
        await context.recall.index(access),
        arguments.query,
        room + context.settings.memory_tokens if seen else room,  # what it has seen takes no room
        zone=render.zone,
        asker=question.asker,
        only=Only(authors, span),
        however_weak=True,
        skip=[question.message_id] if question.message_id else [],
    )
    if not recalled.excerpts:
        return ToolOutput(unsourced(f"No message in {places} matches."))
    lines = Transcript(render, room, seen, about=terms_in(arguments.query)).fill(recalled.excerpts)
    marks = joined((render.mark(each.best) for each in recalled.excerpts[:_POINTED_TO] if each.best in seen), " ")
    above = marks and marks.saying(f"Of the best matches, you have already seen {marks.text}.")
    return ToolOutput(joined([above, section("messages", lines)]) or unsourced("You have seen all that matches."))


SEARCH_MEMORY = Tool(
    "search_memory",
    "Finds conversations, however old, that you have not seen yet. Use it when what you have lacks the answer, "
    "or to complete a list, in the words that people used for the items you have.",
    tr_later("searching memory"),
    _Arguments,
    _search,
    clips_itself=True,
)
