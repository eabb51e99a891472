"""A query's result, limited in rows and bytes."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

QUERY_SECONDS = 10
MOST_ROWS = 50_000
MOST_BYTES = 7_000_000  # as a CSV file, within what Discord takes

Value = str | int | float | bool | None

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")


@dataclass(frozen=True)
class Result:
    columns: Sequence[str]
    rows: Sequence[Sequence[Value]]
    truncated: bool

    def as_csv(self) -> bytes:
        """Encode the result as CSV, with a byte order mark for Excel and an apostrophe before any formula."""
        text = io.StringIO()
        rows = ([_escape_formula(cell) for cell in row] for row in (self.columns, *self.rows))
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
        return text.getvalue().encode("utf-8-sig", errors="replace")


def collect(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Result:
    kept: list[list[Value]] = []
    size = 0
    for row in rows:
        values = list(map(plain_value, row))
        size += sum(len(str(value).encode(errors="replace")) + 3 for value in values)
        if len(kept) == MOST_ROWS or size > MOST_BYTES:
            return Result(columns, kept, truncated=True)
        kept.append(values)
    return Result(columns, kept, truncated=False)


def plain_value(value: object) -> Value:
    """Convert a database value to one that JSON can hold."""
    match value:
        case float() | Decimal() if not math.isfinite(value):
            return str(value)
        case Decimal():
            return int(value) if value == value.to_integral() else float(value)
        case None | str() | int() | float():
            return value
        case timedelta() if value.days < 0:
            return f"-{-value}"  # and not "-1 day, 22:30:00"
        case bytes() | memoryview():
            return f"({len(value):,} bytes)"
    return str(value)


def _escape_formula(cell: Value) -> Value:
    if not isinstance(cell, str):
        return cell
    # Where the separator is a semicolon, a spreadsheet starts a new cell after each, whatever the quotation marks.
    return re.sub(r"(?<=[;\t])(?=\"?[=+@-])", "'", f"'{cell}" if _FORMULA.match(cell) else cell)
