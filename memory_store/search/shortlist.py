"""Choosing the messages worth ranking by the keyword index alone, for a question that cannot wait for all to load."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence

from memory_store.database.connections import LIST, Database, column, listed
from memory_store.search import term_index

_MATCHES = 100
_AROUND = 8  # messages of a match's conversation, on each side
_LATEST = 1000  # they also show the ranking how rare a word is
_NEIGHBOURS = """SELECT n.message_id FROM conversation_index c JOIN conversation_index n USING (conversation)
    WHERE c.message_id = ? AND n.id {} c.id ORDER BY n.id {} LIMIT ?"""


def by_channel(db: Database, channel_ids: Sequence[int], terms: Sequence[str]) -> dict[int, set[int]]:
    """Return the ids of the best matches with their neighbours, of what states the best facts, and of the latest."""
    ids = set(matches := _best(db, "message", channel_ids, terms))
    for id_ in matches:
        for side in (("<", "DESC"), (">", "ASC")):
            ids.update(column(db, _NEIGHBOURS.format(*side), id_, _AROUND))
    facts = listed(_best(db, "fact", channel_ids, terms))
    ids.update(column(db, f"SELECT message_id FROM facts WHERE id IN {LIST} AND message_id IS NOT NULL", facts))
    for channel_id in channel_ids:
        sql = "SELECT id FROM messages WHERE channel_id = ? ORDER BY id DESC LIMIT ?"
        ids.update(column(db, sql, channel_id, math.ceil(_LATEST / len(channel_ids))))
    found = defaultdict[int, set[int]](set)
    sql = f"SELECT channel_id, id FROM messages WHERE id IN {LIST} AND +author_id IS NOT NULL"
    for channel_id, id_ in db.execute(sql, [listed(ids)]).fetchall():
        found[channel_id].add(id_)
    return found


def _best(db: Database, index: term_index.Index, channel_ids: Sequence[int], terms: Sequence[str]) -> list[int]:
    """Return the rows with the most and the rarest terms. Of equals, the newest."""
    holders = [term_index.anywhere(db, index, channel_ids, term) for term in terms]
    scores, total = defaultdict[int, float](float), sum(map(len, holders))
    for ids in filter(None, holders):
        rarity = math.log1p(total / len(ids))
        for id_ in ids:
            scores[id_] += rarity
    return [id_ for _, id_ in heapq.nlargest(_MATCHES, zip(scores.values(), scores, strict=True))]
