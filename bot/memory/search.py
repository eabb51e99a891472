"""One search, from its ranking to its results: single messages, or excerpts of conversations."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from bot.context.transcript import Excerpt, Repeats
from bot.execution.threads import Threads
from bot.memory.confirmed import with_confirmed_first
from bot.memory.conversations import Conversations
from bot.memory.hits import Hit, best_rows, hits_of, other_reports, with_routine_last
from bot.memory.message_index import MessageIndex, Rows
from bot.memory.ranking import Ranking
from bot.text.vocabulary import distinct
from memory_store.records import Message
from memory_store.search import analyser
from memory_store.store import Store

LINKED = 3.0  # for sharing a rare word, such as a name, with one of the best conversations, or resuming it

_FIRST_SEEDS, _SEEDS = 60, 250
_ONLY_SEEDS = 150  # if there is no second search
_LEADING = 3  # conversations, whose rare words are searched for
_MOST_LEADS = 40  # terms
_RARE = 8  # messages, and more in a long history
_WHOLE_TOKENS = 300  # a conversation that is no longer is given whole
_WITH_CONTEXT, _WITH_ENDS = 8, 2  # of the longer ones, how many get their neighbours, and their opening and end
_FROM_ROUNDS = 10  # lines of standups that do not match, unless the question is about a person
_LEAST_OF_THE_BEST = 0.3  # a hit with a smaller share of the best score is not worth its room
_FOR_A_CLEAR_MATCH = 6000  # tokens, of which a weaker match gets a share
_IF_WEAK = 0.4  # the share of that for each unit above chance, at least
_BY_ONE_SIGN = 0.07  # the least share if only words or only meaning can match, as in or across other languages
_SUBSTANTIAL = 60  # bytes, which say about as much in any script. A match on "thanks" says little about a subject
_SPARE = 1.25  # tokens are only estimated here, and the prompt may hold some of the messages already


@dataclass(frozen=True)
class Recalled:
    excerpts: Sequence[Excerpt] = ()  # best first
    relevance: float = 0  # from 0 to 1: how sure it is that they bear on the question


class Search:
    def __init__(self, store: Store, threads: Threads, ranking: Ranking) -> None:
        self._store = store
        self._threads = threads
        self._ranking = ranking
        self._index = ranking.index
        self._conversations = ranking.conversations
        self._messages: dict[int, Message] = {}

    async def hits(self, count: int) -> list[Hit]:
        best = await self._threads.run(lambda: self._best(self._ranking.seeds(count), count, {}))
        await self._fetch(best)
        return await with_confirmed_first(self._store, hits_of(self._ranking, best, self._messages))

    def reuse_messages(self, earlier: "Search") -> None:
        """Take over what an earlier search of the same index has read from the store."""
        self._messages |= {id_: each for id_, each in earlier._messages.items() if id_ not in self._ranking.query.skip}

    @property
    def specificity(self) -> float:
        return self._ranking.specificity

    async def excerpts(self, room: int, *, however_weak: bool = False) -> Recalled:
        """Search for the question, and then for the rare words of what that found. Weak matches get less of the room.

        The second search finds a decision's reversal, which often shares only a name with it.
        """
        seeds = await self._threads.run(self._ranking.seeds, _SEEDS)
        hits = await self._varied_hits(seeds, _FIRST_SEEDS, {})
        relevance, worth = self._judge(hits)
        if self._ranking.shares_no_word or any(hit.matches for hit in hits):
            worth = max(worth, _BY_ONE_SIGN)
        if not hits or not (worth or however_weak):
            return Recalled()
        if relevance:
            links = await self._links(hits) if self._ranking.query.text.strip() else {}
            hits = await with_confirmed_first(self._store, await self._varied_hits(seeds, _SEEDS, links))
        most = math.inf if however_weak or worth == 1 else worth * _FOR_A_CLEAR_MATCH
        chosen = self._choose(hits, min(room, most) * _SPARE)
        if relevance == 1 and (ranks := [rank for rank, (hit, _) in enumerate(chosen) if hit.repeats]):
            after = max(ranks[0] + 1, _WITH_CONTEXT)
            chosen[after:after] = await self._reports(chosen[ranks[0]][0])
        return Recalled(await self._excerpts(chosen), relevance)

    async def first_excerpts(self, room: float, need: float) -> Recalled:
        """Search once, which is quicker, for a small room. The greater the `need`, the more a weak match gets of it."""
        seeds = await self._threads.run(self._ranking.seeds, _ONLY_SEEDS)
        hits = await self._varied_hits(seeds, _ONLY_SEEDS, {})
        relevance, worth = self._judge(hits)
        share = max(math.sqrt(worth), need * relevance)
        return Recalled(await self._excerpts(self._choose(hits, room * share)), relevance)

    def _judge(self, hits: Sequence[Hit]) -> tuple[float, float]:
        """Return how sure it is that the best hits bear on the question, and how much room they are worth, up to 1.

        Many unrelated questions have one hit a little above chance, so the room grows slowly until a few add up.
        By words alone they do not add up, since one common word finds them all.
        """
        if not hits:
            return 0, 0
        rows = np.array([hit.row for hit in hits])
        if self._ranking.selects(rows):
            return 1, 1
        substance = np.array([min(len(hit.message.text.encode()) / _SUBSTANTIAL, 1) for hit in hits])
        relevance, above = self._ranking.relevance(rows), self._ranking.above_chance(rows, substance)
        if not self._ranking.has_meaning:
            return relevance, float(above.max()) ** 2
        together = min(float(np.sort(above)[-_LEADING:].sum()), 1)
        return relevance, together * max(together**2, _IF_WEAK)

    async def _excerpts(self, chosen: Sequence[tuple[Hit, Rows]]) -> list[Excerpt]:
        if not chosen:
            return []
        await self._fetch(row for _, rows in chosen for row in rows.tolist())
        best, parts = np.array([hit.row for hit, _ in chosen]), [rows for _, rows in chosen]
        columns = self._conversations.ids(best).tolist(), self._conversations.sizes(best).tolist()
        closenesses = self._ranking.closeness(parts)
        return [
            Excerpt(
                conversation=conversation,
                length=length,
                messages=_in_order(self._index, self._conversations, rows, self._messages),
                best=hit.message,
                matches=hit.matches,
                repeats=hit.repeats,
                closeness=closeness,
                stands_out=stands_out,
            )
            for (hit, rows), conversation, length, closeness, stands_out in zip(
                chosen, *columns, closenesses, self._ranking.stand_out(closenesses), strict=True
            )
        ]

    def _best(self, seeds: Rows, count: int, bonuses: Mapping[int, float]) -> dict[int, tuple[float, Repeats | None]]:
        rows, scores = self._ranking.scores(distinct(seeds[:count], np.array(list(bonuses), np.intp)))
        if bonuses:
            scores += [bonuses.get(row, 0) for row in rows.tolist()]
        return best_rows(self._ranking, rows, scores, count)

    async def _varied_hits(self, seeds: Rows, count: int, bonuses: Mapping[int, float]) -> list[Hit]:
        best = await self._threads.run(self._best, seeds, count, bonuses)
        await self._fetch(best)
        return with_routine_last(self._ranking, hits_of(self._ranking, best, self._messages))

    async def _links(self, hits: Sequence[Hit]) -> dict[int, float]:
        """Return a bonus for each row that shares rare words with one of the best conversations, or soon follows it."""
        index, conversations, leading = self._index, self._conversations, dict[int, int]()
        for hit, id_ in zip(hits, conversations.ids(np.array([hit.row for hit in hits])).tolist(), strict=True):
            if len(leading) < _LEADING:
                leading.setdefault(id_, hit.row)
        windows = [row[row >= 0].tolist() for row in conversations.windows(np.array(list(leading.values())), 2)]
        await self._fetch(row for window in windows for row in window)
        leads = []
        for window in windows:
            said = filter(None, map(self._messages.get, index.ids[window].tolist()))
            terms = {term for message in said for term in analyser.terms(message.text[:1000]) if len(term) > 3}
            leads.append(sorted(terms.difference(self._ranking.query.terms), key=lambda t: (-len(t), t))[:_MOST_LEADS])
        every, most = list(set[str]().union(*leads)), _RARE + len(index.ids) // 5000
        rare = [term for term, count in zip(every, index.counts(every), strict=True) if count <= most]
        postings = dict(zip(rare, index.holding(rare), strict=True))
        bonuses: dict[int, float] = {}
        for rank, (conversation, terms_) in enumerate(zip(leading, leads, strict=True), 1):
            shared = defaultdict(float, dict.fromkeys(conversations.resuming(leading[conversation]).tolist(), 1.0))
            for rows in (postings[term].tolist() for term in terms_ if term in postings):
                for row in rows:
                    shared[row] += 1 / math.sqrt(len(rows) - 1 or 1)
            elsewhere = conversations.ids(np.array(list(shared), np.intp)) != conversation
            for row, weight in compress(shared.items(), elsewhere):
                bonuses[row] = max(bonuses.get(row, 0), LINKED * min(weight, 2) / math.sqrt(rank))
        return bonuses

    async def _reports(self, first: Hit) -> list[tuple[Hit, Rows]]:
        """Return the other values of a repeated message, so that a trend can be read."""
        rows = other_reports(self._ranking, first.row).tolist()
        await self._fetch(rows)
        found = [(row, self._messages.get(int(self._index.ids[row]))) for row in rows]
        return [
            (replace(first, message=message, row=row, matches=False, repeats=None), np.array([row]))
            for row, message in found
            if message and message.text != first.message.text
        ]

    def _choose(self, hits: Sequence[Hit], room: float) -> list[tuple[Hit, Rows]]:
        """Give each hit as much of its conversation as its rank deserves, until the room is full."""
        query, conversations = self._ranking.query, self._conversations
        from_rounds = math.inf if query.authors or query.only.authors else _FROM_ROUNDS
        chosen: list[tuple[Hit, Rows]] = []
        taken = np.zeros(len(self._index.ids), np.bool_)
        for hit in hits:
            if room <= 0 or hit.score < _LEAST_OF_THE_BEST * hits[0].score > 0:
                break
            if taken[hit.row]:
                continue
            rows, rank = conversations.whole(hit.row), len(chosen)
            is_a_round = len(rows) <= _WHOLE_TOKENS and conversations.is_a_round(rows)
            if is_a_round and not hit.matches and (from_rounds := from_rounds - 1) < 0:
                continue
            if is_a_round or len(rows) > _WHOLE_TOKENS or conversations.tokens(rows) > _WHOLE_TOKENS:
                rows = conversations.part(hit.row, with_neighbours=rank < _WITH_CONTEXT, with_ends=rank < _WITH_ENDS)
            room -= conversations.tokens(rows[~taken[rows]])
            taken[rows] = True
            chosen.append((hit, rows))
        return chosen

    async def _fetch(self, rows: Iterable[int]) -> None:
        if ids := set(self._index.ids[list(rows)].tolist()).difference(self._messages, self._ranking.query.skip):
            self._messages |= {each.id: each for each in await self._store.messages.get(self._index.access, ids)}


async def excerpt_around(store: Store, index: MessageIndex, message: Message, room: int) -> Excerpt | None:
    """Return the messages that are nearest to one in its conversation, with the opening and the end."""
    if not len(found := index.rows([message.id])):
        return None
    conversations = Conversations(index)
    whole, at = conversations.whole(int(found[0])), conversations.positions(found)[0]
    distances = np.abs(np.arange(len(whole)) - at - 0.25)
    distances[[0, -1]] = distances[[0, -1]].clip(max=1)
    rows = whole[np.argsort(distances, kind="stable")][:room]
    while len(rows) > 1 and conversations.tokens(rows) > room:
        rows = rows[: len(rows) * 7 // 8]
    messages = {each.id: each for each in await store.messages.get(index.access, index.ids[rows].tolist())}
    if message.id not in messages:
        return None
    return Excerpt(
        conversation=int(conversations.ids(found)[0]),
        length=len(whole),
        messages=_in_order(index, conversations, rows, messages),
        best=messages[message.id],
        matches=True,
    )


def _in_order(
    index: MessageIndex, conversations: Conversations, rows: Rows, messages: Mapping[int, Message]
) -> dict[Message, int]:
    """Return the messages of some rows that still exist, each with its position in its conversation."""
    positions = sorted(zip(conversations.positions(rows).tolist(), index.ids[rows].tolist(), strict=True))
    return {messages[id_]: position for position, id_ in positions if id_ in messages}
