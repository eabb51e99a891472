"""Finding the messages relevant to a question, by words, meaning, neighbours, author and date. No model is called."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from datetime import UTC, datetime, tzinfo

from bot.context.query import Only, Query, terms_in, without_names
from bot.embedding.embedder import Embedder
from bot.execution.overlap import both
from bot.memory.message_index import MessageIndex, MessageIndexes
from bot.memory.ranking import RUN, SEEDS, Hit, Ranking
from bot.text import dates
from memory_store import analyser
from memory_store.records import Clock, Member, ReadAccess
from memory_store.store import Store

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

    async def search(
        self,
        access: ReadAccess,
        text: str,
        limit: int,
        *,
        zone: tzinfo = UTC,
        only: Only = _ANYTHING,
        skip: Collection[int] = (),
    ) -> list[Hit]:
        """Return the best messages first. A text that somebody sent several times is returned once."""
        text = text[:_LONGEST_QUESTION]
        authors = await self._authors_in(access, text)
        rest = without_names(text, list(authors)) if authors else text
        terms = terms_in(rest)
        index, postings = await both(
            self._index(access, rest), self._store.search.postings(access, {*terms, *filter(None, authors.values())})
        )
        if not len(index.ids):
            return []
        spans = dates.spans_in(text, datetime.fromtimestamp(self._clock(), zone), index.years)
        query = Query(text, terms, authors, spans, only, frozenset(skip))
        ranking = await asyncio.to_thread(Ranking, query, index, postings)
        seeds = await asyncio.to_thread(ranking.seeds, max(SEEDS, limit))
        runs = await self._store.search.runs(access, seeds, RUN)
        hits = await asyncio.to_thread(ranking.hits, runs, await self._store.messages.get(access, ranking.nearby(runs)))
        distinct: dict[tuple[str, str], Hit] = {}
        for hit in hits:
            distinct.setdefault((hit.message.speaker, hit.message.text), hit)
        return list(distinct.values())[:limit]

    async def members_named(self, access: ReadAccess, text: str) -> list[Member]:
        return [
            member
            for channel in access.channels
            for member in await self._store.channels.members_named(channel.id, text)
        ]

    async def _index(self, access: ReadAccess, text: str) -> MessageIndex:
        vector = await self._embedder.query(text) if self._embedder and text.strip() else None
        return await self._indexes.of(access, vector)

    async def _authors_in(self, access: ReadAccess, text: str) -> dict[Member, str | None]:
        """Return the authors that a text names, each with the term by which others would mention them."""
        authors = {}
        for member in await self.members_named(access, text):
            term = next(iter(analyser.terms(member.name.split()[0])), None)
            written, mentions = await self._store.search.usage(access, member.id, term)
            # Somebody called "ubuntu" must not take that word away from a channel about Ubuntu.
            if written and mentions <= _MENTIONS_PER_MESSAGE * written:
                authors[member] = term
        return authors
