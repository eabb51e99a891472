"""The tool that returns the messages of a period, for "what did I miss?" and for digests."""

from datetime import date, timedelta

from pydantic import BaseModel, Field

from bot.context.attribution import listing_for_model
from bot.context.markup import as_data
from bot.errors import ToolError
from bot.llm.part import joined, unsourced
from bot.memory import period
from bot.text.dates import midnight
from bot.tools.tool import Tool, ToolContext, ToolOutput, channel_named
from bot.translation import ENGLISH, speaking, tr_later

_EARLIEST, _LATEST = date(1971, 1, 1), date(2999, 1, 1)
_FOR_GUESTS = "Guests may see this, so shared channels were not read. Say so if you were asked about them."


class _Arguments(BaseModel):
    since: date = Field(ge=_EARLIEST, le=_LATEST, description="First day, YYYY-MM-DD")
    until: date = Field(_LATEST, ge=_EARLIEST, le=_LATEST, description="Last day, if not today")
    channel: str = Field("", max_length=100, description="Only in this channel")


async def _catch_up(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    zone = context.render.zone
    start = midnight(arguments.since, zone)
    end = min(midnight(arguments.until + timedelta(1), zone), context.question.time)
    if start >= end:
        raise ToolError("That period ends before it starts, or has not begun.")
    question = context.question
    channels = [channel_named(context, arguments.channel)] if arguments.channel else context.access.channels
    # A channel's digest is for everybody in it, not for whoever scheduled it.
    asker = question.asker if question.is_private or question.origin != "schedule" else None
    room = context.reading_tokens // 2
    with speaking(ENGLISH):
        covered = await period.cover(
            context.reader, context.render, context.embedder, channels, asker, (start, end), room
        )
        told = [*covered.notes(context.render), *([_FOR_GUESTS] if context.access.for_guests else [])]
    nothing = f"You remember no message of that period in {as_data(listing_for_model(channels))}."
    part = joined([*(covered.parts or [unsourced(nothing)]), *(unsourced(as_data(note)) for note in told)])
    return ToolOutput(part, tuple(f"_{note}_" for note in covered.notes(context.render)))


CATCH_UP = Tool(
    "catch_up",
    "Gives a period's talk in all channels you can read. For what somebody missed, and digests. Keep its order.",
    tr_later("going through the talk"),
    _Arguments,
    _catch_up,
    clips_itself=True,
)
