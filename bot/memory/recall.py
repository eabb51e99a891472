"""Finding the messages that bear on a question, by words, meaning, neighbours, author and date. No model is called."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from datetime import UTC, datetime, tzinfo

from bot.embedding.embedder import Embedder
from bot.memory import dates
from bot.memory.overlap import both
from bot.memory.query import Only, Query, terms_in, without_names
from bot.memory.ranking import RUN, SEEDS, Hit, Ranking
from bot.memory.timeline import Sheet, Timelines
from memory_store import analyser
from memory_store.records import Clock, Member, Reach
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
        self._timelines = Timelines(store, embedder.model if embedder else None)
        self._turns = asyncio.Semaphore(_AT_ONCE_WITH_A_SERVICE if embedder and embedder.remote else _AT_ONCE)

    async def warm(self) -> None:
        """Read in the channels that were talked in last, so that the first question there does not wait for it."""
        channels, now = await self._store.channels.all(), self._clock()
        last = [message for channel in channels for message in await self._store.messages.latest(channel.id, now, 1)]
        for message in sorted(last, key=lambda message: message.time, reverse=True):
            if self._timelines.half_full:
                return
            await self._timelines.load(message.channel_id)

    @asynccontextmanager
    async def turn(self, reach: Reach) -> AsyncIterator[None]:
        """A crowd of questions reads memory a few at a time.

        All at once they would finish no sooner, and new messages would queue behind them for the store's threads.
        """
        for channel in reach.channels:
            await self._timelines.load(channel.id)  # which may take seconds, so it takes nobody's turn
        async with self._turns:
            for _ in range(_MOST_PAUSES):  # a message must be acknowledged within seconds, and an answer can wait
                if self._store.messages.arriving < _FLOOD:
                    break
                await asyncio.sleep(_PAUSE_SECONDS)
            yield

    async def search(
        self,
        reach: Reach,
        text: str,
        limit: int,
        *,
        zone: tzinfo = UTC,
        only: Only = _ANYTHING,
        skip: Collection[int] = (),
    ) -> list[Hit]:
        """Best first. Of a text that somebody sent several times, only one is given."""
        text = text[:_LONGEST_QUESTION]
        authors = await self._authors_in(reach, text)
        rest = without_names(text, list(authors)) if authors else text
        terms = terms_in(rest)
        sheet, postings = await both(
            self._sheet(reach, rest), self._store.search.postings(reach, {*terms, *filter(None, authors.values())})
        )
        if not len(sheet.ids):
            return []
        spans = dates.spans_in(text, datetime.fromtimestamp(self._clock(), zone), sheet.years)
        query = Query(text, terms, authors, spans, only, frozenset(skip))
        ranking = await asyncio.to_thread(Ranking, query, sheet, postings)
        seeds = await asyncio.to_thread(ranking.seeds, max(SEEDS, limit))
        runs = await self._store.search.runs(reach, seeds, RUN)
        hits = await asyncio.to_thread(ranking.hits, runs, await self._store.messages.get(reach, ranking.nearby(runs)))
        distinct: dict[tuple[str, str], Hit] = {}
        for hit in hits:
            distinct.setdefault((hit.message.speaker, hit.message.text), hit)
        return list(distinct.values())[:limit]

    async def members_named(self, reach: Reach, text: str) -> list[Member]:
        return [
            member
            for channel in reach.channels
            for member in await self._store.channels.members_named(channel.id, text)
        ]

    async def _sheet(self, reach: Reach, text: str) -> Sheet:
        vector = await self._embedder.query(text) if self._embedder and text.strip() else None
        return await self._timelines.sheet(reach, vector)

    async def _authors_in(self, reach: Reach, text: str) -> dict[Member, str | None]:
        """The authors that a text names, each with the term by which others would mention them."""
        authors = {}
        for member in await self.members_named(reach, text):
            term = next(iter(analyser.terms(member.name.split()[0])), None)
            written, mentions = await self._store.search.usage(reach, member.id, term)
            # Somebody called "ubuntu" must not take that word away from a channel about Ubuntu.
            if written and mentions <= _MENTIONS_PER_MESSAGE * written:
                authors[member] = term
        return authors
