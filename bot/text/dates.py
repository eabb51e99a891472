"""Time zones, and dates as they are written in English."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from memory_store.records import Member, Message, Person

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DAYS = {
    "the day before yesterday": -2,
    "the day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "tomorrow": 1,
}
_COUNT, _UNIT = rf"\d{{1,3}}|{'|'.join(_NUMBERS)}", "day|week|month|year"
_RELATIVE = re.compile(
    rf"\b(?:(?P<day>{'|'.join(_DAYS)})"
    rf"|(?<!the )(?P<which>last|this|next) (?P<period>week|month|year|{'|'.join(WEEKDAYS)})"
    rf"|(?P<back>{_COUNT}) (?P<unit>{_UNIT})s? ago)\b",
    re.IGNORECASE | re.ASCII,
)

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = _MONTH_NAMES.split()
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_NAMED = re.compile(rf"\b(?:{_DAY} (?:of )?)?({'|'.join(_MONTHS)})\b(?: {_DAY}\b)?(?:,? ?(\d{{4}}))?", re.I | re.ASCII)
_NUMERIC = re.compile(r"\b(\d{4})-(\d\d)-(\d\d)\b|\b(?:in|of|during) (20\d\d)\b(?!-)", re.ASCII)
_SINCE = re.compile(r"\bsince\b", re.I)
_TOLD_WITHIN = timedelta(7)  # what happened on a day is often told some days later

Period = tuple[date, date]  # its first day, and the day after its last


def zone_of(member: Member | Person | None) -> tzinfo:
    try:
        return ZoneInfo(member.timezone) if member and member.timezone else UTC
    except (ZoneInfoNotFoundError, ValueError):
        return UTC


def said_at(message: Message) -> datetime:
    """Return a message's time in its author's time zone."""
    return datetime.fromtimestamp(message.time, zone_of(message.author))


def iso(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"


def midnight(day: date, zone: tzinfo | None) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=zone).timestamp()


def spans_in(question: str, now: datetime, years: Sequence[int], *, exact: bool = False) -> list[tuple[float, float]]:
    """Return the time spans that a question's dates refer to. A month without a year matches in all `years`.

    Unless `exact`, a written date also takes in the days after it, on which it may have been told.
    """
    periods = [_period(found, now.date()) for found in _RELATIVE.finditer(question)]
    written = [(year or only_year, month, day) for year, month, day, only_year in _NUMERIC.findall(question)]
    for found in _NAMED.finditer(question):
        before, month, after, year = found.groups()
        if month.lower() != "may" or before or after or year or (month == "May" and found.start()):
            written += [
                (each, _MONTHS.index(month.lower()) + 1, before or after) for each in ([year] if year else years[-30:])
            ]
    for year, month, day in written:
        with suppress(ValueError, OverflowError):
            first = date(int(year), int(month or 1), int(day or 1))
            start, end = _shifted(first, "day" if day else "month" if month else "year", 0)
            periods.append((start, end if exact else end + _TOLD_WITHIN))
    if _SINCE.search(question):
        periods = [(start, max(end, now.date() + timedelta(1))) for start, end in periods]
    return [(midnight(start, now.tzinfo), midnight(end, now.tzinfo)) for start, end in periods[:60]]


def annotate(text: str, today: date) -> str:
    """Add the date after each word such as "yesterday", since models are poor at this arithmetic."""
    return _RELATIVE.sub(lambda found: f"{found[0]} ({_written(found, today)})", text)


def _written(found: re.Match[str], today: date) -> str:
    start, end = _period(found, today)
    days = (end - start).days
    return (
        f"{start}"
        if days == 1
        else f"the week of {start}"
        if days == 7
        else f"{start:%Y-%m}"
        if days < 32
        else f"{start:%Y}"
    )


def _period(found: re.Match[str], today: date) -> Period:
    if found["day"]:
        return _shifted(today, "day", _DAYS[found["day"].lower()])
    if found["which"]:
        step, period = ("last", "this", "next").index(found["which"].lower()) - 1, found["period"].lower()
        if period not in WEEKDAYS:
            return _shifted(today, period, step)
        ahead = WEEKDAYS.index(period) - today.weekday()
        return _shifted(today, "day", -(-ahead % 7 or 7) if step < 0 else ahead + 7 * step)
    count = found["back"].lower()
    number = int(count) if count.isdigit() else max(_NUMBERS.index(count), 1)
    return _shifted(today, found["unit"].lower(), -number)


def _shifted(today: date, unit: str, steps: int) -> Period:
    """Return the day, week, month or year that is `steps` away from the current one."""
    if unit in ("day", "week"):
        length, into = (1, 0) if unit == "day" else (7, today.weekday())
        start = today + timedelta(steps * length - into)
        return start, start + timedelta(length)
    length, into = (1, today.month - 1) if unit == "month" else (12, 0)
    first = today.year * 12 + into + steps * length
    return date(first // 12, first % 12 + 1, 1), date((first + length) // 12, (first + length) % 12 + 1, 1)
