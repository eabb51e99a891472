"""Turning text in any script into search terms. Every index and every query goes through here."""

import functools
import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from typing import Literal

import Stemmer

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not separate words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are marks, which `\w` leaves out
_WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[{_INDIC}])+(?:\+\+|(?<=\b[cf])#)?|[\U0001f300-\U0001faff]")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:\+\+|(?<=\b[cf])#)?")  # the same for folded ASCII, in half the time
_UNSPACED = re.compile(f"[{UNSPACED}]")
_HAN = re.compile("[\u3400-\u9fff]")
_CLITIC = re.compile(r"(?<=\w)'(?:s|m|d|re|ve|ll)\b|\b\w+n't\b")
# Accents, Hebrew and Arabic vowel points, and characters that cannot be seen.
_SILENT = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u200b-\u200f\u2060\ufe0f]")
_PLAIN = str.maketrans({"’": "'", "‘": "'", "ʼ": "'", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# Letters that Arabic, Persian and Urdu keyboards type differently, and the digits of those and of the Indic scripts.
_VARIANTS = str.maketrans(
    "\u06cc\u0649\u06d2\u06a9\u06aa\u0629\u06d5\u06c1\u06be\u06c3\u0671",
    "\u064a\u064a\u064a\u0643\u0643\u0647\u0647\u0647\u0647\u0647\u0627",
) | {code: ord(str(unicodedata.decimal(chr(code)))) for code in range(0x660, 0xE00) if chr(code).isdecimal()}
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


def without_variants(text: str) -> str:
    """Write each letter and digit that has variants in one way. `fold` does not, since stored keys rest on it."""
    return text if text.isascii() else text.translate(_VARIANTS)


def plain(text: str) -> str:
    """Fold a text and remove its variants, to compare it with another."""
    return without_variants(fold(text))


def words(text: str) -> list[str]:
    """Split a text into folded words. A run of a script without spaces counts as one."""
    if "'" in (folded := fold(text)):
        folded = _CLITIC.sub("", folded)
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def terms(text: str) -> list[str]:
    """Return a text's distinct terms: stems without stop words, and character pairs where there are no spaces."""
    return terms_of(words(text))


def terms_of(folded: Iterable[str]) -> list[str]:
    """Return the distinct terms of some of a text's `words`."""
    found: list[str] = []
    for word in folded:
        if word in STOP_WORDS:
            continue
        if not word.isascii() and _UNSPACED.match(word):
            found += [word[i : i + 2] for i in range(max(len(word) - 1, 1))]
            found += _HAN.findall(word)  # each can be a word
        else:
            found.append(_stem(word[:_LONGEST_TERM]))
    return list(dict.fromkeys(found))


def contains(text: str, name: str) -> bool:
    """Whether the words of `name` occur consecutively in `text`."""
    return finder(text)(name)


def finder(text: str) -> Callable[[str], bool]:
    """Return `contains` for one text, which is then analysed only once."""
    return functools.partial(_occurs_in, f" {without_variants(' '.join(words(text)))} ")


def _occurs_in(spaced: str, name: str) -> bool:
    wanted = without_variants(" ".join(words(name)))
    if not wanted:
        return False
    before, after = ("" if _UNSPACED.match(end) else " " for end in (wanted[0], wanted[-1]))
    return f"{before}{wanted}{after}" in spaced


@functools.lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    with _stemming:
        stem: str = _stemmer.stemWord(without_variants(word))
    return stem.replace("++", "_pp").replace("#", "_sharp")
