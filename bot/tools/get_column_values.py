"""The values that a column holds: all of them, or those most like a text."""

import asyncio
import re

from pydantic import BaseModel, Field

from bot.context.markup import as_data
from bot.datasets import lexicon
from bot.datasets.profile import Column, Table
from bot.datasets.prompt_section import literals
from bot.datasets.session import named
from bot.datasets.source import DataSource
from bot.llm import tokens
from bot.tools.tool import Tool, ToolContext, ToolOutput, has_data
from bot.translation import tr_later

_WHOLE_TOKENS = 1300
_SHOWN = 20
_COMPARED_BY_MEANING = 300
_AS_TEXT = {"sqlite": "{} LIKE", "postgres": "CAST({} AS text) ILIKE", "mysql": "CONVERT({} USING utf8mb4) LIKE"}


class _Arguments(BaseModel):
    column: str
    table: str = ""
    source: str = ""
    like: str = Field("", max_length=200, description="If there are many, those most like this are given")


async def _values(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    source = context.data.source(arguments.source)
    tables = source.profile.tables
    having = [table for table in tables if any(c.name.lower() == arguments.column.lower() for c in table.columns)]
    table = named(tables if arguments.table else having or tables, arguments.table, "table")
    column, like = named(table.columns, arguments.column, "column"), arguments.like
    if column.complete and tokens.count(whole := literals(column.values)) <= _WHOLE_TOKENS:
        return ToolOutput(source.saying(as_data(f"All values: {whole or 'none'}")))
    if not like:
        common = column.values[:_SHOWN] or await _searched(context, source, table, column, "")
        return ToolOutput(
            source.saying(as_data(f"The commonest values: {literals(common)}. Give `like` to find others."))
        )
    found = [value for value, _ in await asyncio.to_thread(lexicon.alike, column, like, _SHOWN // 2)]
    if not column.complete:
        found = await _searched(context, source, table, column, like) + found
    if context.embedder:
        found += await context.embedder.nearest(like, column.values[:_COMPARED_BY_MEANING], _SHOWN // 4)
    shown = [tokens.clip(value, 60) for value in dict.fromkeys(found)]
    return ToolOutput(
        source.saying(as_data(f"The values most like it: {literals(shown)}" if shown else "No value is like it."))
    )


async def _searched(context: ToolContext, source: DataSource, table: Table, column: Column, like: str) -> list[str]:
    """Query the database for matching values, since the profile has only the commonest of a large column."""
    pattern = "%".join(["", *re.findall(r"[^\W_]+", like), ""])
    matches = f"{_AS_TEXT[source.profile.dialect].format(column.written)} '{pattern}'"
    sql = f"SELECT {column.written} FROM {table.written} WHERE {matches} GROUP BY 1 ORDER BY count(*) DESC LIMIT 10"
    _, run = await context.data.query(source, sql)
    return [tokens.clip(str(value), 60) for (value,) in run.result.rows]


GET_COLUMN_VALUES = Tool(
    "get_column_values", "The values stored in a column.", tr_later("looking up values"), _Arguments, _values, has_data
)
