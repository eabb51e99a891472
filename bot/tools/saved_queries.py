"""A report's queries: saving them for its offer, running them, and showing their rows."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import cast

from bot.context.markup import section
from bot.datasets.model_rows import rows_for_model, whole_rows
from bot.datasets.results import Result, Value
from bot.datasets.session import Chart, DataSession, QueryRun
from bot.datasets.showing import size_of
from bot.datasets.source import DataSource
from bot.errors import InputError, ToolError
from bot.llm.part import Part, joined
from bot.text.markdown import plain, sql_block
from bot.translation import ENGLISH, speaking, tr
from memory_store.answers.schedules import SavedQuery, SourceKey

_OFFERED_ROWS, _OFFERED_COLUMNS = 10, 8


@dataclass(frozen=True)
class Trial:
    """A query that has been run for an offer."""

    query: SavedQuery
    shown: str  # to the asker, as Markdown
    told: Part  # to the model


async def try_out(
    data: DataSession, source: DataSource, written: str, now: datetime, *, chart: Chart | None, excel: bool = False
) -> Trial:
    """Check a query and run it as its schedule would. Raise ToolError if it cannot be kept."""
    from bot.schedules import query_dates  # sqlglot is slow to import

    try:
        statement = await source.check(written)
    except InputError as error:
        raise ToolError(str(error)) from None
    sql, named = statement.text, {name.rpartition(".")[0].lower() for name in statement.tables}
    await asyncio.to_thread(query_dates.check, sql, source.profile.dialect)
    others = (each for each in data.sources if each.name.lower() in named and each.name != source.name)
    query = SavedQuery(sql=sql, sources=tuple(map(_key, (source, *others))), chart=chart, excel=excel)
    run, (moves, fixed) = await run_saved(data, query, now), await asyncio.to_thread(_dates_of, source, sql)
    # Translators: {rows} is such as "3 rows" or "More than 500 rows", which a query gives if it is run now.
    gives = tr("{rows} from {source} now.", rows=size_of(run.result), source=plain(source.name))
    shown = f"{sql_block(sql)}\n{gives} {_on_dates(moves, fixed)}\n\n{_start_of(run.result)}".strip()
    with speaking(ENGLISH):
        return Trial(query, shown, joined([for_model(run), source.saying(_on_dates(moves, fixed))]))


def _dates_of(source: DataSource, sql: str) -> tuple[bool, list[str]]:
    """Return whether a query has dates that move with the run, and those of its dates that do not."""
    from bot.schedules import query_dates

    dialect, columns = source.profile.dialect, (c for each in source.profile.tables for c in each.columns)
    dated = {c.name.lower() for c in columns if c.span and all(map(query_dates.is_date, c.span))}
    return query_dates.follows_the_run(sql, dialect), query_dates.fixed_dates(sql, dialect, dated)


def _on_dates(moves: bool, fixed: Sequence[str]) -> str:
    if moves:
        said = tr("`:today` and `:now` stand for the time of each run.")
    else:
        # Translators: "it" is the query of a scheduled report.
        said = tr("It does not depend on the day of the run.")
    if not fixed:
        return said
    warning = tr("These dates are fixed, and will not move: {dates}.", dates=", ".join(map(plain, fixed)))
    return f"{said} **{warning}**"


async def run_saved(data: DataSession, query: SavedQuery, moment: datetime) -> QueryRun:
    """Run a query as of a moment. Raise ToolError if it fails, or a source of it is not among the session's."""
    from bot.schedules import query_dates

    readable = {_key(each): each for each in data.sources}
    if gone := [key.name for key in query.sources if key not in readable]:
        # A report posts this error, and no model reads it.
        raise ToolError(tr("The source {source} has been removed, or may no longer be read here.", source=gone[0]))
    sources = [readable[key] for key in query.sources]
    sql = await asyncio.to_thread(query_dates.bound, query.sql, sources[0].profile.dialect, moment)
    _, run = await DataSession(sources).query(sources[0], sql)
    return replace(run, chart=cast("Chart | None", query.chart), file="xlsx" if query.excel else None)


def _key(source: DataSource) -> SourceKey:
    return SourceKey(source.item.name, source.item.scope.id, source.item.posted_by)


def for_model(run: QueryRun) -> Part:
    result, saying = run.result, run.source.saying
    is_whole = not result.truncated and whole_rows(result.columns, result.rows)
    with speaking(ENGLISH):
        size = f"{size_of(result)}." if is_whole else f"{size_of(result)}, of which only the first are below."
    return joined([saying(size), section("rows", map(saying, rows_for_model(result.columns, result.rows)))])


def table(result: Result) -> str:
    """Return a result as a Markdown table, or nothing if it has no rows."""

    def line(cells: Sequence[Value]) -> str:
        return f"| {' | '.join(plain('' if cell is None else str(cell)) for cell in cells)} |"

    head = [line(result.columns), "|" + "---|" * len(result.columns)]
    return "\n".join([*head, *map(line, result.rows)]) if result.rows else ""


def _start_of(result: Result) -> str:
    rows = [row[:_OFFERED_COLUMNS] for row in result.rows[:_OFFERED_ROWS]]
    start = table(Result(result.columns[:_OFFERED_COLUMNS], rows, truncated=False))
    is_cut = len(result.rows) > _OFFERED_ROWS or len(result.columns) > _OFFERED_COLUMNS
    return "\n\n".join([start, tr("This preview is cut. A run gives the whole.")]) if rows and is_cut else start
