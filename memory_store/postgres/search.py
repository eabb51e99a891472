"""Comparing vectors in the database, so that no process has to hold a channel's."""

from memory_store.connections import Database, reads
from memory_store.search import Search, Similarities


class PostgresSearch(Search):
    compares_vectors = True

    async def similarities(self, channel_id: int, model: str, vector: bytes) -> Similarities:
        return await self._similarities(channel_id, model, vector)

    @reads
    def _similarities(self, db: Database, channel_id: int, model: str, vector: bytes) -> Similarities:
        """Compare a vector with all of a channel's. The scan is exact, since ranking needs every message's score."""
        sql = """SELECT array_agg(message_id), array_agg((1 - (vector <=> ?::halfvec))::real) FROM vectors
                 WHERE channel_id = ? AND model = ? AND vector_dims(vector) = ?"""
        ids, cosines = db.execute(sql, [db.vector(vector), channel_id, model, len(vector)]).fetchall()[0]
        return ids or [], cosines or []
