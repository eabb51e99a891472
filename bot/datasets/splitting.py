"""Telling apart several tables in one grid: one below the other, or side by side on a sheet."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from bot.datasets.columns import is_missing
from bot.datasets.grids import Cell, Grid, Row
from bot.datasets.headers import filled_in, first_full_row, is_name, is_number, numeric_columns

_ROWS_SEARCHED = 5000
_SAMPLE = 20


def tables_in(grid: Grid) -> list[Grid]:
    """Return a grid for each table. All but the first are named by their title, if they have one."""
    if grid.exact:
        return [grid]
    rows = [row for row in itertools.islice(grid.rows(), _ROWS_SEARCHED) if filled_in(row[1])]
    starts = [0, *_later_starts(rows)]
    tables = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        own = [cells for _, cells in rows[start:end]]
        title = "".join(map(str, own[0])) if start and len(filled_in(own[0])) == 1 else grid.name
        first, stop = rows[start][0] if start else 0, rows[end][0] if end else None
        edges = [0, *(_later_columns(own) if grid.name else ())]
        for left, right in zip(edges, [*edges[1:], None], strict=True):
            tables.append(replace(grid, name=title, rows=partial(_part, grid, first, stop, slice(left, right))))
    return tables if len(tables) > 1 else [grid]


def _part(grid: Grid, first: int, stop: int | None, columns: slice) -> Iterator[Row]:
    for number, cells in grid.rows():
        if number == stop:
            return
        if number >= first:
            yield number, cells[columns]


def _later_starts(rows: Sequence[Row]) -> Iterator[int]:
    """Yield the index of each row that follows a gap and starts another table, with a header or a title above one."""
    start, cells = 0, [each for _, each in rows]
    for n in range(1, len(rows) - 1):
        if n < start + 3 or rows[n][0] <= rows[n - 1][0] + 1 + sum(str(cell).count("\n") for cell in cells[n - 1]):
            continue
        at = next((m for m in range(n, min(n + 3, len(rows) - 1)) if len(filled_in(cells[m])) > 1), n)
        if _heads_another(cells[at], cells[at + 1 : at + _SAMPLE], cells[start : min(n, start + _SAMPLE)], at > n):
            yield (start := n)


def _heads_another(row: list[Cell], below: Sequence[list[Cell]], above: Sequence[list[Cell]], titled: bool) -> bool:
    names = filled_in(row)
    if len(names) < 2 or not all(is_name(row[n]) for n in names):
        return False
    header, *data = above[first_full_row(above) :]
    columns = filled_in(header)
    if len(data) < 2 or len(columns) < 2 or not all(is_name(header[n]) for n in columns):
        return False  # details of the export, and no table
    if len(columns) == 2 < len(names) and not numeric_columns(data):
        return False  # likewise: labels, each with its value
    if row == header:
        return titled  # without a title, the same table goes on
    worded = {n for n in names if not is_number(row[n])}
    numeric = numeric_columns(data)
    turned = set(names) & numeric_columns(below) - numeric
    if not titled and names == columns:
        if len({str(row[n])[0].islower() for n in worded}) > 1:
            return False  # a name and a remark, since a header's words are written alike
        turned &= {n for cells in data for n in filled_in(cells)}  # a column that was empty so far proves nothing
        if not turned and _is_record(row, header, data, numeric):
            return False
    return bool(worded & numeric or turned)


def _is_record(row: list[Cell], header: list[Cell], data: Sequence[list[Cell]], numeric: set[int]) -> bool:
    """Return whether a row of words goes on with the table above, with a stray word in its one column of numbers."""
    texts = [n for n in filled_in(header) if n not in numeric]
    if len(numeric) != 1 or len(texts) < 2:
        return False
    repeats = any(row[n] != header[n] and [row[n]] == cells[n : n + 1] for n in texts for cells in data)
    return repeats or all(str(header[n]).islower() and str(row[n]).istitle() for n in texts)


def _later_columns(rows: Sequence[list[Cell]]) -> Iterator[int]:
    """Yield the first column of each table to the right of an empty column. One table may have such a column too."""
    used = {n for cells in rows for n in filled_in(cells)}
    runs = [
        list(run) for filled, run in itertools.groupby(range(max(used, default=0) + 1), used.__contains__) if filled
    ]
    parts = [[cells[run[0] : run[-1] + 1] for cells in rows] for run in runs]
    for run, (left, right) in zip(runs[1:], itertools.pairwise(parts), strict=True):
        ours, theirs = ([cells for cells in part if len(filled_in(cells)) > 1] for part in (left, right))
        if len(ours) > 1 and len(theirs) > 1 and all(map(is_name, theirs[0])):
            labelled = not any(is_number(cells[0]) or is_missing(cells[0]) for cells in theirs)
            if ours[0][0] == theirs[0][0] or (labelled and len(ours) != len(theirs)):
                yield run[0]
