"""Querying a SQLite file, read-only by an authorizer, and comparing text without regard to case or accents."""

import functools
import re
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from bot.datasets.results import MOST_BYTES, QUERY_SECONDS, Result, collect
from bot.errors import InputError
from memory_store.search import analyser

COLLATE = " COLLATE folded"

_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_BARRED_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_APOSTROPHES = str.maketrans("´`′", "'''")


def connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)
    db.text_factory = lambda raw: raw.decode(errors="replace")
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MOST_BYTES)
    return db


def stop_after(db: sqlite3.Connection, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    db.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)


def query(path: Path, sql: str, seconds: float = QUERY_SECONDS) -> Result:
    try:
        with closing(connect(path)) as db:
            _fold_text(db)
            _open_virtual_tables(db)
            db.set_authorizer(_authorize)
            stop_after(db, seconds)
            cursor = db.execute(sql)
            return collect([column[0].replace(COLLATE, "") for column in cursor.description or ()], cursor)
    except sqlite3.Error as error:
        if str(error) == "interrupted":
            raise InputError(f"It took longer than {seconds:g} s, and was stopped.") from None
        raise InputError(f"{str(error).rstrip('.')}.") from None


def _open_virtual_tables(db: sqlite3.Connection) -> None:
    """Open virtual tables early. On first use they declare a schema, which the authorizer would take for a write."""
    db.execute("SELECT * FROM json_each('[]'), json_tree('[]')").fetchall()
    for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage = 0").fetchall():
        with suppress(sqlite3.Error):  # its module may be missing
            db.execute("SELECT * FROM pragma_table_info(?)", [name]).fetchall()


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    if (action, first, second) == (sqlite3.SQLITE_PRAGMA, "data_version", None):  # full-text tables read it
        return sqlite3.SQLITE_OK
    barred = action == sqlite3.SQLITE_FUNCTION and second in _BARRED_FUNCTIONS
    return sqlite3.SQLITE_OK if action in _ALLOWED and not barred else sqlite3.SQLITE_DENY


def _fold_text(db: sqlite3.Connection) -> None:
    """Install Unicode-aware comparison and case functions, since SQLite's own handle only ASCII."""
    db.create_collation("folded", _compare)
    db.create_function("like", 2, _like, deterministic=True)
    db.create_function("like", 3, _like, deterministic=True)
    db.create_function("lower", 1, lambda text: None if text is None else str(text).lower(), deterministic=True)
    db.create_function("upper", 1, lambda text: None if text is None else str(text).upper(), deterministic=True)


@functools.lru_cache(maxsize=20_000)
def _folded(text: str) -> str:
    return analyser.fold(text.translate(_APOSTROPHES))


def _compare(one: str, other: str) -> int:
    one, other = _folded(one).strip(), _folded(other).strip()
    return (one > other) - (one < other)


def _like(pattern: object, text: object, escape: str = "") -> bool | None:
    if pattern is None or text is None:
        return None
    return _as_regex(str(pattern), escape).fullmatch(_folded(str(text))) is not None


@functools.lru_cache(maxsize=1000)
def _as_regex(pattern: str, escape: str) -> re.Pattern[str]:
    """Compile a LIKE pattern. Each piece between two % is an atomic group, so that none can backtrack for long."""
    pieces, letters = [""], iter(_folded(pattern))
    for letter in letters:
        if letter == _folded(escape):
            pieces[-1] += re.escape(next(letters, ""))
        elif letter == "%":
            pieces.append("")
        else:
            pieces[-1] += "." if letter == "_" else re.escape(letter)
    first, *rest = pieces
    return re.compile(first + "".join(f"(?>.*?{p})" for p in rest[:-1]) + "".join(f".*{p}" for p in rest[-1:]), re.S)
