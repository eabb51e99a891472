"""What may be read for a result, which goes by everyone who will see it."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Sequence, Set
from dataclasses import replace
from typing import Literal, TypeVar

from bot.access.serving import served_roles, serves
from bot.config.channel_settings import ChannelSettings, inherited_by
from bot.config.settings import Settings
from bot.platform import PartlyChecked, Platform, PlatformError, Versions
from bot.translation import tr_later
from memory_store.records import Channel, ChannelKind, ReadAccess
from memory_store.store import Store

log = logging.getLogger(__name__)
_T = TypeVar("_T")

CHECK_SECONDS = 5  # for the platform to say what kind a channel is now, or who is in it

# Who will see a result: all who can read the channel, or the asker. With "asker's channels", those are read too.
Audience = Literal["room", "asker", "asker's channels"]

NARROWED = tr_later("I could not check which channels you can read, so this may leave some out. Try again in a minute.")


async def read_access(
    settings: Settings,
    store: Store,
    platform: Platform,
    channel: Channel,
    person_id: str | None,
    audience: Audience = "room",
    *,
    with_my_channels: bool = False,
) -> ReadAccess:
    """Return what all who will see a result may read. Every search takes this value, and no model can widen it.

    `with_my_channels` reads as if the person had switched that on, as they do by making a token.
    """
    if channel.kind == "direct":
        audience = "asker's channels"
    checks, own, is_narrowed = _Checks(store, platform), list[Channel](), False
    reads_own = audience == "asker's channels"
    if reads_own and person_id and (with_my_channels or await store.people.wants_my_channels(channel, person_id)):
        others = [each for each in await store.channels.remembered_on(channel.platform) if each.id != channel.id]
        not_by_default = [each for each in others if not each.defaults.get("my_channels")]
        if not_by_default and not (
            with_my_channels or await store.people.my_channels_choice(channel.platform, person_id)
        ):
            others = [each for each in others if each.defaults.get("my_channels")]  # a default stays in its workspace
        own, is_narrowed = await own_among(settings, store, platform, person_id, others)
    own_ids = {each.id for each in own}
    shared = [c for c in await store.channels.shared_with(channel) if serves(settings, c) and c.id not in own_ids]
    scopes = await store.library.scopes_around([channel, *shared, *own])

    guests: Set[str] | None = set()  # None if they cannot be named
    is_apart = reads_own and not platform.is_operator  # a terminal's answers join the channel's memory
    # The stored kinds may date from before a gap in the events, so the platform is asked.
    if await checks.kind(channel) in (None, "external") and not is_apart:
        guests = None
    elif await checks.is_outsider(settings, channel, person_id):
        guests = {person_id} if person_id else None
    is_wider = shared or any(each.channel_id is None for each in scopes) or settings.tools_file
    if guests is not None and audience == "room" and (is_wider or inherited_by(channel).get("instructions")):
        present = await checks.guests(channel)
        guests = None if present is None else guests | present

    for_guests = guests is None or bool(guests)
    are_trusted = guests is not None and all(settings.trusted.names(person=[each]) for each in guests)
    outsider = not (are_trusted or settings.trusted.names(channel=[channel.external_id]))
    if for_guests:
        shared = []
    kinds = await asyncio.gather(*map(checks.kind, shared))
    shared = [each for each, kind in zip(shared, kinds, strict=True) if kind == "public"]
    kept = {channel.id, *own_ids, *(each.id for each in shared)}
    return ReadAccess(
        home=replace(channel, has_guests=outsider),
        shared=tuple(shared),
        scopes=tuple(each for each in scopes if (each.channel_id in kept if each.channel_id else not outsider)),
        outsider=outsider,
        own=tuple(own),
        is_narrowed=is_narrowed,
        for_guests=for_guests,
        in_doubt=is_narrowed or checks.in_doubt,
    )


async def with_home_scope(store: Store, access: ReadAccess) -> ReadAccess:
    """Add the documents and data of the asker's own channel, which had none when the access was made."""
    return replace(access, scopes=tuple(dict.fromkeys([*access.scopes, await store.library.scope_of(access.home)])))


