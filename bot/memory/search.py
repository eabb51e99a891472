"""One search, from its ranking to its results: single messages, or excerpts of conversations."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bot.context.query import asks_for_a_list
from bot.context.transcript import Excerpt, Repeats
from bot.embedding.calibration import UNCHANGED
from bot.embedding.embedder import Embedder
from bot.execution.overlap import both
from bot.memory.confirmed import with_confirmed_first
from bot.memory.conversations import Conversations, Rows
from bot.memory.hits import Hit, best_rows, hits_of, other_reports, with_routine_last
from bot.memory.message_index import MessageIndex
from bot.memory.ranking import Ranking
from memory_store import analyser
from memory_store.records import Message, ReadAccess
from memory_store.store import Store

LINKED = 3.0  # for sharing a rare word, such as a name, with one of the best conversations

_FIRST_SEEDS, _SEEDS = 60, 250
_LEADING = 3  # conversations, whose rare words are searched for
_MOST_LEADS = 40  # terms
_RARE = 8  # messages, and more in a long history
_WHOLE_TOKENS = 300  # a conversation that is no longer is given whole
_WHOLE_TOKENS_IN_A_LIST = 200
_WITH_CONTEXT, _WITH_ENDS = 8, 2  # of the longer ones, how many get their neighbours, and their opening and end
_FROM_ROUNDS = 10  # lines of standups that do not match, unless the question is about a person
_LEAST_OF_THE_BEST = 0.3  # a hit with a smaller share of the best score is not worth its room
_LEAST_SHARE = 0.08  # of the room, when nothing seems relevant
_SPARE = 1.25  # tokens are only estimated here, and the prompt may hold some of the messages already


@dataclass(frozen=True)
class Recalled:
    excerpts: Sequence[Excerpt] = ()  # best first
    relevance: float = 0  # from 0 to 1: how sure it is that they bear on the question


class Search:
    def __init__(self, store: Store, access: ReadAccess, ranking: Ranking, embedder: Embedder | None) -> None:
        self._store = store
        self._access = access
        self._ranking = ranking
        self._index = ranking.index
        self._embedding_model = embedder.model if embedder else None
        self._calibration = embedder.calibration if embedder else UNCHANGED
        self._messages: dict[int, Message] = {}
        self._vectors: dict[int, bytes] = {}

    async def hits(self, count: int) -> list[Hit]:
        best = await asyncio.to_thread(self._best, count, {})
        await self._fetch(best)
        return await with_confirmed_first(self._store, hits_of(self._ranking, best, self._messages))

    async def excerpts(self, room: int) -> Recalled:
        """Search twice: for the question, and then also for the rare words of what that found.

        The second search finds a decision's reversal, which often shares only a name with it.
        """
        hits, conversations = await self._varied_hits(_FIRST_SEEDS, {})
        if not hits:
            return Recalled()
        relevance = self._ranking.relevance(np.array([hit.row for hit in hits]), conversations)
        if relevance:
            links = await self._links(hits, conversations) if self._ranking.query.text.strip() else {}
            hits, conversations = await self._varied_hits(_SEEDS, links)
            hits = await with_confirmed_first(self._store, hits)
        room = int(room * (_SPARE if relevance == 1 else max(relevance, _LEAST_SHARE)))
        chosen = await asyncio.to_thread(self._choose, hits, conversations, room)
        if relevance == 1 and (ranks := [rank for rank, (hit, _) in enumerate(chosen) if hit.repeats]):
            after = max(ranks[0] + 1, _WITH_CONTEXT)
            chosen[after:after] = await self._reports(chosen[ranks[0]][0])
        best = np.array([hit.row for hit, _ in chosen], np.intp)
        conversations = await asyncio.to_thread(Conversations, self._index, best)
        await self._fetch(row for _, rows in chosen for row in rows.tolist())
        excerpts = [
            Excerpt(
                conversation=int(self._index.conversations[hit.row]),
                length=len(conversations.whole(hit.row)),
                messages=_in_order(self._index, conversations, rows, self._messages),
                best=hit.message,
                matches=hit.matches,
                repeats=hit.repeats,
                closeness=self._ranking.closeness(rows),
            )
            for hit, rows in chosen
        ]
        return Recalled(excerpts, relevance)

    def _best(self, count: int, bonuses: Mapping[int, float]) -> dict[int, tuple[float, Repeats | None]]:
        seeds = np.union1d(self._ranking.seeds(count), np.array(list(bonuses), np.intp))
        rows, scores = self._ranking.scores(seeds, Conversations(self._index, seeds))
        scores += [bonuses.get(row, 0) for row in rows.tolist()]
        return best_rows(self._ranking, rows, scores, count)

    async def _varied_hits(self, count: int, bonuses: Mapping[int, float]) -> tuple[list[Hit], Conversations]:
        best = await asyncio.to_thread(self._best, count, bonuses)
        await both(self._fetch(best), self._fetch_vectors(best))

        def finish() -> tuple[list[Hit], Conversations]:
            hits = with_routine_last(
                self._ranking, hits_of(self._ranking, best, self._messages), self._vectors, self._calibration
            )
            return hits, Conversations(self._index, np.array(list(best), np.intp))

        return await asyncio.to_thread(finish)

    async def _links(self, hits: Sequence[Hit], conversations: Conversations) -> dict[int, float]:
        """Return a bonus for each row that shares rare words with one of the best conversations."""
        index, leading = self._index, dict[int, int]()
        for hit in hits:
            if len(leading) < _LEADING:
                leading.setdefault(int(index.conversations[hit.row]), hit.row)
        windows = [row[row >= 0].tolist() for row in conversations.windows(np.array(list(leading.values())), 2)]
        await self._fetch(row for window in windows for row in window)
        leads = []
        for window in windows:
            said = filter(None, map(self._messages.get, index.ids[window].tolist()))
            terms = {term for message in said for term in analyser.terms(message.text[:1000]) if len(term) > 3}
            leads.append(sorted(terms.difference(self._ranking.query.terms), key=lambda t: (-len(t), t))[:_MOST_LEADS])
        postings = await self._store.search.rare(self._access, set().union(*leads), _RARE + len(index.ids) // 5000)
        bonuses: dict[int, float] = {}
        for rank, (conversation, terms_) in enumerate(zip(leading, leads, strict=True), 1):
            shared: defaultdict[int, float] = defaultdict(float)
            for ids in filter(None, map(postings.get, terms_)):
                for row in index.rows(ids).tolist():
                    shared[row] += 1 / math.sqrt(len(ids) - 1 or 1)
            for row, weight in shared.items():
                if index.conversations[row] != conversation:
                    bonuses[row] = max(bonuses.get(row, 0), LINKED * min(weight, 2) / math.sqrt(rank))
        return bonuses

    async def _reports(self, first: Hit) -> list[tuple[Hit, Rows]]:
        """Return the other values of a repeated message, so that a trend can be read."""
        rows = (await asyncio.to_thread(other_reports, self._ranking, first.row)).tolist()
        await self._fetch(rows)
        found = [(row, self._messages.get(int(self._index.ids[row]))) for row in rows]
        return [
            (replace(first, message=message, row=row, matches=False, repeats=None), np.array([row]))
            for row, message in found
            if message and message.text != first.message.text
        ]

    def _choose(self, hits: Sequence[Hit], conversations: Conversations, room: float) -> list[tuple[Hit, Rows]]:
        """Give each hit as much of its conversation as its rank deserves, until the room is full."""
        query = self._ranking.query
        most = _WHOLE_TOKENS_IN_A_LIST if asks_for_a_list(query.text) else _WHOLE_TOKENS
        from_rounds = math.inf if query.authors or query.only.authors else _FROM_ROUNDS
        chosen: list[tuple[Hit, Rows]] = []
        taken = np.zeros(len(self._index.ids), np.bool_)
        for hit in hits:
            if room <= 0 or hit.score < _LEAST_OF_THE_BEST * hits[0].score > 0:
                break
            if taken[hit.row]:
                continue
            rows, rank = conversations.whole(hit.row), len(chosen)
            is_a_round = len(rows) <= most and conversations.is_a_round(rows)
            if is_a_round and not hit.matches and (from_rounds := from_rounds - 1) < 0:
                continue
            if is_a_round or len(rows) > most or conversations.tokens(rows) > most:
                rows = conversations.part(hit.row, with_neighbours=rank < _WITH_CONTEXT, with_ends=rank < _WITH_ENDS)
            room -= conversations.tokens(rows[~taken[rows]])
            taken[rows] = True
            chosen.append((hit, rows))
        return chosen

    async def _fetch(self, rows: Iterable[int]) -> None:
        if ids := set(self._index.ids[list(rows)].tolist()).difference(self._messages, self._ranking.query.skip):
            self._messages |= {message.id: message for message in await self._store.messages.get(self._access, ids)}

    async def _fetch_vectors(self, rows: Iterable[int]) -> None:
        if self._embedding_model and (ids := set(self._index.ids[list(rows)].tolist()).difference(self._vectors)):
            self._vectors |= await self._store.search.vectors(ids, self._embedding_model)


async def excerpt_around(
    store: Store, access: ReadAccess, index: MessageIndex, message: Message, room: int
) -> Excerpt | None:
    """Return the messages that are nearest to one in its conversation, with the opening and the end."""
    if not len(found := index.rows([message.id])):
        return None
    conversations, row = await asyncio.to_thread(Conversations, index, found), int(found[0])
    whole, at = conversations.whole(row), conversations.position(row)
    distances = np.abs(np.arange(len(whole)) - at - 0.25)
    distances[[0, -1]] = distances[[0, -1]].clip(max=1)
    rows = whole[np.argsort(distances, kind="stable")][:room]
    while len(rows) > 1 and conversations.tokens(rows) > room:
        rows = rows[: len(rows) * 7 // 8]
    messages = {each.id: each for each in await store.messages.get(access, index.ids[rows].tolist())}
    if message.id not in messages:
        return None
    return Excerpt(
        conversation=int(index.conversations[row]),
        length=len(whole),
        messages=_in_order(index, conversations, rows, messages),
        best=messages[message.id],
        matches=True,
    )


def _in_order(
    index: MessageIndex, conversations: Conversations, rows: Rows, messages: Mapping[int, Message]
) -> dict[Message, int]:
    """Return the messages of some rows that still exist, each with its position in its conversation."""
    positions = sorted((conversations.position(row), int(index.ids[row])) for row in rows.tolist())
    return {messages[id_]: position for position, id_ in positions if id_ in messages}
