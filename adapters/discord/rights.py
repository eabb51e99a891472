"""Who can read which channel. On Discord that takes the rights to view it and to read its history."""

import asyncio
from collections.abc import Sequence

import discord
from async_lru import alru_cache

from adapters.discord.servers import Servers
from memory_store.records import Channel

_FRESH_SECONDS = 50  # without the members intent, no event reports a change of roles
_ENTRIES = 10_000


class Rights:
    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self._version = 0.0
        self._member = alru_cache(_ENTRIES, ttl=_FRESH_SECONDS)(self._fetch_member)
        self._is_in_thread = alru_cache(_ENTRIES, ttl=_FRESH_SECONDS)(self._fetch_is_in_thread)

    async def readable(self, person_id: int, channels: Sequence[Channel], version: float) -> set[int]:
        if version != self._version:
            self._version = version
            for cache in (self._member, self._is_in_thread):
                cache.cache_clear()
            self._servers.forget()
        allowed = await asyncio.gather(*(self._can_read(person_id, c) for c in channels), return_exceptions=True)
        return {channel.id for channel, can in zip(channels, allowed, strict=True) if can is True}

    async def _can_read(self, person_id: int, channel: Channel) -> bool:
        server = await self._servers.server(int(channel.workspace))
        if server.unavailable or not (member := await self._member(server.id, person_id)):
            return False
        parent = channel.place.parent  # of a private thread
        if not (where := server.get_channel(int(parent or channel.external_id))):
            return False
        rights = where.permissions_for(member)
        if not (rights.view_channel and rights.read_message_history):
            return False
        return not parent or rights.manage_threads or await self._is_in_thread(int(channel.external_id), person_id)

    async def _fetch_member(self, server_id: int, person_id: int) -> discord.Member | None:
        try:
            return await (await self._servers.server(server_id)).fetch_member(person_id)
        except discord.NotFound:
            return None

    async def _fetch_is_in_thread(self, thread_id: int, person_id: int) -> bool:
        try:
            thread = await self._servers.channel(thread_id)
            return isinstance(thread, discord.Thread) and bool(await thread.fetch_member(person_id))
        except discord.NotFound:
            return False
