"""The tools that reach the internet."""

from bot.tools.tool import AnyTool

WEB_TOOLS: tuple[AnyTool, ...] = ()