async def own_among(
    settings: Settings, store: Store, platform: Platform, person_id: str, channels: Sequence[Channel]
) -> tuple[list[Channel], bool]:
    """Return those of some channels that a person may read in private, and whether any is left out for doubt."""
    open_ = [each for each in channels if _is_open_to_members(settings, platform, each)]
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            version = sum([await store.counters.get(changes_on(platform, whose)) or 0 for whose in (None, person_id)])
            readable = await platform.readable(person_id, open_, version) if open_ else set()
    except (PlatformError, TimeoutError) as error:
        log.warning("Somebody's channels could not be checked, and those in doubt are not read. %s", error)
        checked = error.readable if isinstance(error, PartlyChecked) else set()
        return [each for each in open_ if each.id in checked], True
    return [each for each in open_ if each.id in readable], False


async def showable(
    settings: Settings,
    store: Store,
    platform: Platform,
    here: Channel,
    asker_id: str | None,
    channels: Sequence[Channel],
) -> tuple[list[Channel], bool]:
    """Return those of some channels that all who will see an answer can read, and whether any is left out for doubt.

    `asker_id` is given if the answer is private.
    """
    if asker_id:
        return await own_among(settings, store, platform, asker_id, channels)
    checks = _Checks(store, platform)

    async def is_showable(there: Channel) -> bool:
        if there.workspace != here.workspace or not _is_open_to_members(settings, platform, there):
            return False
        kinds = [await checks.kind(each) for each in (here, there)]
        return kinds == [here.kind, there.kind] and await checks.all_can_read(here, there)

    found = await asyncio.gather(*map(is_showable, channels))
    return list(itertools.compress(channels, found)), checks.in_doubt


def changes_on(platform: Platform, person_id: str | None = None) -> str:
    """Return the name of the counter of changes to one person's access, or of those that may touch anybody's."""
    return f"access changes on {platform.name}" + (f" for {person_id}" if person_id else "")


def guest_changes(platform: Platform, channel: Channel | None = None) -> str:
    """Return the name of the counter of changes to a channel's members, or of those to who is a guest."""
    return f"member changes in channel {channel.id}" if channel else f"guest changes on {platform.name}"


def _is_open_to_members(settings: Settings, platform: Platform, channel: Channel) -> bool:
    is_own_kind = channel.platform == platform.name and channel.kind != "direct"
    return is_own_kind and serves(settings, channel) and ChannelSettings.of(channel).member_search


class _Checks:
    """Asks a platform about its channels. What it does not answer in time is closed."""

    def __init__(self, store: Store, platform: Platform) -> None:
        self._store = store
        self._platform = platform
        self.in_doubt = False  # a check failed that may work later

    async def kind(self, channel: Channel) -> ChannelKind | None:
        """Return a channel's kind as it is now, or None if that is unknown."""
        if channel.kind in ("direct", "external") or not self._is_ours(channel):
            return channel.kind
        if not (place := await self._ask(channel, self._platform.describe(channel.place))):
            return None
        if place.kind in (None, "public", channel.kind):  # a cached answer must not reopen what an event has closed
            return channel.kind
        return (await self._store.channels.ensure(place)).kind

    async def is_outsider(self, settings: Settings, channel: Channel, person_id: str | None) -> bool:
        if person_id is None or await self._ask(channel, self._platform.is_guest(person_id)) is not False:
            return True
        if channel.kind != "direct" or self._platform.is_operator:
            return False
        return not await served_roles(settings, self._store, self._platform, channel, person_id)

    async def guests(self, channel: Channel) -> Set[str] | None:
        if not self._is_ours(channel):
            return set()
        return await self._ask(channel, self._platform.guests_in(channel, await self._versions(channel)))

    async def all_can_read(self, here: Channel, there: Channel) -> bool:
        return bool(await self._ask(here, self._platform.all_can_read(here, there, await self._versions(here))))

    def _is_ours(self, channel: Channel) -> bool:
        return channel.platform == self._platform.name and not self._platform.is_operator

    async def _versions(self, channel: Channel) -> Versions:
        people, members = [await self._store.counters.get(guest_changes(self._platform, c)) for c in (None, channel)]
        return Versions(people or 0, members or 0)

    async def _ask(self, channel: Channel, call: Awaitable[_T]) -> _T | None:
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                return await call
        except (PlatformError, TimeoutError) as error:
            log.warning("Channel %d could not be checked, so it counts as not shared. %s", channel.id, error)
            self.in_doubt |= not (isinstance(error, PlatformError) and error.permanent)
            return None
