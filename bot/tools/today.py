"""The date and time where the asker is."""

from datetime import datetime

from pydantic import BaseModel

from bot.llm.part import unsourced
from bot.text.dates import zone_of
from bot.tools.tool import Tool, ToolContext, ToolOutput
from bot.translation import tr_later


async def _today(_: BaseModel, context: ToolContext) -> ToolOutput:
    zone = zone_of(context.question.asker)
    return ToolOutput(unsourced(f"{datetime.fromtimestamp(context.clock(), zone):%A %Y-%m-%d, %H:%M} ({zone})"))


class _Nothing(BaseModel):
    pass


GET_TODAY_DATE = Tool(
    "get_today_date", "Today's date and the time now.", tr_later("checking the date"), _Nothing, _today
)
