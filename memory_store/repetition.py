"""Telling whether a reply, summary or fact repeats text that is being erased. A paraphrase is not noticed."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from memory_store import analyser, term_index
from memory_store.connections import Database

_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[。！？\n]")
_ENOUGH = 4  # terms of one sentence, however long it is


class ErasedText:
    """Text that one channel has lost. The keyword index must no longer hold it."""

    def __init__(self, db: Database, channel_id: int | None, texts: Iterable[str]) -> None:
        self._db = db
        self._channel_id = channel_id
        self._sentences = [terms for text in texts for terms in _sentences(text)]
        self._holders = defaultdict(list)
        for n, terms in enumerate(self._sentences):
            for term in terms:
                self._holders[term].append(n)
        self._pairs = {frozenset(pair) for terms in self._sentences for pair in itertools.pairwise(terms)}
        self._still_said: dict[frozenset[str], bool] = {}

    def is_repeated_in(self, text: str) -> bool:
        """Whether a text has most of one of the sentences, or a word or pair of words that no message has any more."""
        for terms in _sentences(text):
            shared = [term for term in terms if term in self._holders]
            counts = Counter(n for term in shared for n in self._holders[term])
            if any(count >= min(len(self._sentences[n]) // 2 + 1, _ENOUGH) for n, count in counts.items()):
                return True
            pairs = self._pairs.intersection(map(frozenset, itertools.pairwise(terms)))
            if not all(map(self._is_still_said, [*(frozenset([term]) for term in shared), *pairs])):
                return True
        return False

    def _is_still_said(self, terms: frozenset[str]) -> bool:
        if self._channel_id is None:  # a document's words, which chat need not have
            return len(terms) == 1
        if terms not in self._still_said:
            self._still_said[terms] = bool(term_index.holding(self._db, "message", self._channel_id, *terms))
        return self._still_said[terms]


def _sentences(text: str) -> list[list[str]]:
    return list(filter(None, map(analyser.terms, _SENTENCE_END.split(text))))
