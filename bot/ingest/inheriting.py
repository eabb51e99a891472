"""Choosing whose default settings a direct conversation inherits, where it belongs to no workspace, as on Discord."""

import asyncio
import logging

from bot.access import served_roles
from bot.platform import Platform, PlatformError
from bot.services import Services
from memory_store.records import Channel

log = logging.getLogger(__name__)

_SECONDS = 1.5  # a command that opens a form has three


async def with_writers_defaults(services: Services, platform: Platform, channel: Channel, person_id: str) -> Channel:
    """Have a direct conversation inherit from the writer's one workspace that has defaults. With several, from none."""
    if channel.kind != "direct" or platform.is_operator:
        return channel
    candidates = await services.store.channels.workspaces_with_defaults(channel.platform)
    if not candidates or channel.workspace in candidates:
        return channel
    try:
        async with asyncio.timeout(_SECONDS):
            roles = await served_roles(services.settings, services.store, platform, channel, person_id)
    except (PlatformError, TimeoutError) as error:
        log.warning("The workspaces of channel %d's writer are unknown, so its defaults stay. %s", channel.id, error)
        return channel
    theirs = candidates & roles.keys()
    chosen = theirs.pop() if len(theirs) == 1 else None
    return (
        channel if chosen == channel.inherits_from else await services.store.channels.inherit_from(channel.id, chosen)
    )
