"""Pausing a schedule while its creator is not in the channel, since it runs with their rights."""

import logging
from dataclasses import replace

from bot.platform import Platform, PlatformError
from memory_store.answers.schedules import Pause, Schedule
from memory_store.store import Store

log = logging.getLogger(__name__)


async def reviewed(store: Store, platform: Platform, schedule: Schedule) -> Schedule:
    """Pause or resume a schedule by asking whether its creator is present. A leave event could be missed."""
    paused: Pause | None
    try:
        paused = None if await platform.is_present(schedule.channel, schedule.creator.id) else "left"
    except PlatformError as error:
        if not error.permanent:
            raise
        log.warning("Schedule %d is paused. %s", schedule.id, error)
        paused = "unreachable"
    if paused != schedule.paused:
        await store.schedules.set_paused(schedule.id, paused)
    return replace(schedule, paused=paused)
