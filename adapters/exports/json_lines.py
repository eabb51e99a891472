"""JSON Lines of {"id", "author", "time", "text"}, with optional "thread", "reply_to", "author_id", "bot" and "link"."""

import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from adapters.exports.rows import BadRow, History, as_text, checked, timestamp
from memory_store.records import NewMessage, Person

_LINK = re.compile(r"https://[^\s()<>]+")


def history(name: str, opened: Callable[[], IO[bytes]]) -> History:
    def rows() -> Iterator[NewMessage | BadRow]:
        seen: dict[str, int] = {}

        def convert(row: dict[str, Any]) -> NewMessage | None:
            if "derived" in row:  # a fact or a summary in one of our own exports
                return None
            message = _message(row)
            said = hash((message.author.id, message.time, message.text))
            if seen.setdefault(message.id, said) != said:
                raise ValueError(f"another message on an earlier line has the same id, {message.id!r}")
            return message

        with as_text(opened()) as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield from checked(name, number, _parsed(line), convert)

    return History(None, rows)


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
