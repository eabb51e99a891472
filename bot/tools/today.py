"""The date and time where the asker is."""

from datetime import datetime

from pydantic import BaseModel

from bot.llm.part import Part, unsourced
from bot.text.dates import zone_of
from bot.tools.tool import Tool, ToolContext


async def _today(_: BaseModel, context: ToolContext) -> Part:
    zone = zone_of(context.question.asker)
    return unsourced(f"{datetime.fromtimestamp(context.clock(), zone):%A %Y-%m-%d, %H:%M} ({zone})")


class _Nothing(BaseModel):
    pass


GET_TODAY_DATE = Tool("get_today_date", "Today's date and the time now.", "checking the date", _Nothing, _today)
