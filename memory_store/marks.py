"""Named numbers that outlive a process."""

from sqlite_utils import Database

from memory_store.connections import Area, reads, value, writes


def get(db: Database, name: str) -> float | None:
    found: float | None = value(db, "SELECT value FROM marks WHERE name = ?", name)
    return found


def put(db: Database, name: str, number: float) -> None:
    db.execute(
        "INSERT INTO marks VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", [name, number]
    )


class Marks(Area):
    @reads
    def get(self, db: Database, name: str) -> float | None:
        return get(db, name)

    @writes
    def put(self, db: Database, name: str, number: float) -> None:
        put(db, name, number)
