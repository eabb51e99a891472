"""The gists of pages. A page is a run of passages, or of messages."""

from collections.abc import Sequence
from typing import Literal

from memory_store.connections import LIST, Area, Database, listed, reads, value, writes
from memory_store.rows import storable

Kind = Literal["passage", "message"]


class Gists(Area):
    @reads
    def of(self, db: Database, kind: Kind, ids: Sequence[int]) -> dict[int, tuple[int, str]]:
        """For each source that is on a page, the id and the text of that page's gist."""
        sql = f"SELECT {kind}_id, id, text FROM gist_sources JOIN gists ON id = gist_id WHERE {kind}_id IN {LIST}"
        return {source: (id_, text) for source, id_, text in db.execute(sql, [listed(ids)])}

    @writes
    def add(self, db: Database, kind: Kind, ids: Sequence[int], text: str) -> None:
        """Nothing is stored if a source has gone, or has got onto another page meanwhile."""
        sql = f"""SELECT count(*) FROM {kind}s s WHERE id IN {LIST}
                  AND NOT EXISTS (SELECT 1 FROM gist_sources WHERE {kind}_id = s.id)"""
        if value(db, sql, listed(ids)) == len(ids):
            gist_id = value(db, "INSERT INTO gists (text) VALUES (?) RETURNING id", storable(text))
            sql = f"INSERT INTO gist_sources (gist_id, {kind}_id) SELECT ?, id FROM {kind}s WHERE id IN {LIST}"
            db.execute(sql, [gist_id, listed(ids)])
