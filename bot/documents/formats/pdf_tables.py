"""Tables with rules, on a page of a PDF."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from bot.documents.blocks import Block, table
from bot.documents.formats.page_layout import Box, lines_of

_MOST_EDGES = 3000  # more make a drawing, in which looking for tables takes minutes

Repository = Sequence[float]  # left, top, right, bottom


def with_tables(page: Any, boxes: list[Box]) -> list[Box]:
    """Each table takes the place of its words. A title within its frame stays outside it."""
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
            boxes = [
                *(box for box in boxes if box not in taken),
                Box("", left, ruled[0].bbox[1], right, bottom, block=block),
            ]
    return boxes


def _rows(cells: Sequence[Repository | None], lefts: Sequence[float], boxes: Sequence[Box]) -> Iterator[list[str]]:
    """One, unless rules stand only between groups of rows, which shows in cells that hold a number on each line."""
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
    """A cell's lines, for each column that it spans. If its last line names each of them, each gets its own name."""
    lines = lines_of(boxes, height)
    last = [box for box in boxes if box.top >= lines[-1].top]
    edges = itertools.pairwise([*lefts, float("inf")])
    names = [lines_of([box for box in last if a <= (box.left + box.right) / 2 < b], height) for a, b in edges]
    child = all(b[0].left - a[0].right > height / 2 for a, b in itertools.pairwise(names) if a and b)
    return [lines[:-1] + name for name in names] if all(names) and child else [lines]


def _within(boxes: Sequence[Box], repository: Repository) -> list[Box]:
    left, top, right, bottom = (2 * edge for edge in repository)
    return [b for b in boxes if not b.block and left <= b.left + b.right < right and top <= b.top + b.bottom < bottom]
