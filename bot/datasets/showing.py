"""What the asker sees of the queries: the SQL, the row count, and for a long result a preview and a file."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from bot.context.markup import as_data
from bot.datasets.results import Result, Value
from bot.datasets.session import QueryRun
from bot.errors import ChatError, needs_extra
from bot.llm import tokens
from bot.messages import Answer, File, Query
from bot.text.markdown import counted, plain
from memory_store.search import analyser

ROWS_FOR_MODEL = 20
_TOKENS_FOR_MODEL = 1200
_CELL_TOKENS = 150
_PREVIEW_ROWS, _PREVIEW_COLUMNS, _PREVIEW_CELL = 10, 6, 32
_QUERIES_SHOWN = 3
_NAMES_THE_FILE = re.compile(r"\b(?:result\.csv|attached|attachment|preview|in the file)\b", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
# For a model that does not use the tool's `chart`.
_ASKS_FOR_CHART = re.compile(
    r"\b(?:charts?|plot|graph|graphique|diagramm?e?|histogramm?e?|visuali[sz]e|gr[aá]fic[oa])\b|图表|グラフ",
    re.IGNORECASE,
)


def rows_for_model(columns: Sequence[str], rows: Sequence[Sequence[Value]], room: int = _TOKENS_FOR_MODEL) -> list[str]:
    """Format the header and as many rows as fit in `room` tokens."""
    longest = max(min(_CELL_TOKENS, room // (2 * len(columns))), 5)
    lines = [as_data(" | ".join(columns))]
    for row in rows[:ROWS_FOR_MODEL]:
        cells = ("NULL" if cell is None else tokens.clip(" ".join(str(cell).split()), longest) for cell in row)
        lines.append(as_data(" | ".join(cells)))
        if len(lines) > 2 and tokens.count("\n".join(lines)) > room:
            return lines[:-1]
    return lines


def is_long(result: Result) -> bool:
    return result.truncated or len(rows_for_model(result.columns, result.rows)) <= len(result.rows)


def size_of(result: Result) -> str:
    rows = counted(len(result.rows), "row")
    return f"More than {rows}" if result.truncated else rows


async def with_queries(answer: Answer, runs: Sequence[QueryRun], question: str) -> Answer:
    """Add the queries to an answer, with the file or chart of the one that it rests on."""
    basis = _basis(runs, answer.remembered or "")
    # Any other query that found nothing, or more than could be read, was only a look around.
    others = [run for run in runs if run is not basis and run.result.rows and not is_long(run.result)]
    shown = [*others[1 - _QUERIES_SHOWN :], basis]
    parts, files = list[str](), list[File]()
    for run in shown:
        sql = run.sql.replace("```", "`\u200b``")
        parts.append(f"```sql\n{sql}\n```\n{size_of(run.result)} from {plain(run.source.name)}.")
        if is_long(run.result) and run.result.rows:
            files.append(File("result.csv", await asyncio.to_thread(run.result.as_csv)))
            whole = f"The first {len(run.result.rows):,}" if run.result.truncated else "All"
            parts[-1] += f" This preview is cut. {whole} rows are in result.csv.\n\n{_preview(run.result)}"
    charted = next((run for run in reversed(runs) if run.chart), basis if _ASKS_FOR_CHART.search(question) else None)
    if charted and charted.result.rows:
        try:
            files.append(File("chart.png", await asyncio.to_thread(_draw, charted)))
        except ChatError as error:
            parts.append(str(error))
    queries = tuple(Query(run.source.name, run.sql) for run in shown)
    return replace(answer.noting(*parts), files=tuple(files), queries=queries)


def _basis(runs: Sequence[QueryRun], answer: str) -> QueryRun:
    """Return the query that an answer rests on. That is the last, unless the answer points to an earlier one."""
    last, long = runs[-1], [run for run in runs if is_long(run.result)]
    if long and _NAMES_THE_FILE.search(answer):
        return long[-1]
    said = set(analyser.words(_THOUSANDS.sub("", answer)))
    if is_long(last.result) and str(len(last.result.rows)) not in said:
        for run in reversed([run for run in runs if run.result.rows and not is_long(run.result)]):
            if said.issuperset(analyser.words(" ".join(str(cell) for row in run.result.rows for cell in row))):
                return run
    return last


def _draw(run: QueryRun) -> bytes:
    try:
        from bot.datasets import chart
    except ImportError:
        raise ChatError(needs_extra("A chart", "pictures")) from None
    return chart.draw(run.result, run.chart)


def _preview(result: Result) -> str:
    def line(cells: Sequence[Value]) -> str:
        shown = (plain("" if cell is None else str(cell), _PREVIEW_CELL) for cell in cells[:_PREVIEW_COLUMNS])
        return f"| {' | '.join(shown)} |"

    rule = "|" + "---|" * min(len(result.columns), _PREVIEW_COLUMNS)
    return "\n".join([line(result.columns), rule, *map(line, result.rows[:_PREVIEW_ROWS])])
