"""A table's rows in batches by column, kept in a temporary file so that the data file is parsed only once."""

import itertools
import marshal
from collections.abc import Iterator, Sequence
from typing import IO

from bot.datasets.converters import joined
from bot.datasets.grids import Cell, too_large
from bot.datasets.layout import Layout
from bot.datasets.results import MOST_BYTES
from bot.errors import InputError

Columns = list[Sequence[Cell]]

_BATCH_CELLS = 100_000


class Batches:
    def __init__(self, layout: Layout, spool: IO[bytes]) -> None:
        self._layout = layout
        self._spool = spool  # a file's tables share it
        self._places: list[tuple[int, int]] = []

    def read(self) -> Iterator[tuple[Sequence[int], Columns]]:
        """Yield each batch from the data file, with its row numbers."""
        rows, width = self._layout.rows(), len(self._layout.names)
        while True:
            numbers, cells = list[int](), list[Cell]()
            for number, row in itertools.islice(rows, _BATCH_CELLS // width):
                numbers.append(number)
                cells += row  # the rows are not kept, which spares the garbage collector
            if not numbers:
                return
            columns: Columns = [cells[n::width] for n in range(width)]
            packed = marshal.dumps([joined(column, "\0") or column for column in columns])  # one text is faster
            for column in columns if len(packed) > MOST_BYTES else ():
                _check_sizes(column, numbers)
            self._places.append((self._spool.tell(), self._spool.write(packed)))
            yield numbers, columns

    def again(self) -> Iterator[Columns]:
        """Yield the batches that were read, once every table has been."""
        for start, size in self._places:
            self._spool.seek(start)
            packed = marshal.loads(self._spool.read(size))
            yield [column.split("\0") if isinstance(column, str) else column for column in packed]


def _check_sizes(cells: Sequence[Cell], numbers: Sequence[int]) -> None:
    """Refuse a cell that no query could read."""
    for number, cell in zip(numbers, cells, strict=True):
        if isinstance(cell, str) and len(cell) > MOST_BYTES // 4 and len(cell.encode(errors="replace")) > MOST_BYTES:
            raise InputError(too_large(number))
