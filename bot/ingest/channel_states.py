"""Whether each channel is remembered, paused or denied, and the events that change that."""

import logging

from bot import access, language_choice
from bot.config.access_list import AccessList
from bot.ingest.gate import Gate
from bot.ingest.notice import notice, post_once
from bot.jobs.lease import announcing, lease
from bot.jobs.worker import Worker
from bot.platform import Platform, PlatformError
from bot.services import Services
from bot.translation import speaking
from memory_store.chat.admission import Scope
from memory_store.records import Channel, Place

log = logging.getLogger(__name__)

_NOTICE_RETRY_SECONDS = 600  # where the bot may not post, until somebody lets it


class ChannelStates:
    def __init__(self, services: Services, worker: Worker) -> None:
        self._services = services
        self._store = services.store
        self._worker = worker
        self.gate = Gate(services)
        self._next_notice: dict[int, float] = {}  # by channel: the time before which no other try is made

    async def joined(self, platform: Platform, place: Place, inviter_id: str | None = None) -> None:
        if not await access.serves_place(self._services.settings, self._store, place):
            return
        channel = await self._store.channels.ensure(place)
        await self._store.admission.release("removal", Scope.of(channel))
        await self.members_changed(platform, place)  # no event told of them while the bot was out
        await self.listen(platform, channel, self._services.clock(), inviter_id)

    async def described(self, place: Place) -> None:
        """Update a known channel's name and visibility."""
        if known := await self._store.channels.find(place):
            channel = await self._store.channels.ensure(place)
            if channel.parent != known.parent:  # the lists may name it
                await self.apply_lists(channel)

    async def channel_id_changed(self, platform: Platform, old: Place, new: Place) -> None:
        """Keep all that belongs to a channel under its new id."""
        await self._store.channels.ensure(old)  # even if nothing is stored, the lists may name it
        await self._store.moving.change_id(old, new.id)
        await self.apply_lists(await self._store.channels.ensure(new))
        await self.access_changed(platform)

    async def access_changed(self, platform: Platform, person_id: str | None = None) -> None:
        """Note that a person, or anybody, may have lost or gained a channel, so that every process asks again."""
        await self._store.counters.increase(access.changes_on(platform, person_id))

    async def members_changed(self, platform: Platform, place: Place) -> None:
        """Note that somebody joined or left a channel, so that every process looks for its guests again."""
        if channel := await self._store.channels.find(place):
            await self._store.counters.increase(access.guest_changes(platform, channel))

    async def guests_changed(self, platform: Platform) -> None:
        """Note that anybody may have become a guest or joined a channel, as after a gap in the events."""
        await self._store.counters.increase(access.guest_changes(platform))

    async def removed(self, place: Place) -> None:
        """Pause a channel from which the bot was removed, until it is back. Nothing is erased."""
        if channel := await self._store.channels.find(place):
            await self._store.admission.withhold("removal", Scope.of(channel))
            log.info("Channel %d is paused, since the bot was removed from it", channel.id)

    async def installed(self, platform: Platform, workspace: str, *, present: bool) -> None:
        """Pause or resume a whole workspace, when the bot is uninstalled or installed."""
        admission = self._store.admission
        await (admission.release if present else admission.withhold)("removal", Scope(platform.name, workspace))

    async def apply_lists_on(self, platform: Platform) -> None:
        for channel in await self._store.channels.all():
            if channel.platform == platform.name:
                await self.apply_lists(channel)
                _warn_if_named(self._services.settings.deny, channel)

    async def apply_lists(self, channel: Channel) -> None:
        """Pause or resume a channel by the access lists. What is said while it is denied is never stored."""
        if not access.serves(self._services.settings, channel):
            await self._store.admission.withhold("denial", Scope.of(channel))
        elif channel.paused:
            await self._store.admission.release("denial", Scope.of(channel))

    async def listen(self, platform: Platform, channel: Channel, since: float, inviter_id: str | None = None) -> None:
        """Keep the channel's other talk from now on, and say so once."""
        if channel.listening_since is None:
            await self._store.channels.listen(channel.id, since)
        now = self._services.clock()
        if not channel.announced and channel.kind != "direct" and now >= self._next_notice.get(channel.id, now):
            self._next_notice[channel.id] = now + _NOTICE_RETRY_SECONDS
            self._worker.spawn(self._announce(platform, channel, inviter_id))

    async def _announce(self, platform: Platform, channel: Channel, inviter_id: str | None) -> None:
        async with lease(self._services, announcing(channel.id)) as is_ours:
            if not is_ours:
                self._next_notice.pop(channel.id, None)  # another process is at it, and may fail
            elif not (await self._store.channels.get(channel.id)).announced:
                with speaking(await language_choice.for_notice(platform, channel, inviter_id)):
                    text = notice(self._services.settings)
                try:
                    await post_once(self._services, platform, channel, text)
                except PlatformError as error:
                    if not error.permanent:
                        self._next_notice.pop(channel.id, None)  # the next message tries again
                    raise
                await self._store.channels.set_announced(channel.id, True)


def _warn_if_named(deny: AccessList, channel: Channel) -> None:
    if deny.names(channel=[channel.name]) and not deny.names(channel=[channel.external_id]):
        log.warning("LOREBOT_DENY has a channel's name, which denies nothing: write channel:%s", channel.external_id)
