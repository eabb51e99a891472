"""Finding the messages that bear on a question, with no model call."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from memory_store import analyser
from memory_store.records import Message, Reach
from memory_store.store import Store


@dataclass(frozen=True)
class Hit:
    message: Message
    score: float


class Recall:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def search(self, reach: Reach, text: str, limit: int, skip: Collection[int] = ()) -> list[Hit]:
        scores: dict[int, float] = defaultdict(float)
        for ids in await self._store.search.postings(reach, analyser.terms(text)[:64]):
            for id_ in set(ids).difference(skip):
                scores[id_] += 1 / math.log(1 + len(ids))
        best = sorted(scores, key=lambda id_: (scores[id_], id_), reverse=True)[:limit]
        return [Hit(message, scores[message.id]) for message in await self._store.messages.get(reach, best)]
