"""The terms under which a text is indexed, and those that a question is searched by, in whatever language.

The index keeps every language's stop words but those of English, since "war" and "pain" may be what somebody looks
for. A question drops them once its language is clear. Erasure compares `analyser.terms` alone, which guess nothing.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from memory_store.search import analyser, languages

SHORT = "w_"  # marks a short word that `analyser.terms` loses
_LONGEST_STOP_WORD = 6  # letters. The lists' longer words are often nouns and verbs
# What is written onto a Korean noun. No library's stop words have them all.
_PARTICLES = Path(__file__).with_name("korean_particles.txt").read_text("utf-8").split()
_KOREAN = re.compile(f"([\uac00-\ud7af]+?)(?:{'|'.join(_PARTICLES)}){{0,2}}")


def of_text(text: str) -> list[str]:
    terms, short = in_parts(text)
    return terms + short


def in_parts(text: str) -> tuple[list[str], list[str]]:
    """Return a text's `analyser.terms` and its `short_words`."""
    words = analyser.words(text)
    return analyser.terms_of(words), _short_words(text, words)


def short_words(text: str) -> list[str]:
    """Return the terms that `of_text` has beyond `analyser.terms`."""
    return _short_words(text, analyser.words(text))


def of_question(text: str) -> list[str]:
    words = analyser.words(text)
    stop_words = languages.stop_words_among(words, languages.other_than_english(text, words))
    telling = [word for word in words if word not in stop_words or len(word) > _LONGEST_STOP_WORD] or words
    nouns = [noun if len(noun := _korean_noun(word)) > 1 else word for word in telling]
    found = [*analyser.terms_of(nouns), *_short_words(text, words)]
    return found or [SHORT + word for word in words if len(words) == 1]


def _short_words(text: str, words: Sequence[str]) -> list[str]:
    """Return Korean nouns of one syllable, and words that are stop words only in English, such as the French "but"."""
    found = [] if text.isascii() else [noun for noun in map(_korean_noun, words) if len(noun) == 1]
    english = [word for word in words if word in analyser.STOP_WORDS and len(word) > 1]
    if english and (codes := languages.other_than_english(text, words)):
        stop_words = languages.stop_words_among(english, codes)
        found += [word for word in english if word not in stop_words]
    return [SHORT + word for word in dict.fromkeys(found)]


def _korean_noun(word: str) -> str:
    """Return a Korean word without its particles, and for any other word nothing."""
    return found[1] if (found := _KOREAN.fullmatch(word)) else ""
