"""The numbers that Word shows before list items and headings, which a file does not store."""

import re
from collections.abc import Iterator
from typing import Any

from bot.documents.formats.office_text import attribute, setting

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9}
_ROMAN |= {"v": 5, "iv": 4, "i": 1}


class Numbering:
    def __init__(self, definitions: Any, styles: dict[str, Any]) -> None:
        self._styles = styles
        self._lists = {attribute(each, "numId"): each for each in definitions.iterfind("{*}num")}
        self._kinds = {attribute(each, "abstractNumId"): each for each in definitions.iterfind("{*}abstractNum")}
        self._counts: dict[Any, dict[int, int]] = {}
        self._begun: set[tuple[str | None, int]] = set()

    def next_label(self, paragraph: Any) -> str:
        """Count a paragraph, and return its label, such as "2.1" or "(b)". Call it in the document's order."""
        sources = [paragraph, *lineage(setting(paragraph, "pPr/pStyle"), self._styles)]
        key = next(filter(None, (setting(each, "pPr/numPr/numId") for each in sources)), None)
        depth = int(next(filter(None, (setting(each, "pPr/numPr/ilvl") for each in sources)), 0))
        if (own := self._lists.get(key)) is None or (kind := self._kind_of(own)) is None:
            return ""
        levels = {_depth(each): each for each in (*kind.iterfind("{*}lvl"), *own.iterfind(".//{*}lvl"))}
        starts = {n: int(setting(level, "start") or 0) for n, level in levels.items()}
        restarts = {_depth(each): int(n) for each in own if (n := setting(each, "startOverride"))}
        if depth not in levels:
            return ""
        # Lists of one kind share their count, unless one says that it starts again.
        counts = self._counts.get(kind, {})
        fresh = depth not in counts or (depth in restarts and (key, depth) not in self._begun)
        self._begun.add((key, depth))
        starts |= restarts
        own_count = starts[depth] if fresh else counts[depth] + 1
        counts = {n: counts.get(n, starts[n]) for n in levels if n < depth} | {depth: own_count}
        self._counts[kind] = counts
        if setting(levels[depth], "numFmt") == "bullet":
            return "-"
        is_legal = levels[depth].find("{*}isLgl") is not None

        def number(place: re.Match[str]) -> str:
            n = int(place[1]) - 1
            return _written(counts.get(n, 1), None if is_legal else setting(levels.get(n), "numFmt"))

        return re.sub(r"%(\d)", number, setting(levels[depth], "lvlText") or "")

    def _kind_of(self, own: Any) -> Any:
        kind = self._kinds.get(setting(own, "abstractNumId"))
        if style := setting(kind, "numStyleLink"):
            return next((each for each in self._kinds.values() if setting(each, "styleLink") == style), None)
        return kind


def lineage(style: str | None, styles: dict[str, Any]) -> Iterator[Any]:
    """Yield a style, and then those that it is based on."""
    seen = set()
    while style in styles and style not in seen:
        seen.add(style)
        yield styles[style]
        style = setting(styles[style], "basedOn")


def _depth(level: Any) -> int:
    return int(attribute(level, "ilvl") or 0)


def _written(number: int, form: str | None) -> str:
    if form in ("lowerLetter", "upperLetter") and 0 < number < 4000:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form in ("lowerRoman", "upperRoman") and 0 < number < 4000:
        text = ""
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    else:
        return "" if form == "none" else f"{number:02}" if form == "decimalZero" else str(number)
    return text.upper() if form.startswith("upper") else text
