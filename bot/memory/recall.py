"""Finding the talk that bears on a question, by words, meaning, neighbours, author and date, with no model call."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime, tzinfo

import numpy as np

from bot.context.query import Author, Only, Query, keywords_in, term_for, without_names, without_start
from bot.context.transcript import Excerpt
from bot.embedding.calibration import UNCHANGED
from bot.embedding.embedder import Embedder
from bot.embedding.similarity import Vector, blend, rows_among
from bot.execution.backpressure import let_messages_pass
from bot.execution.overlap import both
from bot.execution.threads import Threads
from bot.memory.entities import members_named
from bot.memory.hits import Hit
from bot.memory.index_cache import IndexCache
from bot.memory.meaning import Meaning
from bot.memory.message_index import MessageIndex
from bot.memory.ranking import FOR_CONVERSATIONS, FOR_MESSAGES, Ranking, Weights
from bot.memory.search import Recalled, Search, excerpt_around
from bot.text import dates
from bot.text.language import says_i
from memory_store.records import Clock, Member, Message, ReadAccess
from memory_store.store import Store

_SEEDS = 60
_LONGEST_QUESTION = 2000
_CONTEXT_LENGTH = 300  # characters of each message that a question comes after
_CONTEXT_SHARE = 0.5  # of the room, at most, for what is found with their help
_FADING = 0.5  # what each of them counts for, against the next newer one
_WITHOUT_A_SUBJECT = 20  # bytes, such as "are you sure?"
_MENTIONS_PER_MESSAGE = 4
_ANYTHING = Only()
_AT_ONCE, _AT_ONCE_WITH_A_SERVICE = 2, 16  # questions; with a service, most of them are waiting for it


class Recall:
    def __init__(self, store: Store, embedder: Embedder | None, clock: Clock) -> None:
        self._store = store
        self._embedder = embedder
        self._clock = clock
        self._threads = Threads(_AT_ONCE, "recall")
        self._indexes = IndexCache(store, self._threads, embedder.model if embedder else None)
        self._turns = asyncio.Semaphore(_AT_ONCE_WITH_A_SERVICE if embedder and embedder.remote else _AT_ONCE)
        self._preparing: set[asyncio.Task[Vector | None]] = set()
        self._is_warming = False

    def prepare(self, text: str) -> None:
        """Begin to embed a question, for a search that follows. This needs no access, so no service is sent it."""
        if self._embedder and not self._embedder.remote:
            self._preparing.add(task := asyncio.create_task(self._encode(text[:_LONGEST_QUESTION])))
            task.add_done_callback(self._preparing.discard)

    async def warm(self) -> None:
        """Load the most recently active channels, so that the first question there does not wait for it."""
        self._is_warming = True
        try:
            channels, now = await self._store.channels.all(), self._clock()
            last = [(m.time, each) for each in channels for m in await self._store.messages.latest(each.id, now, 1)]
            for _, channel in sorted(last, key=lambda pair: pair[0], reverse=True):
                if self._indexes.half_full:
                    return
                await self._indexes.load([channel])
        finally:
            self._is_warming = False

    async def close(self) -> None:
        await self._indexes.close()

    @asynccontextmanager
    async def turn(self, access: ReadAccess, text: str) -> AsyncIterator[MessageIndex]:
        """Wait for a turn to read memory, and yield the index to search for a text.

        Only a few questions do so at a time. All at once they would finish no sooner, and new messages would queue
        behind them for the store's threads. While very large channels load after a start, it has only a shortlist.
        """
        # Loading may take seconds, so it comes before the turn.
        is_loaded = await self._indexes.load_unless_large(access.channels, may_defer=self._is_warming)
        async with self._turns:
            await let_messages_pass(self._store)
            if is_loaded:
                yield await self.index(access)
            else:
                yield await self._indexes.shortlist(access, keywords_in(text[:_LONGEST_QUESTION]))

    async def index(self, access: ReadAccess) -> MessageIndex:
        """Return all that may be read, as it is now. It serves any number of searches."""
        return await self._indexes.of(access)

    async def search(self, access: ReadAccess, text: str, limit: int, *, zone: tzinfo = UTC) -> list[Hit]:
        """Return the best single messages first. A repeated one is returned once."""
        index = await self.index(access)
        if not len(index.ids):
            return []
        query, meaning = await self._understand(index, text, zone)
        search = await self._start(index, query, await self._encode(meaning), FOR_MESSAGES)
        return (await search.hits(max(_SEEDS, limit)))[:limit]

    async def conversations(
        self,
        index: MessageIndex,
        text: str,
        room: int,
        *,
        zone: tzinfo = UTC,
        asker: Member | None = None,
        only: Only = _ANYTHING,
        skip: Collection[int] = (),
        after: Sequence[Message] = (),
        however_weak: bool = False,
    ) -> Recalled:
        """Return excerpts of the conversations that bear on a text, best first, up to about `room` tokens.

        The weaker the matches, the less of the room they get, unless they are wanted `however_weak`.
        The text is also searched for with the messages that it comes `after`, newest first, in case it follows them up.
        """
        if not len(index.ids):
            return Recalled()
        query, meaning = await self._understand(index, text, zone, asker, only, skip)

        async def by_itself() -> tuple[Search, Recalled]:
            search = await self._start(index, query, await self._encode(meaning))
            return search, await search.excerpts(room, however_weak=however_weak)

        if not after:
            return (await by_itself())[1]
        (search, alone), second = await both(by_itself(), self._start_in_context(index, query, meaning, after))
        need = 1 / (1 + 2 * search.specificity)  # of the context, which is all that "why?" has
        second.reuse_messages(search)
        with_context = await second.first_excerpts(room * min(need**2, _CONTEXT_SHARE), need)
        return _merged(alone, with_context, search.specificity)

    async def around(self, access: ReadAccess, message: Message, room: int) -> Excerpt | None:
        """Return a message's conversation: all of it if that fits `room` tokens, or else the part around it."""
        return await excerpt_around(self._store, await self.index(access), message, room)

    async def _understand(
        self,
        index: MessageIndex,
        text: str,
        zone: tzinfo,
        asker: Member | None = None,
        only: Only = _ANYTHING,
        skip: Collection[int] = (),
    ) -> tuple[Query, str]:
        """Work out what a text asks for. Return that, and the part of the text that is to be encoded."""
        text = text[:_LONGEST_QUESTION]
        authors, names = await self._authors_in(index, text)
        rest, own, own_term = without_names(text, names) if names else text, [], None
        if spans := dates.spans_in(text, datetime.fromtimestamp(self._clock(), zone), index.years):
            rest = without_start(rest)
        if asker and says_i(text):
            own = await self._store.channels.memberships(index.access.channels, asker.person_id)
            own_term = term_for(asker)
        query = Query(
            text=text,
            terms=keywords_in(rest),
            authors=authors,
            asker=own,
            asker_term=own_term,
            spans=spans,
            only=only,
            skip=frozenset(skip),
        )
        return query, rest

    async def _encode(self, text: str) -> Vector | None:
        return await self._embedder.query(text) if self._embedder and text.strip() else None

    async def _meanings(self, newest_first: Sequence[Message]) -> list[tuple[Vector, float]]:
        """Return the vectors of people's messages, with weights. The bot's replies are too long to encode each time.

        What was said a moment ago has none yet. It is encoded in a talk with the bot, and else goes by its words.
        """
        said = [message for message in newest_first if message.author]
        if not (self._embedder and said):
            return []
        stored = await self._store.search.vectors([each.id for each in said], self._embedder.model)

        async def vector_of(message: Message) -> Vector | None:
            if message.id in stored:
                return np.frombuffer(stored[message.id], np.int8)
            return await self._encode(message.text[:_CONTEXT_LENGTH]) if len(said) < len(newest_first) else None

        vectors = await asyncio.gather(*map(vector_of, said))
        weights = (_weight(message.text) * _FADING**n for n, message in enumerate(said))
        return [(vector, weight) for vector, weight in zip(vectors, weights, strict=True) if vector is not None]

    async def _start(
        self, index: MessageIndex, query: Query, vector: Vector | None, weights: Weights = FOR_CONVERSATIONS
    ) -> Search:
        """Score all messages roughly, by a query and the vector of its meaning."""
        calibration = self._embedder.calibration if self._embedder else UNCHANGED

        def rank() -> Ranking:
            return Ranking(query, index, Meaning(index, vector, calibration, index.rows(query.skip)), weights)

        return Search(self._store, self._threads, await self._threads.run(rank))

    async def _start_in_context(
        self, index: MessageIndex, query: Query, meaning: str, after: Sequence[Message]
    ) -> Search:
        """Start a search for a question together with the messages that it comes after."""
        vector, context = await both(self._encode(meaning), self._meanings(after))
        wider = replace(
            query,
            terms=keywords_in(" ".join([meaning, *(each.text[:_CONTEXT_LENGTH] for each in after)])),
            skip=query.skip.union(each.id for each in after),  # they would be their own best matches
        )
        if context:
            weight = min(_weight(meaning), sum(each for _, each in context)) / 2  # it has had a search of its own
            vector = blend(context if vector is None else [(vector, weight), *context])
        return await self._start(index, wider, vector)

    async def _authors_in(self, index: MessageIndex, text: str) -> tuple[list[Author], list[Member]]:
        """Return the people that a text names as authors, and a membership of each."""
        people = defaultdict(list)
        for member in await members_named(self._store.reader(index.access), index, text):
            people[member.person_id].append(member)
        authors, names = [], []
        for members in people.values():
            author = Author([member.id for member in members], term_for(members[0]))
            written = len(rows_among(index.authors, author.member_ids))
            # Somebody called "ubuntu" must not take that word away from a channel about Ubuntu.
            if written and sum(index.counts([author.term] if author.term else [])) <= _MENTIONS_PER_MESSAGE * written:
                authors.append(author)
                names.append(members[0])
        return authors, names


def _weight(text: str) -> float:
    """Return what a text counts for in a blend: its length, less the few words that any question has."""
    return max(len(text[:_CONTEXT_LENGTH].encode()) - _WITHOUT_A_SUBJECT, 1)


def _merged(alone: Recalled, with_context: Recalled, specificity: float) -> Recalled:
    """Add what was found with a question's context to what it found alone: the later, the more specific it is.

    What the context found makes it no surer that memory bears on a question that is specific by itself.
    """
    own, lead = alone.excerpts, round(len(alone.excerpts) * specificity**2 / 2)
    found = {message for excerpt in own[:lead] for message in excerpt.messages}
    others = [each for each in with_context.excerpts if not found.issuperset(each.messages)]
    if any(each.matches for each in own):
        others = [replace(each, matches=False) for each in others]
    else:  # no message holds a large share of the words of several turns, so the best stands for a match
        others[:1] = [replace(each, matches=True) for each in others[:1]]
    relevance = max(alone.relevance, with_context.relevance * (1 - specificity))
    return Recalled([*own[:lead], *others, *own[lead:]], relevance)
