"""The keyword indexes: which rows hold which terms.

Each term carries its channel's id, or for a passage its shelf's, so a small search never walks a large one's lists.
Replies, summaries and facts are indexed too, so that erasure can find what repeats an erased word.
"""

import json
from collections.abc import Iterable
from typing import Literal, get_args

from sqlite_utils import Database

from memory_store import analyser
from memory_store.connections import LIST, column, listed, value

Index = Literal["message", "reply", "summary", "fact", "passage"]


def add(db: Database, index: Index, row_id: int, channel_id: int, text: str) -> None:
    add_terms(db, index, row_id, channel_id, analyser.terms(text))


def add_terms(db: Database, index: Index, row_id: int, owner_id: int, terms: Iterable[str]) -> None:
    prefixed = " ".join(f"{owner_id}_{term}" for term in terms)
    db.execute(f"INSERT INTO {index}_terms (rowid, terms) VALUES (?, ?)", [row_id, prefixed])


def holding(db: Database, index: Index, channel_id: int, *terms: str) -> list[int]:
    """The rows that hold all of the terms. They come as one value, since the driver gives up the GIL for each row."""
    query = " AND ".join(f'"{channel_id}_{term}"' for term in terms)
    sql = f"SELECT json_group_array(rowid) FROM {index}_terms WHERE {index}_terms MATCH ?"
    return json.loads(value(db, sql, query)) if terms else []


def unsaid(db: Database, channel_id: int, terms: Iterable[str]) -> set[str]:
    """The terms that occur in none of a channel's messages, the bot's replies aside."""
    sql = "SELECT rowid FROM message_terms WHERE message_terms MATCH ? LIMIT 1"
    return {term for term in terms if value(db, sql, f'"{channel_id}_{term}"') is None}


def terms_of(db: Database, row_ids: Iterable[int], index: Index = "message") -> set[str]:
    rows = column(db, f"SELECT terms FROM {index}_terms WHERE rowid IN {LIST}", listed(row_ids))
    return {term.partition("_")[2] for row in rows for term in row.split()}


def compact(db: Database) -> None:
    """Rewrite the indexes, which otherwise keep the terms of deleted rows."""
    for index in get_args(Index):
        db.execute(f"INSERT INTO {index}_terms ({index}_terms) VALUES ('optimize')")
