"""Telling whether a reply, summary or fact repeats text that is being erased. A paraphrase is not noticed."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from memory_store.database.connections import Database
from memory_store.search import analyser, sentences, term_index

_ENOUGH = 4  # terms of one sentence, however long it is


def words_in(text: str) -> set[str]:
    """Return a text's folded words, even the commonest, and their terms, which also split scripts without spaces."""
    return {*analyser.words(text), *analyser.terms(text)}


class ErasedText:
    """Text that one channel has lost. The keyword index must no longer hold it.

    It is compared with every descendant while writes wait, so each word is analysed and looked up only once.
    """

    def __init__(self, db: Database, channel_id: int | None, texts: Iterable[str]) -> None:
        self._db = db
        self._channel_id = channel_id
        self._terms = functools.cache(analyser.terms)
        erased = list({tuple(terms) for text in texts for terms in self._sentences(text)})
        self._enough = [min(len(terms) // 2 + 1, _ENOUGH) for terms in erased]
        self._holders = defaultdict(list)
        for n, terms in enumerate(erased):
            for term in terms:
                self._holders[term].append(n)
        self._pairs = {pair for terms in erased for way in (terms, terms[::-1]) for pair in itertools.pairwise(way)}
        self._is_still_said = functools.cache(self._look_up)
        self._has_most_of_one = functools.cache(self._count)

    def is_repeated_in(self, text: str) -> bool:
        """Whether a text has most of one of the sentences, or a word or pair of words that no message has any more."""
        for terms in self._sentences(text):
            if shared := frozenset(filter(self._holders.__contains__, terms)):
                pairs = self._pairs.intersection(itertools.pairwise(terms))
                if self._has_most_of_one(shared) or not all(map(self._is_still_said, [*zip(shared), *pairs])):
                    return True
        return False

    def _count(self, terms: frozenset[str]) -> bool:
        counts = Counter(itertools.chain.from_iterable(self._holders[term] for term in terms))
        return any(count >= self._enough[n] for n, count in counts.items())

    def _look_up(self, terms: tuple[str, ...]) -> bool:
        if self._channel_id is None:  # a document's words, which chat need not have
            return len(terms) == 1
        if len(terms) == 1:
            return bool(term_index.anywhere(self._db, "message", [self._channel_id], terms[0], 1))
        return bool(term_index.holding(self._db, "message", self._channel_id, *terms))

    def _sentences(self, text: str) -> Iterator[Collection[str]]:
        """Yield each sentence's distinct terms, in order."""
        for sentence in itertools.chain.from_iterable(map(sentences.split, text.splitlines())):
            if terms := dict.fromkeys(itertools.chain.from_iterable(map(self._terms, sentence.split()))):
                yield terms
