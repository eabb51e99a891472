"""Finding messages."""

from collections.abc import Collection

from sqlite_utils import Database

from memory_store import term_index
from memory_store.connections import Area, reads
from memory_store.records import Reach


class Search(Area):
    @reads
    def postings(self, db: Database, reach: Reach, terms: Collection[str]) -> list[list[int]]:
        """For each term, the messages that hold it."""
        return [
            [id_ for c in reach.channels for id_ in term_index.holding(db, "message", c.id, term)] for term in terms
        ]
