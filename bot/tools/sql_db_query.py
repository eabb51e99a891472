"""Running a query on a data source."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel, Field

from bot.context.markup import as_data, section
from bot.datasets.model_rows import rows_for_model, whole_rows
from bot.datasets.results import FileFormat
from bot.datasets.session import Chart, QueryRun, nearest_values
from bot.datasets.showing import size_of, what_the_asker_gets
from bot.llm.part import Part, joined, unsourced
from bot.text.dates import zone_of
from bot.tools.tool import Tool, ToolContext, ToolOutput, has_data
from bot.translation import ENGLISH, speaking, tr_later

NO_MATCH = "If a value below is what was meant, query again with it. If not, tell the asker that nothing matches."
CUT = "Only the first are below, and long cells are cut."


class _Arguments(BaseModel):
    query: str = Field(description="One SELECT statement")
    source: str = ""
    chart: Chart | None = Field(None, description="To draw the result; select the labels first, then the numbers")
    title: str = Field("", description="Of the chart or file")
    file: FileFormat | None = Field(None, description="To send the rows. Over 20 go as csv unless none")


async def _query(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    source = context.data.source(arguments.source)
    now = datetime.fromtimestamp(context.clock(), zone_of(context.question.asker))
    sql = await asyncio.to_thread(_dated, arguments.query, source.profile.dialect, now)
    statement, run = await context.data.query(source, sql)
    run = replace(run, chart=arguments.chart, title=arguments.title, file=arguments.file)
    source, result = run.source, run.result
    context.data.runs.append(run)
    with speaking(ENGLISH):
        lines = await asyncio.to_thread(_report, run)
    nothing = len(result.rows) <= 1 and not any(cell for row in result.rows for cell in row)  # a count of 0, too
    if nothing and (hints := await asyncio.to_thread(nearest_values, source, statement)):
        lines += [unsourced(NO_MATCH), *(source.saying(as_data(hint)) for hint in hints)]
    elif not result.rows:
        lines.append(unsourced("Nothing matches."))
    return ToolOutput(joined(lines))


def _dated(sql: str, dialect: str, now: datetime) -> str:
    """Fill in :today and :now, so that a query can be tried before it is scheduled."""
    from sqlglot.errors import TokenError  # sqlglot is slow to import

    from bot.schedules import query_dates

    with suppress(TokenError):  # the query's check deals with it
        return query_dates.bound(sql, dialect, now)
    return sql


def _report(run: QueryRun) -> list[Part]:
    result, saying = run.result, run.source.saying
    if not result.rows:
        return [saying(f"{size_of(result)}.")]
    whole = None if result.truncated else whole_rows(result.columns, result.rows)
    heading = " ".join([f"{size_of(result)}.", *([] if whole else [CUT]), as_data(what_the_asker_gets(run))])
    return [saying(heading), section("rows", map(saying, whole or rows_for_model(result.columns, result.rows)))]


SQL_DB_QUERY = Tool(
    "sql_db_query", "Runs SQL on a data source.", tr_later("querying the data"), _Arguments, _query, has_data
)
