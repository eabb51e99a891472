"""JSON Lines of {"id", "author", "time", "text"}, with optional "thread", "reply_to", "author_id", "bot" and "link"."""

import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from adapters.exports.limits import LONGEST_ROW, TooLarge
from adapters.exports.rows import History, Row, as_text, checked, timestamp
from memory_store.records import NewMessage, Person

_DECODER = json.JSONDecoder(strict=False)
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
        return _DECODER.decode(line.strip().lstrip("\ufeff").removesuffix(","))
    except (ValueError, RecursionError) as error:
        return ValueError(
            f"it is not JSON ({getattr(error, 'msg', 'too deep or too long')}); write one object per line"
        )


def _message(row: dict[str, Any]) -> NewMessage:
    id_, name = _text(row, "id"), _text(row, "author")
    if row.get("bot") not in (None, True, False):
        raise ValueError('its "bot" is not true or false')
    author = Person(_text(row, "author_id") if row.get("author_id") else name.casefold(), name, bool(row.get("bot")))
    thread, reply_to = _other_id(row, "thread", id_), _other_id(row, "reply_to", id_)
    link = row["link"] if "link" in row and _LINK.fullmatch(str(row["link"])) else None
    return NewMessage(id_, author, _text(row, "text"), timestamp(_text(row, "time")), thread, reply_to, link)


def _text(row: dict[str, Any], key: str) -> str:
    if isinstance(value := row[key], (str, int, float)) and ((text := str(value).strip()) or key == "text"):
        return text
    raise ValueError(f'its "{key}" is empty, or is not text')


def _other_id(row: dict[str, Any], key: str, own_id: str) -> str | None:
    return None if row.get(key) in (None, "") or (id_ := _text(row, key)) == own_id else id_
