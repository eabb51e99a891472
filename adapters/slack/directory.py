"""Cached lookups of Slack's users, channels and files by id."""

import asyncio
import logging
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from async_lru import alru_cache

from adapters.slack import clips, reading
from adapters.slack.api import Api, Json, SlackError
from bot.commands import parse
from bot.messages import Incoming, Invocation
from memory_store.records import Person, Place

log = logging.getLogger(__name__)

_FRESH_SECONDS = 300
_FRESH_SECONDS_REPLICATED = 60
_ENTRIES = 10_000
_TIMEOUT_SECONDS = 1.2  # an event is acknowledged within three seconds, with names or without
_MOST_MENTIONS = 30


def _is_direct(channel_id: str) -> bool:
    return channel_id.startswith("D")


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
    """Unless `single_process` is set, entries expire sooner, since another process may get a change's event."""

    def __init__(self, api: Api, identity: Identity, *, single_process: bool) -> None:
        self._single_process = single_process
        self._api = api
        self._identity = identity
        self._creators: dict[str, str | None] = {}  # of the channels looked up so far; a creator never changes
        ttl = _FRESH_SECONDS if single_process else _FRESH_SECONDS_REPLICATED
        self._cached = alru_cache(_ENTRIES, ttl=ttl, key=lambda *arguments: arguments[-1])(self._fetch)  # by id alone

    async def user(self, user_id: str, *, fresh: bool = False, wait_for_limit: bool = False) -> Json:
        """Look a user up. Empty if Slack is slow, unless `wait_for_limit` or `fresh` is set."""
        if fresh:
            self.forget(user_id)
        return await self._look_up("users.info", "user", user_id, wait_for_limit or fresh)

    async def conversation(self, channel_id: str, *, wait_for_limit: bool = False) -> Json:
        if info := await self._look_up("conversations.info", "channel", channel_id, wait_for_limit):
            self._creators[channel_id] = info.get("creator")
        return info

    def forget(self, id_: str) -> None:
        self._cached.cache_invalidate(id_)

    def forget_all(self) -> None:
        """Empty the cache after a gap in the events, any of which may have outdated an entry."""
        self._cached.cache_clear()

    async def place(self, channel_id: str, channel_type: str | None = None, *, external: bool = False) -> Place:
        """Return a channel's place. What the event says of it overrides the cached lookup."""
        info = await self.conversation(channel_id)
        signs = {
            "is_im": channel_type == "im",
            "is_private": channel_type in ("group", "mpim"),
            "is_ext_shared": external,
        }
        told = {sign: True for sign, holds in signs.items() if holds}
        if info:
            info.update(told)  # in the cache, since the next event or command may not say
        kind = reading.kind_of(info or told) if info or told else None
        return Place("slack", self._identity.team_id, channel_id, info.get("name"), kind, self._identity.team)

    async def incoming(self, place: Place, message: Json, *, wait_for_limit: bool = False) -> Incoming:
        """Translate a message. Set `wait_for_limit` if no acknowledgement is due: a missing name stays missing."""
        for file in reading.file_objects(message):
            # Events give only the id of another organisation's file, and may lack an email's body.
            is_stub = file.get("file_access") == "check_file_info"
            may_be_ready = wait_for_limit and clips.is_processing(file)
            if is_stub or may_be_ready or (reading.is_email(file) and "plain_text" not in file):
                file.update(await self._look_up("files.info", "file", file["id"], wait_for_limit))
                if clips.is_processing(file):
                    self.forget(file["id"])
        if cut := list(filter(clips.is_cut, clips.spoken_by_author(message))):
            seconds = None if wait_for_limit else _TIMEOUT_SECONDS
            await asyncio.gather(*(clips.complete(self._api, file, seconds) for file in cut))
        reader = await self._reader(place, reading.markup_of(message), message.get("user"), wait_for_limit)
        mentions = reading.mentioned(message.get("text") or "")
        addressed = _is_direct(place.id) or self._identity.user_id in mentions
        new = replace(reader.message(message), mentions=self._others(mentions, reader))
        return Incoming(place, new, addressed, reading.groups_in(message.get("text") or ""))

    async def invocation(self, channel_id: str, user_id: str, line: str) -> Invocation:
        if not self._single_process:  # a command omits the channel's privacy, so a stale entry could reset it
            self.forget(channel_id)
        place = await self.place(channel_id)
        reader = await self._reader(place, line, user_id, wait_for_limit=False)
        mentions = self._others(reading.mentioned(line), reader)
        return parse(place, reader.people[user_id], reader.text(line), mentions, reading.groups_in(line))

    def _others(self, ids: list[str], reader: reading.Reader) -> tuple[Person, ...]:
        return tuple(reader.people.get(id_, Person(id_)) for id_ in ids if id_ != self._identity.user_id)

    async def _reader(self, place: Place, markup: str, author: str | None, wait_for_limit: bool) -> reading.Reader:
        people = [*filter(None, [author]), *reading.mentioned(markup)[:_MOST_MENTIONS]]
        channels = re.findall(r"<#(\w+)\|?>", markup)[:_MOST_MENTIONS]
        lookups = [
            *(self.user(id_, wait_for_limit=wait_for_limit) for id_ in people),
            *(self.conversation(id_, wait_for_limit=wait_for_limit) for id_ in channels),
        ]
        found = [await lookups[0]] if len(lookups) == 1 else await asyncio.gather(*lookups)  # which starts a task each
        known = dict(zip([*people, *channels], found, strict=True))
        users, creator = [known[id_] for id_ in people], self._creators.get(place.id)
        return reading.Reader(
            self._identity.url,
            place.id,
            {id_: reading.person_of(known[id_] | {"id": id_}) for id_ in people},
            # The name of a private channel is not for everyone who can read this one.
            {id_: known[id_].get("name", id_) for id_ in channels if reading.kind_of(known[id_]) == "public"},
            self._identity.user_id,
            moderators=reading.moderators(users, self._identity.team_id, creator),
            moderators_known=bool(author and known[author]) and place.id in self._creators,
        )

    async def _look_up(self, method: str, key: str, id_: str, wait_for_limit: bool) -> Json:
        is_first, lookup = not self._cached.cache_contains(id_), self._cached(method, key, id_)
        with suppress(TimeoutError):
            async with asyncio.timeout(None if wait_for_limit else _TIMEOUT_SECONDS):
                return await (asyncio.shield(lookup) if is_first else lookup)  # a slow answer still fills the cache
        return {}

    async def _fetch(self, method: str, key: str, id_: str) -> Json:
        arguments = {key: id_} | ({"include_locale": "true"} if key == "user" else {})
        try:
            found: Json = (await self._api.call(method, wait_for_limit=True, **arguments))[key]
        except SlackError as error:
            if _is_direct(id_) and error.code == "channel_not_found":  # people's own DM, where commands work too
                return {"is_private": True}
            log.warning("%s", error)
            if not error.permanent:
                self.forget(id_)
            return {}
        return found
