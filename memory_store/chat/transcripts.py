"""A clip's transcript in its message's text: one marked line, below the mark of its file."""

import re
from collections import Counter
from collections.abc import Iterator

# From the least complete to the most.
AWAITED, CUT, WHOLE = _MARKS = ("[transcript not ready]", "[automatic transcript, cut short]", "[automatic transcript]")
_ANY_MARK = "|".join(map(re.escape, _MARKS))
_MARK = re.compile(rf"(?<=\]\n)(?:{_ANY_MARK}) ?")
_FILE = re.compile(rf"^\[file: (?P<name>.*)\]$(?P<line>\n(?P<mark>{_ANY_MARK}).*)?", re.MULTILINE)


def line(words: str, *, is_whole: bool) -> str:
    return f"{WHOLE if is_whole else CUT} {' '.join(words.split())}"


def is_in(text: str) -> bool:
    return "]\n" in text and bool(_MARK.search(text))


def is_awaited(text: str) -> bool:
    return f"]\n{AWAITED}" in text


def transcribed(text: str) -> set[str]:
    """Return the names of the files whose words a text holds."""
    return {file["name"] for file in _FILE.finditer(text) if file["mark"] in (CUT, WHOLE)}


def without_marks(text: str) -> str:
    return _MARK.sub("", text)


def typed_in(text: str) -> str:
    """Return a text without its transcripts."""
    return _FILE.sub(lambda file: file[0].removesuffix(file["line"] or ""), text)


def completed(text: str, other: str) -> str:
    """Return a text with those transcripts of another copy of its message that are more complete than its own."""
    theirs, keys = dict(zip(_keys(other), _FILE.finditer(other), strict=True)), _keys(text)

    def fuller(file: re.Match[str]) -> str:
        their = theirs.get(next(keys), file)
        return their[0] if _completeness(their) > _completeness(file) else file[0]

    return _FILE.sub(fuller, text)


def _keys(text: str) -> Iterator[tuple[str, int]]:
    """Yield what tells each file apart, since clips often share a name."""
    seen = Counter[str]()
    for file in _FILE.finditer(text):
        seen[file["name"]] += 1
        yield file["name"], seen[file["name"]]


def _completeness(file: re.Match[str]) -> int:
    return _MARKS.index(file["mark"]) if file["mark"] in (CUT, WHOLE) else 0
