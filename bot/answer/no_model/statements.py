"""Telling a statement from a question, by its punctuation."""

import re

from memory_store.search import analyser

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")


def states_something(text: str) -> bool:
    """Whether a text has a sentence that is not a question."""
    return any(analyser.terms(each) for each in _SENTENCE_END.split(text) if not each.rstrip().endswith(("?", "？")))
