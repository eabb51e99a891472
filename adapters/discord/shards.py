"""Which of the bot's shards a process serves, and how fast they may begin their sessions."""

import asyncio
import math
import time
from dataclasses import dataclass

from bot.config.settings import Settings
from bot.errors import OperatorError

IDENTIFY_SECONDS = 5.0  # Discord allows one new session in so long


@dataclass(frozen=True)
class Shards:
    ids: range
    count: int

    @classmethod
    def of(cls, settings: Settings) -> "Shards":
        count = settings.discord_shard_count
        shards = cls(settings.discord_shards or range(count), count)
        if shards.ids[-1] >= count:
            raise OperatorError(
                f"DISCORD_SHARDS names shard {shards.ids[-1]}, but DISCORD_SHARD_COUNT is {count}, and shards are "
                "numbered from 0. Set the count to the number of shards in all processes together."
            )
        if shards.share and settings.single_process:
            raise OperatorError(
                "DISCORD_SHARDS leaves shards to another process, which cannot share a SQLite file. "
                "Remove it to serve them all, or set LOREBOT_DATABASE to a PostgreSQL database."
            )
        return shards

    @property
    def share(self) -> str:
        """A label for this process's shards. Empty if it serves them all."""
        return f"shards {self.ids[0]}-{self.ids[-1]} of {self.count}" if len(self.ids) < self.count else ""


class IdentifyLimiter:
    """Spaces out the new sessions of one process. If those of two collide, Discord has the later one try again."""

    def __init__(self) -> None:
        self._next = -math.inf

    async def wait(self) -> None:
        turn = max(self._next, now := time.monotonic())
        self._next = turn + IDENTIFY_SECONDS
        await asyncio.sleep(turn - now)
