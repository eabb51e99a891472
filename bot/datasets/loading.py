"""From a data file to a SQLite file. One pass over the rows learns each column's type, and a second writes them."""

import itertools
import re
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from bot.datasets import grids, splitting
from bot.datasets.batches import Batches
from bot.datasets.columns import Survey, Verdict
from bot.datasets.conventions import Conventions as Conventions
from bot.datasets.conventions import verdicts
from bot.datasets.converters import Converter
from bot.datasets.grids import Grid
from bot.datasets.layout import Layout
from bot.datasets.profile import Profile
from bot.errors import InputError
from bot.execution.failures import skipping
from bot.translation import tr
from memory_store.search import analyser
from memory_store.secrets.masking import holds_secret

VERSION = 3  # raise it when loading improves, so that unchanged files are loaded again
DATABASES = (".sqlite", ".sqlite3", ".db")
SUFFIXES = (*grids.DELIMITED, *grids.WORKBOOKS, *grids.JSON, *DATABASES)

_CELLS_PER_INSERT = 1000


@dataclass(frozen=True)
class Loaded:
    remarks: list[str]  # for the user
    unsettled: Sequence[str] = ()  # the fields of Conventions that had to be guessed, or left a column as text
    may_hold_secret: bool = True  # False if every name and text was searched as it was written


class _Output(NamedTuple):
    source: int  # the index of the file's column that it is made from
    name: str
    type: str
    convert: Converter


def identifier(name: str) -> str:
    """Turn a name into an SQL identifier that needs no quotation marks."""
    bare = re.sub(r"\W+", "_", analyser.fold(name)).strip("_")[:60] or "data"
    return f"t_{bare}" if bare[0].isdigit() or bare.startswith("sqlite_") else bare


def load(path: Path, suffix: str, target: Path, name: str, conventions: Conventions) -> Loaded:
    """Load a file into the SQLite file `target`. A single table is called `name`."""
    try:
        with TemporaryFile(dir=target.parent) as spool:
            return _load(path, suffix, target, name, conventions, spool)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise InputError(tr("It is damaged ({error}). Save a new copy.", error=error)) from None
        raise InputError(tr("It could not be copied into a database ({error}).", error=error)) from None


def _load(path: Path, suffix: str, target: Path, name: str, conventions: Conventions, spool: IO[bytes]) -> Loaded:
    with path.open("rb") as file:
        start = file.read(16)
    if not start:
        raise InputError(tr("It is empty."))
    if start == b"SQLite format 3\0":
        _copy(path, target)
        return Loaded([])
    if suffix in DATABASES:
        raise InputError(tr("It is not a SQLite database, or it is encrypted."))
    if suffix not in SUFFIXES:
        raise InputError("Its kind is not known. Give a CSV, TSV, XLSX, JSON or SQLite file.")
    remarks: list[str] = []
    found = grids.grids_in(path, suffix, remarks)

    def on_its_own(grid: Grid) -> AbstractContextManager[None]:
        unread = tr("The table {name} went unread.", name=grid.name)
        return skipping(unread, remarks) if len(found) > 1 else nullcontext()

    sheets, layouts = [], list[tuple[Grid, Layout]]()
    for whole in found:
        with on_its_own(whole):
            sheets.append(splitting.tables_in(whole))
            layouts += [(grid, layout) for grid in sheets[-1] if (layout := Layout(grid)).names]
    if not layouts:
        raise InputError(" ".join([tr("It holds no table."), *remarks]))
    main = [grid for grid, layout in layouts if len(layout.names) > 1 or len(layouts) == 1]  # not a sheet of notes
    tables = distinct(name if main == [grid] else identifier(grid.name or name) for grid, _ in layouts)
    if any(len(sheet) > 1 for sheet in sheets):
        remarks.append(tr("Tables that empty rows or columns set apart were loaded separately."))
    surveyed = []
    for table, (grid, layout) in zip(tables, layouts, strict=True):
        with on_its_own(grid):
            batches = Batches(layout, spool)
            surveyed.append((table, grid, layout, batches, _surveys(layout, batches)))
    if not surveyed:
        raise InputError(" ".join(remarks))
    unsettled, secret = set[str](), False
    with closing(sqlite3.connect(target)) as db, db:
        db.execute("PRAGMA journal_mode = OFF")  # a file that fails is thrown away whole
        for table, grid, layout, batches, surveys in surveyed:
            prefix = f"{table}: " if len(tables) > 1 else ""
            decided = verdicts(surveys, grid, layout, conventions)
            outputs = _outputs(layout, surveys, decided)
            secret |= _write(db, table, batches, outputs)
            remarks += [prefix + remark for remark in (*layout.remarks, *(each.remark for each in decided)) if remark]
            unsettled.update(each.unsettled for each in decided if each.unsettled)
    return Loaded(remarks, sorted(unsettled), secret)


