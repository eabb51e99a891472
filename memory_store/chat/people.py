"""What each person has chosen for themselves, across all the channels of a platform."""

from memory_store.database.connections import Database, Repository, reads, value, writes


class People(Repository):
    @reads
    def wants_my_channels(self, db: Database, platform: str, person_id: str) -> bool:
        return bool(
            value(db, "SELECT my_channels FROM people WHERE platform = ? AND person_id = ?", platform, person_id)
        )

    @writes
    def set_my_channels(self, db: Database, platform: str, person_id: str, on: bool) -> None:
        sql = """INSERT INTO people VALUES (?, ?, ?)
                 ON CONFLICT (platform, person_id) DO UPDATE SET my_channels = excluded.my_channels"""
        db.execute(sql, [platform, person_id, on])

    @writes
    def introduce(self, db: Database, platform: str, person_id: str) -> bool:
        """Note that a person has been told of `my_channels`, and return whether that is the first time."""
        sql = "INSERT INTO people VALUES (?, ?, FALSE) ON CONFLICT DO NOTHING"
        return bool(db.execute(sql, [platform, person_id]).rowcount)
