"""Finding a word's other forms, and the compounds that it shares a part with, among the words of an index.

Words are compared by their letters, so no language need be known. The index itself holds each word only once.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Prefix

from memory_store.search import analyser, keywords, languages
from memory_store.search.stems import Stems

Rows = NDArray[np.signedinteger[Any]]
Forms = Mapping[str, Mapping[str, float]]  # the words that may stand for each term, with what each counts for
Matches = tuple[Rows, NDArray[np.float32]]  # rows, and how fully each holds a term

# What a word counts for, against the term itself.
FORM = 0.8  # one stemmer or another gives both the same stem
ALIKE = 0.6  # they differ only in their endings, or it is a compound that has the term
PART = 0.4  # the term is a compound that has it
UNSURE = 0.6  # of each, if the question may be in English

_WORD = re.compile(rf"[^\d_{analyser.UNSPACED}]{{2,}}")
_KEY = 2  # letters
_FEW_VOWELS = re.compile("[\u0590-\u06ff]")  # Hebrew and Arabic, whose stems are short
_STEM, _SHORT_STEM = 4, 3  # letters, of which fewer are shared by chance
_ENDING, _LONGEST = 2, 40  # letters, of an ending and of a compound
_MOST, _MOST_STEMMED = 40, 40  # words, for one term


@dataclass(frozen=True)
class Vocabulary:
    """Distinct words."""

    groups: Mapping[str, str] = field(default_factory=dict)  # by their first letters, each word between spaces
    hashes: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))  # in ascending order

    @property
    def size(self) -> int:
        return self.hashes.nbytes + sum(4 * len(group) + 150 for group in self.groups.values())

    def adding(self, terms: Iterable[str]) -> "Vocabulary":
        """Return a copy that also has the words among some terms."""
        words = list(filter(_WORD.fullmatch, set(terms)))
        hashes = np.fromiter(map(hash, words), np.int64)
        new = np.flatnonzero(self.hashes.searchsorted(hashes) == self.hashes.searchsorted(hashes, "right"))
        if not len(new):
            return self
        added = defaultdict(list)
        for n in new.tolist():
            added[words[n][:_KEY]].append(words[n])
        groups = {key: f"{self.groups.get(key, ' ')}{' '.join(each)} " for key, each in added.items()}
        hashes = np.sort(hashes[new])
        return Vocabulary({**self.groups, **groups}, np.insert(self.hashes, self.hashes.searchsorted(hashes), hashes))

    def keeping(self, kept: NDArray[np.bool_]) -> "Vocabulary":
        """Return a copy with only some words, which are marked in the order of `hashes`."""
        if not (gone := set(self.hashes[~kept].tolist())):
            return self
        left = {key: [word for word in each.split() if hash(word) not in gone] for key, each in self.groups.items()}
        return Vocabulary({key: f" {' '.join(each)} " for key, each in left.items() if each}, self.hashes[kept])

    @cached_property
    def text(self) -> str:
        return "".join(self.groups.values())


class _Words:
    """The words of several vocabularies, which have most of them in common."""

    def __init__(self, vocabularies: Sequence[Vocabulary]) -> None:
        self._vocabularies = vocabularies
        self._groups: dict[str, str] = {}

    def starting(self, start: str) -> set[str]:
        if (key := start[:_KEY]) not in self._groups:
            self._groups[key] = "".join([each.groups.get(key, "") for each in self._vocabularies])
        return set(_around(self._groups[key], f" {start}"))

    def containing(self, part: str) -> set[str]:
        return {word for each in self._vocabularies for word in _around(each.text, part)}


def forms(terms: Collection[str], text: str, vocabularies: Sequence[Vocabulary]) -> Forms:
    """Return the words that may stand for some terms of a text."""
    codes = languages.other_than_english(text, analyser.words(text)) if terms else []
    words = _Words(vocabularies)
    return {term: _forms(term, codes, words) for term in terms}


def open_to_forms(terms: Sequence[str], text: str) -> set[str]:
    """Return the terms of a text that may have other forms.

    The index is stemmed for English, so in an English text only the words with other letters do.
    """
    if languages.is_english(text):
        foreign = analyser.terms(" ".join(word for word in re.findall(r"\w+", text) if not word.isascii()))
        terms = [term for term in terms if term in foreign]
    return {term for term in terms if _WORD.fullmatch(term.removeprefix(keywords.SHORT))}


def matches(term: str, forms: Forms, postings: Mapping[str, Rows]) -> Matches:
    """Return the rows that hold a term or its forms. Several forms add up, but never to as much as the term."""
    others = forms.get(term, {})
    each = [distinct(postings[word]) for word in (term, *others)]
    if not others:
        return each[0], np.ones(len(each[0]), np.float32)
    rows, places = np.unique(np.concatenate(each), return_inverse=True)
    shares = np.bincount(places, np.repeat([1, *others.values()], list(map(len, each)))).clip(max=FORM)
    shares[places[: len(each[0])]] = 1
    return rows, shares.astype(np.float32)


def distinct(*parts: Rows) -> Rows:
    """Return the rows of some arrays, each once and in order. `np.unique` gains nothing from those that are sorted."""
    rows = np.sort(np.concatenate(parts, axis=None), kind="stable")
    is_first = np.ones(len(rows), np.bool_)
    is_first[1:] = rows[1:] != rows[:-1]
    return rows.compress(is_first)


def _forms(term: str, codes: Sequence[str], words: _Words) -> dict[str, float]:
    word = term.removeprefix(keywords.SHORT)
    stems, least = Stems(word, codes), _SHORT_STEM if _FEW_VOWELS.match(word) else _STEM
    roots = (stem for stem in stems.all if len(stem) >= least and (word.startswith(stem) or not word.isascii()))
    root = min(roots, key=_by_length, default=word)
    starts = {stem[:_STEM] for stem in stems.all if len(stem) >= _SHORT_STEM or len(word) <= 2 * _STEM}
    holders = words.containing(root) if len(root) >= _SHORT_STEM else set()
    found = {each: PART if len(each) >= least else PART / 2 for each in _parts(word, least, words)}
    found |= {each: ALIKE for each in holders if _has_part(each, root, least)}
    found |= {each: ALIKE for each in words.starting(word[:_SHORT_STEM]) if _differ_in_ending(each, word)}
    near = holders.union(*map(words.starting, starts)) - {term}
    closest = sorted(near, key=lambda each: (-Prefix.similarity(each, word), *_by_length(each)))
    found |= dict.fromkeys(stems.shared_by(closest[:_MOST_STEMMED]), FORM)
    found.pop(term, None)
    trust = 1 if codes or not word.isascii() else UNSURE
    if trust < 1:
        found = {each: weight for each, weight in found.items() if not _looks_alike(each, word, weight)}
    best = sorted(found, key=lambda each: (-found[each], *_by_length(each)))[:_MOST]
    return {each: trust * found[each] for each in best}


def _parts(compound: str, least: int, words: _Words) -> Iterator[str]:
    """Yield the words that stand in a compound, but for an ending of theirs."""
    if len(compound) > 2 * _SHORT_STEM:
        for end in (compound[:_SHORT_STEM], compound[-_SHORT_STEM:]):
            yield from words.starting(f"{end} ")
    for at in filter(partial(_may_begin_a_part, compound), range(min(len(compound), _LONGEST) - least + 1)):
        rest = compound[at:]
        for word in words.starting(rest[:least]):
            shared, is_near_an_end = Prefix.similarity(word, rest), at == 0 or len(rest) <= least + _ENDING
            if len(word) - shared <= _ENDING and (shared > least or is_near_an_end):
                yield word


def _may_begin_a_part(compound: str, at: int) -> bool:
    """Whether what comes before a place can be a prefix, unlike the S of Steuer. Hebrew and Arabic have such ones."""
    return at != 1 or bool(_FEW_VOWELS.match(compound))


def _has_part(compound: str, part: str, least: int) -> bool:
    """Whether a word is part of another. One of under `least` letters must begin or end a much longer one."""
    if len(part) >= least:
        return compound.startswith(part) or _may_begin_a_part(compound, compound.rindex(part))
    rest = len(compound) - len(part)
    return rest >= _STEM and (compound.startswith(part) or part in compound[max(rest - _ENDING, _STEM) :])


def _differ_in_ending(one: str, other: str) -> bool:
    """Whether two words differ only in an ending that is short beside what they share."""
    shared = Prefix.similarity(one, other)
    most = _ENDING if shared > _STEM or not one.isascii() else 1
    return shared >= _SHORT_STEM and max(len(one), len(other)) - shared <= most


def _looks_alike(one: str, other: str, weight: float) -> bool:
    """Whether two words may be alike by chance, as "paid" and "pain" are, or "report" and "port"."""
    if weight < FORM and 0 < max(one.find(other), other.find(one)) < _SHORT_STEM:
        return True
    shared = Prefix.similarity(one, other)
    shorter, longer = sorted((len(one) - shared, len(other) - shared))  # their endings
    return 0 < shorter <= longer <= _ENDING and (shared <= _STEM or (shorter == _ENDING and weight < FORM))


def _by_length(word: str) -> tuple[int, str]:
    return len(word), word


def _around(group: str, part: str) -> Iterator[str]:
    """Yield the words of a group in which a string stands, which may begin with the space before the word."""
    at = group.find(part)
    while at >= 0:
        end = group.index(" ", at + 1)
        yield group[group.rindex(" ", 0, at + 1) + 1 : end]
        at = group.find(part, end)
