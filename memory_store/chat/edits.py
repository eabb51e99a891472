"""What an edit takes out of a message. It is measured, and never judged by what the words mean."""

from collections.abc import Set
from dataclasses import dataclass
from itertools import zip_longest

from rapidfuzz.distance import LCSseq, Levenshtein

from memory_store.erasure.repetition import words_in

_SMALL = 3  # characters


@dataclass(frozen=True)
class Edit:
    characters: int  # that it took out
    words: Set[str]  # that it changed or removed, as `words_in` gives them

    @classmethod
    def between(cls, old: str, new: str) -> "Edit":
        """Compare word by word, so that letters scattered over a longer new text do not count as kept."""
        before, after = old.split(), new.split()
        characters, words = 0, set[str]()
        for step in Levenshtein.opcodes(before, after):
            was, now = before[step.src_start : step.src_end], after[step.dest_start : step.dest_end]
            for gone, come in zip_longest(was, now, fillvalue="") if step.tag in ("replace", "delete") else ():
                characters += len(gone) - LCSseq.similarity(gone, come)
                words |= words_in(gone) - words_in(come)
        return cls(characters, words)

    @property
    def is_small(self) -> bool:
        """Whether the message stays the same one. Any larger edit is also a deletion of the old version."""
        return self.characters <= _SMALL
