"""Who may read what, and who may change it."""

from bot.platform import Platform
from bot.settings import Settings
from memory_store.records import Channel, Reach


async def moderates(settings: Settings, platform: Platform, channel: Channel, person_id: str) -> bool:
    if channel.kind == "direct" or person_id in settings.moderator_ids:
        return True
    return await platform.moderates(channel, person_id)


def reach_of(channel: Channel) -> Reach:
    """All that an asker in a channel may read. Every search takes this, and no model can widen it."""
    return Reach(channel)
