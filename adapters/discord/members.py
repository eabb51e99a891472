"""Who is in which server, and with which roles. Without the members intent, Discord must be asked each time."""

import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress

import discord

_FRESH_SECONDS = 60
_ENTRIES = 10_000


class Members:
    def __init__(self) -> None:
        self._known: OrderedDict[tuple[int, int], tuple[float, set[str] | None]] = OrderedDict()

    async def roles(self, guilds: Sequence[discord.Guild], person_id: int) -> dict[str, set[str]]:
        found = {str(guild.id): await self._roles_in(guild, person_id) for guild in guilds}
        return {guild_id: roles for guild_id, roles in found.items() if roles is not None}

    async def _roles_in(self, guild: discord.Guild, person_id: int) -> set[str] | None:
        asked_at, roles = self._known.get((guild.id, person_id), (None, None))
        if asked_at is None or time.monotonic() - asked_at > _FRESH_SECONDS:
            roles = None
            with suppress(discord.NotFound):
                roles = {str(role.id) for role in (await guild.fetch_member(person_id)).roles if role}
            self._known[guild.id, person_id] = time.monotonic(), roles
            if len(self._known) > _ENTRIES:
                self._known.popitem(last=False)
        return roles
