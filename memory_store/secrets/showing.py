"""Masking stored rows as they are read. They hold secrets if an earlier release stored them, or if masking was off."""

from dataclasses import replace
from typing import Any, TypeVar, cast

from memory_store.chat.dialogues import Dialogue
from memory_store.derived.turn_summaries import TurnSummary
from memory_store.records import Entity, Fact, Message, Relation, Report, Summary
from memory_store.secrets.masking import holds_secret, mask

T = TypeVar("T")

_WITH_TEXT: dict[type, tuple[str, ...]] = {  # the fields of each kind of row that may hold a secret
    Message: ("text", "preview"),
    Fact: ("subject", "object", "sentence", "quotations", "statement", "closed_by"),
    Relation: ("subject", "object", "sentence"),
    Summary: ("text",),
    Report: ("text",),
    Entity: ("name",),
    TurnSummary: ("summary",),
    Dialogue: ("messages", "summaries"),
}


def shown(rows: T, unmasked: int | None) -> T:
    """Mask rows, also within lists and dicts, except those of the channel with the id `unmasked`."""
    # Few rows hold a secret, and one search of all their texts takes a fraction of the time of one for each.
    return cast("T", _masked(rows, unmasked)) if holds_secret(_texts_in(rows)) else rows


def _texts_in(rows: object) -> set[str]:
    texts, waiting = set[str](), [rows]
    for row in waiting:
        if isinstance(row, str):
            texts.add(row)
        elif names := _WITH_TEXT.get(type(row)):
            waiting += [getattr(row, name) for name in names]
        elif isinstance(row, (list, tuple, dict)):
            waiting += row.items() if isinstance(row, dict) else row
    return texts


def _masked(row: Any, unmasked: int | None) -> Any:
    names = _WITH_TEXT.get(type(row), ())
    match row:
        case str():
            return mask(row)
        case list() | tuple():
            return type(row)(_masked(each, unmasked) for each in row)
        case dict():
            return {_masked(key, unmasked): _masked(each, unmasked) for key, each in row.items()}
        case Message() | Summary() | Relation() if unmasked and row.channel_id == unmasked:
            return row
        case Fact() if row.statement.channel_id == unmasked:
            names = ("closed_by",)
    return replace(row, **{name: _masked(getattr(row, name), unmasked) for name in names}) if names else row
