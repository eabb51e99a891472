"""All the messages that one question may read, as arrays that it can scan. A place in them is called a row."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bot.embedding.similarity import cosines, rows_of
from bot.memory.channel_index import Snapshot, name_keys
from bot.memory.postings import find, hashes_of
from bot.text import vocabulary
from memory_store.records import ReadAccess
from memory_store.search import keywords

Rows = NDArray[np.signedinteger[Any]]

_MOST_TERMS = 48  # whose forms are looked up


class MessageIndex:
    """Several channels, one after the other."""

    def __init__(self, access: ReadAccess, channels: Sequence[Snapshot], *, is_shortlist: bool = False) -> None:
        self.access = access
        self.is_shortlist = is_shortlist
        self._channels = channels
        self._forms = defaultdict[str, dict[str, Mapping[str, float]]](dict)  # by text. A question asks several times
        self._offsets = [0, *accumulate(len(each.vectors) for each in channels)][:-1]
        self.ids: NDArray[np.int64] = self._column("ids")
        self.times: NDArray[np.float64] = self._column("times")
        self.authors: NDArray[np.int64] = self._column("authors")
        self.lengths: NDArray[np.int32] = self._column("lengths")  # in characters
        self.by_bot: NDArray[np.bool_] = self._column("by_bot")
        self.in_thread: NDArray[np.bool_] = self._column("in_thread")
        self.asks_the_bot: NDArray[np.bool_] = self._column("asks_the_bot")
        self.fingerprints: NDArray[np.int64] = self._column("fingerprints")
        self.repeats: NDArray[np.int32] = self._column("repeats")  # how many messages have its fingerprint
        self.to_parent: NDArray[np.int32] = self._column("to_parent")  # the rows to what it replies to, or 0
        self.order: NDArray[np.int32] = self._shifted([each.order.rows for each in channels])
        self.places: NDArray[np.int32] = self._shifted([each.order.places for each in channels])
        starts = self._shifted([each.order.starts for each in channels])
        self.starts: NDArray[np.intp] = np.append(starts, len(self.ids))

    @property
    def years(self) -> range:
        first, last = (datetime.fromtimestamp(time, UTC).year for time in (self.times.min(), self.times.max()))
        return range(first, last + 1)

    def rows(self, ids: Collection[int]) -> Rows:
        """Return the rows of some messages, in the order of the rows."""
        wanted = sorted(set(ids))
        return self._shifted([rows_of(channel.columns["ids"], wanted) for channel in self._channels])

    @cached_property
    def log_repeats(self) -> NDArray[np.float32]:
        return np.log(self.repeats.astype(np.float32))

    def following(self, row: int, count: int) -> Rows:
        """Return the next rows of a row's channel."""
        end = next((offset for offset in self._offsets if offset > row), len(self.ids))
        return np.arange(row + 1, min(row + 1 + count, end))

    def holding(self, terms: Sequence[str], *, by_facts: bool = False) -> list[Rows]:
        """Return the rows that hold each term.

        With `by_facts`, those that state a fact which holds it count too, and a row may come twice.
        """
        channels, offsets = self._channels, np.array(self._offsets)
        found = [list[Rows]([np.zeros(0, np.intp)]) for _ in terms]
        places = [[0] for _ in terms]  # the channel of each array
        for at, n, rows in find([each.terms for each in channels], terms):
            found[n].append(rows)
            places[n].append(at)
        for at, n, facts in find([each.facts.terms for each in channels], terms) if by_facts else ():
            found[n].append(channels[at].facts.statements[facts])
            places[n].append(at)
        if len(channels) == 1:
            return list(map(np.concatenate, found))
        return [
            np.concatenate(parts) + offsets[at].repeat(list(map(len, parts)))
            for parts, at in zip(found, places, strict=True)
        ]

    def forms(self, terms: Sequence[str], text: str) -> vocabulary.Forms:
        """Return the other forms that these channels have of each term of a text, with what each counts for."""
        wanted, known = vocabulary.open_to_forms(terms, text), self._forms[text]
        known |= vocabulary.forms(wanted.difference(known), text, [channel.vocabulary for channel in self._channels])
        return {term: known[term] for term in wanted}

    def matching(self, terms: Sequence[str], text: str) -> list[vocabulary.Matches]:
        """Return the rows that hold each term of a text or another form of it, themselves or by a fact.

        A short word that no row holds is left out: "why" was an English stop word after all.
        """
        forms = self.forms(terms, text)
        every = list({*terms}.union(*forms.values()))
        postings = dict(zip(every, self.holding(every, by_facts=True), strict=True))
        found = {term: vocabulary.matches(term, forms, postings) for term in terms}
        return [each for term, each in found.items() if len(each[0]) or not term.startswith(keywords.SHORT)]

    def counts(self, terms: Sequence[str]) -> list[int]:
        """Return how many rows hold each term."""
        hashes = hashes_of(terms)
        return list(np.sum([channel.terms.counts(hashes) for channel in self._channels], axis=0).tolist())

    def facts_holding(self, terms: Sequence[str]) -> Iterable[list[int]]:
        """Return the ids of the facts that hold each term, for the terms that any holds."""
        found = defaultdict[int, list[int]](list)
        for at, n, facts in find([each.facts.terms for each in self._channels], terms):
            found[n] += self._channels[at].facts.ids[facts].tolist()
        return found.values()

    def facts_matching(self, text: str) -> list[list[int]]:
        """Return the ids of the facts that hold each keyword of a text, and of those that hold it in any form."""
        if not any(len(channel.facts.ids) for channel in self._channels):
            return []
        found = list(self.facts_holding(terms := keywords.of_question(text)))
        for term, forms in self.forms(terms[:_MOST_TERMS], text).items():
            if others := set[int]().union(*self.facts_holding(list(forms))):
                found.append(sorted(others.union(*self.facts_holding([term]))))
        return found

    def members_in(self, text: str) -> list[int]:
        """Return the ids of the members whose name may occur in a text."""
        found = find([each.names for each in self._channels], set(name_keys(text)))
        return [id_ for _, _, ids in found for id_ in ids.tolist()]

    def similarity(self, question: NDArray[np.int8] | None) -> NDArray[np.float32]:
        """Return each row's cosine to a question, or NaN where either has no vector in memory."""
        return _joined([cosines(question, each.vectors, each.columns["scales"]) for each in self._channels])

    def _column(self, name: str) -> NDArray[Any]:
        return _joined([channel.columns[name] for channel in self._channels])

    def _shifted(self, parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return _joined([part + offset if offset else part for part, offset in zip(parts, self._offsets, strict=True)])


def _joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
