"""Inserting many rows with few statements."""

import itertools
from collections.abc import Sequence
from typing import Any

from memory_store.database.connections import Executor

_MOST = 256  # rows to a statement


def insert_all(db: Executor, sql: str, rows: Sequence[Sequence[object]], marks: str = "") -> list[Any]:
    """Run an INSERT whose `{}` stands for the rows, and return what it returns. `marks` is the SQL of one row."""
    returned, start = [], 0
    while start < len(rows):
        # Only powers of two, so that the connection has few statements to compile and keep.
        count = min(1 << (len(rows) - start).bit_length() - 1, _MOST)
        values = ", ".join([f"({marks or ', '.join('?' * len(rows[0]))})"] * count)
        cursor = db.execute(sql.format(values), list(itertools.chain.from_iterable(rows[start : start + count])))
        returned += cursor.fetchall() if "RETURNING" in sql else []
        start += count
    return returned
