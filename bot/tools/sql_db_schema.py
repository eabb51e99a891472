"""The tables of a data source."""

from pydantic import BaseModel, Field

from bot.context.markup import as_data, section
from bot.datasets.model_rows import rows_for_model
from bot.datasets.prompt_section import table_line
from bot.datasets.session import named
from bot.llm.part import joined, unsourced
from bot.tools.tool import Tool, ToolContext, ToolOutput, has_data
from bot.translation import tr_later

SAMPLES = "Sample rows. They show the format only, and answer nothing:"

_TABLES = 5
_SAMPLE_TOKENS = 700


class _Arguments(BaseModel):
    tables: str | list[str] = Field("", description="Names, separated by commas; none lists them all")
    source: str = ""


async def _schema(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    source = context.data.source(arguments.source)
    every = source.profile.tables
    names = arguments.tables.split(",") if isinstance(arguments.tables, str) else arguments.tables
    tables = [named(every, name, "table") for name in names if name.strip()] or every
    if len(tables) > _TABLES:
        return ToolOutput(
            source.saying(as_data(f"Ask for up to {_TABLES} of these tables: {', '.join(t.name for t in tables)}"))
        )
    lines = []
    for table in tables:
        lines.append(source.saying(as_data(table_line(table, table.columns))))
        if table.samples:
            rows = rows_for_model([c.name for c in table.columns], table.samples, _SAMPLE_TOKENS // len(tables))
            lines += [unsourced(SAMPLES), section("rows", map(source.saying, rows))]
    return ToolOutput(joined(lines))


SQL_DB_SCHEMA = Tool(
    "sql_db_schema",
    "The columns of tables, with sample rows.",
    tr_later("reading the schema"),
    _Arguments,
    _schema,
    has_data,
)
