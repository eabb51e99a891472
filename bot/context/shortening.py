"""Cutting a long message down to the stretch that bears on a question."""

from collections import Counter
from collections.abc import Collection

from bot.llm import tokens
from memory_store.search import analyser

_PIECES = 6  # to a stretch


def where_it_matches(text: str, terms: Collection[str], limit: int) -> str:
    """Return the `limit` tokens of a text that hold most of some terms, the rarest above all, or else its opening."""
    if (opening := tokens.clip(text, limit)) == text or not terms:
        return opening
    pieces = tokens.split(text, max(limit // _PIECES, 1))
    held = [set(analyser.terms(piece)).intersection(terms) for piece in pieces]
    counts = Counter(term for each in held for term in each)

    def worth(start: int) -> float:  # the pieces at either end are only there for the sense
        return sum(
            1 / counts[term] for term in sorted(set[str]().union(*held[start + bool(start) : start + _PIECES - 1]))
        )

    start = max(range(max(len(pieces) - 1, 1)), key=worth)
    return "…" + tokens.clip("".join(pieces[start : start + _PIECES + 1]).lstrip(), limit - 1) if start else opening
