"""The chat text for a schedule and its runs."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

from bot import translation
from bot.schedules.timing import DAY_GROUPS, MONTHS_WITHOUT, WEEK
from bot.text.dates import WEEKDAYS
from bot.text.markdown import plain
from bot.translation import ENGLISH, current_language, joined, sentence, speaking, tr, tr_later, tr_n, with_label
from memory_store.answers.schedules import Interval, NewSchedule, Rule, Schedule
from memory_store.records import Run

LONGEST_TEXT = 500
MOST_PER_CHANNEL = 20  # as FULL says
FULL = tr_later("That was not scheduled: a channel can have 20 schedules. `/lore schedules` cancels one.")
_LATE_SECONDS = 300
_GROUPS = {DAY_GROUPS["day"]: tr_later("every day"), DAY_GROUPS["weekday"]: tr_later("every weekday")}
_IN_THE_MONTH = {
    # Translators: a day of each month. {weekday} is such as "Monday".
    "1st": tr_later("the 1st {weekday}"),
    # Translators: a day of each month. {weekday} is such as "Monday".
    "2nd": tr_later("the 2nd {weekday}"),
    # Translators: a day of each month. {weekday} is such as "Monday".
    "3rd": tr_later("the 3rd {weekday}"),
    # Translators: a day of each month. {weekday} is such as "Monday".
    "4th": tr_later("the 4th {weekday}"),
    # Translators: a day of each month. {weekday} is such as "Monday".
    "last": tr_later("the last {weekday}"),
}


def moment(time: float, zone: str) -> str:
    return f"{translation.moment(datetime.fromtimestamp(time, ZoneInfo(zone)))} {zone}"


def moment_for_model(time: float, zone: str) -> str:
    with speaking(ENGLISH):
        return moment(time, zone)


def name_of(schedule: Schedule) -> str:
    # Translators: the names of schedules. A question is one that the bot answers at set times.
    return tr("Reminder {id}", id=schedule.id) if schedule.kind == "reminder" else tr("Question {id}", id=schedule.id)


def described(schedule: Schedule) -> str:
    return _line(f"**{name_of(schedule)}**", schedule.rule, _words(schedule))


def going(schedules: Sequence[Schedule], escape: Callable[[str], str] = plain) -> str:
    """Return the paragraph on the schedules that go with their creator. Those in a direct message are only counted."""

    def line(each: Schedule) -> str:
        name = tr("{name} in {channel}", name=name_of(each), channel=escape(each.channel.label))
        return _line(name, each.rule, escape(" ".join(each.text.split())))

    lines = [line(each) for each in schedules if each.channel.kind != "direct"]
    if private := len(schedules) - len(lines):
        lines.append(tr_n("{n} schedule in direct messages", "{n} schedules in direct messages", private))
    # Translators: they are erased, with the rest of what a person wrote.
    return "\n\n" + "\n- ".join([tr("These schedules go too:"), *lines]) if lines else ""


def next_up(schedule: Schedule) -> str:
    if not schedule.due:
        return tr("No further run")
    return tr("Next run: {time}", time=moment(schedule.due, schedule.rule.zone))


def confirmation(schedule: Schedule) -> str:
    whom = [tr("It notifies the person whom you mentioned.")] if schedule.addressee_id else []
    cancel = tr("To cancel: `/lore schedules cancel {id}`", id=schedule.id)
    return " ".join([f"{described(schedule)}\n{sentence(next_up(schedule))}", *whom, cancel])


def proposal(new: NewSchedule, why_this_zone: str, on_data: str) -> str:
    # Translators: the kinds of schedule. A question is one that the bot answers at set times.
    kind = tr("Reminder") if new.kind == "reminder" else tr("Question")
    question, what = tr("Shall I schedule this in your name?"), _line(f"**{kind}**", new.rule, _words(new))
    # Translators: {zone} says why this time zone is used, such as "your time zone".
    first = tr("It would first run on {time} ({zone}).", time=moment(new.due, new.rule.zone), zone=why_this_zone)
    return f"{question}\n\n{what}\n{first}\n\n{on_data}".strip()


def creator(schedule: Schedule) -> str:
    return plain(schedule.creator.name or schedule.creator.id)


def heading(schedule: Schedule, run: Run, now: float) -> str:
    """Return the line that explains a run's post, which has no question above it. A reminder has no other."""
    name = creator(schedule)
    who = tr("Reminder from {name}", name=name) if schedule.kind == "reminder" else tr("Scheduled by {name}", name=name)
    if now - run.due <= _LATE_SECONDS:
        return with_label(f"**{who}**", _words(schedule))
    late = tr("late: it was due {time}", time=moment(run.due, schedule.rule.zone))
    return f"**{who}** ({late}): {_words(schedule)}"


def _line(name: str, rule: Rule, text: str) -> str:
    # Translators: such as: Reminder 3, every Monday at 09:00: “Water the plants”
    return tr("{name}, {how_often}: “{text}”", name=name, how_often=_how_often(rule), text=text)


def _words(schedule: Schedule | NewSchedule) -> str:
    return plain(schedule.text, LONGEST_TEXT)


def _how_often(rule: Rule) -> str:
    if not rule.days:
        # Translators: how often a schedule runs.
        return tr("once")
    days, times = _on_which_days(rule), joined(rule.times)
    if rule.last_day:
        last = translation.day(date.fromisoformat(rule.last_day))
        # Translators: such as "every Monday at 09:00 and 14:00, until 2 Mar 2026".
        return tr("{days} at {times}, until {date}", days=days, times=times, date=last)
    # Translators: such as "every Monday at 09:00 and 14:00".
    return tr("{days} at {times}", days=days, times=times)


def _on_which_days(rule: Rule) -> str:
    weekly = tuple(day for day in rule.days if day in WEEK)
    weekdays = joined([_weekday(day) for day in weekly])
    monthly = joined([_day_of_month(day) for day in rule.days if day not in WEEK])
    match rule.interval:
        case Interval(length=n, unit="day"):
            return tr_n("every {n} day", "every {n} days", n)
        case Interval(length=n, unit="week"):
            return tr_n("every {n} week on {weekdays}", "every {n} weeks on {weekdays}", n, weekdays=weekdays)
        case Interval(length=n):
            # Translators: {days} is such as "day 1 and the last Friday".
            return tr_n("every {n} month on {days}", "every {n} months on {days}", n, days=monthly)
    parts = []
    if weekly:
        # Translators: {weekdays} is such as "Monday and Friday".
        parts.append(tr(_GROUPS[weekly]) if weekly in _GROUPS else tr("every {weekdays}", weekdays=weekdays))
    if monthly:
        # Translators: {days} is such as "day 1 and the last Friday".
        parts.append(tr("on {days} of each month", days=monthly))
    return joined(parts)


def _day_of_month(day: str) -> str:
    if day.isdecimal():
        # Translators: a day of each month. A month that is too short for it has its last day instead.
        return tr("day {day} (or the last)", day=day) if day in MONTHS_WITHOUT else tr("day {day}", day=day)
    which, _, weekday = day.partition(" ")
    # Translators: of each month.
    return tr(_IN_THE_MONTH[which], weekday=_weekday(weekday)) if weekday else tr("the last day")


def _weekday(short: str) -> str:
    if current_language() == ENGLISH:
        return WEEKDAYS[WEEK.index(short)].capitalize()
    from babel.dates import get_day_names

    return str(get_day_names(locale=current_language())[WEEK.index(short)])
