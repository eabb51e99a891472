"""What an edit takes out of a message. A spelling fix takes out nothing.

There is no dictionary, so a doubtful change counts as taking its word out. That costs a summary, and leaks nothing.
"""

import itertools
import re
from collections.abc import Collection, Sequence

from rapidfuzz.distance import DamerauLevenshtein, Levenshtein

from memory_store.search.analyser import STOP_WORDS, UNSPACED, fold

_NEGATIONS = frozenset({"no", "not", "nor", "never", "cannot", "without", "none", "neither", "nobody", "nothing"})
_VALUES = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion trillion
    third fourth fifth sixth seventh eighth ninth tenth mon tue wed thu fri sat sun jan feb mar apr may jun jul aug"""
_VALUE_WORDS = frozenset(_VALUES.split())
_PLAIN_WORD = re.compile(rf"[^\W\d_{UNSPACED}]{{1,30}}")
_JOINER = re.compile(r"(?<=\w)['’-](?=\w)")
_UNPRONOUNCEABLE = re.compile("[bcdfghjklmnpqrstvwxz]{6}")
_NAMES_A_CODE = frozenset(
    {"password", "passphrase", "passcode", "code", "key", "token", "secret", "pin", "called", "named"}
)
_PUNCTUATION = "`.,;:!?…\"'“”‘’()*_~"
_LONG = 6  # letters. One wrong letter seldom turns so long a word into another


def taken_out(old: str, new: str, names: Collection[str]) -> str | None:
    """Return the words that an edit removed or changed, a run to a line. None if it only added or corrected some.

    `names` are the folded words of the names of the channel's members. The result is empty if the edit removed
    nothing and still changed what was said, as by adding "not".
    """
    before, after = _words(old), _words(new)
    code = _codes(old, before)
    starts = {n for n, word in enumerate([".", *filter(_bare, old.split())]) if word.endswith((".", "!", "?"))}
    runs, changed = [], False
    # A word that is replaced by two is a replacement and an insertion, which are judged together.
    for equal, group in itertools.groupby(Levenshtein.opcodes(before, after), lambda step: step.tag == "equal"):
        steps = list(group)
        start, end = steps[0].src_start, steps[-1].src_end
        gone, come = before[start:end], after[steps[0].dest_start : steps[-1].dest_end]
        if equal or (code.isdisjoint(gone) and _is_correction(gone, come, names, opens=start in starts)):
            continue
        beside = before[max(start - 1, 0) : start] + before[end : end + 1]
        if len(gone) == 1 and not come and gone[0] in beside and not _is_value(gone[0]) and gone[0] not in code:
            continue  # a word that was doubled
        if not gone and start and _is_value(before[start - 1]) and _is_value(come[0]):
            gone = [before[start - 1]]  # "5" became "5 million"
        if gone:
            runs.append(" ".join(gone))
        changed = changed or bool(gone) or any(map(_negates, come))
    return "\n".join(runs) if changed else None


def _codes(text: str, words: Sequence[str]) -> set[str]:
    """Return the words that are codes although they are all letters: by their backticks, their look or their label."""
    codes = {*_words(" ".join(text.split("`")[1::2])), *filter(_UNPRONOUNCEABLE.search, words)}
    for n, word in enumerate(words):
        if word.lower() in _NAMES_A_CODE:
            codes.update([each for each in words[n + 1 : n + 4] if each.lower() not in STOP_WORDS][:1])
    return codes


def _words(text: str) -> list[str]:
    return list(filter(None, map(_bare, text.split())))


def _bare(word: str) -> str:
    bare = word.strip(_PUNCTUATION)
    return f".{bare}" if bare[:1].isdigit() and word.startswith(f".{bare}") else bare


def _is_value(word: str) -> bool:
    return any(map(str.isdigit, word)) or fold(word) in _VALUE_WORDS


def _negates(word: str) -> bool:
    return fold(word) in _NEGATIONS or fold(word).endswith("n't")


def _is_correction(gone: Sequence[str], come: Sequence[str], names: Collection[str], *, opens: bool) -> bool:
    """Whether some words were only spaced, capitalised or spelt differently. `opens` if they begin a sentence."""
    negated = any(map(_negates, come)) and not any(map(_negates, gone))
    gone, come = ([_JOINER.sub("", word) for word in words] for words in (gone, come))
    if not all(_PLAIN_WORD.fullmatch(word) and (word[1:].islower() or len(word) == 1) for word in (*gone, *come)):
        return False  # a number or a code
    if fold("".join(gone)) == fold("".join(come)):
        return True
    if negated and sorted("".join(gone)) != sorted("".join(come)):
        return False
    return len(gone) == len(come) and all(
        _is_respelt(old, new, names, opens=opens and not n) for n, (old, new) in enumerate(zip(gone, come, strict=True))
    )


def _is_respelt(old: str, new: str, names: Collection[str], *, opens: bool) -> bool:
    capital, old, new = old[0].isupper() or new[0].isupper(), fold(old), fold(new)
    if old == new:
        return True
    if old in names or old in _VALUE_WORDS or old in _NEGATIONS or min(len(old), len(new)) < 2:
        return False
    distance = DamerauLevenshtein.distance(old, new)
    if distance > 1 + (len(new) > 8 and old[:3] == new[:3]):
        return False
    # Two letters were swapped, or one was doubled or not.
    slip = sorted(old) == sorted(new) or [k for k, _ in itertools.groupby(old)] == [
        k for k, _ in itertools.groupby(new)
    ]
    common = new in STOP_WORDS and old not in STOP_WORDS
    if capital:  # it may be a name
        return opens and (common or (slip and len(new) >= _LONG))
    return slip or common or len(old) != len(new) or len(new) >= _LONG
