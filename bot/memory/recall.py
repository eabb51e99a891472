"""Finding the messages that bear on a question, by words, meaning, neighbours, author and date. No model is called."""

import asyncio
from collections.abc import Collection
from datetime import UTC, datetime, tzinfo

from bot.embedding.embedder import Embedder
from bot.memory import dates
from bot.memory.query import Only, Query, terms_in, without_names
from bot.memory.ranking import RUN, SEEDS, Hit, Ranking
from bot.memory.timeline import Timelines
from memory_store import analyser
from memory_store.records import Clock, Member, Reach
from memory_store.store import Store

_LONGEST_QUESTION = 2000
_MENTIONS_PER_MESSAGE = 4
_ANYTHING = Only()


class Recall:
    def __init__(self, store: Store, embedder: Embedder | None, clock: Clock) -> None:
        self._store = store
        self._embedder = embedder
        self._clock = clock
        self._timelines = Timelines(store, embedder.model if embedder else None)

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
        vector = await self._embedder.query(rest) if self._embedder and rest.strip() else None
        sheet = await self._timelines.sheet(reach, vector)
        if not len(sheet.ids):
            return []
        spans = dates.spans_in(text, datetime.fromtimestamp(self._clock(), zone), sheet.years)
        query = Query(text, terms_in(rest), authors, spans, only, frozenset(skip))
        postings = await self._store.search.postings(reach, {*query.terms, *filter(None, authors.values())})
        ranking = await asyncio.to_thread(Ranking, query, sheet, postings)
        seeds = await asyncio.to_thread(ranking.seeds, max(SEEDS, limit))
        hits = await asyncio.to_thread(ranking.hits, await self._store.search.runs(reach, seeds, RUN))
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
