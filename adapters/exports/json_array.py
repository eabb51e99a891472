"""Reading a JSON array an item at a time, with line numbers, and going on past an item that is broken."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

_CHUNK = 1 << 16
_LARGEST_ITEM = 1 << 22
_FILLER = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(strict=False)


class ArrayReader:
    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._buffer = ""
        self._at = 0
        self._line = 1

    def enter(self, opening: str) -> str | None:
        """Move past the pattern that opens the array, and return what stands before it. None if there is none."""
        while not (found := re.search(opening, self._buffer)):
            if not self._more():
                return None
        self._advance(found.end())
        return self._buffer[: found.start()]

    def items(self) -> Iterator[tuple[int, Any]]:
        """Each item with its line. One that is not JSON comes as a `ValueError`."""
        while True:
            filler = _FILLER.match(self._buffer, self._at)
            gap = filler[0] if filler else ""
            if self._at + len(gap) == len(self._buffer):
                if self._more():
                    continue
                yield self._line, ValueError("the file ends before its list of messages does")
                return
            if self._buffer[self._at + len(gap)] == "]":
                return
            try:
                item, end = _DECODER.raw_decode(self._buffer, self._at + len(gap))
            except (json.JSONDecodeError, RecursionError) as error:
                if self._more():
                    continue
                self._advance(self._at + len(gap))
                yield self._line, ValueError(f"it is not JSON ({getattr(error, 'msg', 'nested too deeply')})")
                if not self._skip_to(f"\n{gap.rpartition(chr(10))[2]}{{"):
                    return
            else:
                self._advance(self._at + len(gap))
                yield self._line, item
                self._advance(end)

    def _skip_to(self, start: str) -> bool:
        """Exports are indented, so the next item starts at the same depth as the broken one."""
        while (found := self._buffer.find(start, self._at)) < 0:
            self._advance(max(self._at, len(self._buffer) - len(start)))
            if not self._more():
                return False
        self._advance(found)
        return True

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _more(self) -> bool:
        rest = self._buffer[self._at :]
        chunk = self._text.read(max(_CHUNK, len(rest))) if len(rest) < _LARGEST_ITEM else ""
        if chunk:
            self._buffer, self._at = rest + chunk, 0
        return bool(chunk)
