"""Setting a reminder or a recurring question."""

from bot.tools.tool import AnyTool

SCHEDULE_TOOLS: tuple[AnyTool, ...] = ()
