"""Finding the table in a grid: below any title, above any total, and without the empty rows between."""

import itertools
import re
from collections import deque
from collections.abc import Iterator, Sequence
from statistics import median_high

from bot.datasets.grids import Cell, Grid, Row
from bot.decoding import tidy
from bot.errors import InputError

MOST_COLUMNS = 1000

_LOOK_AHEAD = 60
_FOOTER_ROWS = 4
_TOTAL = re.compile(r"(?:grand |sub)?(?:total[es]?|totaa?l|totaux|sum|summe|gesamt|合计|合計|итого)\W*", re.IGNORECASE)
_NUMBER_OR_DATE = re.compile(r"[-+−$€£]?\d[\d\s.,/:-]*")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d){0,2}")
_UNIT = re.compile(r"[\[(].{1,12}[\])]|[^\w\s]{1,2}|°?[^\W\d]{1,3}[²³]?(?:/\w{1,3})?")


class Layout:
    """`remarks` tell what was left out. They are complete once `rows` has been read to the end."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.remarks: dict[str, None] = {}
        top = list(itertools.islice(self._filled_rows(), _LOOK_AHEAD))
        self._skip, self._header = 0, list[Cell]()
        if top:
            self._find_header(top)
        width = max((len(cells) for _, cells in top[max(self._skip - 1, 0) :]), default=0)
        if self._header and not any(cells[len(self._header) :] == [""] for _, cells in top):
            width = len(self._header)
        if width > MOST_COLUMNS:
            raise InputError(f"It has {width:,} columns, and at most {MOST_COLUMNS:,} can be loaded.")
        self.names = [" ".join(tidy(str(name)).split()) for name in self._header] + [""] * (width - len(self._header))

    def rows(self) -> Iterator[Row]:
        """Each as wide as `names`."""
        width, last = len(self.names), deque[Row]()
        for number, cells in itertools.islice(self._filled_rows(), self._skip, None):
            if len(cells) != width:
                if _filled(cells[width:]):
                    raise InputError(
                        f"Line {number:,} has {len(cells)} cells, and the header has {width}. "
                        "Put quotation marks around a value that holds the separator."
                    )
                cells = cells[:width] + [""] * (width - len(cells))
            if cells != self._header or width == 1:  # joined files repeat it
                last.append((number, cells))
                if len(last) > _FOOTER_ROWS:
                    yield last.popleft()
        while len(last) > 1 and not self._grid.exact and self._is_footer(last[-1], last[-2]):
            self.remarks[f"Row {last.pop()[0]:,} was left out, as a total or a note below the table."] = None
        yield from last

    def _filled_rows(self) -> Iterator[Row]:
        return (row for row in self._grid.rows() if any(cell != "" and not str(cell).isspace() for cell in row[1]))

    def _find_header(self, top: Sequence[Row]) -> None:
        at = 0 if self._grid.exact else _first_full_row([cells for _, cells in top])
        header, below = top[at][1], [cells for _, cells in top[at + 1 :]]
        if at:
            self.remarks[f"What stands above row {top[at][0]:,} was left out, as a title."] = None
        if not self._grid.exact and _is_data(header, below):
            self._skip = at
            self.remarks["It has no header row, so its columns are called column_1, column_2 and so on."] = None
            return
        self._skip, self._header = at + 1, header
        if not self._grid.exact and len(below) > 1 and _is_units(below[0], below[1:]):
            self._skip += 1
            self.remarks[f"Row {top[at + 1][0]:,} was left out, as a row of units."] = None

    def _is_footer(self, row: Row, above: Row) -> bool:
        cells = [row[1][n] for n in _filled(row[1])]
        if _TOTAL.fullmatch(str(cells[0]).strip()):
            return all(map(_is_number, cells[1:])) and len(self.names) > 1
        apart = row[0] > above[0] + 1 + sum(str(cell).count("\n") for cell in above[1])
        alone = len(cells) == 1 and len(self.names) > 1 and " " in str(cells[0]).strip() and not _is_number(cells[0])
        return alone and (apart or len(_filled(above[1])) == 1 or ":" in str(cells[0])) and row[1][0] == cells[0]


def _filled(cells: Sequence[Cell]) -> list[int]:
    return [n for n, cell in enumerate(cells) if str(cell).strip()]


def _is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or _NUMBER_OR_DATE.fullmatch(cell.strip()) is not None


def _first_full_row(rows: Sequence[Sequence[Cell]]) -> int:
    """Titles, export details and group names fill few of the columns that the table uses."""
    filled = [set(_filled(cells)) for cells in rows]
    widest = max(map(len, filled))
    usual = median_high(len(each) for each in filled if len(each) > 1 or widest == 1)

    def is_full(n: int) -> bool:
        following = max(map(len, filled[n + 1 : n + 2]), default=0)
        unnamed = len(filled[n]) < following and n + 1 < len(rows) and not any(map(_is_number, rows[n + 1]))
        numbers_below = any(_is_number(cell) for cells in rows[n + 2 :] for cell in cells)
        return len(filled[n]) >= max(0.6 * usual, min(widest, 2)) and not (unnamed and numbers_below)

    return next((n for n in range(len(rows)) if is_full(n)), 0)


def _numeric_columns(rows: Sequence[Sequence[Cell]]) -> set[int]:
    filled = [(n, _is_number(cells[n])) for cells in rows for n in _filled(cells)]
    return {n for n, _ in filled} - {n for n, number in filled if not number}


def _is_data(first: Sequence[Cell], below: Sequence[Sequence[Cell]]) -> bool:
    """Whether it has a number wherever the rows below have them. Years and months may well head columns."""
    cells = [first[n] for n in _numeric_columns(below) if n < len(first)]
    return bool(cells) and all(map(_is_number, cells)) and not all(_PERIOD.fullmatch(str(cell)) for cell in cells)


def _is_units(first: Sequence[Cell], below: Sequence[Sequence[Cell]]) -> bool:
    filled = _filled(first)
    return all(_UNIT.fullmatch(str(first[n]).strip()) for n in filled) and _numeric_columns(below) >= set(filled)
