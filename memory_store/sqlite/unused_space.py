"""Overwriting the unused space in a database's pages with zeros, where `VACUUM` would write the whole file twice.

When SQLite moves rows between pages, it leaves their bytes in the gap between a page's cell pointers and its cells
(https://sqlite.org/fileformat2.html#b_tree_pages). It never reads that gap, and has no statement that clears it, so
this writes to the file itself. No other byte is touched, so a crash at any point does no harm.
"""

import os
import sqlite3
import struct
import threading
import time
from collections.abc import Iterable
from contextlib import closing
from io import FileIO
from pathlib import Path

from memory_store.database import counters
from memory_store.database.connections import BUSY_SECONDS, Executor, value

_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}  # by the first byte of a b-tree page
_HEADER = struct.Struct(">BxxHH")  # that byte, the number of cells, and where they start
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_PAGES_AT_ONCE = 64
_PATIENCE_SECONDS = 1


def can_clear(db: Executor) -> bool:
    """Whether the database has a write-ahead log, and its b-tree pages can be told from the others.

    Those start with a page number, which must be too low to be taken for a b-tree page's first byte.
    """
    has_log = value(db, "PRAGMA journal_mode") == "wal"
    return has_log and not value(db, "PRAGMA auto_vacuum") and value(db, "PRAGMA page_count") < min(_HEADER_BYTES) << 24


class UnusedSpace:
    """Close it only after the last connection: closing any handle of a file ends all of a process's locks on it."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._file: FileIO | None = None
        self._lock = threading.Lock()  # a thread goes on after its task is cancelled

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()

    def clear(self) -> bool:
        """Clear every page, unless a long read is in the way. Writes wait only while the pages they changed are."""
        with self._lock, self._connect() as writer, self._connect() as reader:
            self._file = file = self._file or FileIO(self._path, "r+")
            size = value(reader, "PRAGMA page_size")
            if not _lock_with_file_current(writer, reader):
                return False
            reader.execute("BEGIN")  # from here no checkpoint can write to the file, so all changes stay in the log
            pages = value(reader, "PRAGMA page_count")
            writer.rollback()
            _clear(file, size, range(0, pages, _PAGES_AT_ONCE), _PAGES_AT_ONCE)
            writer.execute("BEGIN IMMEDIATE")
            changed = self._logged_pages(size)
            reader.rollback()
            if not _checkpoint(reader):
                return False
            _clear(file, size, changed, 1)
            counters.increase(writer, "clearings")  # a commit makes every connection drop its cached pages
            writer.commit()
            os.fsync(file)
        return True

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None))

    def _logged_pages(self, size: int) -> set[int]:
        """Return the pages in the write-ahead log, counted from 0."""
        with FileIO(f"{self._path}-wal") as log:
            frames = range(_LOG_HEADER_BYTES, log.seek(0, os.SEEK_END), _FRAME_HEADER_BYTES + size)
            return {int.from_bytes(_read(log, start, 4)) - 1 for start in frames} - {-1}


def _lock_with_file_current(writer: sqlite3.Connection, reader: sqlite3.Connection) -> bool:
    if not _checkpoint(reader):  # most of it, while writes go on
        return False
    writer.execute("BEGIN IMMEDIATE")
    return _checkpoint(reader)


def _checkpoint(db: sqlite3.Connection) -> bool:
    """Copy the log into the file, and return whether earlier reads ended in time for all of it."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        [(is_busy, logged, copied)] = db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        if (is_done := not is_busy and logged == copied) or time.monotonic() >= deadline:
            return bool(is_done)
        time.sleep(0.002)


def _clear(file: FileIO, size: int, firsts: Iterable[int], count: int) -> None:
    """Clear runs of `count` pages."""
    zeros = memoryview(bytes(size))
    for first in firsts:
        pages = _read(file, first * size, count * size)
        for page in range(0, len(pages), size):
            kind, cells, end = _HEADER.unpack_from(pages, page)
            if kind in _HEADER_BYTES:
                start = _HEADER_BYTES[kind] + 2 * cells
                if not pages.startswith(gap := zeros[start : end or size], page + start):
                    file.seek(first * size + page + start)
                    file.write(gap)


def _read(file: FileIO, start: int, length: int) -> bytes:
    file.seek(start)
    return file.read(length)
