"""The data sources that one question may read, and the queries that were run for it."""

import asyncio
import difflib
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Literal, TypeVar

from bot.context.fit import Section
from bot.datasets import lexicon
from bot.datasets.profile import Column, Table
from bot.datasets.prompt_section import DataSections, literal, literals
from bot.datasets.results import FileFormat, Result
from bot.datasets.source import DataSource
from bot.errors import InputError, ToolError
from bot.translation import ENGLISH, speaking
from memory_store.records import Message

if TYPE_CHECKING:
    from bot.datasets.statement import Statement

Chart = Literal["bar", "line", "pie", "scatter"]
Named = TypeVar("Named", DataSource, Table, Column)

_HINTS = 4


@dataclass(frozen=True)
class QueryRun:
    source: DataSource
    sql: str
    result: Result
    chart: Chart | None = None
    _: KW_ONLY
    title: str = ""  # of its chart and its file
    file: FileFormat | None = None  # by default, a long result comes as CSV
    tables: Sequence[str] = ()  # name the file if there is no title


def named(choices: Sequence[Named], name: str, noun: str) -> Named:
    """Find a choice by name, or raise ToolError with the nearest names. A single choice needs no name."""
    wanted = name.strip().replace('"', "").strip("`'[]").lower()
    for choice in choices:
        if choice.name.lower() == wanted or (not wanted and len(choices) == 1):
            return choice
    names = {choice.name.lower(): choice.name for choice in choices}
    nearest = [names[each] for each in difflib.get_close_matches(wanted, names, 20, 0)]
    raise ToolError(f"There is no {noun} {name!r}. The nearest are: {', '.join(nearest)}.")


class DataSession:
    def __init__(self, sources: Sequence[DataSource]) -> None:
        self.sources = sources
        self.runs: list[QueryRun] = []

    async def sections(self, text: str, before: Sequence[Message]) -> list[Section]:
        """Describe the sources for a question. The tables that the replies just `before` it name stay relevant."""
        if not self.sources:
            return []
        text += "".join(" " + reply.text for reply in before if not reply.author)
        links = await asyncio.to_thread(lambda: [(source, source.lexicon.link(text)) for source in self.sources])
        return (await asyncio.to_thread(DataSections, links)).listed()

    def source(self, name: str) -> DataSource:
        return named(self.sources, name, "source")

    def _joining(self, source: DataSource, statement: "Statement") -> DataSource:
        """Return a source with the others that a statement names as SOURCE.TABLE."""
        own = {table.name.rpartition(".")[0].lower() for table in source.profile.tables}
        own.add((source.profile.schema or "main").lower())
        others = {other.name.lower(): other for other in reversed(self.sources)} | {source.name.lower(): source}
        joined = tuple(others[name] for name in sorted(statement.schemas - own) if name in others)
        for each in (source, *joined) if any(other is not source for other in joined) else ():
            if each.profile.dialect != "sqlite":
                raise InputError(
                    f"{each.name} is a database server, which cannot be joined to another source. Only files can. "
                    "Query each on its own."
                )
        return replace(source, joined=joined)

    async def query(self, source: DataSource, written: str) -> tuple["Statement", QueryRun]:
        """Run a query. The run's source includes those that it joins, so that its evidence names them all."""
        statement = None
        try:
            with speaking(ENGLISH):  # the model reads any error
                statement = await source.check(written)
                source = self._joining(source, statement)
                result = await source.run(statement)
            return statement, QueryRun(source, statement.text, result, tables=sorted(statement.tables))
        except InputError as error:
            raise ToolError(" ".join([str(error), *(nearest_names(source, statement) if statement else [])])) from None


def nearest_names(source: DataSource, statement: "Statement") -> list[str]:
    tables = {table.name: table.written for table in source.profile.tables}
    tables |= {f"{o.name}.{t.name}": f"{o.name}.{t.written}" for o in source.joined for t in o.profile.tables}
    used = _tables_in(source, statement)
    hints = _nearest(statement.tables, tables) if len(used) < len(statement.tables) else []
    columns = {column.name: f"{table.written}.{column.written}" for table in used for column in table.columns}
    elsewhere = {c.name: f"{table.written}.{c.written}" for table in source.profile.tables for c in table.columns}
    return (hints or _nearest(statement.columns, columns, elsewhere))[:_HINTS]


def nearest_values(source: DataSource, statement: "Statement") -> list[str]:
    """Return hints for a query that matched nothing: the stored values most like those that it asked for."""
    hints = []
    compared = {name.lower() for name in statement.columns}
    columns = [column for table in _tables_in(source, statement) for column in table.columns]
    for text in dict.fromkeys(filter(None, (string.strip("%_ ") for string in statement.strings))):
        found = [(column, alike) for column in columns if (alike := lexicon.alike(column, text, _HINTS))]
        found.sort(key=lambda pair: -pair[1][0][1] - 10 * (pair[0].name.lower() in compared))
        if any(map(str.isalpha, text)):
            near = (f"{column.written} has {literals(value for value, _ in alike)}" for column, alike in found[:2])
            hints += [f"Near {literal(text)}: {each}." for each in near]
    filtered = (column for column in columns if column.name.lower() in compared)
    spans = (f"{c.written} runs from {c.span[0]} to {c.span[1]}." for c in filtered if c.span)
    return [*hints, *spans][: 2 * _HINTS]


def _tables_in(source: DataSource, statement: "Statement") -> list[Table]:
    names = {name.lower().removeprefix(f"{source.profile.schema}.") for name in statement.tables}
    joined = [t for other in source.joined for t in other.profile.tables if f"{other.name}.{t.name}".lower() in names]
    return [table for table in source.profile.tables if table.name.lower() in names] + joined


def _nearest(names: Iterable[str], known: dict[str, str], elsewhere: dict[str, str] | None = None) -> list[str]:
    own = {name.lower(): written for name, written in known.items()}
    every = {name.lower(): written for name, written in (elsewhere or {}).items()} | own
    hints = []
    for name in sorted(names):
        if name.lower() not in own:
            near = difflib.get_close_matches(name.lower(), every, 3, 0.5) or [n for n in every if name.lower() in n][:3]
            hints += [f"Nearest to {name}: {', '.join(every[each] for each in near)}."] if near else []
    return hints
