"""What is to be said once, by whichever process comes first."""

from memory_store.connections import Database, Repository, writes


class Notices(Repository):
    @writes
    def claim(self, db: Database, name: str, until: float) -> bool:
        """Whether it is yet to be said. From now until a time, it is not."""
        db.execute("DELETE FROM notices WHERE until <= ?", [self._clock()])
        return bool(db.execute("INSERT INTO notices VALUES (?, ?) ON CONFLICT DO NOTHING", [name, until]).rowcount)

    @writes
    def release(self, db: Database, name: str) -> None:
        db.execute("DELETE FROM notices WHERE name = ?", [name])
