"""What the asker gets of the queries: the SQL, the row count, and any file, preview and chart."""

import asyncio
import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from types import ModuleType

from bot.datasets.loading import distinct
from bot.datasets.model_rows import whole_rows
from bot.datasets.results import MOST_BYTES, Result, Value
from bot.datasets.session import QueryRun
from bot.errors import ChatError, to_install
from bot.messages import Answer, File, Query
from bot.text.markdown import plain, sql_block
from bot.translation import ENGLISH, speaking, tr, tr_n

_ROWS_IN_AN_ANSWER = 20
_PREVIEW_ROWS, _PREVIEW_COLUMNS, _PREVIEW_CELL = 10, 6, 32
_OTHERS_SHOWN = 3  # of the queries with no file or chart
_RESULTS_POSTED = 4  # earlier ones share an archive
_ARCHIVE = "more_results.zip"


def size_of(result: Result) -> str:
    if result.truncated:
        return tr_n("More than {n} row", "More than {n} rows", len(result.rows))
    return tr_n("{n} row", "{n} rows", len(result.rows))


def what_the_asker_gets(run: QueryRun) -> str:
    """Tell the model what `with_queries` will add to its answer for a query that found rows."""
    if suffix := _file_format(run):
        rows = f"the first {len(run.result.rows):,}" if run.result.truncated else "all"
        told = f"The asker gets {rows} rows in a .{suffix} file, so you need not list them."
    else:
        told = "The asker gets no table or file of this."
    if not run.chart:
        return told
    try:
        with speaking(ENGLISH):
            plan = _charts().plan(run.result, run.chart)
    except ChatError as error:
        return f"{told} {error}"
    chart = f"a {plan.kind} chart of {plain(plan.subject, 120)}{plan.cut}"
    return f"{told} They get {chart}. You have not seen it: say of it only what the rows below show."


async def with_queries(answer: Answer, runs: Sequence[QueryRun]) -> Answer:
    """Add the queries to an answer, each with its file and chart."""
    return await asyncio.to_thread(_with_queries, answer, runs)


def _with_queries(answer: Answer, runs: Sequence[QueryRun]) -> Answer:
    runs = [run for n, run in enumerate(runs) if not any(_repeats(later, run) for later in runs[n + 1 :])]
    delivered = [n for n, run in enumerate(runs) if _file_format(run) or (run.chart and run.result.rows)]
    stems = dict(zip(delivered, distinct(_stem(runs[n]) for n in delivered), strict=True))
    # An earlier query that found nothing, or more than could be read, was only a look around.
    others = [n for n, run in enumerate(runs) if n == len(runs) - 1 or (run.result.rows and not is_long(run.result))]
    shown = sorted({*delivered, *[n for n in others if n not in stems][-_OTHERS_SHOWN:]})
    made = {n: _made(runs[n], stems.get(n, "")) for n in shown}
    notes, files = list[str](), list[File]()
    if len(earlier := delivered[:-_RESULTS_POSTED]) > 1:
        scripts = [File(f"{stems[n]}.sql", runs[n].sql.encode(errors="replace")) for n in earlier]
        archive = _zipped([*(file for n in earlier for file in made[n][1]), *scripts])
        if len(archive.content) <= MOST_BYTES:
            note = tr_n(
                "{n} earlier result is in `{file}`, with its SQL.",
                "{n} earlier results are in `{file}`, each with its SQL.",
                len(earlier),
                file=archive.name,
            )
            notes, files = [note], [archive]
            made = {n: each for n, each in made.items() if n not in earlier}
    previewed = max((n for n in made if _file_format(runs[n]) and is_long(runs[n].result)), default=None)
    for n, (note, own) in made.items():
        # Translators: "it" is a file of rows.
        start = " " + tr("It starts like this:") + "\n\n" + _preview(runs[n].result) if n == previewed else ""
        notes.append(note + start)
        files += own
    queries = tuple(Query(runs[n].source.name, runs[n].sql) for n in shown)
    return replace(answer.noting(*notes), files=tuple(files), queries=queries)


def _repeats(later: QueryRun, run: QueryRun) -> bool:
    """Return whether a query was run again, and gives all that it was asked for the first time."""
    same = (later.source.name, later.sql) == (run.source.name, run.sql)
    return same and run.file in (None, "none", later.file) and run.chart in (None, later.chart)


def is_long(result: Result) -> bool:
    return result.truncated or len(result.rows) > _ROWS_IN_AN_ANSWER or not whole_rows(result.columns, result.rows)


def _file_format(run: QueryRun) -> str | None:
    if not run.result.rows or run.file == "none" or not (run.file or is_long(run.result)):
        return None
    return "xlsx" if run.file == "xlsx" and run.result.fits_excel() else "csv"


def _stem(run: QueryRun) -> str:
    subject = run.title or " ".join(run.tables) or run.source.name
    return "_".join(re.findall(r"[^\W_]+", subject.lower()))[:60] or "result"


def _made(run: QueryRun, stem: str) -> tuple[str, list[File]]:
    """Return a query's note and its files."""
    result, files = run.result, []
    # Translators: {rows} is such as "12 rows" or "More than 12 rows".
    note = f"{sql_block(run.sql)}\n" + tr("{rows} from {source}.", rows=size_of(result), source=plain(run.source.name))
    if suffix := _file_format(run):
        files.append(File(f"{stem}.{suffix}", result.as_xlsx() if suffix == "xlsx" else result.as_csv()))
        note += f" {_rows_in(files[0], result)}"
    if run.chart and result.rows:
        try:
            files.append(File(f"{stem}.png", _charts().draw(_charts().plan(result, run.chart), run.title)))
        except ChatError as error:
            note += f" {error}"
    return note, files


def _rows_in(file: File, result: Result) -> str:
    if not result.truncated:
        return tr("All rows are in `{file}`.", file=file.name)
    rows = len(result.rows)
    return tr_n("The first {n} row is in `{file}`.", "The first {n} rows are in `{file}`.", rows, file=file.name)


def _zipped(files: Sequence[File]) -> File:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.writestr(file.name, file.content)
    return File(_ARCHIVE, content.getvalue())


def _charts() -> ModuleType:
    try:
        from bot.datasets import chart
    except ImportError:
        raise ChatError(tr("A chart needs an extra.") + " " + to_install("pictures")) from None
    return chart


def _preview(result: Result) -> str:
    def line(cells: Sequence[Value]) -> str:
        shown = (plain("" if cell is None else str(cell), _PREVIEW_CELL) for cell in cells[:_PREVIEW_COLUMNS])
        return f"| {' | '.join(shown)} |"

    rule = "|" + "---|" * min(len(result.columns), _PREVIEW_COLUMNS)
    return "\n".join([line(result.columns), rule, *map(line, result.rows[:_PREVIEW_ROWS])])
