"""Reading fact rows as they appear from some channels. A link counts only if its later end is in one of those."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import date

from memory_store.chat.rows import select_messages
from memory_store.database.connections import LIST, Database, column, listed
from memory_store.records import Entity, Fact

NEWEST = "ORDER BY time DESC, id DESC LIMIT ?"
OPEN_TASK = "kind = 'task' AND is_current AND NOT has_button AND closed_by IS NULL"

_LINKS = f"FROM fact_links l WHERE l.fact_id = facts.id AND l.channel_id IN {LIST}"
_CORRECTS = f"""EXISTS (SELECT 1 FROM fact_links l JOIN facts earlier ON earlier.id = l.fact_id
    WHERE l.by_id = facts.id AND l.kind = 'replaces' AND earlier.channel_id + 0 IN {LIST})"""
_FACTS = f"""
    SELECT *, (kind != 'done' OR {_CORRECTS}) AND NOT EXISTS (SELECT 1 {_LINKS} AND l.kind != 'closes') AS is_current,
        (SELECT max(l.message_id) {_LINKS} AND l.kind = 'closes') AS closed_by,
        EXISTS (SELECT 1 FROM closed_tasks WHERE fact_id = facts.id) AS has_button,
        EXISTS (SELECT 1 FROM fact_links l WHERE l.by_id = facts.id AND l.kind = 'replaces') AS has_history
    FROM facts"""


def _name(side: str) -> str:
    """Return SQL for a subject's or object's name. A member has their present name, not the stated one."""
    id_ = f"CAST(CASE WHEN {side}_key LIKE '@%' THEN substr({side}_key, 2) END AS BIGINT)"
    return f"coalesce((SELECT label FROM members WHERE id = {id_}), {side}) AS {side}"


def select_facts(db: Database, readable: Collection[int], where: str, *parameters: object) -> list[Fact]:
    """Select facts for somebody who may read some channels. `where` sees a fact as `f`, with `is_current`."""
    sql = f"""SELECT id, subject_key, {_name("subject")}, relation, object_key, {_name("object")}, sentence, kind, due,
                  quotations, message_id, is_current, has_history, has_button, closed_by
              FROM ({_FACTS}) f WHERE {where}"""
    rows = list(db.query(sql, [*[listed(readable)] * 3, *parameters]))
    ids = listed(id_ for row in rows for id_ in (row["message_id"], row["closed_by"]) if id_)
    said = {message.id: message for message in select_messages(db, f"m.id IN {LIST}", ids)} if rows else {}
    return [
        Fact(
            id=row["id"],
            subject=Entity(row["subject_key"], row["subject"]),
            relation=row["relation"],
            object=Entity(row["object_key"], row["object"]),
            sentence=row["sentence"],
            kind=row["kind"],
            due=date.fromisoformat(row["due"]) if row["due"] else None,
            quotations=tuple(json.loads(row["quotations"])),
            statement=said[row["message_id"]],
            current=bool(row["is_current"]),
            has_history=bool(row["has_history"]),
            closed=bool(row["has_button"] or row["closed_by"]),
            closed_by=said.get(row["closed_by"]),
        )
        for row in rows
    ]


def current_among(db: Database, readable: Collection[int], ids: Collection[int]) -> set[int]:
    """Return those of some facts that are in the readable channels, and current there."""
    sql = f"SELECT id FROM ({_FACTS}) f WHERE id IN {LIST} AND channel_id + 0 IN {LIST} AND is_current"
    return set(column(db, sql, *[listed(readable)] * 3, listed(ids), listed(readable)))


def ranked(postings: Iterable[Sequence[int]]) -> list[int]:
    """Rank facts, given those that hold each of some terms. Rare terms count for more, and then newer facts."""
    scores: Counter[int] = Counter()
    for rows in postings:
        scores.update(dict.fromkeys(rows, math.ceil(1000 / math.sqrt(len(rows) or 1))))
    return [id_ for _, id_ in sorted(zip(scores.values(), scores, strict=True), reverse=True)]
