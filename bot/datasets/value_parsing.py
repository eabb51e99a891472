"""Numbers and dates as people write them. Each function reads one isolated value, or gives None."""

import functools
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any, Literal

Decimal = Literal["point", "comma"]
Order = Literal["day-first", "month-first"]

DECIMALS: tuple[Decimal, ...] = ("point", "comma")
UNIT = re.compile(r"[$€£¥₹%]|\b(?:USD|EUR|GBP|CHF)\b")
_PLAIN_NUMBER = re.compile(r"-?[1-9][0-9]{0,14}|0")
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # before the fraction, and between groups of digits
_LOCALES = {"point": ("en", "en_IN"), "comma": ("de",)}  # one for each way to group digits
_SIGNS = str.maketrans("−–’ʼ٬٪", "--'''%")
SHAPE = bytes.maketrans(b"23456789", b"11111111")  # numbers of one shape are read alike
_NUMBER = re.compile(
    r"(?P<whole>0|[1-9](?:[\d, ']*\d)?|(?=\.\d))(?:\.\d+)?(?:[eE][-+]\d{1,3})?|\d\.\d+[eE]\d{1,3}", re.ASCII
)
_LONGEST_INTEGER = 15  # digits; more is a code, such as a card's number
_LONGEST_SIGNED = 6  # after a plus, more is a telephone number

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?", re.ASCII)
_CLOCK = re.compile(r",? (?:at |à |um )?(\d\d?):(\d\d)(?::(\d\d))? ?(?:([ap])\.?m\.?)?$", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年년] ?(\d\d?)[-/.月월] ?(\d\d?)[日일.]?", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)", re.ASCII)
_WORDED = re.compile(r"\D{0,24}\d\d?\D{1,20}\d{4}\D{0,4}|\d\d?[- ][^\W\d]{3,5}\.?[- ]\d\d")
# With all of dateparser's languages, most short words are a month somewhere.
_LANGUAGES = "en fr de es it pt nl pl cs sv da nb fi ro tr el ru uk id"
_SERIAL_ZERO = date(1899, 12, 30)


def number(text: str, decimal: Decimal) -> int | float | None:
    """Parse a number. With a leading zero it is a code, and gives None."""
    if _PLAIN_NUMBER.fullmatch(text):
        return int(text)
    if len(text) > 40 or (text.isascii() and text.isdigit()):
        return None
    mark, group = _MARKS[decimal]
    bare = UNIT.sub("", text if text.isascii() else _in_ascii(text).replace("٫", mark), count=1).strip()
    sign = -1 if bare[:1] == "-" or bare[-1:] == "-" or (bare[:1], bare[-1:]) == ("(", ")") else 1
    digits = bare[1:-1] if bare[:1] == "(" and sign < 0 else bare[1:] if bare[:1] in "+-" else bare.removesuffix("-")
    digits = digits.strip()
    if not (digits.isascii() and _is_number(digits.encode().translate(SHAPE), decimal)):
        return None
    digits = digits.replace(group, "").replace(" ", "").replace("'", "").replace(mark, ".")
    if not digits.isdigit():
        value = sign * float(digits)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    return sign * int(digits) if len(digits) <= (_LONGEST_SIGNED if bare[0] == "+" else _LONGEST_INTEGER) else None


def _in_ascii(text: str) -> str:
    """Spell any script's digits, spaces and signs in ASCII. A raised digit stays, since 10² is not 102."""
    spelled = (str(unicodedata.decimal(c, c)) if c.isdigit() else unicodedata.normalize("NFKC", c) for c in text)
    return "".join(spelled).translate(_SIGNS)


@functools.lru_cache(maxsize=10_000)
def _is_number(shape: bytes, decimal: Decimal) -> bool:
    """Return whether marks stand where a convention puts them. A column has few shapes, so Babel is seldom asked."""
    mark, group = _MARKS[decimal]
    if not (found := _NUMBER.fullmatch(shape.decode().translate(str.maketrans(mark + group, ".,")))):
        return False
    between = set(whole := found["whole"] or "") - set("01")
    if len(between) != 1:
        return not between
    from babel.numbers import parse_decimal

    # Spaces and apostrophes go with either decimal mark, and only in threes.
    for locale in _LOCALES[decimal][: None if between == {","} else 1]:
        with suppress(ValueError, ArithmeticError):
            parse_decimal(whole.replace(min(between), group), locale, strict=True)
            return True
    return False


@functools.lru_cache(maxsize=20_000)
def moment(text: str, order: Order) -> str | None:
    """Parse a date, and any time, into ISO text that SQLite can compare. A stated offset from UTC is kept."""
    if len(text) > 50:
        return None
    try:
        if _ISO_DATE.fullmatch(text):
            text = text[:-4] + "Z" if text.endswith((" UTC", " GMT")) else text
            return str(datetime.fromisoformat(text) if len(text) > 10 else date.fromisoformat(text))
        text = unicodedata.normalize("NFKC", text).replace("–", "-")
        clock = _CLOCK.search(text)
        day = _day(text[: clock.start()] if clock else text, order)
        if not (day and clock):
            return str(day) if day else None
        hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "p") if clock[4] else int(clock[1])
        return f"{day} {time(hour, int(clock[2]), int(clock[3] or 0))}"
    except ValueError:
        return None


def serial_day(text: str) -> str | None:
    """Parse a spreadsheet's serial day number, from 1982 to 2064."""
    return str(_SERIAL_ZERO + timedelta(int(text))) if re.fullmatch(r"[345][0-9]{4}", text) else None


@functools.lru_cache(maxsize=20_000)
def _day(text: str, order: Order) -> date | None:
    if found := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, found.groups()))
    if found := _YEAR_LAST.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if len(found[4]) == 2:
            if found[2] != "/" and len(found[1] + found[3]) < 4:
                return None  # 1.2.10 is a version
            year += 2000 if year < 69 else 1900
        day_first = order == "day-first" or found[2] == "."  # nobody puts the month first with points
        return date(year, second, first) if day_first else date(year, first, second)
    return _worded(text) if _WORDED.fullmatch(text) and re.search(r"[^\W\d]{3}", text) else None


@functools.lru_cache(maxsize=50_000)
def _worded(text: str) -> date | None:
    found: datetime | None = _parser().get_date_data(text).date_obj
    return found.date() if found else None


@functools.cache
def _parser() -> Any:
    from dateparser.date import DateDataParser

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "DATE_ORDER": "DMY"}
    return DateDataParser(_LANGUAGES.split(), use_given_order=True, settings=settings)
