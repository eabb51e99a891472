"""Who can read which channel. On Slack that goes by membership."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from async_lru import alru_cache

from adapters.slack.api import Api
from memory_store.records import Channel

_FRESH_SECONDS = 50
_PEOPLE = 1000
_MOST_LOOKED_UP = 50  # people, to tell whether any is a guest


class Membership:
    def __init__(self, api: Api, is_guest: Callable[[str], Awaitable[bool]]) -> None:
        self._api = api
        self._is_guest = is_guest
        self.channels_of = alru_cache(_PEOPLE, ttl=_FRESH_SECONDS)(self._fetch_channels)

    async def all_can_read(self, here: Channel, there: Channel) -> bool:
        """Whether all of one channel can read another. Any full member can open a public channel, and no guest can."""
        if here.kind == "external" or (here.kind == "public" and there.kind != "public"):
            return False
        ours, theirs = await asyncio.gather(self._members(here), self._members(there))
        others = ours - theirs
        if others and (there.kind != "public" or len(others) > _MOST_LOOKED_UP):
            return False
        return not any(await asyncio.gather(*map(self._is_guest, others)))

    async def has_guests(self, channel: Channel) -> bool:
        """Whether any member is a guest. A channel with too many members to look up counts as having one."""
        members = await self._members(channel)
        return len(members) > _MOST_LOOKED_UP or any(await asyncio.gather(*map(self._is_guest, members)))

    async def _fetch_channels(self, person_id: str, _version: float) -> set[str]:
        kinds = "public_channel,private_channel,mpim"
        return {
            each["id"] async for each in self._api.pages("users.conversations", "channels", user=person_id, types=kinds)
        }

    async def _members(self, channel: Channel) -> set[str]:
        members: AsyncIterator[Any] = self._api.pages("conversations.members", "members", channel=channel.external_id)
        return {member async for member in members}
