"""When a schedule runs: reading days, times and zones, and working out the next run."""

import itertools
import re
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, available_timezones

from bot.errors import ToolError
from bot.text.dates import WEEKDAYS
from memory_store.answers.schedules import Interval, Rule, Unit

if TYPE_CHECKING:
    from apscheduler.triggers.cron import CronTrigger

WEEK = tuple(day[:3] for day in WEEKDAYS)
DAY_GROUPS = {"day": WEEK, "weekday": WEEK[:5], "weekend": WEEK[5:]}
MONTHS_WITHOUT = {"29": "2", "30": "2", "31": "2,4,6,9,11"}

_LEAST_MINUTES_APART = 60
_LONGEST_CLOCK_CHANGE = timedelta(hours=3)
_ORDINALS = {"first": "1st", "second": "2nd", "third": "3rd", "fourth": "4th", "last": "last"}
_TIME = re.compile(r"(\d\d?)(?:[:.](\d\d)(?::00)?)? ?([ap]m)?", re.ASCII)
_DAY_OF_MONTH = re.compile(r"0?([1-9]|[12]\d|3[01])(?:st|nd|rd|th)?", re.ASCII)
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_COUNTS = {"other": 2} | {word: n for n, word in enumerate(_NUMBERS, 1)}
_UNITS: dict[str, tuple[int, Unit]] = {
    "day": (1, "day"),
    "week": (1, "week"),
    "fortnight": (2, "week"),
    "month": (1, "month"),
    "quarter": (3, "month"),
    "year": (12, "month"),
}
_INTERVAL = re.compile(
    rf"(?:every )?(?:([0-9]+|{'|'.join(_COUNTS)}) ?)?({'|'.join(_UNITS)})(?:s|ly)?\b[ ,:]*(?:on )?(?:the )?(.*)"
)
_LONGEST_INTERVAL = {"day": 5 * 366, "week": 5 * 52, "month": 5 * 12}
_DAYS_HELP = (
    "`repeat` takes daily, weekdays, days such as mon,thu or sun-thu, or days of the month such as 1,15 or last "
    "or 1st mon. An interval may come first, as in every 2 weeks on fri, every 3 days or every 6 months on 1st mon. "
    "Nothing else can be scheduled: if the asker wants something else, tell them so."
)


def next_run(rule: Rule, after: float) -> float | None:
    """Return the time of the first run after `after`, or None if the rule does not repeat or has ended.

    Given a zone, APScheduler fires twice in the hour that repeats. So its triggers are given a wall clock that never
    changes, and each reading stands for one instant: the first of two, or in a skipped hour, an hour later.
    """
    if not rule.days:
        return None
    from apscheduler.triggers.combining import OrTrigger

    trigger = OrTrigger([each for day in rule.days for at in rule.times for each in _triggers(day, at)])
    wall = datetime.fromtimestamp(after, ZoneInfo(rule.zone)).replace(tzinfo=UTC) - _LONGEST_CLOCK_CHANGE
    while wall := trigger.get_next_fire_time(None, wall + timedelta(seconds=1)):
        if rule.last_day and wall.date() > date.fromisoformat(rule.last_day):
            break
        if _is_in_phase(rule.interval, wall.date()) and (run := instant(wall.date(), wall.time(), rule.zone)) > after:
            return run
    return None


