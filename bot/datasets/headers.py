"""Telling a table's header rows from its titles and its data."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_high

from bot.datasets.columns import is_missing
from bot.datasets.grids import Cell

_DATE_OR_RANGE = re.compile(r"\d[-/:]\d|\d\.\d\d?\.\d")
_NUMBER_OR_DATE = re.compile(r"[-+−$€£]?\d[\d\s.,/:-]*")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d){0,2}")
_UNIT = re.compile(r"[\[(].{1,12}[\])]|[^\w\s]{1,2}|°?[^\W\d]{1,3}[²³]?(?:/\w{1,3})?")
_PLACEHOLDER = re.compile(r"unknown|missing|absent|refused|pending|tb[acd]|not \w+|total", re.IGNORECASE)
_QUESTION_CODE = re.compile(r"[QV]\d[\w.]*", re.IGNORECASE)
_NO_OPTION = ("Response", "Open-Ended Response")  # SurveyMonkey's second row, under a question with one column


def filled_in(cells: Sequence[Cell]) -> list[int]:
    return [n for n, cell in enumerate(cells) if str(cell).strip()]


def is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or _NUMBER_OR_DATE.fullmatch(cell.strip()) is not None


def first_full_row(rows: Sequence[Sequence[Cell]]) -> int:
    """Return the index of the first row that fills most columns, which titles and export details do not."""
    filled = [set(filled_in(cells)) for cells in rows]
    widest = max(map(len, filled))
    usual = median_high(len(each) for each in filled if len(each) > 1 or widest == 1)

    def is_full(n: int) -> bool:
        following = filled[n + 1] if n + 1 < len(rows) else set()
        if len(filled[n]) < len(following) and not any(map(is_number, rows[n + 1])):
            worded = {column for column in following if not is_missing(rows[n + 1][column])}
            if worded & numeric_columns(rows[n + 2 :]):
                return False  # the next row names the columns of numbers
        corner_only = len(following) > 1 and filled[n] == following - {min(following)}
        return corner_only or len(filled[n]) >= max(0.6 * usual, min(widest, 2))

    return next((n for n in range(len(rows) - 1) if is_full(n)), 0)


def numeric_columns(rows: Sequence[Sequence[Cell]]) -> set[int]:
    """Return the indexes of the columns with more numbers than words."""
    votes = Counter[int]()
    for cells in rows:
        votes.update({n: 1 if is_number(cell) else -1 for n, cell in enumerate(cells) if not is_missing(cell)})
    return set(+votes)


def is_data(first: Sequence[Cell], below: Sequence[Sequence[Cell]]) -> bool:
    """Return whether a row has numbers wherever the rows below do. Years, dates and ranges may be headers."""

    def heads(n: int) -> bool:
        column = [str(cells[n]) for cells in below if n < len(cells) and is_number(cells[n])]
        kinds = (_PERIOD.fullmatch, _DATE_OR_RANGE.search)
        return any(kind(str(first[n])) and not all(map(kind, column)) for kind in kinds)

    numeric = [n for n in numeric_columns(below) if n < len(first)]
    return all(is_number(first[n]) for n in numeric) and not all(map(heads, numeric))


def is_units(first: Sequence[Cell], below: Sequence[Sequence[Cell]]) -> bool:
    filled = filled_in(first)
    if all(map(is_missing, first)):
        return False
    return all(_UNIT.fullmatch(str(first[n]).strip()) for n in filled) and numeric_columns(below) >= set(filled)


def is_name(cell: Cell) -> bool:
    """Return whether a cell could name a column."""
    text = str(cell).strip()
    worded = any(map(str.isalpha, text)) and not is_missing(text) and not _PLACEHOLDER.fullmatch(text)
    return worded or text.lower() == "total" or _PERIOD.fullmatch(text) is not None


def is_import_ids(cells: Sequence[Cell]) -> bool:
    """Return whether a row is the third header row of a Qualtrics export."""
    return str(cells[0]).startswith(('{"ImportId"', "{'ImportId'"))


def is_two_row_header(upper: Sequence[Cell], lower: Sequence[Cell], below: Sequence[Sequence[Cell]]) -> bool:
    """Return whether two rows name the columns together, as questions and their options or groups and their parts."""
    above, under = filled_in(upper), filled_in(lower)
    if not below or above in ([], [0]):
        return False
    unlabelled = 0 in above and 0 not in under and all(0 in filled_in(cells) for cells in below)
    if is_import_ids(below[0]) or (unlabelled and any(cell in _NO_OPTION for cell in lower)):
        return True
    if _spells_out_questions(upper, lower, below):
        return True
    numeric = numeric_columns(below)
    named = [n for n in under if n in numeric]
    if not all(is_name(lower[n]) for n in named):
        return False
    worded = [lower[n] for n in named if not is_number(lower[n])]
    if above != [0, 1] or len(under) < 3 or unlabelled:  # not a label and its value, above the header
        spans = any(n > above[0] and n not in above for n in under)
        incomplete = len({lower[n] for n in under}) < len(under) or not set(above) <= set(under)
        if spans:
            return incomplete and (bool(worded) or (unlabelled and bool(numeric)))
    titled = not set(under) - {0} <= set(above)
    is_record = 0 in above and 0 in under and 0 not in numeric and upper[0] != lower[0]  # with words for its numbers
    return (
        not (titled or is_record)
        and len(set(worded)) > 1
        and len(worded) == len(numeric)
        and not is_units(lower, below)
    )


def _spells_out_questions(upper: Sequence[Cell], lower: Sequence[Cell], below: Sequence[Sequence[Cell]]) -> bool:
    """Return whether a row has questions under codes such as Q1, where the rows below have answers."""
    coded = [n for n, cell in enumerate(upper) if _QUESTION_CODE.fullmatch(str(cell).strip())]

    def asks(cells: Sequence[Cell]) -> bool:
        return any(str(cells[n]).strip().endswith("?") for n in coded if n < len(cells))

    return asks(lower) and all(is_name(lower[n]) for n in filled_in(lower)) and not any(map(asks, below))


def joined(upper: Sequence[Cell], lower: Sequence[Cell]) -> list[Cell]:
    """Return the column names that two header rows give. A name in the upper row lasts until the next."""
    names, group = list[Cell](), ""
    for first, second in itertools.zip_longest(map(str, upper), map(str, lower), fillvalue=""):
        group = first.strip() or (group if second.strip() else "")
        part = "" if second in (*_NO_OPTION, group) else second.strip()
        names.append(": ".join(filter(None, (group, part))))
    return names
