"""Ending a schedule that was worded from another channel, once those who see its posts may not read that."""

import logging

from bot import language_choice
from bot.access import read_access, showable
from bot.config.settings import Settings
from bot.messages import CommandReply
from bot.platform import Address, Platform, PlatformError
from bot.schedules.wording import name_of
from bot.translation import speaking, tr, tr_later
from memory_store.answers.schedules import Schedule
from memory_store.store import Store

log = logging.getLogger(__name__)

# Translators: {schedule} is such as "Reminder 3".
ENDED = tr_later(
    "{schedule} has ended: it was worded from a channel that may no longer be read where it posts. "
    "Ask me for a new one."
)


async def end_if_closed(settings: Settings, store: Store, platform: Platform, schedule: Schedule) -> bool:
    """End a schedule if a channel behind its text is closed, and say so. Raise `PlatformError` if that is in doubt."""
    if not schedule.drawn_from:
        return False
    here, creator_id = schedule.channel, schedule.creator.id
    access = await read_access(settings, store, platform, here, creator_id)
    missing = set(schedule.drawn_from) - access.by_id.keys()
    linked = [await store.channels.get(id_) for id_ in missing.intersection(schedule.linked)]
    alone = creator_id if here.kind == "direct" else None
    shown, in_doubt = await showable(settings, store, platform, here, alone, linked)
    if len(shown) == len(missing):
        return False
    if in_doubt or access.in_doubt:
        raise PlatformError("A channel that it was worded from could not be checked", permanent=False)
    await store.schedules.remove(schedule.id)
    log.info("Schedule %d has ended, since a channel that it was worded from is closed", schedule.id)
    to = Address(here, schedule.message_id, schedule.thread, person_id=creator_id)
    try:
        with speaking(await language_choice.for_response(store, platform, to, confidential=True)):
            told = CommandReply(tr(ENDED, schedule=name_of(schedule)), confidential=True, unasked=True)
            await platform.respond(to, told)
    except PlatformError as error:
        log.warning("The creator of schedule %d was not told of its end. %s", schedule.id, error)
    return True
