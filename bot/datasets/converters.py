"""Turning a column's cells into the values that are stored, a batch at a time."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache, partial
from typing import cast

from bot.datasets import value_parsing
from bot.datasets.grids import Cell
from bot.text.decoding import tidy

Value = Cell | None
Converter = Callable[[Sequence[Cell]], Sequence[Value]]

READINGS: Mapping[str, Callable[[str], Value]] = {
    "point": partial(value_parsing.number, decimal="point"),
    "comma": partial(value_parsing.number, decimal="comma"),
    "day-first": partial(value_parsing.moment, order="day-first"),
    "month-first": partial(value_parsing.moment, order="month-first"),
    "serial": value_parsing.serial_day,
}
OFFSET = re.compile(r"[-+]\d\d:\d\d$", re.MULTILINE)

_TIMED_LINES = re.compile(r"(?:\n|.++(?<=[ T](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9])\n)*+")
# For `bytes.translate`: they leave a number's digits, with its sign and decimal mark as Python writes them.
_BARE = {
    reading: (bytes.maketrans(b"(" + mark, b"-."), bytes(set(range(256)) - set(b"0123456789(-\n" + mark)))
    for reading, mark in (("point", b"."), ("comma", b","))
}


def read(reading: str, cell: Cell) -> Value:
    if isinstance(cell, str):
        return READINGS[reading](cell.strip()) if cell else None
    return cell if reading in value_parsing.DECIMALS else READINGS[reading](str(cell))


def in_utc(reading: str, cell: Cell) -> Value:
    value = read(reading, cell)
    with suppress(OverflowError):  # the years 1 and 9999, which stand for "never"
        return str(datetime.fromisoformat(str(value)).astimezone(UTC)) if OFFSET.search(str(value)) else value
    return value


def each(convert: Callable[[Cell], Value], cells: Sequence[Cell]) -> list[Value]:
    """Convert each distinct cell once."""
    values = {cell: convert(cell) for cell in set(cells)}
    return list(map(values.__getitem__, cells))


def read_all(reading: str, cells: Sequence[Cell]) -> Sequence[Value]:
    """Return what `read` gives for each cell, but faster. A whole number may come as a float."""
    if lines := joined(cells, "\n"):
        cells = cast(Sequence[str], cells)
        if reading in value_parsing.DECIMALS:
            return _numbers(reading, cells, lines.encode(errors="replace"))
        if _TIMED_LINES.fullmatch(lines + "\n"):
            return _times(reading, cells)
    return each(partial(read, reading), cells)


def joined(cells: Sequence[Cell], separator: str) -> str | None:
    """Join cells into one text, if it can be split into them again."""
    with suppress(TypeError):  # some are numbers
        if (text := separator.join(cast(Sequence[str], cells))).count(separator) < len(cells):
            return text
    return None


def shapes_of(texts: Sequence[str]) -> set[str]:
    """Return texts with 1 for every digit but 0. A column has few, and they match the patterns that the texts do."""
    if not (lines := joined(texts, "\n")):
        return set(texts)
    return set(lines.encode(errors="replace").translate(value_parsing.SHAPE).decode().split("\n"))


def _numbers(reading: str, cells: Sequence[str], lines: bytes) -> list[Value]:
    """Parse one number of each shape, and the others by their bare digits if that gives the same."""
    shapes, digits = lines.translate(value_parsing.SHAPE).split(b"\n"), lines.translate(*_BARE[reading])
    parse = float if b"." in digits else int
    if not (odd := {shape for shape in set(shapes) if not _is_plain(reading, shape)}):
        return list(map(parse, digits.split(b"\n")))
    unread = {shape for shape in odd if read(reading, shape.decode()) is None}
    other, triples = cache(partial(read, reading)), zip(cells, shapes, digits.split(b"\n"), strict=True)
    return [
        parse(bare) if shape not in odd else None if shape in unread else other(cell) for cell, shape, bare in triples
    ]


@lru_cache(maxsize=20_000)
def _is_plain(reading: str, shape: bytes) -> bool:
    with suppress(ValueError):
        value, bare = read(reading, shape.decode()), shape.translate(*_BARE[reading])
        return value == float(bare) and (value != 0 or b"-" not in bare)  # a float has a negative zero
    return False


def _times(reading: str, cells: Sequence[str]) -> Sequence[Value]:
    """Parse each day once, since the clock after it is already written as it is stored."""
    days = [cell[:-8] for cell in cells]
    midnights = {day: read(reading, day + "00:00:00") for day in set(days)}
    starts = {day: midnight and str(midnight)[:-8] for day, midnight in midnights.items()}
    if all(day == start for day, start in starts.items()):
        return cells
    return [(start := starts[day]) and f"{start}{cell[-8:]}" for day, cell in zip(days, cells, strict=True)]


def texts(missing: frozenset[str], cells: Sequence[Cell]) -> Sequence[Value]:
    stripped = list(map(str.strip, map(str, cells)))
    tidied = stripped if _is_tidy(" ".join(stripped)) else [t if _is_tidy(t) else tidy(t) for t in stripped]
    if missing.isdisjoint(stripped):
        return tidied
    return [None if text in missing else value for text, value in zip(stripped, tidied, strict=True)]


def _is_tidy(text: str) -> bool:
    return text.isprintable() and unicodedata.is_normalized("NFC", text)
