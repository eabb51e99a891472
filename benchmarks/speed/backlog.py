"""What a running bot has stored and what work is pending, read from its database."""

import math
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from bot.memory.summariser import FEWEST_MESSAGES
from memory_store.derived.summaries import FAN_OUT

PATIENCE = 60  # seconds without any progress

_PENDING = {
    "answers": "SELECT count(*) FROM questions WHERE NOT done",
    "vectors": "SELECT count(*) FROM unembedded",
    # Fewer messages than make a leaf wait for more talk.
    "messages to summarise": f"""SELECT coalesce(sum(n), 0) FROM (
        SELECT count(author_id) AS n FROM messages WHERE waiting = 'batch' GROUP BY channel_id
    ) WHERE n >= {FEWEST_MESSAGES}""",
    "summaries to merge": f"""SELECT coalesce(sum(n), 0) FROM (
        SELECT count(*) AS n FROM summaries WHERE parent_id IS NULL GROUP BY channel_id, level
    ) WHERE n >= {FAN_OUT}""",
}


def _rows(database: Path, sql: str) -> list[tuple]:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as db:
        return db.execute(sql).fetchall()


def stored(database: Path) -> set[str]:
    """Return the Slack ids of people's stored messages."""
    return {id_ for (id_,) in _rows(database, "SELECT external_id FROM messages WHERE author_id IS NOT NULL")}


def pending(database: Path) -> dict[str, int]:
    return {name: count for name, sql in _PENDING.items() if (count := _rows(database, sql)[0][0])}


def drained(database: Path) -> float | None:
    """Wait until nothing is pending, and return the seconds taken. Return None if progress stops first."""
    start = progressed = time.perf_counter()
    least = math.inf
    while left := sum(pending(database).values()):
        if left < least:
            least, progressed = left, time.perf_counter()
        elif time.perf_counter() - progressed > PATIENCE:
            return None
        time.sleep(1)
    return time.perf_counter() - start
