"""The tool that returns the messages of a period, for "what did I miss?" and for digests."""

from datetime import date, timedelta

from pydantic import BaseModel, Field

from bot.errors import ToolError
from bot.memory import period
from bot.text.dates import midnight
from bot.tools.tool import Tool, ToolContext

_EARLIEST, _LATEST = date(1971, 1, 1), date(2999, 1, 1)


class _Arguments(BaseModel):
    since: date = Field(ge=_EARLIEST, le=_LATEST, description="First day, YYYY-MM-DD")
    until: date = Field(_LATEST, ge=_EARLIEST, le=_LATEST, description="Last day, if not today")


async def _catch_up(arguments: _Arguments, context: ToolContext) -> str:
    zone = context.sources.zone
    start = midnight(arguments.since, zone)
    end = min(midnight(arguments.until + timedelta(1), zone), context.question.time)
    if start >= end:
        raise ToolError("That period ends before it starts, or has not begun.")
    text, gaps = await period.cover(context.store, context.sources, start, end, context.reading_tokens // 2)
    context.notes.extend(f"_{gap}_" for gap in gaps)
    return "\n".join([text or "Nothing was said here then.", *gaps])


CATCH_UP = Tool(
    "catch_up",
    "Gives all that was said here in a period. Use it for what somebody missed, and for digests.",
    "going through the talk",
    _Arguments,
    _catch_up,
    clips_itself=True,
)