def _is_in_phase(interval: Interval | None, day: date) -> bool:
    """Return whether a day is in one of an interval's days, weeks or months. Its weeks start on its first day."""
    if interval is None:
        return True
    first = date.fromisoformat(interval.first_day)
    days, months = (day - first).days, (day.year - first.year) * 12 + day.month - first.month
    return {"day": days, "week": days // 7, "month": months}[interval.unit] % interval.length == 0


def read_repeat(text: str, start: date) -> tuple[tuple[str, ...], Interval | None]:
    """Parse a repeat rule into its days and its interval. An interval that names no days takes that of `start`."""
    if not (found := _INTERVAL.fullmatch(" ".join(text.lower().split()))):
        return read_days(text), None
    count, (length, unit), days = found[1] or "1", _UNITS[found[2]], read_days(found[3])
    length *= _COUNTS.get(count) or int(count)
    if not 0 < length <= _LONGEST_INTERVAL[unit]:
        raise ToolError("An interval must lie between one day and five years.")
    if days and (unit == "day" or any((day in WEEK) != (unit == "week") for day in days)):
        raise ToolError(_DAYS_HELP)
    days = days or {"day": WEEK, "week": (WEEK[start.weekday()],), "month": (str(start.day),)}[unit]
    return days, Interval(length, unit, start.isoformat()) if length > 1 else None


def _triggers(day: str, at: str) -> "list[CronTrigger]":
    """In a month that is too short for a day, its last day stands in."""
    clock, days = time.fromisoformat(at), [{"day_of_week" if day in WEEK else "day": day}]
    if months := MONTHS_WITHOUT.get(day):
        days.append({"day": "last", "month": months})
    from apscheduler.triggers.cron import CronTrigger

    return [CronTrigger(**each, hour=clock.hour, minute=clock.minute, timezone=UTC) for each in days]


def instant(day: date, at: time, zone: str) -> float:
    return datetime.combine(day, at, ZoneInfo(zone)).timestamp()


def read_times(text: str) -> tuple[str, ...]:
    minutes = sorted({_minute_of_day(each) for each in _items(text)})
    if not minutes:
        raise ToolError("Give `time` as HH:MM. If the asker named no time, ask them for one.")
    if any(b - a < _LEAST_MINUTES_APART for a, b in itertools.pairwise([*minutes, minutes[0] + 24 * 60])):
        raise ToolError("A schedule can run at most once an hour. Tell the asker so.")
    return tuple(f"{minute // 60:02}:{minute % 60:02}" for minute in minutes)


def _minute_of_day(text: str) -> int:
    if found := _TIME.fullmatch(text):
        hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
        if minute < 60 and (1 <= hour <= 12 if half else hour < 24):
            return (hour % 12 + 12 * (half == "pm") if half else hour) * 60 + minute
    raise ToolError("Give `time` as HH:MM on the 24-hour clock, without a date or a zone.")


def read_days(text: str) -> tuple[str, ...]:
    """Parse the days of a repeat rule. Weekdays must be names, since cron and APScheduler number them differently."""
    if text.strip().lower() in ("", "once", "never", "no", "none", "false"):
        return ()
    days = dict.fromkeys(day for each in _items(text) for day in _days(each.removeprefix("every ")))
    if not days:
        raise ToolError(_DAYS_HELP)
    return (*(day for day in WEEK if day in days), *(day for day in days if day not in WEEK))


def _days(text: str) -> tuple[str, ...]:
    if group := DAY_GROUPS.get("day" if text == "daily" else text.removesuffix("s")):
        return group
    if found := _DAY_OF_MONTH.fullmatch(text):
        return (found[1],)
    if text in ("last", "last day"):
        return ("last",)
    which, _, day = text.partition(" ")
    if (which := _ORDINALS.get(which, which)) in _ORDINALS.values():
        return (f"{which} {WEEK[_weekday(day)]}",)
    start, _, end = text.partition("-")
    first, last = _weekday(start), _weekday(end or start)
    return tuple(WEEK[(first + n) % 7] for n in range((last - first) % 7 + 1))


def _weekday(text: str) -> int:
    word = text.strip()
    for number, name in enumerate(WEEKDAYS):
        if len(word) >= 3 and f"{name}s".startswith(word):
            return number
    raise ToolError(_DAYS_HELP)


def _items(text: str) -> list[str]:
    return [" ".join(each.split()) for each in re.split(r",|\band\b", text.lower()) if each.strip()]


def read_zone(text: str) -> str:
    """Return the IANA name for a zone's name or city. The first call reads the disk."""
    if zone := _zones().get("_".join(text.lower().removesuffix(" time").split())):
        return zone
    raise ToolError("Give `timezone` as an IANA name, such as Europe/Berlin, or leave it out.")


@cache
def _zones() -> dict[str, str]:
    """Map lower-case names and cities to zones, except EST (no summer time) and Etc/GMT+2 (two hours behind)."""
    names = sorted((n for n in available_timezones() if "/" in n and not n.startswith("Etc/")), reverse=True)
    # Canada's zones share their names with those of the US, and not all their rules.
    by_city = {name.rpartition("/")[2].lower(): name for name in names if not name.startswith("Canada/")}
    return by_city | {name.lower(): name for name in names} | dict.fromkeys(("utc", "gmt", "etc/utc"), "UTC")
