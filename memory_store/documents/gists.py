"""The gists of pages. A page is a run of passages, or of messages."""

import itertools
from collections.abc import Sequence
from typing import Literal

from memory_store.chat.rows import storable
from memory_store.database.connections import LIST, Database, Repository, listed, reads, value, writes

Kind = Literal["passage", "message"]


class Gists(Repository):
    @reads
    def of(self, db: Database, kind: Kind, ids: Sequence[int]) -> dict[int, tuple[int, str]]:
        """Map each of these passages or messages to the id and the text of its page's gist.

        A page counts only if all its sources are consecutive in `ids`, since a message can be read either with
        its thread or with its channel.
        """
        sql = f"""SELECT {kind}_id, id, text, (SELECT count(*) FROM gist_sources WHERE gist_id = gists.id)
                  FROM gist_sources JOIN gists ON id = gist_id WHERE {kind}_id IN {LIST}"""
        pages = {source: page for source, *page in db.execute(sql, [listed(ids)])}
        runs = [(page, list(run)) for page, run in itertools.groupby(ids, pages.get)]
        return {source: (page[0], page[1]) for page, run in runs if page and len(run) == page[2] for source in run}

    @writes
    def add(self, db: Database, kind: Kind, ids: Sequence[int], text: str) -> None:
        """Store a page's gist, replacing the pages that its sources were on. Do nothing if a source has gone."""
        if value(db, f"SELECT count(*) FROM {kind}s WHERE id IN {LIST}", listed(ids)) == len(ids):
            db.execute(f"DELETE FROM gist_sources WHERE {kind}_id IN {LIST}", [listed(ids)])  # and so their gists
            gist_id = value(db, "INSERT INTO gists (text) VALUES (?) RETURNING id", storable(text))
            sql = f"INSERT INTO gist_sources (gist_id, {kind}_id) SELECT ?, id FROM {kind}s WHERE id IN {LIST}"
            db.execute(sql, [gist_id, listed(ids)])
