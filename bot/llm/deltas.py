"""Putting a streamed Chat Completions message together, with the fields that only its service knows."""

import json
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.llm.model import ToolCall, Turn
from bot.llm.part import unsourced

Json = dict[str, Any]

MESSAGE_FIELDS = ("role", "content", "refusal", "tool_calls")
CALL_FIELDS = ("index", "id", "type", "function")


@dataclass
class _Call:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""
    deltas: list[Json] = field(default_factory=list)


class StreamedMessage:
    def __init__(self) -> None:
        self.text = ""
        self._parts: list[Json] = []  # of the content
        self._deltas: list[Json] = []
        self._calls: list[_Call] = []

    def add(self, delta: Json) -> None:
        self._deltas.append(delta)
        content = delta.get("content") or delta.get("refusal") or []
        for part in content if isinstance(content, list) else [content]:
            self._parts.append(part := part if isinstance(part, dict) else {"type": "text", "text": str(part)})
            if part.get("type", "text") in ("text", "output_text"):
                self.text += part.get("text") or ""
        for call in delta.get("tool_calls") or []:
            self._add_call(call)

    def turn(self) -> Turn:
        """Return the finished turn. Its `replay` is the message as the service wants it back."""
        calls = list(_separated(self._calls))
        ids = [call.id for call in calls]
        made, sent = [], []
        for call in calls:
            id_ = call.id if call.id and ids.count(call.id) == 1 else f"call_{secrets.token_hex(6)}"
            made.append(ToolCall(id_, call.name, call.arguments or "{}"))
            function = _merged((delta.get("function") or {} for delta in call.deltas), ("name", "arguments"))
            function |= {"name": call.name, "arguments": made[-1].arguments}
            sent.append(_merged(call.deltas, CALL_FIELDS) | {"id": id_, "type": "function", "function": function})
        is_text = all(part.keys() <= {"type", "text"} and part.get("type", "text") == "text" for part in self._parts)
        message = _merged(self._deltas, MESSAGE_FIELDS) | {"role": "assistant"}
        message["content"] = self.text if is_text else _joined([self._parts])
        replay = message | {"tool_calls": sent} if sent else message
        return Turn("assistant", unsourced(self.text), tuple(made), replay=(replay,))

    def _add_call(self, delta: Json) -> None:
        """Add to a call. Servers may omit `index` or `id`, or give every call index 0."""
        index, id_, function = delta.get("index"), delta.get("id"), delta.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments")
        alike = [call for call in reversed(self._calls) if index in (None, call.index)]
        call = next((call for call in alike if id_ and call.id == id_), alike[0] if alike else None)
        if call is None or (name and call.name and not (id_ and id_ == call.id and name == call.name)):
            self._calls.append(call := _Call(index, id_))
        call.name = name or call.name
        call.deltas.append(delta)
        if arguments is not None:
            call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)


def _separated(calls: Sequence[_Call]) -> Iterator[_Call]:
    """Yield the calls with one object of arguments each, where several objects came under one index."""
    by_index = defaultdict(list)
    for call in calls:
        by_index[call.index].append(call)
    for group in by_index.values():
        objects = [each for call in group for each in _objects(call.arguments)]
        for n, call in enumerate(group):
            if len(objects) == len(group):  # the names may all have come before the arguments
                own = [objects[n]]
            else:  # some servers send "{}" ahead of the real arguments, or those twice
                own = [each for each in dict.fromkeys(_objects(call.arguments)) if each != "{}"] or [""]
            yield _Call(call.index, call.id, call.name, own[0], call.deltas)
            yield from (_Call(call.index, None, call.name, each) for each in own[1:])


def _objects(arguments: str) -> list[str]:
    """Split JSON objects that were written one after another. Anything else stays whole."""
    found, rest = [], arguments.strip()
    while rest:
        try:
            end = json.JSONDecoder().raw_decode(rest)[1]
        except (ValueError, RecursionError):
            return [arguments]
        found.append(rest[:end])
        rest = rest[end:].lstrip(", \n")
    return found


def _merged(deltas: Iterable[Mapping[str, Any]], leaving_out: Sequence[str] = ()) -> Json:
    pieces = defaultdict(list)
    for delta in deltas:
        for name, piece in delta.items():
            if piece is not None and name not in leaving_out:
                pieces[name].append(piece)
    return {name: _joined(each) for name, each in pieces.items()}


def _joined(pieces: Sequence[Any]) -> Any:
    """Join the streamed pieces of one field. A text that never differs is a label, and stands once."""
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces if len(distinct := set(pieces) - {""}) > 1 else distinct)
    if all(isinstance(piece, dict) for piece in pieces):
        return _merged(pieces)
    if not all(isinstance(piece, list) for piece in pieces):
        return pieces[-1]
    items: list[list[Any]] = []
    for item in (item for piece in pieces for item in piece):
        if items and _continues(items[-1][0], item):
            items[-1].append(item)
        else:
            items.append([item])
    return [_joined(each) for each in items]


def _continues(first: Any, item: Any) -> bool:
    """Whether a list's item is the next piece of the one before it."""
    if not (isinstance(first, dict) and isinstance(item, dict)):
        return False
    is_same = all(first.get(key) == item.get(key) for key in ("type", "index"))
    is_in_pieces = "index" in item or item.get("type") in ("text", "thinking")
    return is_same and is_in_pieces and item.get("id") in (None, first.get("id"))
