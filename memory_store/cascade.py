"""Erasing messages together with everything that was derived from them."""

from collections.abc import Collection

from memory_store import counters, term_index
from memory_store.connections import LIST, Database, column, listed
from memory_store.records import Receipt


def erase(
    db: Database,
    channel_id: int,
    message_ids: Collection[int],
    words: Collection[str] = (),
    facts: Collection[int] = (),
) -> Receipt:
    """Erase messages of one channel. `words` and `facts` go with them, though no message holds them.

    Recorded sources do not catch everything: a reply may repeat a word that it read in a summary, or in
    another reply. So whatever holds a term that only the erased messages had is erased as well.
    """
    if not (message_ids or words or facts):
        return Receipt()
    ids = listed(message_ids)
    words = {*words, *term_index.terms_of(db, message_ids)}
    db.execute(f"DELETE FROM message_terms WHERE rowid IN {LIST}", [ids])
    orphans = term_index.unsaid(db, channel_id, words)

    def repeating(index: term_index.Index) -> set[int]:
        return {row for term in orphans for row in term_index.holding(db, index, channel_id, term)}

    replies = repeating("reply").union(
        column(db, f"SELECT reply_id FROM reply_sources WHERE message_id IN {LIST}", ids)
    )
    derived = repeating("fact").union(column(db, f"SELECT fact_id FROM fact_sources WHERE message_id IN {LIST}", ids))
    to_delete = listed({*message_ids, *replies})

    # Another source of an erased fact may state it independently, so facts are extracted from it again.
    sources = f"SELECT message_id FROM fact_sources WHERE fact_id IN {LIST}"
    leaves = column(db, f"UPDATE messages SET mined = FALSE WHERE id IN ({sources}) RETURNING leaf_id", listed(derived))
    leaves += column(db, f"SELECT leaf_id FROM messages WHERE id IN {LIST}", to_delete)

    fact_count = _erase_facts(db, derived.union(facts))
    summary_count = _erase_summaries(db, repeating("summary").union(filter(None, leaves)))
    authors = column(db, f"DELETE FROM messages WHERE id IN {LIST} RETURNING author_id", to_delete)
    _erased_in(db, channel_id)
    own = authors.count(None)
    return Receipt(messages=len(authors) - own, replies=own, summaries=summary_count, facts=fact_count)


def erase_channel(db: Database, channel_id: int) -> Receipt:
    """Erase all of a channel's conversation. No word needs tracing, since nothing is left to repeat it."""
    facts = db.execute("DELETE FROM facts WHERE channel_id = ?", [channel_id]).rowcount
    summaries = db.execute("DELETE FROM summaries WHERE channel_id = ?", [channel_id]).rowcount
    sql = """SELECT DISTINCT s.reply_id FROM messages m JOIN reply_sources s ON s.message_id = m.id
             JOIN messages r ON r.id = s.reply_id WHERE m.channel_id = ? AND r.channel_id != m.channel_id"""
    elsewhere = erase(db, channel_id, column(db, sql, channel_id))
    replies = db.execute("DELETE FROM messages WHERE channel_id = ? AND author_id IS NULL", [channel_id]).rowcount
    messages = db.execute("DELETE FROM messages WHERE channel_id = ?", [channel_id]).rowcount
    db.execute("DELETE FROM members WHERE channel_id = ?", [channel_id])
    _erased_in(db, channel_id)
    return Receipt(messages, replies, summaries, facts) + elsewhere


def _erased_in(db: Database, channel_id: int) -> None:
    db.execute("UPDATE channels SET erasures = erasures + 1 WHERE id = ?", [channel_id])
    counters.count_erasure(db)


def _erase_facts(db: Database, fact_ids: Collection[int]) -> int:
    for fact_id in fact_ids:
        # Close the gap in its history. If it was current, the one that it replaced is current again.
        sql = "UPDATE facts SET replaces = (SELECT replaces FROM facts WHERE id = :id) WHERE replaces = :id"
        db.execute(sql, {"id": fact_id})
        db.execute("DELETE FROM facts WHERE id = ?", [fact_id])
    return len(fact_ids)


def _erase_summaries(db: Database, summary_ids: Collection[int]) -> int:
    """Delete summaries and their ancestors. Their messages and children wait to be summarised again."""
    sql = f"""WITH RECURSIVE upwards (id) AS (
                  SELECT id FROM summaries WHERE id IN {LIST}
                  UNION SELECT parent_id FROM summaries JOIN upwards USING (id) WHERE parent_id IS NOT NULL)
              SELECT id FROM upwards"""
    nodes = column(db, sql, listed(summary_ids))
    db.execute(f"DELETE FROM summaries WHERE id IN {LIST}", [listed(nodes)])
    return len(nodes)
