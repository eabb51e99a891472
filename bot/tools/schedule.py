"""Offering a reminder, a recurring question, or a report that keeps its queries."""

import asyncio
import datetime as dt
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, field_validator

from bot.datasets.session import Chart
from bot.errors import ToolError
from bot.llm.part import joined, unsourced
from bot.schedules import channels, timing, wording
from bot.text.dates import zone_of
from bot.tools.saved_queries import Trial, try_out
from bot.tools.tool import Offer, ScheduleOffer, Tool, ToolContext, ToolOutput, asked_by_a_person, has_data
from bot.translation import ENGLISH, speaking, tr, tr_later
from memory_store.answers.schedules import Kind, NewSchedule, Rule
from memory_store.records import Question

NOT_SET = tr_later("_Nothing was scheduled._")
NOWHERE_TO_POST = tr_later(
    "Nothing was scheduled, since I cannot post here later. Ask me in a message on Slack or Discord."
)
NOT_KEPT = tr_later(
    "Nothing was scheduled: I would have to keep your words, and remembering is paused here or you opted out."
)
KEEPS = tr_later("Every run uses exactly this:")
KEEPS_NONE = tr_later(
    "It keeps no query, so it will read no data source. For a report on data, ask me to schedule its query."
)

_TOLD_KEPT = (
    "They are shown its SQL and these rows, so list neither. If the rows are wrong, or a period that should move with "
    "the run is fixed, call again with the same text and times."
)
_TOLD_NONE = "Its runs cannot read <data>. If it is about that, call again with `queries` added."
_MOST_QUERIES = 3
_FURTHEST = dt.timedelta(days=5 * 366)


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")  # or an invented `every` would quietly set a single run

    text: str = Field(
        max_length=wording.LONGEST_TEXT,
        description="In the asker's words, without the timing. Put a #tag that is no channel in quotes",
    )
    kind: Kind = Field("reminder", description="A reminder is posted as is; a question is answered by you then")
    time: str = Field("", max_length=200, description="HH:MM")
    date: dt.date | None = Field(None, description="YYYY-MM-DD")
    repeat: str = Field("", max_length=100, description="daily | mon,fri | 1,15 | last | 1st mon | 2 weeks on fri")
    until: dt.date | None = Field(None, description="Last day")
    channels: list[str] = Field([], max_length=50, description="That a question is about; * for all")
    in_minutes: int = Field(0, description="In place of time")
    timezone: str = Field("", max_length=60, description="IANA name, only if the asker names one")

    @field_validator("time", "repeat", mode="before")
    @classmethod
    def _as_text(cls, given: object) -> str:
        """Accept numbers and lists, which models also write."""
        return ",".join(map(str, given)) if isinstance(given, list) else str(given)

    @field_validator("channels", mode="before")
    @classmethod
    def _as_names(cls, given: object) -> object:
        return given.split(",") if isinstance(given, str) else given


