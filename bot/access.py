"""Who may read what, and who may change it."""

from bot.platform import Platform
from bot.settings import Settings
from memory_store.records import Channel, Reach
from memory_store.store import Store


async def moderates(settings: Settings, platform: Platform, channel: Channel, person_id: str) -> bool:
    if channel.kind == "direct" or person_id in settings.moderator_ids:
        return True
    return await platform.moderates(channel, person_id)


async def reach_of(store: Store, platform: Platform, channel: Channel, person_id: str | None) -> Reach:
    """All that an asker in a channel may read. Every search takes this, and no model can widen it."""
    shelves = await store.library.shelves_around(channel)
    own = Reach(channel, (), tuple(shelf for shelf in shelves if shelf.channel_id))
    whole = Reach(channel, tuple(await store.channels.shared_with(channel)), tuple(shelves))
    if whole == own or channel.kind == "external" or person_id is None or await platform.is_guest(person_id):
        return own
    return whole
