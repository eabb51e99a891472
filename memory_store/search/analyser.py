"""Turning text in any script into search terms. Every index and every query goes through here."""

import functools
import re
import threading
import unicodedata
from collections.abc import Callable
from typing import Literal

import Stemmer

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not separate words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are marks, which `\w` leaves out
_WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[{_INDIC}])+(?:\+\+|(?<=\b[cf])#)?|[\U0001f300-\U0001faff]")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_HAN = re.compile("[\u3400-\u9fff]")
_CLITIC = re.compile(r"(?<=\w)'(?:s|m|d|re|ve|ll)\b|\b\w+n't\b")
# Accents, Hebrew and Arabic vowel points, and characters that cannot be seen.
_SILENT = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u200b-\u200f\u2060\ufe0f]")
_PLAIN = str.maketrans({"’": "'", "‘": "'", "ʼ": "'", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# Combining marks are not `\w`, but for two half-width ones. No language stacks as many.
_STACKED = re.compile(r"(?:[^\w\x00-\u02ff]|[\uff9e\uff9f]){32}")
_LONGEST_TERM = 64

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by can could did
    do does doing during each for from had has have having he her here hers herself him himself his how i if in
    into is it its itself just me more most my myself no nor not of on once only or other our ours out over
    she should so some such than that the their theirs them themselves then there these they this those through
    to too until up us very was we were what when where which while who whom whose why will with would you your
    yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_stemmer, _stemming = Stemmer.Stemmer("english"), threading.Lock()


def normalise(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Normalise Unicode in linear time. Sorting a stack of combining marks is quadratic, so tall ones go in pieces."""
    ends = [found.end() for found in _STACKED.finditer(text)]
    pieces = (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return "".join(unicodedata.normalize(form, piece) for piece in pieces)


def fold(text: str) -> str:
    """Remove differences of case, accent, width and apostrophe."""
    if text.isascii():
        return text.lower()
    bare = _SILENT.sub("", normalise("NFKD", text).casefold())
    return normalise("NFC", bare).translate(_PLAIN)


def words(text: str) -> list[str]:
    """Split a text into folded words. A run of a script without spaces counts as one."""
    return _WORD.findall(_CLITIC.sub("", fold(text)))


def terms(text: str) -> list[str]:
    """Return a text's distinct terms: stems without stop words, and character pairs where there are no spaces."""
    found: list[str] = []
    for word in words(text):
        if _UNSPACED.match(word):
            found += [word[i : i + 2] for i in range(max(len(word) - 1, 1))]
            found += _HAN.findall(word)  # each can be a word
        elif word not in STOP_WORDS:
            found.append(_stem(word[:_LONGEST_TERM]))
    return list(dict.fromkeys(found))


def contains(text: str, name: str) -> bool:
    """Whether the words of `name` occur consecutively in `text`."""
    return finder(text)(name)


def finder(text: str) -> Callable[[str], bool]:
    """Return `contains` for one text, which is then analysed only once."""
    return functools.partial(_occurs_in, f" {' '.join(words(text))} ")


def _occurs_in(spaced: str, name: str) -> bool:
    wanted = " ".join(words(name))
    if not wanted:
        return False
    before, after = ("" if _UNSPACED.match(end) else " " for end in (wanted[0], wanted[-1]))
    return f"{before}{wanted}{after}" in spaced


@functools.lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    with _stemming:
        stem: str = _stemmer.stemWord(word)
    return stem.replace("++", "_pp").replace("#", "_sharp")
