"""Tables with rules, on a page of a PDF."""

import itertools
import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from pdfplumber.table import merge_edges

from bot.documents.blocks import Block, table
from bot.documents.formats.page_layout import Box, level_groups, lines_of

_MOST_EDGES = 3000  # more make a drawing, in which looking for tables takes minutes
_NEAR = 3  # points, within which rules meet
_LETTER = re.compile(r"[^\W\d]")

Bounds = Sequence[float]  # left, top, right, bottom


def with_tables(page: Any, boxes: list[Box]) -> list[Box]:
    """Replace the words of each ruled table by one box with the table. A title inside its frame stays text."""
    for found in page.find_tables(_open_sides(page)) if len(page.edges) <= _MOST_EDGES else ():
        inside = _within(boxes, found.bbox)
        ruled = list(itertools.dropwhile(lambda row: sum(map(bool, row.cells)) == 1, found.rows))
        lefts = sorted({cell[0] for cell in found.cells})
        if blocks := _lists(ruled, inside, page.page_number) or _table(ruled, lefts, inside, page.page_number):
            taken = {box for each in ruled for cell in each.cells if cell for box in _within(inside, cell)}
            left, _, right, bottom = found.bbox
            boxes = [box for box in boxes if box not in taken]
            boxes.append(Box("", left, ruled[0].bbox[1], right, bottom, blocks=tuple(blocks)))
    return boxes


def _open_sides(page: Any) -> dict[str, list[Any]]:
    """Return settings that close the tables with no outer rules, by a line along the ends of their inner ones."""
    upright = [edge for edge in page.edges if edge["orientation"]]  # a slanting one has none
    edges = merge_edges([edge for edge in upright if max(edge["width"], edge["height"]) >= 1], *[_NEAR] * 4)
    across = [edge for edge in edges if edge["orientation"] == "h"]
    sides = set()
    for rule in (edge for edge in edges if edge["orientation"] == "v"):
        met = [
            edge
            for edge in across
            if rule["top"] - _NEAR <= edge["top"] <= rule["bottom"] + _NEAR
            and edge["x0"] + _NEAR < rule["x0"] < edge["x1"] - _NEAR
        ]
        for end, outermost in (("x0", min), ("x1", max)) if met else ():
            x = outermost(edge[end] for edge in met)
            tops = [edge["top"] for edge in met if abs(edge[end] - x) <= _NEAR]
            sides.add((x, min(tops), max(tops)))
    lines = [
        {"object_type": "line", "x0": x, "x1": x, "top": top, "bottom": bottom, "width": 0, "height": bottom - top}
        for x, top, bottom in sorted(sides)
        if bottom > top
    ]
    return {"explicit_vertical_lines": lines}


def _lists(ruled: Sequence[Any], boxes: Sequence[Box], page: int) -> list[Block]:
    """Return the paragraphs of lists that stand side by side, each with columns of its own, or nothing for a table."""
    if not 0 < len(ruled) <= 2:  # the lists, and perhaps their headings
        return []
    height = median([box.bottom - box.top for box in boxes] or [1])
    columns = [
        lines_of([box for cell in cells if cell for box in _within(boxes, cell)], height)
        for cells in zip(*(row.cells for row in ruled), strict=True)
    ]
    if sum(sum(" | " in line.text and bool(_LETTER.search(line.text)) for line in each) > 2 for each in columns) < 2:
        return []
    paragraphs: list[list[str]] = []
    for lines in columns:
        for above, line in zip([None, *lines], lines, strict=False):
            if not above or line.top - above.bottom > height:
                paragraphs.append([])
            paragraphs[-1].append(line.text)
    return [Block("\n".join(lines), page=page) for lines in paragraphs]


def _table(ruled: Sequence[Any], lefts: Sequence[float], boxes: Sequence[Box], page: int) -> list[Block]:
    rows: list[list[str]] = []
    for each in ruled:
        own = _within(boxes, each.bbox)
        rows += _unruled_rows(each.cells, lefts, own) or _rows(each.cells, lefts, own)
    used = [n for n, column in enumerate(zip(*rows, strict=True)) if any(column)]
    is_table = sum(sum(map(bool, row)) > 1 for row in rows) > 1
    return [table(([row[n] for n in used] for row in rows), page)] if is_table else []


