"""The keyword indexes: which rows hold which terms.

Each term carries its channel's id, or for a passage its scope's, so a search never reads other channels' lists.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from memory_store.database.connections import Database
from memory_store.search import keywords

Index = Literal["message", "fact", "passage"]
_ALL = 2**31 - 1


def add(db: Database, index: Index, row_id: int, channel_id: int, text: str) -> None:
    add_terms(db, index, row_id, channel_id, keywords.of_text(text))


def add_terms(db: Database, index: Index, row_id: int, owner_id: int, terms: Iterable[str]) -> None:
    add_all(db, index, owner_id, {row_id: terms})


def add_all(db: Database, index: Index, owner_id: int, terms: Mapping[int, Iterable[str]]) -> None:
    db.index(f"{index}_terms", {row_id: _prefixed(owner_id, its) for row_id, its in terms.items()})


def holding(db: Database, index: Index, channel_id: int, *terms: str) -> list[int]:
    """Return the ids of the rows that hold all of the terms."""
    return db.rows_with(f"{index}_terms", _prefixed(channel_id, terms)) if terms else []


def anywhere(db: Database, index: Index, channel_ids: Sequence[int], term: str, limit: int = _ALL) -> list[int]:
    """Return the ids of up to `limit` rows that hold a term, in any of the channels."""
    return db.rows_with_any(f"{index}_terms", [f"{id_}_{term}" for id_ in channel_ids], limit) if channel_ids else []


def unsaid(db: Database, channel_id: int, terms: Iterable[str]) -> set[str]:
    """Return the terms that occur in none of a channel's messages, the bot's replies aside."""
    return _bare(db.unused("message_terms", _prefixed(channel_id, terms)))


def terms_by_row(db: Database, index: Index, channel_id: int, row_ids: Collection[int]) -> dict[int, list[str]]:
    """Return the terms of each of some rows of one channel."""
    prefix, found = f" {channel_id}_", db.terms_in(f"{index}_terms", row_ids) if row_ids else []
    return {id_: f" {terms}".split(prefix)[1:] for id_, terms in found}


def move(db: Database, index: Index, row_ids: Collection[int], owner_id: int, new_owner_id: int) -> None:
    """Index some rows under another channel or scope."""
    for row_id, terms in terms_by_row(db, index, owner_id, row_ids).items():
        db.execute(f"DELETE FROM {index}_terms WHERE rowid = ?", [row_id])
        add_terms(db, index, row_id, new_owner_id, terms)


def _prefixed(owner_id: int, terms: Iterable[str]) -> list[str]:
    prefix = f"{owner_id}_"
    return [prefix + term for term in terms]


def _bare(terms: Iterable[str]) -> set[str]:
    return {term.partition("_")[2] for term in terms}