def profile(path: Path) -> Profile:
    """Profile a loaded file. Through this, only the child process imports SQLAlchemy, which is slow."""
    from bot.datasets import profiling

    return profiling.of_file(path)


def _copy(path: Path, target: Path) -> None:
    read_only = f"{path.resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(read_only, uri=True)) as source, closing(sqlite3.connect(target)) as copy:
        tables = {name for (name,) in source.execute("SELECT name FROM sqlite_master")}
        if {"tombstones", "blackouts", "unembedded"} <= tables:
            raise InputError(tr("It is a lorebot memory, which would show every channel's messages to all."))
        source.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def _surveys(layout: Layout, batches: Batches) -> list[Survey]:
    surveys = list(map(Survey, _column_names(layout)))
    for numbers, columns in batches.read():
        for survey, cells in zip(surveys, columns, strict=True):
            survey.add(cells, numbers)
    return surveys


def _column_names(layout: Layout) -> list[str]:
    return distinct(name or f"column_{n}" for n, name in enumerate(layout.names, 1))


def _outputs(layout: Layout, surveys: Sequence[Survey], decided: Sequence[Verdict]) -> list[_Output]:
    names, outputs = _column_names(layout), []
    for n, verdict in enumerate(decided):
        if not (surveys[n].filled or layout.names[n]):
            continue
        outputs.append(_Output(n, names[n], verdict.type, verdict.convert))
        if verdict.words:
            outputs.append(_Output(n, distinct([*names, f"{names[n]}_text"])[-1], "TEXT", verdict.words))
    return outputs


def _write(db: sqlite3.Connection, table: str, batches: Batches, outputs: Sequence[_Output]) -> bool:
    """Create and fill a table. Return whether it holds a secret, which is faster to learn now than by reading it."""
    db.execute(f"CREATE TABLE {quoted(table)} ({', '.join(f'{quoted(each.name)} {each.type}' for each in outputs)})")
    secret, width = holds_secret(each.name for each in outputs), len(outputs)
    # Running a statement costs more than a row does, so each has many.
    row, step = f"({', '.join('?' * width)})", max(_CELLS_PER_INSERT // width, 1) * width
    for columns in batches.again():
        values: list[object] = [None] * (len(columns[0]) * width)
        for place, output in enumerate(outputs):
            values[place::width] = converted = output.convert(columns[output.source])
            secret = secret or (output.type == "TEXT" and holds_secret(map(str, filter(None, converted))))
        for start in range(0, len(values), step):
            part = values[start : start + step]
            db.execute(f"INSERT INTO {quoted(table)} VALUES {', '.join([row] * (len(part) // width))}", part)
    return secret


def distinct(names: Iterable[str]) -> list[str]:
    taken: dict[str, str] = {}
    for name in names:
        choices = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(2)))
        free = next(choice for choice in choices if choice.lower() not in taken)
        taken[free.lower()] = free
    return list(taken.values())


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
