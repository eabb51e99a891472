"""The rows that a small edit changed or took while questions were being answered. Those answers go on with them."""

from collections import defaultdict
from collections.abc import Collection

from memory_store.database.connections import Database
from memory_store.erasure import descent
from memory_store.erasure.descent import Rows


def add(db: Database, message_id: int, words: Collection[str], taken: Rows) -> None:
    sql = "INSERT INTO outdated SELECT id, ?, ?, ? FROM questions WHERE NOT done"
    if db.execute(sql, ["messages", message_id, " ".join(words)]).rowcount:
        for kind, ids in taken.items():
            for id_ in ids:
                db.execute(sql, [kind, id_, None])


def taken(db: Database, question_id: int) -> Rows:
    """Return the rows that are gone, and that a question's answer may still rest on."""
    sql = "SELECT kind, row_id FROM outdated WHERE question_id = ? AND words IS NULL"
    return descent.merged(*({kind: [id_]} for kind, id_ in db.execute(sql, [question_id])))


def edits(db: Database, question_id: int) -> dict[int, set[str]]:
    """Return the changed words of each message that was edited since a question's answer was begun."""
    sql = "SELECT row_id, words FROM outdated WHERE question_id = ? AND words IS NOT NULL"
    changed = defaultdict[int, set[str]](set)
    for message_id, words in db.execute(sql, [question_id]):
        changed[message_id].update(words.split())
    return changed


def release(db: Database, where: str, *parameters: object) -> None:
    """Stop keeping rows for answers. One that is still under way, and has read such a row, starts again."""
    gone = db.execute(f"DELETE FROM outdated WHERE {where} RETURNING kind, row_id", parameters).fetchall()
    descent.prune(db, descent.merged(*({kind: [id_]} for kind, id_ in gone)))
