"""What a question asks for: words, people and dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memory_store.records import Member
from memory_store.search import analyser

_MOST_TERMS = 48
# These words phrase a question, and are seldom in the messages that answer it.
_ASKING = frozenset(analyser.terms("anyone anything someone somebody know say said tell told mention ask remember"))
_WORD = re.compile(r"(\w+)(?:['’]s\b)?")
_PLURAL = r"\w{2,30}[^\Wsu]s"
_LIST = re.compile(
    rf"\b(?:list|every|how many|who else|(?:which|what)(?: \w+){{0,2}} {_PLURAL} (?:are|were|have|do|did))\b", re.I
)

Span = tuple[float, float]


@dataclass(frozen=True)
class Only:
    """Filters on the results of a search. None means no filter."""

    authors: Sequence[Member] | None = None
    span: Span | None = None


@dataclass(frozen=True)
class Author:
    """A person whom a question names."""

    member_ids: Sequence[int]  # one for each channel that they wrote in
    term: str | None  # for their name


@dataclass(frozen=True, kw_only=True)
class Query:
    text: str
    terms: Sequence[str]
    authors: Sequence[Author]
    asker: Sequence[Member]  # their memberships, if the question says "I"
    asker_term: str | None
    spans: Sequence[Span]
    only: Only
    skip: frozenset[int]


def terms_in(text: str) -> list[str]:
    terms = analyser.terms(text)
    return ([term for term in terms if term not in _ASKING] or terms)[:_MOST_TERMS]


def term_for(member: Member) -> str | None:
    """Return the term by which others would mention a member."""
    return next(iter(analyser.terms(member.name.split()[0])), None)


def asks_for_a_list(text: str) -> bool:
    return bool(_LIST.search(text))


def without_names(text: str, members: Sequence[Member]) -> str:
    """Remove members' names from a query, since a name finds their messages better as the author than as a word."""
    names = {word for member in members for word in analyser.words(member.name)}
    rest = " ".join(_WORD.sub(lambda word: "" if analyser.fold(word[1]) in names else word[0], text).split())
    return rest if set(analyser.terms(rest)) - _ASKING else text
