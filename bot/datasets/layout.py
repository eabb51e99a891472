"""Finding the table in a grid: below any title, above any total, and without the empty rows between."""

import itertools
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from statistics import median_high

from bot.datasets.columns import is_missing
from bot.datasets.grids import Cell, Grid, Row
from bot.errors import InputError
from bot.text.decoding import tidy

MOST_COLUMNS = 1000

_LOOK_AHEAD = 60
_FOOTER_ROWS = 8
_TOTAL = re.compile(r"(?:grand |sub)?(?:total[es]?|totaa?l|totaux|sum|summe|gesamt|合计|合計|итого)\W*", re.IGNORECASE)
_NOTE = re.compile(
    r"[*#©†]+ ?\w+ |(?:sources?|notes?|quelle|fuente|fonte|bron|hinweis|nota) ?:|(?:generated|exported|printed)\b",
    re.IGNORECASE,
)
_DATE_OR_RANGE = re.compile(r"\d[-/:]\d|\d\.\d\d?\.\d")
_NUMBER_OR_DATE = re.compile(r"[-+−$€£]?\d[\d\s.,/:-]*")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d){0,2}")
_UNIT = re.compile(r"[\[(].{1,12}[\])]|[^\w\s]{1,2}|°?[^\W\d]{1,3}[²³]?(?:/\w{1,3})?")


class Layout:
    """The table within a grid. `remarks` say what was left out, and are complete once `rows` is exhausted."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.remarks: dict[str, None] = {}
        self._total: int | None = None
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
        """Yield the data rows, each as wide as `names`."""
        width, last = len(self.names), deque[Row]()
        for number, cells in itertools.islice(self._filled_rows(), self._skip, None):
            if len(cells) != width:
                if _filled(cells[width:]):
                    raise InputError(
                        f"Line {number:,} has {len(cells)} cells, and the header has {width}. "
                        "Put quotation marks around a value that holds the separator."
                    )
                cells = cells[:width] + [""] * (width - len(cells))
            if cells != self._header or width == 1 or self._grid.exact:  # joined files repeat it
                last.append((number, cells))
                if len(last) > _FOOTER_ROWS:
                    yield self._kept(last.popleft())
        end = list(last)
        footer = next((n for n in range(1, len(end)) if self._is_footer(end[n:], end[n - 1])), len(end))
        for number, _ in end[footer:]:
            self.remarks[f"Row {number:,} was left out, as a total or a note below the table."] = None
        yield from map(self._kept, end[:footer])

    def _kept(self, row: Row) -> Row:
        """Return a row, with a remark if it looks like a total. It is kept, since "Total" may be a name."""
        named = self._total is None and _TOTAL.fullmatch(str(row[1][0]).partition(" ")[0])
        if named and (others := row[1][1:]) and all(_is_number(others[n]) for n in _filled(others)):
            self._total = row[0]
            self.remarks[f"Row {row[0]:,} was kept, but looks like a total. If it is one, delete all such rows."] = None
        return row

    def _filled_rows(self) -> Iterator[Row]:
        rows = self._grid.rows()
        return rows if self._grid.exact else (row for row in rows if any(map(str.strip, map(str, row[1]))))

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

    def _is_footer(self, rows: Sequence[Row], above: Row) -> bool:
        """Return whether rows are a footer. A lone cell may be data, so a note needs a gap, a total or a label."""
        if self._grid.exact or len(self.names) == 1:
            return False
        number, cells = rows[0]
        after_gap = number > above[0] + 1 + sum(str(cell).count("\n") for cell in above[1])
        begins = _is_total(cells) or _NOTE.match(str(cells[0])) or (after_gap and " " in str(cells[0]).strip())
        return bool(begins) and all(_is_total(c) or (_filled(c) == [0] and not _is_number(c[0])) for _, c in rows)


def _is_total(cells: Sequence[Cell]) -> bool:
    label, *others = (cells[n] for n in _filled(cells))
    return bool(_TOTAL.fullmatch(str(label).strip())) and all(_is_number(cell) or is_missing(cell) for cell in others)


def _filled(cells: Sequence[Cell]) -> list[int]:
    return [n for n, cell in enumerate(cells) if str(cell).strip()]


def _is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or _NUMBER_OR_DATE.fullmatch(cell.strip()) is not None


def _first_full_row(rows: Sequence[Sequence[Cell]]) -> int:
    """Return the index of the first row that fills most columns, which titles and export details do not."""
    filled = [set(_filled(cells)) for cells in rows]
    widest = max(map(len, filled))
    usual = median_high(len(each) for each in filled if len(each) > 1 or widest == 1)

    def is_full(n: int) -> bool:
        following = filled[n + 1] if n + 1 < len(rows) else set()
        if len(filled[n]) < len(following) and not any(map(_is_number, rows[n + 1])):
            worded = {column for column in following if not is_missing(rows[n + 1][column])}
            if worded & _numeric_columns(rows[n + 2 :]):
                return False  # the next row names the columns of numbers
        corner_only = len(following) > 1 and filled[n] == following - {min(following)}
        return corner_only or len(filled[n]) >= max(0.6 * usual, min(widest, 2))

    return next((n for n in range(len(rows) - 1) if is_full(n)), 0)


def _numeric_columns(rows: Sequence[Sequence[Cell]]) -> set[int]:
    """Return the indexes of the columns with more numbers than words."""
    votes = Counter[int]()
    for cells in rows:
        votes.update({n: 1 if _is_number(cell) else -1 for n, cell in enumerate(cells) if not is_missing(cell)})
    return set(+votes)


def _is_data(first: Sequence[Cell], below: Sequence[Sequence[Cell]]) -> bool:
    """Return whether a row has numbers wherever the rows below do. Years, dates and ranges may be headers."""

    def heads(n: int) -> bool:
        column = [str(cells[n]) for cells in below if n < len(cells) and _is_number(cells[n])]
        kinds = (_PERIOD.fullmatch, _DATE_OR_RANGE.search)
        return any(kind(str(first[n])) and not all(map(kind, column)) for kind in kinds)

    numeric = [n for n in _numeric_columns(below) if n < len(first)]
    return all(_is_number(first[n]) for n in numeric) and not all(map(heads, numeric))


def _is_units(first: Sequence[Cell], below: Sequence[Sequence[Cell]]) -> bool:
    filled = _filled(first)
    if all(map(is_missing, first)):
        return False
    return all(_UNIT.fullmatch(str(first[n]).strip()) for n in filled) and _numeric_columns(below) >= set(filled)