def _unruled_rows(cells: Sequence[Bounds | None], lefts: Sequence[float], boxes: Sequence[Box]) -> list[list[str]]:
    """Return a row for each line, if the words keep to columns whose rules stop short of them. Else return nothing."""
    drawn = [cell for cell in cells if cell]
    if len(drawn) == len(lefts):
        return []
    height = median([box.bottom - box.top for box in boxes] or [1])
    rows: list[list[str]] = []
    divided = 0
    lines = level_groups([box for cell in drawn for box in _within(boxes, cell)], height)
    for line in lines:
        row, spans = [""] * len(lefts), False
        for cell in drawn:
            phrases = _phrases(_within(line, cell), height)
            places = [max(bisect(lefts, (phrase.left + phrase.right) / 2) - 1, 0) for phrase in phrases]
            spans |= len(set(places)) > 1
            for n, phrase in zip(places, phrases, strict=True):
                row[n] = f"{row[n]} {phrase.text}".strip()
        divided += spans
        n, *others = [n for n, text in enumerate(row) if text] or [0]
        if rows and n and not others and rows[-1][n] and _LETTER.search(row[n]):  # a cell's next line
            rows[-1][n] += f" {row[n]}"
        else:
            rows.append(row)
    return rows if divided >= min(2, len(lines)) else []


def _phrases(line: Sequence[Box], height: float) -> list[Box]:
    """Join the words of a line that are no more than a space apart."""
    groups: list[list[Box]] = []
    for box in sorted(line, key=lambda box: box.left):
        if not groups or box.left - groups[-1][-1].right > 0.7 * height:
            groups.append([])
        groups[-1].append(box)
    return [phrase for group in groups for phrase in lines_of(group, height)]


def _rows(cells: Sequence[Bounds | None], lefts: Sequence[float], boxes: Sequence[Box]) -> Iterator[list[str]]:
    """Yield the rows between two rules: one, or several if the lines of its cells are values of their own."""
    height = min((box.bottom - box.top for box in boxes), default=1)
    lines: list[list[Box]] = [[] for _ in lefts]
    for cell in filter(None, cells):
        spanned = [n for n, left in enumerate(lefts) if cell[0] <= left < cell[2]]
        for n, own in zip(spanned, _spread(_within(boxes, cell), [lefts[n] for n in spanned], height), strict=False):
            lines[n] = own
    stacked = [each for each in lines if each[1:] and not any(_LETTER.search(line.text) for line in each)]
    filled = [each for each in lines if each]
    longest = max(stacked or filled, key=len, default=[])
    # Wrapped text seldom fills every cell to the same depth with lines that start with a capital.
    listed = all(len(each) == len(longest) and not any(line.text[0].islower() for line in each) for each in filled)
    beside = all(len(each) >= len(longest) for each in filled[:1])
    several = 2 * len(stacked) >= len(filled) or (len(longest) > 2 and (beside if stacked else listed and filled[1:]))
    tops = [line.top - height / 2 for line in longest[1:]] if several else []
    for top, bottom in itertools.pairwise([float("-inf"), *tops, float("inf")]):
        yield [" ".join(line.text.replace(" | ", " ") for line in each if top <= line.top < bottom) for each in lines]


def _spread(boxes: Sequence[Box], lefts: Sequence[float], height: float) -> list[list[Box]]:
    """Return a cell's lines for each column that it spans. If its last line names the columns, split that line."""
    lines = lines_of(boxes, height)
    last = [box for box in boxes if box.top >= lines[-1].top]
    edges = itertools.pairwise([*lefts, float("inf")])
    names = [lines_of([box for box in last if a <= (box.left + box.right) / 2 < b], height) for a, b in edges]
    separated = all(b[0].left - a[0].right > height / 2 for a, b in itertools.pairwise(names) if a and b)
    return [lines[:-1] + name for name in names] if all(names) and separated else [lines]


def _within(boxes: Sequence[Box], bounds: Bounds) -> list[Box]:
    left, top, right, bottom = (2 * edge for edge in bounds)
    return [b for b in boxes if not b.blocks and left <= b.left + b.right < right and top <= b.top + b.bottom < bottom]
