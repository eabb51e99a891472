"""The "is thinking…" line under a thread. A new message ends it, and an edit does not."""

import asyncio
import time

from adapters.slack.api import Api, SlackError

Thread = tuple[str, str]  # a channel's id, and the thread's ts

_LAPSE_SECONDS = 120  # after which Slack ends a status by itself
_RETRY_SECONDS = 2.0


class Statuses:
    """Sets and clears statuses. An unknown thread is assumed to show one, set by an earlier process."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._clear: set[Thread] = set()  # where a draft has ended the status
        self._to_end: dict[Thread, float] = {}

    async def show(self, thread: Thread, status: str) -> bool:
        self._clear.discard(thread)
        self._to_end.pop(thread, None)
        try:
            await self._set(thread, status)
        except SlackError:
            return False
        return True

    def replaced_by_draft(self, thread: Thread) -> None:
        self._clear.add(thread)

    async def end(self, thread: Thread) -> None:
        """Clear a thread's status. If that fails for now, `keep_ending` retries it."""
        if thread in self._clear:
            self._clear.remove(thread)
        elif not await self._ended(thread):
            self._to_end[thread] = time.monotonic() + _LAPSE_SECONDS

    async def keep_ending(self) -> None:
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            for thread, lapses in list(self._to_end.items()):
                if thread in self._to_end and (time.monotonic() > lapses or await self._ended(thread)):
                    self._to_end.pop(thread, None)

    async def _ended(self, thread: Thread) -> bool:
        try:
            await self._set(thread, "")
        except SlackError as error:
            return error.permanent
        return True

    async def _set(self, thread: Thread, status: str) -> None:
        channel, ts = thread
        await self._api.call(
            "assistant.threads.setStatus", wait_for_limit=False, status=status, channel_id=channel, thread_ts=ts
        )
