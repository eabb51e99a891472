"""Erasing rows together with what was written from them. What does not descend from them is never touched."""

from collections.abc import Collection, Mapping

from memory_store.database import counters
from memory_store.database.connections import LIST, Database, column, listed
from memory_store.derived import closed_tasks
from memory_store.erasure import descent
from memory_store.erasure.descent import Rows
from memory_store.erasure.repetition import ErasedText
from memory_store.records import Receipt

_TEXTS = {
    "messages": "text || coalesce(' ' || (SELECT arguments FROM reply_calls WHERE reply_id = messages.id), '')",
    "summaries": "text",
    "facts": "subject || ' ' || relation || ' ' || object || '. ' || sentence",
}


def forget(db: Database, rows: Rows) -> Receipt:
    """Erase every descendant of some rows, and those of the rows that are messages, summaries or facts."""
    found = descent.descendants(db, rows)
    return _erase(db, descent.merged(rows, found), found, whole=True)


def forget_channel(db: Database, channel_id: int) -> Receipt:
    """Erase all of a channel's conversation, and what was written from it in other channels."""
    tables = (*descent.DERIVED, "members")
    own = {table: column(db, f"SELECT id FROM {table} WHERE channel_id = ?", channel_id) for table in tables}
    found = descent.descendants(db, own | {"channels": [channel_id]})
    facts = db.execute("DELETE FROM facts WHERE channel_id = ?", [channel_id]).rowcount
    summaries = db.execute("DELETE FROM summaries WHERE channel_id = ?", [channel_id]).rowcount
    replies = db.execute("DELETE FROM messages WHERE channel_id = ? AND author_id IS NULL", [channel_id]).rowcount
    messages = db.execute("DELETE FROM messages WHERE channel_id = ?", [channel_id]).rowcount
    db.execute("DELETE FROM members WHERE channel_id = ?", [channel_id])
    _count_erasure(db, [channel_id])
    elsewhere = _erase(db, found, found, whole=True)
    descent.discard(db, own)
    return Receipt(messages, replies, summaries, facts) + elsewhere


def delete(db: Database, channel_id: int, taken_out: Mapping[int, str], successor: int | None = None) -> Receipt:
    """Erase messages with their facts and summaries, and each other descendant that cites, answers or repeats one.

    `taken_out` gives the text that goes with each message. After an edit that is a part of it, and `successor` is the
    new version. Asking to forget that, or else the author, still reaches the descendants that are spared here.
    """
    if not taken_out:
        return Receipt()
    rows, ids = {"messages": list(taken_out)}, listed(taken_out)
    found = descent.descendants(db, rows)
    db.execute(f"DELETE FROM message_terms WHERE rowid IN {LIST}", [ids])
    sql = f"""SELECT r.id FROM messages m JOIN messages r ON r.channel_id = m.channel_id AND r.reply_to = m.external_id
              WHERE m.id IN {LIST} AND +r.author_id IS NULL"""
    answers = {"messages": column(db, sql, ids)}
    doomed = descent.merged(rows, answers, _affected(db, rows, found, ErasedText(db, channel_id, taken_out.values())))
    sql = f"SELECT id, author_id FROM messages WHERE id IN {LIST} AND author_id IS NOT NULL"
    for message_id, author_id in db.execute(sql, [ids]).fetchall() if any(found.values()) else ():
        descent.hand_over(
            db, ("messages", message_id), ("messages", successor) if successor else ("members", author_id)
        )
    if successor:
        closed_tasks.hand_over(db, ids, successor)
    return _erase(db, doomed, found)


def withdraw(db: Database, reply_ids: Collection[int]) -> None:
    """Erase replies, with the summaries that cover them."""
    if reply_ids:
        _erase(db, {"messages": reply_ids}, {})


def delete_passages(db: Database, item_id: int, passage_ids: Collection[int]) -> Receipt:
    """Erase the descendants that cite or repeat the passages which a new version of a document lacks."""
    rows = {"items": [item_id], "passages": list(passage_ids)}
    found = descent.descendants(db, rows)
    texts = column(db, f"SELECT text FROM passages WHERE id IN {LIST}", listed(passage_ids)) if found else []
    return _erase(db, _affected(db, rows, found, ErasedText(db, None, texts)), found)


def _affected(db: Database, rows: Rows, descendants: Rows, text: ErasedText) -> Rows:
    """Return the descendants that cite some rows or repeat their text."""
    affected = {}
    for kind, words in _TEXTS.items():
        sql = f"SELECT id, {words} FROM {kind} WHERE id IN {LIST}"
        candidates = db.execute(sql, [listed(descendants.get(kind, ()))]).fetchall()
        affected[kind] = descent.citing(db, rows, kind) | {id_ for id_, each in candidates if text.is_repeated_in(each)}
    return affected


def _erase(db: Database, doomed: Rows, descendants: Rows, *, whole: bool = False) -> Receipt:
    """Delete rows, with the summaries that were written from them directly and all that are above those.

    `whole` if they include all their descendants, so that no chain through them need be kept.
    """
    message_ids, fact_ids = listed(doomed.get("messages", ())), doomed.get("facts", ())
    leaves = {*doomed.get("summaries", ()), *descent.citing(db, {"messages": doomed.get("messages", ())}, "summaries")}
    sql = f"SELECT leaf_id FROM messages WHERE id IN {LIST} AND leaf_id <= ?"
    leaves.update(column(db, sql, message_ids, descent.last_unrecorded(db, "summaries")))
    # Another message may state an erased fact in its own right, so facts are drawn from it again.
    stating = f"SELECT message_id FROM fact_sources WHERE fact_id IN {LIST}"
    sql = f"UPDATE messages SET mined = FALSE WHERE id IN ({stating}) RETURNING leaf_id"
    leaves.update(set(column(db, sql, listed(fact_ids))).intersection(descendants.get("summaries", ())))
    erased = descent.merged(doomed, {"summaries": descent.with_ancestors(db, descent.with_extensions(db, leaves))})
    descent.keep_chains_through(db, erased)

    facts = [channel_id for fact_id in fact_ids for channel_id in _erase_fact(db, fact_id)]
    summaries = db.execute(f"DELETE FROM summaries WHERE id IN {LIST}", [listed(erased["summaries"])]).rowcount
    db.execute(f"DELETE FROM fact_sources WHERE message_id IN {LIST}", [message_ids])
    sql = f"DELETE FROM messages WHERE id IN {LIST} RETURNING channel_id, author_id"
    messages = db.execute(sql, [message_ids]).fetchall()
    if whole:
        descent.discard(db, doomed)
    descent.prune(db, erased)
    if facts or summaries or messages:
        _count_erasure(db, {*filter(None, facts), *(channel_id for channel_id, _ in messages)})
    replies = sum(author_id is None for _, author_id in messages)
    return Receipt(messages=len(messages) - replies, replies=replies, summaries=summaries, facts=len(facts))


def _erase_fact(db: Database, fact_id: int) -> list[int | None]:
    """Delete a fact, if it exists, and return its channel. The one that it replaced takes its place in the history."""
    sql = "UPDATE facts SET replaces = (SELECT replaces FROM facts WHERE id = :id) WHERE replaces = :id"
    db.execute(sql, {"id": fact_id})
    return column(db, "DELETE FROM facts WHERE id = ? RETURNING channel_id", fact_id)


def _count_erasure(db: Database, channel_ids: Collection[int]) -> None:
    db.execute(f"UPDATE channels SET erasures = erasures + 1 WHERE id IN {LIST}", [listed(channel_ids)])
    counters.count_erasure(db)
