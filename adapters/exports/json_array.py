"""Streaming a JSON array an item at a time, with line numbers.

The standard library decodes each item. Of the streaming parsers, ijson's fast one stops at half an emoji, and its
other one is many times slower and takes a string of any length.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from adapters.exports.limits import LONGEST_ROW, TooLarge

_CHUNK = 1 << 16
_MOST_MEMBERS = 20  # before the array
_DECODER = json.JSONDecoder(strict=False)
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_BROKEN = "it is not JSON, or is cut short"


class ArrayReader:
    """Reads the array under `key` of the top-level object, or with no key the top-level array."""

    def __init__(self, text: IO[str], key: str = "") -> None:
        self._text = text
        self._key = key
        self._buffer = ""
        self._at = 0
        self._line = 1

    def header(self) -> dict[str, Any]:
        """Return the members that precede the array, as far as they are valid JSON."""
        members: dict[str, Any] = {}
        with suppress(ValueError):
            for separator in "{" + "," * _MOST_MEMBERS:
                if not self._take(separator):
                    break
                name = str(self._value())
                if not self._take(":") or name == self._key:
                    break
                members[name] = self._value()
        return members

    def items(self) -> Iterator[tuple[int, Any]]:
        """Yield each item with its first line. Invalid JSON ends the file, and is yielded as a `ValueError`."""
        try:
            if self._key:
                self.header()
            if not self._take("["):
                yield 1, ValueError("it is not a list of messages")
                return
            more = self._peek() != "]"
            while more:
                self._peek()
                yield self._line, self._value()
                more = self._take(",")
            if not self._take("]"):
                raise ValueError(_BROKEN)
        except TooLarge as error:
            yield self._line, error
        except ValueError as error:
            yield self._line, ValueError(f"{error}; the rest of the file was skipped")

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except RecursionError:
                raise ValueError("it is nested too deeply") from None
            except ValueError as error:
                if len(self._buffer) - self._at > LONGEST_ROW:
                    raise ValueError(f"it is not JSON, or is over {LONGEST_ROW:,} characters") from None
                if not self._read_more():
                    self._move_to(getattr(error, "pos", self._at))
                    raise ValueError(_BROKEN) from None
            else:
                if end < len(self._buffer) or not self._read_more():  # a number may go on in the next chunk
                    self._move_to(end)
                    return value

    def _take(self, character: str) -> bool:
        """Skip a character if it comes next."""
        found = self._peek() == character
        self._at += found
        return found

    def _peek(self) -> str:
        """Skip white space, and return the next character, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._buffer, self._at)):
            self._move_to(len(self._buffer))
            if not self._read_more():
                return ""
        self._move_to(found.start())
        return found[0]

    def _move_to(self, position: int) -> None:
        self._line += self._buffer.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        """Double the unread text, so that decoding a long item anew stays linear. False at the end of the file."""
        rest = self._buffer[self._at :]
        if more := self._text.read(max(len(rest), _CHUNK)):
            self._buffer, self._at = rest + more, 0
        return bool(more)
