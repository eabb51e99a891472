"""Listing stored messages without their text, to compare them with their platform's."""

from dataclasses import dataclass

from memory_store.database.connections import Database, Repository, reads


@dataclass(frozen=True, kw_only=True)
class StoredId:
    """What finds a stored message on its platform, and tells whether it has changed there."""

    id: str
    time: float
    thread: str | None
    link: str | None
    edited: float | None
    has_extras: bool  # files, previews or reactions, which change without an edit


class StoredIds(Repository):
    @reads
    def since(self, db: Database, channel_id: int, time: float) -> list[StoredId]:
        """List people's messages since a time, and the older ones that began their threads, oldest first."""
        sql = """SELECT external_id AS id, time, thread, link, edited, EXISTS (
                     SELECT 1 FROM attachments a WHERE a.channel_id = m.channel_id AND a.message_id = m.external_id
                 ) OR preview IS NOT NULL OR reactions IS NOT NULL AS has_extras
                 FROM messages m WHERE channel_id = :channel AND author_id IS NOT NULL AND external_id IN (
                     SELECT external_id FROM messages WHERE channel_id = :channel AND time >= :time
                     UNION SELECT thread FROM messages WHERE channel_id = :channel AND time >= :time)
                 ORDER BY time"""
        rows = db.query(sql, {"channel": channel_id, "time": time})
        return [StoredId(has_extras=bool(row.pop("has_extras")), **row) for row in rows]
