"""JSON Lines of {"id", "author", "time", "text"}, with optional "thread", "reply_to", "author_id", "bot" and "link"."""

import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from adapters.exports.limits import LONGEST_ROW, TooLarge
from adapters.exports.rows import History, Row, as_text, checked, timestamp
from memory_store.records import NewMessage, Person

_LINK = re.compile(r"https://[^\s()<>]+")


def history(name: str, opened: Callable[[], IO[bytes]]) -> History:
    def rows() -> Iterator[Row]:
        seen: dict[int, int] = {}  # hashes, since a file can be larger than the memory

        def convert(row: dict[str, Any]) -> NewMessage | None:
            if "derived" in row:  # a fact or a summary in one of our own exports
                return None
            message = _message(row)
            said = hash((message.author.id, message.time, message.text))
            if seen.setdefault(hash(message.id), said) != said:
                raise ValueError(f"another message on an earlier line has the same id, {message.id!r}")
            return message

        with as_text(opened()) as lines:
            for number, value in _values(lines):
                yield from checked(name, number, value, convert)

    return History(None, rows)


def _values(lines: IO[str]) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and its value, or a `ValueError`. A line that is too long is never held whole."""
    number = 1
    try:
        while line := lines.readline(LONGEST_ROW + 1):
            if len(line) > LONGEST_ROW:
                yield number, ValueError(f"it is over {LONGEST_ROW:,} characters; write one message per line")
                while line and not line.endswith("\n"):
                    line = lines.readline(LONGEST_ROW)
            elif line.strip():
                yield number, _parsed(line)
            number += 1
    except TooLarge as error:
        yield number, error


def _parsed(line: str) -> Any:
    try:
        return json.loads(line.strip().lstrip("\ufeff").removesuffix(","), strict=False)
    except (ValueError, RecursionError) as error:
        return ValueError(
            f"it is not JSON ({getattr(error, 'msg', 'too deep or too long')}); write one object per line"
        )


def _message(row: dict[str, Any]) -> NewMessage:
    def text(key: str) -> str:
        if not isinstance(row[key], str | int | float) or not (key == "text" or str(row[key]).strip()):
            raise ValueError(f'its "{key}" is empty, or is not text')
        return str(row[key]).strip()

    def other_message(key: str) -> str | None:
        return None if row.get(key) in (None, "") or text(key) == text("id") else text(key)

    id_, name = text("id"), text("author")
    if row.get("bot") not in (None, True, False):
        raise ValueError('its "bot" is not true or false')
    author = Person(text("author_id") if row.get("author_id") else name.casefold(), name, bool(row.get("bot")))
    thread, reply_to = other_message("thread"), other_message("reply_to")
    link = row["link"] if _LINK.fullmatch(str(row.get("link"))) else None
    return NewMessage(id_, author, text("text"), timestamp(text("time")), thread, reply_to, link)
