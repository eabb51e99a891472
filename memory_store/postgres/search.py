"""Comparing vectors in the database, so that no process has to hold a channel's."""

from collections.abc import Sequence

from memory_store.database.connections import LIST, Database, listed, reads
from memory_store.search.message_search import Search, Similarities


class PostgresSearch(Search):
    compares_vectors = True

    async def similarities(self, channel_ids: Sequence[int], model: str, vector: bytes) -> Similarities:
        return await self._similarities(channel_ids, model, vector)

    @reads
    def _similarities(self, db: Database, channel_ids: Sequence[int], model: str, vector: bytes) -> Similarities:
        """Compare a vector with all of some channels'. The scan is exact, since ranking needs every message's score."""
        sql = f"""SELECT array_agg(message_id), array_agg((1 - (vector <=> ?::halfvec))::real) FROM vectors
                 WHERE channel_id IN {LIST} AND model = ? AND vector_dims(vector) = ?"""
        ids, cosines = db.execute(sql, [db.vector(vector), listed(channel_ids), model, len(vector)]).fetchall()[0]
        return ids or [], cosines or []
