"""The reply to a question that is asked by a command. Nothing is posted, since the command returns the answer."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from bot.execution.cancellation import Check
from bot.messages import Answer, Button, CommandReply, Tell
from bot.platform import PlatformError
from bot.translation import tr

log = logging.getLogger(__name__)

_QUIET_SECONDS = 5  # before the first progress update; each later one waits three times as long
_MOST_UPDATES = 3  # Slack takes five replies to a command


class PrivateReply:
    """Takes the place of a `LiveReply`, and gives the asker a few progress updates."""

    posts: Sequence[str] = ()

    def __init__(self, tell: Tell) -> None:
        self._tell = tell
        self._activity: str | None = None
        self._is_working, self._over = asyncio.Event(), asyncio.Event()
        self._updating: asyncio.Task[None] | None = None

    def start(self, may_show: Check) -> None:
        self._updating = asyncio.create_task(self._update())

    def write(self, render: Callable[[], str]) -> None:
        pass

    def work_on(self, activity: str | None) -> None:
        self._activity = activity or self._activity
        self._is_working.set()

    async def stop(self) -> None:
        self._over.set()
        self._is_working.set()
        if self._updating:
            await self._updating

    async def finish(self, answer: Answer) -> None:
        await self.stop()

    async def _update(self) -> None:
        for n in range(_MOST_UPDATES):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._over.wait(), _QUIET_SECONDS * 3**n)
            await self._is_working.wait()
            if self._over.is_set():
                return
            # Translators: {activity} is a status such as "thinking" or "searching memory". Each is also shown alone,
            # with a capital, so word them to stand alone. This may then be just "{activity}…".
            text = tr("I am {activity}…", activity=self._activity or tr("thinking"))
            text = text[0].upper() + text[1:]
            try:
                # Translators: a button that stops an answer, of at most 75 characters.
                await self._tell(CommandReply(text, (Button(tr("Stop"), "/lore stop"),)))
            except PlatformError as error:
                log.warning("A progress update was not shown: %s", error)
