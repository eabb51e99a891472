"""Tables with rules, on a page of a PDF."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from bot.documents.blocks import Block, table
from bot.documents.formats.page_layout import Box, lines_of

_MOST_EDGES = 3000  # more make a drawing, in which looking for tables takes minutes

Bounds = Sequence[float]  # left, top, right, bottom


def with_tables(page: Any, boxes: list[Box]) -> list[Box]:
    """Replace the words of each ruled table by one box with the table. A title inside its frame stays text."""
    for found in page.find_tables() if len(page.edges) <= _MOST_EDGES else ():
        inside = _within(boxes, found.bbox)
        ruled = list(itertools.dropwhile(lambda row: sum(map(bool, row.cells)) == 1, found.rows))
        lefts = sorted({cell[0] for cell in found.cells})
        rows = [row for each in ruled for row in _rows(each.cells, lefts, _within(inside, each.bbox))]
        used = [n for n, column in enumerate(zip(*rows, strict=True)) if any(column)]
        if sum(sum(map(bool, row)) > 1 for row in rows) > 1:
            taken = {box for each in ruled for cell in each.cells if cell for box in _within(inside, cell)}
            block: Block = table(([row[n] for n in used] for row in rows), page.page_number)
            left, _, right, bottom = found.bbox
            boxes = [box for box in boxes if box not in taken]
            boxes.append(Box("", left, ruled[0].bbox[1], right, bottom, block=block))
    return boxes


def _rows(cells: Sequence[Bounds | None], lefts: Sequence[float], boxes: Sequence[Box]) -> Iterator[list[str]]:
    """Yield the rows between two rules: one, or several if most cells hold a number on each of their lines."""
    height = min((box.bottom - box.top for box in boxes), default=1)
    lines: list[list[Box]] = [[] for _ in lefts]
    for cell in filter(None, cells):
        spanned = [n for n, left in enumerate(lefts) if cell[0] <= left < cell[2]]
        for n, own in zip(spanned, _spread(_within(boxes, cell), [lefts[n] for n in spanned], height), strict=False):
            lines[n] = own
    stacked = [each for each in lines if each[1:] and not any(re.search(r"[^\W\d]", line.text) for line in each)]
    filled = sum(map(bool, lines))
    tops = [line.top - height / 2 for line in max(stacked, key=len)[1:]] if 2 * len(stacked) >= filled > 0 else []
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
    return [b for b in boxes if not b.block and left <= b.left + b.right < right and top <= b.top + b.bottom < bottom]
