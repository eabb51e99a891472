"""Erasing rows together with what was written from them. What does not descend from them is never touched."""

from collections.abc import Collection, Mapping, Set

from memory_store.chat import dialogues
from memory_store.database import counters
from memory_store.database.connections import LIST, Database, column, listed
from memory_store.derived import closed_tasks, links
from memory_store.erasure import descent, expiring, outdated
from memory_store.erasure.descent import Rows
from memory_store.erasure.repetition import ErasedText, words_in
from memory_store.records import Receipt

_TEXTS = {
    "messages": "text || coalesce(' ' || (SELECT arguments FROM reply_calls WHERE reply_id = messages.id), '')",
    "summaries": "text",
    "facts": "subject || ' ' || relation || ' ' || object || '. ' || sentence || ' ' || quotations",
    "notes": "text || ' ' || query",
}


def forget(db: Database, rows: Rows) -> Receipt:
    """Erase every descendant of some rows, and those of the rows that are messages, summaries, facts or notes."""
    outdated.release(db, "TRUE")
    found = descent.descendants(db, rows)
    return _erase(db, descent.merged(rows, found), found, whole=True)


def forget_notes(db: Database, note_ids: Collection[int]) -> Receipt:
    return forget(db, {"notes": note_ids}) if note_ids else Receipt()


def delete(
    db: Database, channel_id: int, texts: Mapping[int, str], now: float, successor: int | None = None
) -> Receipt:
    """Erase deleted or expired messages, with what read or repeats them. Their other descendants are left to expire.

    `texts` has each message's text by its id. After an edit, `successor` is the new version. Asking to forget that, or
    else the author, still reaches the descendants that are spared here.
    """
    if not texts:
        return Receipt()
    outdated.release(db, "TRUE")
    rows, ids = {"messages": list(texts)}, listed(texts)
    taught = forget_notes(db, descent.written_from(db, rows, "notes"))
    found = descent.descendants(db, rows)
    db.execute(f"DELETE FROM message_terms WHERE rowid IN {LIST}", [ids])
    own = _facts_and_summaries(db, rows)
    sql = f"""SELECT r.id FROM messages m JOIN messages r ON r.channel_id = m.channel_id AND r.reply_to = m.external_id
              WHERE m.id IN {LIST} AND +r.author_id IS NULL"""
    readers = {*column(db, sql, ids), *descent.written_from(db, {**rows, "facts": own["facts"]}, "messages")}
    expiring.add(db, found)
    doomed = descent.merged(rows, own, {"messages": readers}, _expired(db, now - expiring.WEEK))
    doomed["messages"] |= dialogues.replies_after(db, channel_id, texts, found["messages"] - doomed["messages"])
    others = {kind: each - doomed[kind] for kind, each in found.items()}
    doomed = descent.merged(doomed, _repeating(db, others, ErasedText(db, channel_id, texts.values())))
    sql = f"SELECT id, author_id FROM messages WHERE id IN {LIST} AND author_id IS NOT NULL"
    for message_id, author_id in db.execute(sql, [ids]).fetchall() if any(found.values()) else ():
        descent.hand_over(
            db, ("messages", message_id), ("messages", successor) if successor else ("members", author_id)
        )
    if successor:
        closed_tasks.hand_over(db, ids, successor)
        links.hand_over(db, ids, successor)
    return taught + _erase(db, doomed, found)


def expire(db: Database, until: float) -> Receipt:
    """Erase the spared descendants of deleted messages, up to a time."""
    return _erase(db, _expired(db, until), {})


def revise(db: Database, message_id: int, words: Set[str]) -> None:
    """After a small edit, erase a message's facts and summaries, replies that cite it, and what holds a changed word.

    Answers under way go on, and the database file is not rewritten for it.
    """
    rows = {"messages": [message_id]}
    forget_notes(db, _holding(db, "notes", descent.written_from(db, rows, "notes"), words))
    found = descent.descendants(db, rows)
    replies = reached_by_edit(db, message_id, words, found["messages"])
    reached = {"messages": replies, "facts": _holding(db, "facts", found["facts"], words)}
    erased = with_summaries(db, descent.merged(_facts_and_summaries(db, rows), reached), found)
    outdated.add(db, message_id, words, erased)
    db.execute("DELETE FROM gist_sources WHERE message_id = ?", [message_id])
    db.execute("UPDATE messages SET mined = FALSE WHERE id = ?", [message_id])
    _remove(db, erased)
    counters.count_discarded_text(db)


def reached_by_edit(db: Database, message_id: int, words: Set[str], reply_ids: Set[int]) -> set[int]:
    """Return those of some replies that cite a message, or hold a word that an edit of it changed."""
    citing = descent.citing(db, {"messages": [message_id]}, "messages").intersection(reply_ids)
    return citing | _holding(db, "messages", reply_ids, words)


def withdraw(db: Database, reply_ids: Collection[int]) -> None:
    """Erase replies, with the summaries that cover them."""
    if reply_ids:
        outdated.release(db, f"kind = 'messages' AND row_id IN {LIST}", listed(reply_ids))
        _erase(db, {"messages": reply_ids}, {})


