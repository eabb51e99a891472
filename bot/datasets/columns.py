"""Inferring a column's type from all of its values. If two formats fit and disagree, the file must settle it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import compress, count, filterfalse, repeat
from operator import is_, is_not, not_
from typing import Any

from bot import translation
from bot.datasets import converters, value_parsing
from bot.datasets.converters import OFFSET, READINGS, Converter, Value, read_all, shapes_of
from bot.datasets.grids import Cell
from bot.translation import joined, tr, tr_later

CHOICES = {"decimal": ("point", "comma"), "dates": ("day-first", "month-first")}  # by the option that states one
_AMBIGUOUS = tuple(CHOICES.values())
_DOUBTS = {
    "decimal": tr_later("{column} stays text, since {text} could have a decimal mark or a thousands mark."),
    "dates": tr_later("{column} stays text, since {text} could have its day or its month first."),
}
_MISFITS = {
    "number": tr_later(
        "{column} stays text, since {text} in row {row} is no number like the others. Correct or empty it."
    ),
    "date": tr_later("{column} stays text, since {text} in row {row} is no date like the others. Correct or empty it."),
}
_MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "\\N"})
_NO_VALUE = re.compile(r"[-–—?.]|n\.?[ad]\.?|n/a|nan|none|null|-?inf(?:inity)?|#[\w/]+[!?]", re.IGNORECASE)
_CODE = re.compile(r"[A-Z]{2,5}")
_NAMES_A_DATE = re.compile(r"^day$|(?:\b|_)(?<!\bto.)(?<!_to.)(?:date|datum|fecha)(?:\b|_)", re.IGNORECASE)
_FULL_YEAR = re.compile(r"\d{4}")
_NUMBER_LIKE = re.compile(r"(?=.*\d)[\w.,/:'+-]+|[\d\s.,/:'+$€£%()-]+")  # a code, or a number in another format
_DOTTED = re.compile(r"\d{1,4}\.\d{1,3}")
_NAMES_A_CODE = re.compile(
    r"(?<!\bper )(?:(?<!con)version|release|build|section|clause|chapter|code|\b(?:ver|id|no|ref|wbs))s?\W*$"
)
_NAMES_AN_AMOUNT = re.compile(
    r"price|cost|amount|total|fee|rate|value|score|weight|length|width|height|depth|distance|preis|prix|precio|betrag"
    r"|conversion|[$€£]|\b(?:per|eur|usd|gbp|chf|kg|km|cm|mm)\b"
)
_FEW_WORDS = 3
_MOST_KEPT = 10_000  # of a column's values
_FORGIVEN = 20  # values that a reading may fail on, beyond its share
_TOLERATED = 0.2  # of values that fit no reading; with more, the column is plainly text


@dataclass(frozen=True)
class Verdict:
    type: str
    convert: Converter
    remark: str | None = None
    words: Converter | None = None  # gives the cells that `convert` cannot read, for a column beside it
    unsettled: str | None = None  # the key of CHOICES that somebody should state


def is_missing(cell: Cell) -> bool:
    text = str(cell).strip()
    return text in _MISSING or _NO_VALUE.fullmatch(text) is not None


@dataclass
class _Batch:
    """Some rows of a column. Most batches are never asked where a cell stands, or how often."""

    cells: Sequence[Cell]
    numbers: Sequence[int]

    @cached_property
    def counts(self) -> Mapping[Cell, int]:
        return Counter(self.cells)

    @cached_property
    def rows(self) -> Mapping[Cell, int]:
        return dict(zip(reversed(self.cells), reversed(self.numbers), strict=True))


class Survey:
    """Collects what is needed to infer one column's type."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.filled = False
        self._seen = 0
        self._misfits = {reading: 0 for reading in READINGS if reading != "serial" or _NAMES_A_DATE.search(name)}
        self._first_misfit: dict[str, tuple[int, str]] = {}
        self._disputed: dict[str, str] = {}  # a value that two readings disagree on, keyed by the first
        self._fractional: set[str] = set()
        self._times = False
        self._offsets: set[str] = set()
        self._short_year: dict[str, tuple[str, str]] = {}  # by reading, the latest such date and how it is written
        self._units: set[str] = set()
        self._unitless = False
        self._only_codes = True
        self._cells = 0
        self._word_misfits = 0
        self._words = Counter[str]()  # what is neither a number nor a date, such as "Unknown"
        self._dotted: set[str] = set()
        self._largest_unmarked = 0.0  # of the numbers that both conventions read alike

    def add(self, cells: Sequence[Cell], row_numbers: Sequence[int]) -> None:
        if self._is_text:
            return
        batch, start = _Batch(cells, row_numbers), 0
        distinct = list(dict.fromkeys(reversed(cells)))
        self._cells += len(cells)
        while start < len(distinct) and not self._is_text:
            # So many are read together that only the last of them can rule out a reading.
            size = int(self._most_misfits - max(self._misfits.values())) + 1 if self._misfits else len(distinct)
            self._read(distinct[start : start + size], batch)
            start += size

    @property
    def _most_misfits(self) -> float:
        return _FORGIVEN + self._seen * _TOLERATED

    @property
    def _is_text(self) -> bool:
        """Whether no further value can change the verdict."""
        return not self._misfits and not self._only_codes

    @property
    def proven(self) -> set[str]:
        """The number and date conventions that this column's values prove."""
        fitting = self._fitting()
        return {one for pair in _AMBIGUOUS for one in pair if fitting.intersection(pair) == {one}}

    @property
    def is_numeric(self) -> bool:
        return bool(self._seen and self._fitting().intersection(CHOICES["decimal"]))

    @property
    def doubtful_number(self) -> str:
        """A value such as 1,234, if the column's own values leave its meaning open."""
        return self._disputed.get("point", "") if self._fitting().issuperset(CHOICES["decimal"]) else ""

    @property
    def marks_only_thousands(self) -> bool:
        """Whether it has numbers without a mark, and all of them are under 1,000."""
        return 0 < self._largest_unmarked < 1000

    def verdict(self, conventions: set[str], *, guessed: bool = False) -> Verdict:
        """Decide the column's type and converter. `conventions` settle what its own values leave ambiguous."""
        verdict = self._verdict(conventions)
        meant = verdict.convert([text])[0] if guessed and (text := self.doubtful_number) else None
        if isinstance(meant, int | float) and not _is_real(meant) and abs(meant) >= 1000:
            guess = tr(
                "{column} seems to have thousands marks: {text} was read as {value}.",
                column=self.name,
                text=repr(text),
                value=int(meant),
            )
            verdict = replace(verdict, remark=" ".join(filter(None, (verdict.remark, guess))), unsettled="decimal")
        if verdict.type == "TEXT" or not self._words:
            return verdict
        example = self._words.most_common(1)[0][0][:40]
        remark = tr(
            "{column} is empty where it had words such as {text}, which are kept in the column beside it.",
            column=self.name,
            text=repr(example),
        )
        remark = " ".join(filter(None, (verdict.remark, remark)))
        return replace(verdict, remark=remark, words=partial(_words, verdict.convert))

    def _verdict(self, conventions: set[str]) -> Verdict:
        fitting = self._fitting() if self._seen else set()
        if "point" in fitting and (code := self._dotted_code()):
            return self._as_text(
                tr(
                    "{column} stays text, since {text} looks like a version or a code, "
                    "which would lose its last 0 as a number.",
                    column=self.name,
                    text=repr(code),
                )
            )
        if "serial" in fitting:
            remark = tr("{column} was read as spreadsheet day numbers.", column=self.name)
            return Verdict("DATE", partial(read_all, "serial"), remark)
        for option, pair in CHOICES.items():
            readings = [reading for reading in pair if reading in fitting]
            if len(readings) == 2 and pair[0] in self._disputed:
                readings = [reading for reading in pair if reading in conventions]
                if len(readings) != 1:
                    remark = tr(_DOUBTS[option], column=self.name, text=repr(self._disputed[pair[0]]))
                    return replace(self._as_text(remark), unsettled=option)
            if readings:
                return self._typed(readings[0])
        nearest = min(self._misfits, key=self._misfits.__getitem__, default=None)
        if nearest and 0 < self._misfits[nearest] <= max(self._seen * _TOLERATED, min(self._seen - 2, 1)):
            row, text = self._first_misfit[nearest]
            kind = "number" if nearest in _AMBIGUOUS[0] else "date"
            if not re.fullmatch(r"0\d+", text):
                return self._as_text(
                    tr(_MISFITS[kind], column=self.name, text=repr(text[:40]), row=translation.number(row))
                )
        return self._as_text(None)

    def _read(self, cells: Sequence[Cell], batch: _Batch) -> None:
        """Try every remaining reading on some distinct cells."""
        texts = list(map(str.strip, map(str, cells)))
        shapes = shapes_of(texts)
        self.filled = self.filled or any(shapes)
        if any(map(is_missing, shapes)):
            missing = {*_MISSING.intersection(texts), *filter(_NO_VALUE.fullmatch, texts)}
            present = [text not in missing for text in texts]
            self._cells -= sum(batch.counts[cell] for cell in compress(cells, map(not_, present)))
            cells, texts = list(compress(cells, present)), list(compress(texts, present))
            shapes = set(filterfalse(is_missing, shapes))
        self._seen += len(cells)
        self._only_codes = self._only_codes and all(map(_CODE.fullmatch, texts))
        if "comma" in self._misfits and float in set(map(type, cells)):
            del self._misfits["comma"]  # text among a spreadsheet's floats uses a decimal point too
        # Bare digits are the same number in both conventions.
        alike = {"comma": "point"} if all(map(str.isdecimal, shapes)) else {}
        read = cache(partial(read_all, cells=cells))
        values: dict[str, Sequence[Any]] = {reading: read(alike.get(reading, reading)) for reading in self._misfits}
        unread = {name: _unread(own) for name, own in values.items()}
        if any(unread.values()):
            self._note_misfits(cells, texts, unread, batch)
        if "point" in values and len(self._dotted) < _MOST_KEPT and any(map(_DOTTED.fullmatch, shapes)):
            for cell, text in zip(cells, texts, strict=True):
                if isinstance(cell, str) and len(self._dotted) < _MOST_KEPT and _DOTTED.fullmatch(text):
                    self._dotted.add(text)
        self._compare(texts, values)
        for reading, own in values.items():
            note = self._note_numbers if reading in CHOICES["decimal"] else self._note_dates
            if unread[reading]:
                fits = list(map(is_not, own, repeat(None)))
                note(reading, fitting := list(compress(texts, fits)), shapes_of(fitting), list(compress(own, fits)))
            else:
                note(reading, texts, shapes, own)

    def _note_misfits(
        self, cells: Sequence[Cell], texts: Sequence[str], unread: Mapping[str, set[int]], batch: _Batch
    ) -> None:
        """Count the cells that each reading fails on, and rule it out if they are too many."""
        for n in sorted(set.intersection(*unread.values())):
            if texts[n].endswith("+") or not _NUMBER_LIKE.fullmatch(texts[n][:50]):
                self._word_misfits += 1
                self._words[texts[n]] += batch.counts[cells[n]]
        for reading, places in unread.items():
            self._misfits[reading] += len(places)
            known = self._first_misfit.get(reading)
            if places and not (known and known[0] < batch.numbers[0]):
                first = min((batch.rows[cells[n]], texts[n]) for n in places)
                self._first_misfit[reading] = min(known or first, first)
            if self._misfits[reading] > self._most_misfits:
                del self._misfits[reading]

    def _compare(self, texts: Sequence[str], values: Mapping[str, Sequence[Any]]) -> None:
        """Note where the two readings of a pair disagree, and the numbers on which they agree."""
        for first, second in _AMBIGUOUS:
            if first not in values or second not in values:
                continue
            agreed = values[first]
            if agreed != values[second]:
                triples = list(zip(texts, agreed, values[second], strict=True))
                agreed = [one for _, one, other in triples if one == other]
                if differing := [text for text, one, other in triples if one != other and None not in (one, other)]:
                    self._disputed.setdefault(first, differing[0])
            if first == "point" and self._largest_unmarked < 1000:
                whole = [abs(number) for number in agreed if number and not _is_real(number)]
                self._largest_unmarked = max([self._largest_unmarked, *whole])

    def _note_numbers(self, reading: str, texts: Sequence[str], shapes: Set[str], numbers: Sequence[Any]) -> None:
        if reading not in self._fractional and float in set(map(type, numbers)) and any(map(_is_real, numbers)):
            self._fractional.add(reading)
        self._units.update(value_parsing.UNIT.findall("\n".join(shapes)))
        if not self._unitless and not all(map(value_parsing.UNIT.search, shapes)):
            self._unitless = not all(map(value_parsing.UNIT.search, compress(texts, numbers)))  # 0 needs none

    def _note_dates(self, reading: str, texts: Sequence[str], shapes: Set[str], dates: Sequence[str]) -> None:
        longest = max(map(len, dates), default=0)
        self._times |= longest > len("2000-01-01")
        if longest > len("2000-01-01 00:00:00"):
            self._offsets.update(OFFSET.findall("\n".join(dates)))
        if not all(map(_FULL_YEAR.search, shapes)):
            latest = max(pair for pair in zip(dates, texts, strict=True) if not _FULL_YEAR.search(pair[1]))
            self._short_year[reading] = max(self._short_year.get(reading, latest), latest)

    def _fitting(self) -> set[str]:
        """Return the readings that fit every value, apart from a few stray words."""
        share = self._words.total() / (self._cells or 1)
        stray = share <= _TOLERATED or (len(self._words) <= _FEW_WORDS and share < 0.5)
        return {
            reading for reading, misfits in self._misfits.items() if misfits == (self._word_misfits if stray else 0)
        }

    def _dotted_code(self) -> str | None:
        """Return a value such as 1.10, if the column's name or a 1.1 or 1.9 beside it shows that it is no fraction."""
        name = self.name.lower().replace("_", " ")
        padded = sorted(text for text in self._dotted if text.endswith("0"))
        if _NAMES_A_CODE.search(name):
            return next(iter(padded), None) if "point" in self._fractional else None
        if self._units or _NAMES_AN_AMOUNT.search(name) or any(re.search(r"\.0\d", text) for text in self._dotted):
            return None
        minor = (text for text in padded if text.endswith((".10", ".20", ".30")))
        twins = (text for text in minor if {text[:-1], text.replace(".10", ".9")} - {text} & self._dotted)
        return next(twins, None)

    def _typed(self, reading: str) -> Verdict:
        if reading not in _AMBIGUOUS[0]:
            return self._dated(reading)
        if "%" in self._units and self._unitless:
            return self._as_text(
                tr(
                    "{column} stays text, since only some of its numbers have a % sign, so 0.5 could be 50%. "
                    "Write them all alike.",
                    column=self.name,
                )
            )
        if len(self._units) > 1:
            return self._as_text(
                tr(
                    "{column} stays text, since it mixes {units}. Give the unit a column of its own.",
                    column=self.name,
                    units=joined(sorted(self._units)),
                )
            )
        # Translators: {unit} is such as "kg" or "€".
        remark = next((tr("{column} is in {unit}.", column=self.name, unit=unit) for unit in self._units), None)
        return Verdict("REAL" if reading in self._fractional else "INTEGER", partial(read_all, reading), remark)

    def _dated(self, reading: str) -> Verdict:
        if len(self._offsets) > 1:  # as text, they would sort by local time
            remark = tr("{column} has several offsets from UTC, so its times were turned into UTC.", column=self.name)
            return Verdict("DATETIME", partial(converters.each, partial(converters.in_utc, reading)), remark)
        guess = None
        if short := self._short_year.get(reading):
            guess = tr(
                "{column} has years of two digits: {text} was read as {value}.",
                column=self.name,
                text=repr(short[1]),
                value=short[0],
            )
        return Verdict("DATETIME" if self._times else "DATE", partial(read_all, reading), guess)

    def _as_text(self, remark: str | None) -> Verdict:
        # Among other codes, NA is Namibia or North America.
        missing = _MISSING - {"NA"} if self._only_codes and self._seen else _MISSING
        return Verdict("TEXT", partial(converters.texts, missing), remark)


def _unread(values: Sequence[Value]) -> set[int]:
    return set(compress(count(), map(is_, values, repeat(None))))


def _is_real(number: float) -> bool:
    """Return whether a number cannot be stored as an integer."""
    return isinstance(number, float) and not (number.is_integer() and abs(number) < 2**53)


def _words(convert: Converter, cells: Sequence[Cell]) -> list[Value]:
    unread = [
        cell if value is None and not is_missing(cell) else ""
        for cell, value in zip(cells, convert(cells), strict=True)
    ]
    return list(converters.texts(_MISSING, unread))
