"""Data files as grids of cells, before anything is known of headers or types."""

import csv
import itertools
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile

from bot import translation
from bot.datasets import xlsx
from bot.datasets.results import MOST_BYTES
from bot.errors import InputError
from bot.execution.limits import check_unpacked_size
from bot.text.decoding import decoded, text_of
from bot.translation import tr

Cell = str | int | float  # a number only where the file's own format says so
Row = tuple[int, list[Cell]]  # with its number in the file

DELIMITED = (".csv", ".tsv", ".tab", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")

_SEPARATORS = ",;\t|"
_EVEN_ENOUGH = 0.3  # of the rows; with fewer, the file has one column


@dataclass(frozen=True)
class Grid:
    name: str
    rows: Callable[[], Iterator[Row]]  # from the start each time, so that a large file is never held whole
    exact: bool = False  # the first row is the header, and all others are data
    decimal_point: bool = False  # the format leaves no doubt that 1.234 is a fraction
    separator: str | None = None


def grids_in(path: Path, suffix: str, remarks: list[str], as_shown: bool = False) -> list[Grid]:
    """Return a file's grids, and add to `remarks` what could not be read. `as_shown` applies number formats."""
    if suffix in WORKBOOKS:
        return _sheets(path, remarks, as_shown)
    if suffix in JSON:
        return _json_tables(text_of(path, remarks), suffix)
    encoding = decoded(path.read_bytes(), remarks)[1]
    separator = _separator(path, encoding)
    rows = partial(_delimited, path, encoding, separator, separator != "\t" or _has_quoted_cells(path, encoding))
    return [Grid("", rows, decimal_point=separator != ";", separator=separator)]


def too_large(row: int) -> str:
    return tr(
        "Row {row} has a cell larger than the limit of {most} MB. Shorten it.",
        row=translation.number(row),
        most=round(MOST_BYTES / 1e6),
    )


def not_json(reason: str, line: int) -> str:
    return tr("It is not valid JSON: {reason}, on line {line}.", reason=reason, line=translation.number(line))


def _opened(path: Path, encoding: str) -> TextIO:
    return path.open(encoding=encoding, errors="replace", newline="")


def _first_lines(path: Path, encoding: str, count: int) -> list[str]:
    with _opened(path, encoding) as file:
        return list(itertools.islice(file, count))


def _separator(path: Path, encoding: str) -> str:
    """Return the separator that splits most rows evenly. A comma loses ties, since numbers have commas too."""
    lines = _first_lines(path, encoding, 300)
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        return stated[1]

    def evenness(separator: str) -> tuple[float, bool, int]:
        rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
        # Without a header that it cuts too, it is only a character within the one column.
        cut = (row[0] for row in rows[:20] if len(row) == width)
        named = count > 1 and any(not first[-1:].isdigit() or any(map(str.isalpha, first)) for first in cut)
        headed = width and (len(rows[0]) > 1 or named)
        ragged = headed and len(rows[0]) > 1 and 2 * widths.total() > len(rows)  # rows stop at their last value
        return max(count / len(rows) if headed else 0, _EVEN_ENOUGH if ragged else 0), separator != ",", width

    csv.field_size_limit(2**31 - 1)  # with the wrong separator, a whole line is one cell
    best = max(_SEPARATORS, key=evenness)
    return best if evenness(best)[0] >= _EVEN_ENOUGH else "\x1f"


def _has_quoted_cells(path: Path, encoding: str) -> bool:
    """Return whether a tab-separated file quotes its cells. Many treat a quotation mark as a plain character."""
    try:
        return sum(1 for _ in _delimited(path, encoding, "\t", quoted=True)) > 0
    except InputError:
        return _first_lines(path, encoding, 1)[0].startswith('"')


def _delimited(path: Path, encoding: str, separator: str, quoted: bool) -> Iterator[Row]:
    quote = '"' if quoted else None
    line = 1
    csv.field_size_limit(MOST_BYTES)
    try:
        with _opened(path, encoding) as file:
            reader = csv.reader(file, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
            for cells in reader:
                is_fence = len(cells) == 1 and cells[0].startswith("```")
                if not is_fence and not (line == 1 and cells and cells[0].lower()[:4] == "sep="):
                    yield line, cells  # type: ignore[misc]
                line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(too_large(line) + " " + tr("Or it has a quotation mark that is never closed.")) from None
        raise InputError(
            tr(
                'The row that starts on line {line} has a stray or unclosed quotation mark ({error}). Write it as "".',
                line=translation.number(line),
                error=error,
            )
        ) from None


def _sheets(path: Path, remarks: list[str], as_shown: bool) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum

    def rows(name: str, details: xlsx.SheetDetails) -> Iterator[Row]:
        sheet = workbook.get_sheet_by_name(name)
        left = sheet.start[1] if sheet.start else 0  # rows come without the empty columns before them
        merged = {(top, n - left): bottom for (top, n), (bottom, _) in sheet.merged_cell_ranges or ()}
        labels: dict[int, tuple[str, int]] = {}
        for row, values in enumerate(sheet.iter_rows() if sheet.height else ()):
            cells = list(map(_cell, values))
            for n, cell in enumerate(cells if details.formats or details.uncomputed else ()):
                if (row, n + left) in details.uncomputed:
                    cells[n] = ""
                elif not isinstance(cell, str) and (code := details.formats.get((row, n + left))):
                    cells[n] = _shown(cell, code)
            # A label that is merged over several rows is true of each. A number would be counted again.
            for n, cell in enumerate(cells if merged else ()):
                if (row, n) in merged and isinstance(cell, str):
                    labels[n] = cell, merged[row, n]
                elif n in labels and row <= labels[n][1]:
                    cells[n] = labels[n][0]
            yield row + 1, cells

    with suppress(BadZipFile):  # XLS is no archive
        check_unpacked_size(path)
    try:
        workbook = CalamineWorkbook.from_filelike(path.open("rb"))
    except PasswordError:
        raise InputError(tr("It is protected by a password. Save a copy without one.")) from None
    except CalamineError:
        raise InputError(tr("It is damaged, or not what its name says. Save a new copy.")) from None
    grids = []
    for sheet in workbook.sheets_metadata:
        name, details = sheet.name, xlsx.SheetDetails()
        if sheet.typ != SheetTypeEnum.WorkSheet:
            remarks.append(
                tr("The sheet {name} was left out, since it holds a chart or macros and no cells.", name=name)
            )
            continue
        try:
            workbook.get_sheet_by_name(name)
        except CalamineError as error:
            remarks.append(_left_out(name, error))
            continue
        with suppress(
            BadZipFile, zlib.error, LookupError, StopIteration, SyntaxError, ValueError
        ):  # XLS and ODS have none
            details = xlsx.details_of(path, name, as_shown)
        if details.uncomputed:
            remarks.append(
                tr(
                    "The sheet {name} has formulas with no saved value, from row {row}, so "
                    "those cells are empty. Open it in a spreadsheet program, save it and add it again.",
                    name=name,
                    row=translation.number(min(details.uncomputed)[0] + 1),
                )
            )
        grids.append(Grid(name, partial(rows, name, details)))
    return grids


def _left_out(sheet: str, error: Exception) -> str:
    if "limit exceeded" not in str(error):
        return tr("The sheet {name} was left out, since it is damaged.", name=sheet)
    return tr(
        "The sheet {name} was left out, since it spans more than the limit of 100 million cells. "
        "Delete stray cells far from the table.",
        name=sheet,
    )


def _shown(number: float, code: str) -> Cell:
    """Return a number as its format shows it, or unchanged if the format is not understood or hides it."""
    from xlfmt import format_value

    with suppress(ValueError, ArithmeticError):
        return str(format_value(number, code)).strip() or number
    return number


def _cell(value: object) -> Cell:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if value.is_integer() and abs(value) < 2**53:
            return int(value)
        case int() if abs(value) >= 2**63:
            return str(value)
        case str() | int() | float():
            return value
        case timedelta():
            minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        case datetime() | date() | time():
            return str(value)
    return json.dumps(value, ensure_ascii=False)


def _json_tables(text: str, suffix: str) -> list[Grid]:
    try:
        content = json.loads(text)
        if suffix != ".json" and isinstance(content, dict):
            content = [content]  # JSON Lines, of one line
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise InputError(not_json(error.msg, error.lineno)) from None
        content = list(_json_lines(text))
    tables = dict(_record_lists("", content))
    if not tables:
        example = '[{"name": "Ana", "age": 31}]'
        raise InputError(tr("It holds no table. Give a list of objects, such as {example}.", example=example))
    grid = partial(Grid, exact=True, decimal_point=True)
    return [grid(name, partial(_records, each)) for name, each in tables.items()]


def _json_lines(text: str) -> Iterator[object]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            yield from [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise InputError(not_json(error.msg, number)) from None


def _record_lists(name: str, content: object) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Yield each list of objects with its name, however deeply it is nested."""
    if isinstance(content, list) and any(content) and all(isinstance(each, dict | None) for each in content):
        yield name, [each for each in content if each is not None]
    elif isinstance(content, dict):
        for key, inner in content.items():
            yield from _record_lists(f"{name}_{key}" if name else key, inner)


def _records(records: Iterable[dict[str, Any]]) -> Iterator[Row]:
    names = list(dict.fromkeys(name for record in records for name, _ in _flat(record)))
    yield 0, ["_".join(name) for name in names]
    for number, record in enumerate(records, 1):
        cells = dict(_flat(record))
        yield number, [_cell(cells.get(name)) for name in names]


def _flat(record: dict[str, Any], *path: str) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in record.items():
        yield from _flat(value, *path, key) if isinstance(value, dict) else [((*path, key), value)]
