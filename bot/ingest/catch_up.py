"""Reading what a platform said while the bot was down or cut off.

A checkpoint in the store says until when nothing was missed. It advances only while connected and caught up.
Replicas share one checkpoint. A process that alone receives some of the events has its own.
"""

import logging
import math

from bot import access
from bot.config.channel_settings import ChannelSettings
from bot.ingest.inbox import Inbox
from bot.jobs.backfill import PORTION, portions
from bot.messages import Incoming
from bot.platform import Connection, PlatformError
from bot.router import talk_in
from bot.services import Services
from memory_store.admission import Scope
from memory_store.records import Channel, Place

log = logging.getLogger(__name__)

RECENT_SECONDS = 3600  # an older mention is remembered, and no longer answered
_MARGIN = 120  # a dead connection takes a while to be noticed
_MARK_SECONDS = 30


class CatchUp:
    def __init__(self, services: Services, inbox: Inbox, connection: Connection) -> None:
        self._services = services
        self._store = services.store
        self._inbox = inbox
        self._connection = connection
        self._platform = connection.platform
        self._session = 0
        self._rest_until = 0.0

    async def keep_up(self) -> None:
        now, name = self._services.clock(), self._platform.name
        if now < self._rest_until or not await self._connection.is_ready():
            return
        counters, session = self._store.counters, self._inbox.sessions[name]
        anywhere, here = f"last on {name}", f"last on {name} {self._connection.share}".strip()
        first, last = await counters.get(f"first on {name}"), await counters.get(here)
        if last is None and (last := await counters.get(anywhere)):  # the shards were reassigned
            await counters.put(here, last)
        if first is None or last is None:
            await counters.put(f"first on {name}", now)
        elif session != self._session:
            self._rest_until = now + _MARK_SECONDS  # wait before retrying, if this fails
            await self._read(max(last - _MARGIN, first))
            self._rest_until = 0
        elif now - last < _MARK_SECONDS:
            return
        for mark in {here, anywhere}:
            await counters.put(mark, now)
        self._session = session

    async def _read(self, since: float) -> None:
        channels = await self._store.channels.all() if self._connection.has_directs else []
        known = [c.place for c in channels if c.platform == self._platform.name and c.kind == "direct"]
        listed = await self._platform.places()
        for place in listed:
            if (channel := await self._store.channels.find(place)) and channel.paused:
                await self._store.admission.release("removal", Scope.of(channel))  # it was invited back meanwhile
        for place in {place.id: place for place in (*known, *listed)}.values():
            try:
                await self._read_channel(place, since)
            except PlatformError as error:
                if not error.permanent:
                    raise
                log.debug("A channel's history is closed to the bot: %s", error)

    async def _read_channel(self, place: Place, since: float) -> None:
        await self._inbox.described(place)
        channel, recent = await self._store.channels.find(place), self._services.clock() - RECENT_SECONDS
        if not access.serves(self._services.settings, channel or place):
            return
        mentions: list[Incoming] = []
        read = 0
        async for portion in portions(self._platform.history(place, since)):
            fresh = [each for each in portion if each.addressed and each.message.time >= max(since, recent)]
            mentions += [each for each in fresh if not await self._was_edited_in(channel, each)]
            if channel is None:
                continue
            start = math.inf if channel.listening_since is None else channel.listening_since
            kept = [e for e in portion if e.message.time >= since and (e.addressed or e.message.time >= start)]
            if channel.kind == "direct":
                kept = [each for each in kept if not await self._is_refused(channel, each)]
            read += len(kept)
            is_bulk = read > 2 * PORTION
            await self._store.messages.add(channel, talk_in(kept), "request" if is_bulk else self._services.waiting)
            for each in kept:
                if each.message.files and not each.addressed and ChannelSettings.of(channel).index_files:
                    await self._store.attachments.add(channel, each.message, asked=False)
            for each in portion:
                if each.message.edited:
                    await self._inbox.edited(each)
        for mention in sorted(mentions, key=lambda each: each.message.time):
            await self._inbox.receive(self._platform, mention)

    async def _is_refused(self, channel: Channel, said: Incoming) -> bool:
        settings, author = self._services.settings, said.message.author.id
        try:
            return bool(await access.refusal(settings, self._store, self._platform, channel, author))
        except PlatformError:  # one unknown writer must not hold up all the other channels
            return False

    async def _was_edited_in(self, channel: Channel | None, mention: Incoming) -> bool:
        """Whether a known message became a mention by an edit, which is never answered."""
        message = mention.message
        return bool(channel and message.edited and await self._store.messages.has(channel.id, message.id))
