"""Storing a channel's history from its platform, in batches."""

from collections.abc import AsyncIterator

from bot.messages import Incoming
from bot.platform import Platform
from bot.router import talk_in
from bot.services import Services
from memory_store.records import Channel

PORTION = 500  # messages to a transaction


async def backfill(services: Services, platform: Platform, channel: Channel, since: float) -> int:
    """Store a channel's history, and return how many messages were new. It is summarised only on request."""
    added = 0
    async for portion in portions(platform.history(channel.place, since)):
        added += (await services.store.messages.add(channel, talk_in(portion), "request")).count("added")
    return added


async def portions(history: AsyncIterator[Incoming]) -> AsyncIterator[list[Incoming]]:
    portion: list[Incoming] = []
    async for incoming in history:
        portion.append(incoming)
        if len(portion) == PORTION:
            yield portion
            portion = []
    yield portion
