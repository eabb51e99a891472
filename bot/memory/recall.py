"""Finding the talk that bears on a question, by words, meaning, neighbours, author and date, with no model call."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime, tzinfo

from bot.context.query import Author, Only, Query, term_for, terms_in, without_names
from bot.context.transcript import Excerpt
from bot.embedding.embedder import Embedder
from bot.execution.overlap import both
from bot.memory.entities import FIRST_PERSON
from bot.memory.hits import Hit
from bot.memory.message_index import MessageIndex, MessageIndexes
from bot.memory.ranking import Ranking
from bot.memory.search import Recalled, Search, excerpt_around
from bot.text import dates
from memory_store import analyser
from memory_store.records import Clock, Member, Message, ReadAccess
from memory_store.store import Store

_SEEDS = 60
_LONGEST_QUESTION = 2000
_MENTIONS_PER_MESSAGE = 4
_FLOOD, _PAUSE_SECONDS, _MOST_PAUSES = 30, 0.05, 60
_ANYTHING = Only()
_AT_ONCE, _AT_ONCE_WITH_A_SERVICE = 2, 16  # questions; with a service, most of them are waiting for it


class Recall:
    def __init__(self, store: Store, embedder: Embedder | None, clock: Clock) -> None:
        self._store = store
        self._embedder = embedder
        self._clock = clock
        self._indexes = MessageIndexes(store, embedder.model if embedder else None)
        self._turns = asyncio.Semaphore(_AT_ONCE_WITH_A_SERVICE if embedder and embedder.remote else _AT_ONCE)

    async def warm(self) -> None:
        """Load the most recently active channels, so that the first question there does not wait for it."""
        channels, now = await self._store.channels.all(), self._clock()
        last = [message for channel in channels for message in await self._store.messages.latest(channel.id, now, 1)]
        for message in sorted(last, key=lambda message: message.time, reverse=True):
            if self._indexes.half_full:
                return
            await self._indexes.load(message.channel_id)

    @asynccontextmanager
    async def turn(self, access: ReadAccess) -> AsyncIterator[None]:
        """Wait for a turn to read memory, so that only a few questions do so at a time.

        All at once they would finish no sooner, and new messages would queue behind them for the store's threads.
        """
        for channel in access.channels:
            await self._indexes.load(channel.id)  # this may take seconds, so it is done outside the semaphore
        async with self._turns:
            for _ in range(_MOST_PAUSES):  # a message must be acknowledged within seconds, and an answer can wait
                if self._store.messages.arriving < _FLOOD:
                    break
                await asyncio.sleep(_PAUSE_SECONDS)
            yield

    async def search(self, access: ReadAccess, text: str, limit: int, *, zone: tzinfo = UTC) -> list[Hit]:
        """Return the best single messages first. A repeated one is returned once."""
        search = await self._start(access, text, zone)
        return (await search.hits(max(_SEEDS, limit)))[:limit] if search else []

    async def conversations(
        self,
        access: ReadAccess,
        text: str,
        room: int,
        *,
        zone: tzinfo = UTC,
        asker: Member | None = None,
        only: Only = _ANYTHING,
        skip: Collection[int] = (),
    ) -> Recalled:
        """Return excerpts of the relevant conversations, best first, enough to fill `room` tokens."""
        search = await self._start(access, text, zone, asker, only, skip)
        return await search.excerpts(room) if search else Recalled()

    async def around(self, access: ReadAccess, message: Message, room: int) -> Excerpt | None:
        """Return a message's conversation: all of it if that fits `room` tokens, or else the part around it."""
        index = await self._indexes.of(access, None)
        return await excerpt_around(self._store, access, index, message, room)

    async def _start(
        self,
        access: ReadAccess,
        text: str,
        zone: tzinfo,
        asker: Member | None = None,
        only: Only = _ANYTHING,
        skip: Collection[int] = (),
    ) -> Search | None:
        """Work out what a text asks for, and score all messages roughly. None if there are no messages."""
        text = text[:_LONGEST_QUESTION]
        authors, names = await self._authors_in(access, text)
        rest = without_names(text, names) if names else text
        terms, own, own_term = terms_in(rest), [], None
        if asker and not FIRST_PERSON.isdisjoint(analyser.words(text)):
            own, own_term = await self._store.channels.memberships(access.channels, asker.person_id), term_for(asker)
        wanted = {*terms, *filter(None, [own_term, *(author.term for author in authors)])}
        index, postings = await both(self._index(access, rest), self._store.search.postings(access, wanted))
        if not len(index.ids):
            return None
        query = Query(
            text=text,
            terms=terms,
            authors=authors,
            asker=own,
            asker_term=own_term,
            spans=dates.spans_in(text, datetime.fromtimestamp(self._clock(), zone), index.years),
            only=only,
            skip=frozenset(skip),
        )
        ranking = await asyncio.to_thread(Ranking, query, index, postings)
        return Search(self._store, access, ranking, self._embedder)

    async def _index(self, access: ReadAccess, text: str) -> MessageIndex:
        vector = await self._embedder.query(text) if self._embedder and text.strip() else None
        index = await self._indexes.of(access, vector)
        return (
            replace(index, similarity=self._embedder.calibration.apply(index.similarity)) if self._embedder else index
        )

    async def _authors_in(self, access: ReadAccess, text: str) -> tuple[list[Author], list[Member]]:
        """Return the people that a text names as authors, and a membership of each."""
        people = defaultdict(list)
        for member in await self._store.channels.members_named(access.channels, text):
            people[member.person_id].append(member)
        authors, names = [], []
        for members in people.values():
            author = Author([member.id for member in members], term_for(members[0]))
            written, mentions = await self._store.search.usage(access, author.member_ids, author.term)
            # Somebody called "ubuntu" must not take that word away from a channel about Ubuntu.
            if written and mentions <= _MENTIONS_PER_MESSAGE * written:
                authors.append(author)
                names.append(members[0])
        return authors, names
