"""Where the bot serves, who may ask it, and who may change it."""

from bot.config.settings import Settings
from bot.platform import Platform
from bot.translation import tr, tr_later
from memory_store.records import TERMINAL, Channel, Place
from memory_store.store import Store

NOT_HERE = tr_later("I am not set up to serve here.")
NOT_YOU = tr_later("Whoever runs me has not let you use me.")
NOT_A_MEMBER = tr_later("I answer direct messages only from members of a workspace or server that I serve.")


def serves(settings: Settings, place: Place | Channel) -> bool:
    """Whether the bot may store and answer here. For a direct message, `refusal` also checks the writer."""
    own = [place.external_id, *place.former_ids] if isinstance(place, Channel) else [place.id]
    ids = {"workspace": [place.workspace], "channel": [*own, place.parent] if place.parent else own}
    if place.platform == TERMINAL:
        return True
    if place.kind == "direct":
        return settings.direct_messages != "nobody" and not settings.deny.names(**ids)
    allowed = not settings.allow.has("workspace", "channel") or settings.allow.names(**ids)
    return allowed and not settings.deny.names(**ids)


async def serves_place(settings: Settings, store: Store, place: Place) -> bool:
    """Like `serves`, for an event's place. The lists may name its channel by a former id, which only the store has."""
    known = await store.channels.find(place) if settings.allow.has("channel") or settings.deny.has("channel") else None
    return serves(settings, known if known and known.former_ids else place)


async def refusal(settings: Settings, store: Store, platform: Platform, channel: Channel, person_id: str) -> str | None:
    """Return why a person may not ask here, or None. Raise PlatformError if their roles cannot be fetched."""
    why = await untranslated_refusal(settings, store, platform, channel, person_id)
    return tr(why) if why else None


async def untranslated_refusal(
    settings: Settings, store: Store, platform: Platform, channel: Channel, person_id: str
) -> str | None:
    """Like `refusal`, for a caller that has yet to choose a language."""
    allow, deny = settings.allow, settings.deny
    if platform.is_operator:
        return None
    if not serves(settings, channel):
        return NOT_HERE
    members_only = channel.kind == "direct" and settings.direct_messages == "members"
    roles: dict[str, set[str]] = {}
    if members_only or allow.has("role") or deny.has("role"):
        roles = await served_roles(settings, store, platform, channel, person_id)
    ids = {"person": [person_id], "role": set[str]().union(*roles.values())}
    if deny.names(**ids) or (allow.has("person", "role") and not allow.names(**ids)):
        return NOT_YOU
    return NOT_A_MEMBER if members_only and not roles and not settings.trusted.names(**ids) else None


async def moderates(settings: Settings, platform: Platform, channel: Channel, person_id: str) -> bool:
    if channel.kind == "direct" or person_id in settings.moderator_ids:
        return True
    return await platform.moderates(channel, person_id)


async def served_roles(
    settings: Settings, store: Store, platform: Platform, channel: Channel, person_id: str
) -> dict[str, set[str]]:
    """Return a person's roles by workspace, for the workspaces that the bot serves wholly or in part."""
    found = await platform.roles(channel, person_id)
    served = {id_ for id_ in found if serves(settings, Place(channel.platform, id_, ""))}
    if len(served) < len(found):
        known = [c for c in await store.channels.all() if c.platform == channel.platform and c.kind != "direct"]
        served.update(each.workspace for each in known if serves(settings, each))
    return {id_: roles for id_, roles in found.items() if id_ in served}
