"""Erasing a channel's or a person's rows, which may be too many to delete while other writes wait.

One short transaction hides them with all their descendants, and `removal.py` deletes them afterwards.
"""

from collections.abc import Collection

from memory_store.database import counters, hidden
from memory_store.database.connections import LIST, Database, column, listed
from memory_store.derived import links
from memory_store.erasure import cascade, descent, outdated
from memory_store.erasure.descent import Rows
from memory_store.records import Member, Receipt
from memory_store.search import analyser, term_index

# The small tables whose rows go with a hidden row. They go at once, since their triggers take other rows along.
DELETED = {
    "offer_sources": {"message_id": "messages", "summary_id": "summaries", "fact_id": "facts"},
    "offers": {"asker_id": "members"},
    "gist_sources": {"message_id": "messages"},
    "fact_links": {"message_id": "messages", "fact_id": "facts"},
    "due_turns": {"first_id": "messages", "extends": "summaries"},
    "closed_tasks": {"message_id": "messages"},
}


def forget_channel(db: Database, channel_id: int) -> Receipt:
    """Erase all of a channel's conversation, and what was written from it in other channels."""
    db, own = hidden.visible(db), ("channel_id = ?", channel_id)
    outdated.release(db, "TRUE")
    found = descent.descendants_of(db, dict.fromkeys((*descent.DERIVED, "members"), own))
    replies = hidden.hide(db, "messages", "author_id IS NULL AND channel_id + 0 = ?", channel_id)
    messages, summaries, facts = (hidden.hide(db, kind, *own) for kind in descent.DERIVED)
    _hide_members(db, *own)
    return Receipt(messages, replies, summaries, facts) + _hide_rest(db, channel_id, found, found)


def forget_member(db: Database, channel_id: int, member: Member, fact_ids: Collection[int]) -> Receipt:
    """Erase a member with their messages and some facts about them, and every descendant of those."""
    db, written = hidden.visible(db), ("author_id = ?", member.id)
    outdated.release(db, "TRUE")
    sources = {"members": ("id = ?", member.id), "messages": written, "facts": (f"id IN {LIST}", listed(fact_ids))}
    found = descent.descendants_of(db, sources)
    stating = column(db, f"SELECT message_id FROM fact_sources WHERE fact_id IN {LIST}", listed(fact_ids))
    receipt = Receipt(hidden.hide(db, "messages", *written))
    # While others' messages name them, the membership stays, so that no fact about them is drawn from those.
    if term_index.unsaid(db, channel_id, name := analyser.terms(member.name)) == set(name):
        _hide_members(db, "id = ?", member.id)
    receipt += _hide_rest(db, channel_id, descent.merged(found, {"facts": fact_ids}), found)
    links.release(db, stating)  # since those facts are not drawn again
    return receipt


def _hide_members(db: Database, where: str, given: object) -> None:
    db.execute(
        f"UPDATE questions SET asker_id = NULL WHERE asker_id IN (SELECT id FROM members WHERE {where})", [given]
    )
    hidden.hide(db, "members", where, given)
    aside = f"person_id = {hidden.SET_ASIDE}, label_key = {hidden.SET_ASIDE}"
    db.execute(f"UPDATE members SET {aside}, name = '', label = '' WHERE {where}", [given])


def _hide_rest(db: Database, channel_id: int, doomed: Rows, descendants: Rows) -> Receipt:
    """Hide some rows and the summaries that cover them. Then delete what goes at once with any hidden row."""
    these = f"id IN {LIST}"

    def shown(kind: str, rows: Rows, name: str = "id") -> list[int]:
        return column(db, f"SELECT DISTINCT {name} FROM {kind} WHERE {these}", listed(rows.get(kind, ())))

    rows = cascade.with_summaries(db, {kind: shown(kind, doomed) for kind in descent.DERIVED}, descendants)
    elsewhere = (*shown("messages", rows, "channel_id"), *shown("facts", rows, "channel_id"))
    cascade.tell_caches(db, {channel_id, *filter(None, elsewhere)})
    cascade.mark_withdrawn(db, rows["messages"])
    replies, summaries, facts = (hidden.hide(db, kind, these, listed(rows[kind])) for kind in descent.DERIVED)
    taught = {"notes": doomed.get("notes", ())}
    if notes := db.execute(f"DELETE FROM notes WHERE {these}", [listed(taught["notes"])]).rowcount:
        counters.count_erasure(db)
    descent.discard(db, taught)
    _hide_records(db, doomed)
    _delete_dependants(db)
    return Receipt(0, replies, summaries, facts, notes=notes)


def _hide_records(db: Database, rows: Rows) -> None:
    """List the rows that exist only as links in a chain of descent, so that their records are deleted too."""
    for kind in (*descent.DERIVED, "earlier"):
        gone = set(rows.get(kind, ()))
        if kind in descent.DERIVED:
            gone -= set(column(hidden.unfiltered(db), f"SELECT id FROM {kind} WHERE id IN {LIST}", listed(gone)))
        sql = f"INSERT INTO hidden SELECT DISTINCT kind, row_id FROM descent WHERE kind = ? AND row_id IN {LIST}"
        db.execute(f"{sql} ON CONFLICT DO NOTHING", [kind, listed(gone)])


def _delete_dependants(db: Database) -> None:
    for table, columns in DELETED.items():
        goes = " OR ".join(hidden.is_hidden(kind, f"{table}.{name}") for name, kind in columns.items())
        db.execute(f"DELETE FROM {table} WHERE {goes}")
    db.execute(f"DELETE FROM fact_links WHERE kind = 'repeats' AND {hidden.is_hidden('facts', 'by_id')}")
    db.execute(f"UPDATE closed_tasks SET fact_id = NULL WHERE {hidden.is_hidden('facts', 'fact_id')}")
