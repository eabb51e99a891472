"""A platform for a question that is asked in private, whose answer is a command's reply."""

import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from bot.messages import Button, CommandReply
from bot.platform import Address, Platform, Post

_QUIET_SECONDS = 5  # before the first progress update; each later one waits three times as long
_MOST_UPDATES = 3  # Slack takes five replies to a command


class PrivateReply:
    """Wraps a platform so that nothing is posted. The asker gets a few progress updates, and reads pass through."""

    def __init__(self, platform: Platform, tell: Callable[[CommandReply], Awaitable[None]]) -> None:
        self._platform = platform
        self._tell = tell
        self._start, self._updates = time.monotonic(), 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._platform, name)

    def layout(self, markdown: str, notices: Sequence[str] = (), *, draft: bool) -> list[Post]:
        return []

    async def signal(self, to: Address, activity: str | None) -> bool:
        if (
            activity
            and self._updates < _MOST_UPDATES
            and time.monotonic() - self._start > _QUIET_SECONDS * 3**self._updates
        ):
            self._updates += 1
            await self._tell(CommandReply(f"I am {activity}…", (Button("Stop", "/lore stop"),)))
        return True

    async def respond(self, to: Address, reply: CommandReply) -> None:
        pass  # the command sends the offers, after the answer

    async def upload(self, to: Address, file: object) -> None:
        pass
