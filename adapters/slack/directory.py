"""Who and what Slack's ids stand for."""

import asyncio
import logging
import re
import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass

from adapters.slack import reading
from adapters.slack.api import Api, Json, SlackError
from bot.messages import Incoming, Invocation
from memory_store.records import ChannelKind, Person, Place

log = logging.getLogger(__name__)

_FRESH_SECONDS = 300
_ENTRIES = 10_000
_PATIENCE = 1.2  # an event is acknowledged within three seconds, with names or without
_MOST_MENTIONS = 30
_KINDS: dict[str, ChannelKind] = {"im": "direct", "mpim": "private", "group": "private"}


@dataclass(frozen=True)
class Identity:
    """The answer of `auth.test`."""

    team_id: str
    team: str
    url: str
    user_id: str
    bot_id: str

    def wrote(self, message: Json) -> bool:
        return message.get("user") == self.user_id or message.get("bot_id") == self.bot_id


class Directory:
    def __init__(self, api: Api, identity: Identity) -> None:
        self._api = api
        self._identity = identity
        self._cache: OrderedDict[str, tuple[float, asyncio.Task[Json]]] = OrderedDict()

    async def user(self, user_id: str, *, fresh: bool = False) -> Json:
        """Empty if Slack does not say in time. A `fresh` one is asked for anew, and waited for."""
        return await self._look_up("users.info", "user", user_id, fresh)

    async def conversation(self, channel_id: str) -> Json:
        return await self._look_up("conversations.info", "channel", channel_id, fresh=False)

    def forget(self, id_: str) -> None:
        self._cache.pop(id_, None)

    async def place(self, channel_id: str, channel_type: str | None = None, *, external: bool = False) -> Place:
        """What an event says of its channel goes before what was looked up earlier."""
        info = await self.conversation(channel_id)
        kind = "direct" if channel_id.startswith("D") else "external" if external else _KINDS.get(channel_type or "")
        kind = kind or (reading.kind_of(info) if info else None)
        return Place("slack", self._identity.team_id, channel_id, info.get("name"), kind, self._identity.team)

    async def incoming(self, place: Place, message: Json) -> Incoming:
        reader = await self._reader(place, reading.markup_of(message), message.get("user"))
        mentions = reading.mentioned(message.get("text") or "")
        addressed = place.kind == "direct" or self._identity.user_id in mentions
        return Incoming(place, reader.message(message), addressed, self._others(mentions, reader))

    async def invocation(self, channel_id: str, user_id: str, line: str) -> Invocation:
        place = await self.place(channel_id)
        reader = await self._reader(place, line, user_id)
        return Invocation(
            place, reader.people[user_id], reader.text(line), self._others(reading.mentioned(line), reader)
        )

    def _others(self, ids: list[str], reader: reading.Reader) -> tuple[Person, ...]:
        return tuple(reader.people.get(id_, Person(id_)) for id_ in ids if id_ != self._identity.user_id)

    async def _reader(self, place: Place, markup: str, author: str | None) -> reading.Reader:
        people = [*filter(None, [author]), *reading.mentioned(markup)[:_MOST_MENTIONS]]
        channels = re.findall(r"<#(\w+)\|?>", markup)[:_MOST_MENTIONS]
        found = await asyncio.gather(*map(self.user, people), *map(self.conversation, channels))
        known = dict(zip([*people, *channels], found, strict=True))
        return reading.Reader(
            self._identity.url,
            place.id,
            {id_: reading.person_of(known[id_] | {"id": id_}) for id_ in people},
            # The name of a private channel is not for everyone who can read this one.
            {id_: known[id_].get("name", id_) for id_ in channels if reading.kind_of(known[id_]) == "public"},
            self._identity.user_id,
        )

    async def _look_up(self, method: str, key: str, id_: str, fresh: bool) -> Json:
        async def fetch() -> Json:
            try:
                found: Json = (await self._api.call(method, patient=True, **{key: id_}))[key]
            except SlackError as error:
                log.warning("%s", error)
                if not error.lasting:
                    self.forget(id_)
                return {}
            return found

        if fresh or id_ not in self._cache or time.monotonic() - self._cache[id_][0] > _FRESH_SECONDS:
            self._cache[id_] = (time.monotonic(), asyncio.create_task(fetch()))
        self._cache.move_to_end(id_)
        task = self._cache[id_][1]
        while len(self._cache) > _ENTRIES:
            self._cache.popitem(last=False)
        with suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.shield(task), None if fresh else _PATIENCE)
        return {}
