"""Named numbers that are kept in the database."""

from memory_store.database.connections import Database, Executor, Repository, reads, value, writes


def get(db: Executor, name: str) -> float | None:
    found: float | None = value(db, "SELECT value FROM marks WHERE name = ?", name)
    return found


def put(db: Executor, name: str, number: float) -> None:
    sql = "INSERT INTO marks VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
    db.execute(sql, [name, number])


def increase(db: Executor, name: str) -> None:
    put(db, name, (get(db, name) or 0) + 1)


def count_erasure(db: Executor) -> None:
    """Count an erasure, so that the scrubber cleans its remains out of the files."""
    increase(db, "erasures")


def count_discarded_text(db: Executor) -> None:
    """Note that text was overwritten whose remains may wait for a day: an unkept question, or a small edit's."""
    increase(db, "discarded questions")


class Counters(Repository):
    @reads
    def get(self, db: Database, name: str) -> float | None:
        return get(db, name)

    @writes
    def increase(self, db: Database, name: str) -> None:
        increase(db, name)

    @writes
    def put(self, db: Database, name: str, number: float) -> None:
        put(db, name, number)