class _WithData(_Arguments):
    queries: list[str] | None = Field(
        None,
        max_length=_MOST_QUERIES,
        description="For a report on <data>: the SQL of every run. Only here, write :today or :now for the run's date",
    )
    source: str = ""
    chart: Chart | None = Field(None, description="Of the last query")

    @field_validator("queries", mode="before")
    @classmethod
    def _as_list(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given


A = TypeVar("A", bound=_Arguments)


async def _schedule(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    question = context.question
    if question.origin == "private" or question.message_id is None:
        why = NOWHERE_TO_POST if question.origin == "private" else NOT_KEPT
        return _refused(lambda: tr(why))
    if not (text := _visible(arguments.text)):
        raise ToolError("`text` is empty.")
    zone, whose = await _zone(arguments.timezone, question)
    new = NewSchedule(arguments.kind, text, *_timing(arguments, zone, question.time))
    new = replace(new, linked=tuple(each.id for each in context.access.linked))
    told = f"The asker gets a button that sets it, to run first on {wording.moment_for_model(new.due, zone)}."
    parts, on_data = [unsourced(f"{told} Do not say that it is scheduled.")], ""
    if isinstance(arguments, _WithData):
        if trials := await _trials(arguments, context, dt.datetime.fromtimestamp(question.time, ZoneInfo(zone))):
            new = replace(new, kind="question", queries=tuple(each.query for each in trials))
            parts += [unsourced(_TOLD_KEPT), *(each.told for each in trials)]
            on_data = "\n\n".join([tr(KEEPS), *(each.shown for each in trials)])
        elif new.kind == "question":
            parts, on_data = [*parts, unsourced(_TOLD_NONE)], tr(KEEPS_NONE)
    if new.kind == "question" and not new.queries:
        new = replace(new, must_read=channels.names_in(text, arguments.channels, context.access))
        if channels.refusal(new.must_read, context.access):
            return _refused(lambda: channels.refusal(new.must_read, context.access) or "")
        on_data = f"{channels.reach(context.access)} {on_data}".strip()
    context.record.passed_on(part := joined(parts))  # the offer shows the rows, even if no model reads them
    return ToolOutput(part, offers=(ScheduleOffer(new, whose, on_data),))


def _refused(why: Callable[[], str]) -> ToolOutput:
    """Word a refusal twice: in English for the model, and in the asker's language."""
    with speaking(ENGLISH):
        told = unsourced(f"The asker is shown this below your answer, so do not repeat it:\n{why()}")
    return ToolOutput(told, (why(),))


async def _trials(arguments: _WithData, context: ToolContext, now: dt.datetime) -> list[Trial]:
    """Run the queries to keep. A question that names none takes those that have just been run for its answer."""
    data = context.data
    if arguments.queries is None and arguments.kind == "question":
        latest = list({(run.source.name, run.sql): run for run in data.runs}.values())[-_MOST_QUERIES:]
        return [
            await try_out(data, run.source, run.sql, now, chart=run.chart, excel=run.file == "xlsx") for run in latest
        ]
    queries = arguments.queries or []
    charts = {sql: arguments.chart if sql == queries[-1] else None for sql in queries}
    return [await try_out(data, data.source(arguments.source), sql, now, chart=chart) for sql, chart in charts.items()]


def without_superseded(offers: Sequence[Offer]) -> list[Offer]:
    """Drop each scheduled question that the model has offered again, with the same words and times."""

    def key(offer: Offer) -> object:
        if isinstance(offer, ScheduleOffer) and offer.schedule.kind == "question":
            return replace(offer.schedule, queries=())
        return offer

    return list({key(offer): offer for offer in offers}.values())


def _visible(text: str) -> str:
    """Remove the characters that could hide words from the asker. Joiners stay, since some scripts need them."""
    return "".join(each for each in text if unicodedata.category(each) != "Cf" or each in "\u200c\u200d").strip()


async def _zone(named: str, question: Question) -> tuple[str, str]:
    """Return the time zone and the reason for it. The asker's own is never "named", as models fill it in unasked."""
    own = str(zone_of(question.asker))
    zone = await asyncio.to_thread(timing.read_zone, named) if named.strip() not in ("", own) else own
    if zone != own:
        return zone, tr("the time zone that you named")
    known = question.asker and question.asker.timezone == own
    return zone, tr("your time zone") if known else tr("I do not know your time zone; name one to use it")


def _timing(arguments: _Arguments, zone: str, asked: float) -> tuple[Rule, float]:
    """Return the rule and its first run, counted from `asked` so that a delayed answer sets the same schedule."""
    now = dt.datetime.fromtimestamp(asked, ZoneInfo(zone))
    days, interval = timing.read_repeat(arguments.repeat, arguments.date or now.date())
    if arguments.until and not days:
        raise ToolError("`until` ends a repetition, so it needs `repeat`.")
    if arguments.in_minutes:
        if days or arguments.time:
            raise ToolError("`in_minutes` goes with neither `time` nor `repeat`.")
        if not 0 < arguments.in_minutes <= _FURTHEST.total_seconds() / 60:
            raise ToolError("`in_minutes` must lie between one minute and five years.")
        later = asked + arguments.in_minutes * 60
        if arguments.date not in (None, now.date(), dt.datetime.fromtimestamp(later, now.tzinfo).date()):
            raise ToolError("`in_minutes` counts from now. With a `date`, give `time`.")
        return Rule(zone), later
    times, day = timing.read_times(arguments.time), arguments.date
    if day and not now.date() <= day <= now.date() + _FURTHEST:
        raise ToolError(
            f"`date` must lie within the next five years. It is now {wording.moment_for_model(asked, zone)}."
        )
    if not days and len(times) > 1:
        raise ToolError("Without `repeat`, give one time in each call.")
    if day and not days:
        due: float | None = timing.instant(day, dt.time.fromisoformat(times[0]), zone)
    else:  # a date is where a repetition starts, and a time alone is the next such time
        start = timing.instant(day, dt.time.min, zone) - 1 if day else asked
        due = timing.next_run(Rule(zone, days or timing.WEEK, times), max(start, asked))
    if due is None or due <= asked:
        raise ToolError(f"That time has passed. It is now {wording.moment_for_model(asked, zone)}.")
    first = dt.datetime.fromtimestamp(due, now.tzinfo).date()
    if arguments.until and arguments.until < first:
        raise ToolError(f"`until` is before the first run, which would be on {wording.moment_for_model(due, zone)}.")
    interval = interval and interval._replace(first_day=first.isoformat())
    last_day = arguments.until.isoformat() if arguments.until else None
    return Rule(zone, days, times if days else (), interval, last_day), due


class _ScheduleTool(Tool[A]):
    """Tells the asker of a failure too, since a model may say "done" after one."""

    async def call(self, arguments: str, context: ToolContext) -> ToolOutput:
        try:
            return await super().call(arguments, context)
        except ToolError as error:
            return ToolOutput(unsourced(f"Error: {error}"), (tr(NOT_SET),))


SCHEDULE = _ScheduleTool(
    "schedule",
    "Posts here later, once or repeatedly, if the asker asks for it. They list and cancel with /lore schedules.",
    tr_later("scheduling"),
    _Arguments,
    _schedule,
    lambda context: asked_by_a_person(context) and not has_data(context),
)
SCHEDULE_WITH_DATA = _ScheduleTool(
    SCHEDULE.name,
    SCHEDULE.description,
    SCHEDULE.untranslated_activity,
    _WithData,
    _schedule,
    lambda context: asked_by_a_person(context) and has_data(context),
    seconds=SCHEDULE.seconds * _MOST_QUERIES,
)
