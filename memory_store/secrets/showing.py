"""Masking stored rows as they are read. They hold secrets if an earlier release stored them, or if masking was off."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from memory_store.chat.dialogues import Dialogue
from memory_store.derived.turn_summaries import TurnSummary
from memory_store.records import Entity, Fact, Message, Relation, Report, Summary
from memory_store.secrets.masking import holds_secret, mask

T = TypeVar("T")
_Change = Callable[[str], str]


def shown(rows: T, unmasked: int | None) -> T:
    """Mask rows, also within lists and dicts, except those of the channel with the id `unmasked`."""
    texts: list[str] = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    # Few rows hold a secret, and one search of all their texts takes a fraction of the time of one for each.
    copy = _shown(rows, unmasked, note)
    return cast("T", _shown(rows, unmasked, mask) if holds_secret(texts) else copy)


def _shown(row: Any, unmasked: int | None, change: _Change) -> Any:
    match row:
        case str():
            return change(row)
        case Message() | Summary() | Relation() if unmasked and row.channel_id == unmasked:
            return row
        case Message():
            text, preview = change(row.text), change(row.preview)
            return row if (text, preview) == (row.text, row.preview) else replace(row, text=text, preview=preview)
        case Fact() if row.statement.channel_id == unmasked:
            return _within(row, unmasked, change, "closed_by")
        case Fact():
            return _within(
                row, unmasked, change, "subject", "object", "sentence", "quotations", "statement", "closed_by"
            )
        case Relation():
            return _within(row, unmasked, change, "subject", "object", "sentence")
        case Summary() | Report():
            return _within(row, unmasked, change, "text")
        case Entity():
            return _within(row, unmasked, change, "name")
        case TurnSummary():
            return _within(row, unmasked, change, "summary")
        case Dialogue():
            return _within(row, unmasked, change, "messages", "summaries")
        case list() | tuple():
            return type(row)(_shown(each, unmasked, change) for each in row)
        case dict():
            return {_shown(key, unmasked, change): _shown(each, unmasked, change) for key, each in row.items()}
    return row


def _within(row: Any, unmasked: int | None, change: _Change, *names: str) -> Any:
    before = {name: getattr(row, name) for name in names}
    after = {name: _shown(each, unmasked, change) for name, each in before.items()}
    return row if after == before else replace(row, **after)
