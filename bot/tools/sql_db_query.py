"""Running a query on a data source."""

import asyncio

from pydantic import BaseModel, Field

from bot.context.markup import as_data, section
from bot.datasets.session import Chart, QueryRun, nearest_values
from bot.datasets.showing import is_long, rows_for_model, size_of
from bot.llm.part import joined, unsourced
from bot.tools.tool import Tool, ToolContext, ToolOutput, has_data

NO_MATCH = "If a value below is what was meant, query again with it. If not, tell the asker that nothing matches."
CUT = "Only the first are below. The asker gets a preview and a file with the rows, so do not list them."


class _Arguments(BaseModel):
    query: str = Field(description="One SELECT statement")
    source: str = ""
    chart: Chart | None = Field(None, description="To draw the result; select the labels first, then the numbers")


async def _query(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    source = context.data.source(arguments.source)
    statement, result = await context.data.query(source, arguments.query)
    context.data.runs.append(QueryRun(source, statement.text, result, arguments.chart))
    lines = [source.saying(f"{size_of(result)}. {CUT}" if is_long(result) else f"{size_of(result)}.")]
    if result.rows:
        lines.append(section("rows", map(source.saying, rows_for_model(result.columns, result.rows))))
    nothing = len(result.rows) <= 1 and not any(cell for row in result.rows for cell in row)  # a count of 0, too
    if nothing and (hints := await asyncio.to_thread(nearest_values, source, statement)):
        lines += [unsourced(NO_MATCH), *(source.saying(as_data(hint)) for hint in hints)]
    elif not result.rows:
        lines.append(unsourced("Nothing matches."))
    return ToolOutput(joined(lines))


SQL_DB_QUERY = Tool("sql_db_query", "Runs SQL on a data source.", "querying the data", _Arguments, _query, has_data)
