"""Streaming a JSON array an item at a time, with line numbers."""

from collections.abc import Iterator
from itertools import takewhile
from typing import IO, Any

import ijson

_CHUNK = 1 << 16
_PARSER = ijson.get_backend("python")  # the C parser gives up at a lone surrogate, such as half of a truncated emoji


class ArrayReader:
    """Reads the array under `key` of the top-level object, or with no key the top-level array."""

    def __init__(self, text: IO[str], key: str = "") -> None:
        self._text = text
        self._opening = (key, "start_array", None)
        self._item = f"{key}.item" if key else "item"
        self._line = self._item_line = 1
        self._events = self._parse()

    def header(self) -> dict[str, Any]:
        """Return the members that precede the array. Empty if they are not valid JSON."""
        try:
            return dict(ijson.kvitems(takewhile(lambda event: event != self._opening, self._events), ""))
        except ijson.JSONError:
            return {}

    def items(self) -> Iterator[tuple[int, Any]]:
        """Yield each item with its first line. Invalid JSON ends the file, and is yielded as a `ValueError`."""
        try:
            if self._opening not in self._events:  # consumes the events up to it
                yield 1, ValueError("it is not a list of messages")
                return
            for item in ijson.items(self._events, self._item):
                yield self._item_line, item
        except ijson.JSONError:
            yield self._line, ValueError("it is not JSON, or is cut short; the rest of the file was skipped")

    def _parse(self) -> Iterator[tuple[str, str, Any]]:
        for path, kind, value in _PARSER.parse(ijson.from_iter(self._lines()), use_float=True):
            if path == self._item and kind not in ("map_key", "end_map", "end_array"):
                self._item_line = self._line
            yield path, kind, value

    def _lines(self) -> Iterator[bytes]:
        """Feed the parser one line at a time, since it reports no positions itself."""
        while piece := self._text.readline(_CHUNK):
            yield piece.encode(errors="backslashreplace")  # so that invalid UTF-8 spoils only its own item
            self._line += piece.endswith("\n")
