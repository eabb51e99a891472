"""Telling a table's total from a row that is only called Total."""

import re
from collections.abc import Iterable, Sequence

from bot.datasets import value_parsing
from bot.datasets.columns import is_missing
from bot.datasets.grids import Cell
from bot.datasets.headers import filled_in, is_number

LABEL = re.compile(r"(?:grand |sub)?(?:total[es]?|totaa?l|totaux|sum|summe|gesamt|合计|合計|итого)\W*", re.IGNORECASE)

_MOST_ROUNDING = 0.011  # of the total, so that three shares of 33 make 100


def looks_like_total(cells: Sequence[Cell]) -> bool:
    label, *others = (cells[n] for n in filled_in(cells))
    return bool(LABEL.fullmatch(str(label).strip())) and all(
        is_number(c) or is_missing(c) or "%" in str(c) for c in others
    )


def adds_up(total: Sequence[Cell], above: Iterable[Sequence[Cell]]) -> bool:
    """Return whether a row sums the rows above: all of them, all but the subtotals, or those since the last one."""
    stated = [n for n in filled_in(total)[1:] if not is_missing(total[n])]
    every, plain, latest = (list[list[Cell]]() for _ in range(3))
    for cells in above:
        every.append(row := [cells[n] for n in stated])
        if any(LABEL.fullmatch(word) for cell in cells[:2] for word in str(cell).split()):
            latest = []
        else:
            plain.append(row)
            latest.append(row)
    marks: tuple[value_parsing.Decimal, ...] = ("point", "comma")
    return not stated or any(
        sum(_vote(total[n], column, mark) for n, column in zip(stated, zip(*rows, strict=True), strict=True)) > 0
        for rows in (every, plain, latest)
        for mark in marks
        if rows
    )


def _vote(total: Cell, column: Sequence[Cell], mark: value_parsing.Decimal) -> int:
    """Return 1 if a cell is its column's sum, 0 if it could be an average or a rank, and otherwise -1."""
    stated, *read = (value_parsing.number(c.strip(), mark) if isinstance(c, str) else c for c in (total, *column))
    values = [value for value in read if value is not None]
    if not stated or not values or ([*values, stated] == [1, 2, 3] and len(column) == 2):
        return 0
    rounding = 0.5 * (len(values) + 1) / 10 ** len(f"{stated:.10g}".partition(".")[2])
    if abs(sum(values) - stated) <= min(rounding, _MOST_ROUNDING * abs(stated)):
        return 1
    return 0 if min(values) <= stated <= max(values) else -1