def delete_passages(db: Database, item_id: int, passage_ids: Collection[int]) -> Receipt:
    """Erase the descendants that cite or repeat the passages which a new version of a document lacks."""
    outdated.release(db, "TRUE")
    rows = {"items": [item_id], "passages": list(passage_ids)}
    found = descent.descendants(db, rows)
    texts = column(db, f"SELECT text FROM passages WHERE id IN {LIST}", listed(passage_ids)) if found else []
    citing = {kind: descent.citing(db, rows, kind) for kind in descent.DERIVED}
    return _erase(db, descent.merged(citing, _repeating(db, found, ErasedText(db, None, texts))), found)


def _facts_and_summaries(db: Database, rows: Rows) -> Rows:
    """Return the facts that rest on some messages, and the summaries whose prompt held one."""
    return {"facts": descent.citing(db, rows, "facts"), "summaries": descent.written_from(db, rows, "summaries")}


def _expired(db: Database, until: float) -> Rows:
    """Return the spared descendants up to a time. A fact is drawn again with its batch, so that leaf goes too."""
    rows = expiring.take(db, until)
    sql = f"SELECT leaf_id FROM facts f JOIN messages m ON m.id = f.message_id WHERE f.id IN {LIST}"
    rows["summaries"].update(filter(None, column(db, sql, listed(rows["facts"]))))
    return rows


def _texts(db: Database, kind: str, ids: Collection[int]) -> list[tuple[int, str]]:
    return db.execute(f"SELECT id, {_TEXTS[kind]} FROM {kind} WHERE id IN {LIST}", [listed(ids)]).fetchall()


def _holding(db: Database, kind: str, ids: Collection[int], words: Set[str]) -> set[int]:
    return {id_ for id_, text in _texts(db, kind, ids if words else ()) if words & words_in(text)}


def _repeating(db: Database, rows: Rows, text: ErasedText) -> Rows:
    return {
        kind: {id_ for id_, each in _texts(db, kind, rows.get(kind, ())) if text.is_repeated_in(each)}
        for kind in descent.DERIVED
    }


def _erase(db: Database, doomed: Rows, descendants: Rows, *, whole: bool = False) -> Receipt:
    """Delete rows, with the summaries that cover them.

    `whole` if they include all their descendants, so that no chain through them need be kept.
    """
    receipt = _remove(db, with_summaries(db, doomed, descendants))
    if whole:
        descent.discard(db, doomed)
    if receipt != Receipt():
        counters.count_erasure(db)
    return receipt


def with_summaries(db: Database, doomed: Rows, descendants: Rows) -> Rows:
    """Return rows that are going, with the summaries that cover them and all that are above those."""
    leaves = {*doomed.get("summaries", ()), *descent.citing(db, {"messages": doomed.get("messages", ())}, "summaries")}
    # Another message may state an erased fact in its own right, so all its facts are drawn from it again.
    sql = f"SELECT id FROM facts WHERE message_id IN (SELECT message_id FROM facts WHERE id IN {LIST})"
    siblings = set(column(db, sql, listed(doomed.get("facts", ())))).intersection(descendants.get("facts", ()))
    doomed = descent.merged(doomed, {"facts": siblings})
    stating = f"SELECT message_id FROM fact_sources WHERE fact_id IN {LIST}"
    sql = f"UPDATE messages SET mined = FALSE WHERE id IN ({stating}) RETURNING leaf_id"
    leaves.update(set(column(db, sql, listed(doomed.get("facts", ())))).intersection(descendants.get("summaries", ())))
    return descent.merged(doomed, {"summaries": descent.with_ancestors(db, descent.with_extensions(db, leaves))})


def _remove(db: Database, rows: Rows) -> Receipt:
    def values(name: str, kind: str) -> list[int | None]:
        """Read before deleting, since a row that is hidden is on an earlier receipt."""
        ids = rows.get(kind)
        return column(db, f"SELECT {name} FROM {kind} WHERE id IN {LIST}", listed(ids)) if ids else []

    authors, facts = values("author_id", "messages"), values("channel_id", "facts")
    replies, summaries, notes = authors.count(None), values("id", "summaries"), values("id", "notes")
    tell_caches(db, set(filter(None, (*facts, *values("channel_id", "messages")))))
    mark_withdrawn(db, rows.get("messages", ()))
    for kind in ("facts", "summaries", "messages", "notes"):
        if rows.get(kind):
            delete_rows(db, kind, rows[kind])
    descent.prune(db, rows)
    return Receipt(len(authors) - replies, replies, len(summaries), len(facts), notes=len(notes))


def mark_withdrawn(db: Database, message_ids: Collection[int]) -> None:
    """Mark the questions whose replies are among some messages."""
    answered = f"SELECT channel_id, reply_to FROM messages WHERE id IN {LIST} AND +author_id IS NULL"
    sql = f"UPDATE questions SET withdrawn = TRUE WHERE (channel_id, external_id) IN ({answered})"
    db.execute(sql, [listed(message_ids)])


def delete_rows(db: Database, kind: str, ids: Collection[int]) -> None:
    if kind == "messages":
        for table in ("facts", "fact_sources"):  # only a hidden fact is left by now
            db.execute(f"DELETE FROM {table} WHERE message_id IN {LIST}", [listed(ids)])
    db.execute(f"DELETE FROM {kind} WHERE id IN {LIST}", [listed(ids)])


def tell_caches(db: Database, channel_ids: Collection[int]) -> None:
    db.execute(f"UPDATE channels SET erasures = erasures + 1 WHERE id IN {LIST}", [listed(channel_ids)])
