"""What a question asks for: words, people and dates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memory_store import analyser
from memory_store.records import Member

_MOST_TERMS = 48
# These words phrase a question, and are seldom in the messages that answer it.
_ASKING = frozenset(analyser.terms("anyone anything someone somebody know say said tell told mention ask remember"))
_WORD = re.compile(r"(\w+)(?:['’]s\b)?")

Span = tuple[float, float]


@dataclass(frozen=True)
class Only:
    """Filters on the results of a search. None means no filter."""

    authors: Sequence[Member] | None = None
    span: Span | None = None


@dataclass(frozen=True)
class Query:
    text: str
    terms: Sequence[str]
    authors: Mapping[Member, str | None]  # those that it names, each with the term for their name
    spans: Sequence[Span]
    only: Only
    skip: frozenset[int]


def terms_in(text: str) -> list[str]:
    terms = analyser.terms(text)
    return ([term for term in terms if term not in _ASKING] or terms)[:_MOST_TERMS]


def without_names(text: str, members: Sequence[Member]) -> str:
    """Remove members' names from a query, since a name finds their messages better as the author than as a word."""
    names = {word for member in members for word in analyser.words(member.name)}
    rest = " ".join(_WORD.sub(lambda word: "" if analyser.fold(word[1]) in names else word[0], text).split())
    return rest if set(analyser.terms(rest)) - _ASKING else text
