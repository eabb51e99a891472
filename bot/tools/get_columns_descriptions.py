"""What the owner of a data source says that its columns mean."""

from pydantic import BaseModel

from bot.context.markup import as_data
from bot.datasets.session import named
from bot.tools.tool import Tool, ToolContext, ToolOutput, has_data
from bot.translation import tr_later


class _Arguments(BaseModel):
    table: str = ""
    source: str = ""


async def _describe(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    source = context.data.source(arguments.source)
    tables = source.profile.tables
    lines = [
        as_data(f"{table.written}.{column.written}: {column.description}")
        for table in ([named(tables, arguments.table, "table")] if arguments.table else tables)
        for column in table.columns
        if column.description
    ]
    return ToolOutput(source.saying("\n".join(lines) or "No column there has a description."))


GET_COLUMNS_DESCRIPTIONS = Tool(
    "get_columns_descriptions",
    "What the columns of a table mean.",
    tr_later("reading the schema"),
    _Arguments,
    _describe,
    has_data,
)
