"""The words on a page of a PDF, as a person sees them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pdfplumber.utils.text import extract_words

from bot.documents.blocks import struck
from bot.documents.formats.page_layout import RIGHT_TO_LEFT, Box, lines_of

_UNMAPPED = re.compile(r"\(cid:\d+\)")
_SQUARE = 4  # points; the copies of a letter are closer than this

Char = dict[str, Any]


def words_on(page: Any) -> tuple[list[Box], list[Box]]:
    """Return a page's level words, and its lines that run up or down."""
    chars = list(_drawn_once(_without_padding(page.chars)))
    level = _with_strikes([char for char in chars if char["upright"]], page.horizontal_edges)
    up = [char for char in chars if not char["upright"] and char["matrix"][1] > 0]
    down = [char for char in chars if not char["upright"] and char["matrix"][1] < 0]
    return _words(level), _sideways(up, 1) + _sideways(down, -1)


def _without_padding(chars: Sequence[Char]) -> Iterator[Char]:
    """Drop spaces that do not follow a letter, since other text may be printed over them. Their gap still counts."""
    for before, char in zip([None, *chars], chars, strict=False):
        if not (char["upright"] and char["text"].isspace()):
            yield char
        elif before and not before["text"].isspace():
            is_level = abs(before["top"] - char["top"]) < char["size"] / 2
            if is_level and before["x0"] <= char["x0"] <= before["x1"] + char["size"] / 10:
                yield char


def _drawn_once(chars: Iterator[Char]) -> Iterator[Char]:
    """Drop the copies that make a letter bold or give it a shadow. pdfplumber's `dedupe_chars` takes quadratic time."""
    seen = defaultdict[tuple[str, int, int], list[Char]](list)
    for char in chars:
        text, x, y = char["text"], int(char["x0"] // _SQUARE), int(char["top"] // _SQUARE)
        near = (other for i in (x - 1, x, x + 1) for j in (y - 1, y, y + 1) for other in seen.get((text, i, j), ()))
        across, down = char["width"] / 2, char["height"] / 4
        if not any(abs(c["x0"] - char["x0"]) <= across and abs(c["top"] - char["top"]) <= down for c in near):
            seen[text, x, y].append(char)
            yield char


def _with_strikes(chars: Sequence[Char], edges: Sequence[Any]) -> list[Char]:
    """Flag the letters that a line runs through, if it starts and ends with them as no table's rule does."""
    by_middle = defaultdict[int, list[Char]](list)
    for char in chars:
        by_middle[round((char["top"] + char["bottom"]) / 2)].append(char)
    crossed: set[int] = set()
    for edge in edges:
        near = (char for step in range(-3, 4) for char in by_middle.get(round(edge["top"]) + step, ()))
        hit = [
            char
            for char in near
            if edge["x0"] < char["x0"] + char["width"] / 2 < edge["x1"]
            and abs(char["top"] + char["height"] / 2 - edge["top"]) < char["height"] / 6
        ]
        if hit and sum(char["width"] for char in hit) > 0.75 * edge["width"]:
            crossed.update(map(id, hit))
    return [char | {"struck": True} if id(char) in crossed else char for char in chars]


def _words(chars: Sequence[Char]) -> list[Box]:
    """Join letters into words, except glyphs that their font does not map to letters."""
    # A ligature spells its letters in reading order, and will be turned round with its line.
    drawn = [c | {"text": c["text"][::-1]} if RIGHT_TO_LEFT.match(c["text"]) else c for c in chars]
    boxes = []
    for word in extract_words(drawn, x_tolerance_ratio=0.15, return_chars=True):
        text = word["text"]
        if any("struck" in char for char in word["chars"]):
            text = struck((char["text"], "struck" in char) for char in word["chars"])
        if text := _UNMAPPED.sub("", text):
            first, edges = word["chars"][0], (word["x0"], word["top"], word["x1"], word["bottom"])
            boxes.append(Box(text, *edges, size=round(first["size"], 1), bold="bold" in first["fontname"].lower()))
    return boxes


def _sideways(chars: Sequence[Char], turn: int) -> list[Box]:
    """Return the lines that run up the page if `turn` is 1, or down if it is -1."""
    level = []
    for char in chars:
        x0, top, x1, bottom = _turned(char["x0"], char["top"], char["x1"], char["bottom"], turn)
        place = {"x0": x0, "x1": x1, "top": top, "doctop": top, "bottom": bottom}
        level.append(char | place | {"size": bottom - top, "upright": True})
    words = _words(level)
    lines = []
    for line in lines_of(words, min((word.size for word in words), default=1)):
        left, top, right, bottom = _turned(line.left, line.top, line.right, line.bottom, -turn)
        lines.append(replace(line, left=left, top=top, right=right, bottom=bottom))
    return lines


def _turned(left: float, top: float, right: float, bottom: float, turn: int) -> tuple[float, float, float, float]:
    return (-bottom, left, -top, right) if turn > 0 else (top, -right, bottom, -left)
