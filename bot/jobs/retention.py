"""Erasing the messages that are older than a channel's retention period."""

import logging

from bot.config.channel_settings import ChannelSettings
from bot.services import Services
from memory_store.records import Channel, Receipt

log = logging.getLogger(__name__)

_DAY = 86_400


async def expire(services: Services, channel: Channel, days: int) -> Receipt:
    """Erase messages older than `days`. Whole days go at once, since each erasure means rewriting summaries."""
    return await services.store.erasure.expired(channel, (services.clock() // _DAY - days) * _DAY)


async def enforce(services: Services) -> None:
    for channel in await services.store.channels.all():
        days = ChannelSettings.of(channel).retention_days
        if days and (receipt := await expire(services, channel, days)).messages:
            log.info("Erased %d messages of channel %d that were past its retention", receipt.messages, channel.id)
