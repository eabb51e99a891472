"""What the web tools share: the check that they are on, and the format of results."""

from typing import Annotated

from pydantic import StringConstraints

from bot.config.channel_settings import ChannelSettings
from bot.context.markup import as_data, section
from bot.llm import tokens
from bot.llm.part import Part, unsourced
from bot.tools.tool import ToolContext

# Wikipedia takes no more, and a note shows this much uncut.
Query = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


def web_is_on(context: ToolContext) -> bool:
    channel = context.question.channel
    choice = ChannelSettings.of(channel).web
    allowed = context.settings.tools_web and (choice == "on" or (choice == "auto" and channel.kind == "public"))
    return allowed and not context.private_origins  # a query could carry that text out


def entry(title: str, address: str, text: str, limit: int) -> str:
    """Format one result, with at most `limit` tokens of its text."""
    return as_data(f"{tokens.clip(' '.join(title.split()), 40)}\n{address}\n{tokens.clip(text[: 10 * limit], limit)}")


def from_the_web(entries: list[str]) -> Part:
    return section("web", map(unsourced, entries))
