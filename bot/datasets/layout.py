"""Finding the table in a grid: below any title, above any total, and without the empty rows between."""

import itertools
import re
from collections.abc import Iterator, Sequence

from bot import translation
from bot.datasets import headers, totals
from bot.datasets.grids import Cell, Grid, Row
from bot.datasets.headers import filled_in, is_number
from bot.datasets.value_parsing import Decimal
from bot.errors import InputError
from bot.text.decoding import tidy
from bot.translation import tr, tr_n

MOST_COLUMNS = 1000
LOOK_AHEAD = 60  # rows

_FOOTER_ROWS = 8
_ROWS_AT_ONCE = 100
_NOTE = re.compile(
    r"[*#©†]+ ?\w+ |(?:sources?|notes?|quelle|fuente|fonte|bron|hinweis|nota) ?:|(?:generated|exported|printed)\b",
    re.IGNORECASE,
)


class Layout:
    """The table within a grid. `remarks` say what was left out, and are complete once `rows` is exhausted."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.remarks: dict[str, None] = {}
        self._total: int | None = None
        self._header_rows: list[list[Cell]] = []
        self._sums: dict[int, set[Decimal]] = {}  # by row, the conventions in which it adds up
        top = list(itertools.islice(self._filled_rows(), LOOK_AHEAD))
        self._skip, self._header = 0, list[Cell]()
        if top:
            self._find_header(top)
        width = max((len(cells) for _, cells in top[max(self._skip - 1, 0) :]), default=0)
        if self._header and not any(cells[len(self._header) :] == [""] for _, cells in top):
            width = len(self._header)
        if width > MOST_COLUMNS:
            raise InputError(
                tr_n(
                    "It has {n} column, and at most {most} can be loaded.",
                    "It has {n} columns, and at most {most} can be loaded.",
                    width,
                    most=translation.number(MOST_COLUMNS),
                )
            )
        self.names = [" ".join(tidy(str(name)).split()) for name in self._header] + [""] * (width - len(self._header))

    def rows(self) -> Iterator[Row]:
        """Yield the data rows, each as wide as `names`."""
        return itertools.chain.from_iterable(self._runs_of_rows())

    def _runs_of_rows(self) -> Iterator[list[Row]]:
        body, end = self._body(), list[Row]()
        while more := list(itertools.islice(body, _ROWS_AT_ONCE)):
            end += more
            yield self._kept(end[:-_FOOTER_ROWS])
            del end[:-_FOOTER_ROWS]
        footer = next((n for n in range(1, len(end)) if self._is_footer(end[n:], end[n - 1])), len(end))
        for number, _ in end[footer:]:
            row = translation.number(number)
            self.remarks[tr("Row {row} was left out, as a total or a note below the table.", row=row)] = None
        yield self._kept(end[:footer])

    @property
    def adds_up_in(self) -> set[Decimal]:
        """The number conventions that a closing total proves, once `rows` is exhausted."""
        return {mark for marks in self._sums.values() if len(marks) == 1 for mark in marks}

    def _body(self) -> Iterator[Row]:
        width = len(self.names)
        for number, cells in itertools.islice(self._filled_rows(), self._skip, None):
            if len(cells) != width:
                if filled_in(cells[width:]):
                    cause = tr_n(
                        "Line {line} has {n} cell, and the header has {width}.",
                        "Line {line} has {n} cells, and the header has {width}.",
                        len(cells),
                        line=translation.number(number),
                        width=width,
                    )
                    raise InputError(cause + " " + tr("Put quotation marks around a value that holds the separator."))
                cells = cells[:width] + [""] * (width - len(cells))
            if cells not in self._header_rows or width == 1 or self._grid.exact:  # joined files repeat them
                yield number, cells

    def _is_total(self, row: Row) -> bool:
        number, cells = row
        if number not in self._sums:
            above = (each for n, each in self._body() if n < number)
            self._sums[number] = totals.adds_up(cells, above) if totals.looks_like_total(cells) else set()
        return bool(self._sums[number])

    def _kept(self, rows: list[Row]) -> list[Row]:
        """Return rows, with a remark if one looks like a total. It is kept, since "Total" may be a name."""
        if self._total is not None or not any(map(totals.LABEL.match, [str(cells[0]) for _, cells in rows])):
            return rows
        for number, (first, *others) in rows:
            named = totals.LABEL.fullmatch(str(first).partition(" ")[0])
            if named and others and all(is_number(others[n]) for n in filled_in(others)):
                self._total = number
                remark = tr(
                    "Row {row} was kept, but looks like a total. If it is one, delete all such rows.",
                    row=translation.number(number),
                )
                self.remarks[remark] = None
                break
        return rows

    def _filled_rows(self) -> Iterator[Row]:
        rows = self._grid.rows()
        if self._grid.exact:
            return rows
        return (row for row in rows if row[1] and (str(row[1][0]).strip() or filled_in(row[1])))

    def _find_header(self, top: Sequence[Row]) -> None:
        at = 0 if self._grid.exact else headers.first_full_row([cells for _, cells in top])
        rows = [cells for _, cells in top]
        starts = [n for n in (at - 1, at) if 0 <= n < len(rows) - 2 and not self._grid.exact]
        pair = next((n for n in starts if headers.is_two_row_header(rows[n], rows[n + 1], rows[n + 2 :])), None)
        at = at if pair is None else pair
        header, below = rows[at], rows[at + 1 :]
        numbers = [translation.number(number) for number, _ in top[at : at + 2]]
        if at:
            self.remarks[tr("What stands above row {row} was left out, as a title.", row=numbers[0])] = None
        if pair is not None:
            self._skip = at + 2 + headers.is_import_ids(below[1])
            self._header, self._header_rows = headers.joined(header, below[0]), rows[at : self._skip]
            self.remarks[tr("Rows {row} and {next} were read as one header.", row=numbers[0], next=numbers[1])] = None
            return
        if not self._grid.exact and headers.is_data(header, below):
            self._skip = at
            self.remarks[tr("It has no header row, so its columns are called column_1, column_2 and so on.")] = None
            return
        self._skip, self._header, self._header_rows = at + 1, header, [header]
        if not self._grid.exact and len(below) > 1 and headers.is_units(below[0], below[1:]):
            self._skip += 1
            self.remarks[tr("Row {row} was left out, as a row of units.", row=numbers[1])] = None

    def _is_footer(self, rows: Sequence[Row], above: Row) -> bool:
        """Return whether rows are a footer. A lone cell may be data, so a note needs a gap, a total or a label."""
        if self._grid.exact or len(self.names) == 1:
            return False
        number, cells = rows[0]
        after_gap = number > above[0] + 1 + sum(str(cell).count("\n") for cell in above[1])
        begins = self._is_total(rows[0]) or _NOTE.match(str(cells[0])) or (after_gap and " " in str(cells[0]).strip())
        lone = ((filled_in(row[1]) == [0] and not is_number(row[1][0])) or self._is_total(row) for row in rows)
        return bool(begins) and all(lone)
