"""Tracing what a model wrote from facts back to the passages and messages that state them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from bot.context.markup import as_data
from bot.context.render import Renderer
from bot.llm.part import Part
from memory_store.evidence import Evidence
from memory_store.reader import Reader
from memory_store.records import Fact, Relation
from memory_store.search import analyser

F = TypeVar("F", bound=Fact | Relation)

_LEAST_SHARED = 2  # terms


def distinct(facts: Iterable[F]) -> list[F]:
    """Keep the first of the facts that say the same, as those from overlapping passages do."""
    kept: dict[tuple[str, ...], F] = {}
    for fact in facts:
        kept.setdefault(tuple(analyser.words(fact.sentence)), fact)
    return list(kept.values())


def stated(*facts: Fact | Relation) -> Part:
    return Part(as_data(" ".join(fact.sentence for fact in facts)), Evidence.of(*facts))


class FactIndex(Generic[F]):
    def __init__(self, facts: Sequence[F]) -> None:
        self._facts = facts
        self._holding: defaultdict[str, set[int]] = defaultdict(set)
        for n, fact in enumerate(facts):
            for term in analyser.terms(fact.sentence):
                self._holding[term].add(n)

    def supporting(self, text: str, most: int) -> list[F]:
        """Return facts that account for a text's terms, each for some that the others lack. Rare terms weigh more."""
        terms = self._holding.keys() & analyser.terms(text)
        shared: defaultdict[int, set[str]] = defaultdict(set)
        for term in terms:
            for n in self._holding[term]:
                shared[n].add(term)
        candidates, found = [n for n in sorted(shared) if len(shared[n]) >= _LEAST_SHARED], list[F]()
        while candidates and len(found) < most:
            best = max(candidates, key=lambda n: sum(1 / len(self._holding[term]) for term in shared[n] & terms))
            found.append(self._facts[best])
            terms -= shared[best]
            candidates = [n for n in candidates if shared[n] & terms]
        return found


async def marks_of(reader: Reader, render: Renderer, facts: Sequence[F]) -> dict[F, Part]:
    """Return the mark by which each fact's passage or message is cited. One that was erased meanwhile is left out."""
    ids = [fact.passage_id for fact in facts if isinstance(fact, Relation)]
    passages = {passage.id: passage for passage in await reader.passages(ids)}
    origins = {fact: fact.statement if isinstance(fact, Fact) else passages.get(fact.passage_id) for fact in facts}
    return {fact: render.mark(origin) for fact, origin in origins.items() if origin}
