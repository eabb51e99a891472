"""The vectors of messages, and the messages that still lack one."""

from collections.abc import Mapping

from sqlite_utils import Database

from memory_store import marks
from memory_store.connections import Area, reads, value, writes


class Vectors(Area):
    @writes
    def use(self, db: Database, model: str) -> None:
        """If the model has changed, every message waits for a new vector."""
        if marks.get(db, f"embedding model {model}") is None:
            db.execute("DELETE FROM marks WHERE name LIKE 'embedding model %'")
            db.execute("INSERT OR IGNORE INTO unembedded SELECT message_id FROM vectors WHERE model != ?", [model])
            marks.put(db, f"embedding model {model}", self._clock())

    @reads
    def missing(self, db: Database, limit: int) -> dict[int, str]:
        """Texts by message id. The newest come first, so that a backlog does not hold up fresh talk."""
        sql = "SELECT id, text FROM unembedded JOIN messages ON id = message_id ORDER BY message_id DESC LIMIT ?"
        return dict(db.execute(sql, [limit]))

    @reads
    def count_missing(self, db: Database) -> int:
        return int(value(db, "SELECT count(*) FROM unembedded"))

    @writes
    def add(self, db: Database, model: str, vectors: Mapping[int, bytes]) -> None:
        """A message that was erased meanwhile gets none."""
        sql = """INSERT OR REPLACE INTO vectors (message_id, channel_id, model, vector)
                 SELECT id, channel_id, ?, ? FROM messages WHERE id = ?"""
        for message_id, vector in vectors.items():
            db.execute(sql, [model, vector, message_id])
            db.execute("DELETE FROM unembedded WHERE message_id = ?", [message_id])
