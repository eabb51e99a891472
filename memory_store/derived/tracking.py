"""Listing the facts that are decisions or tasks, and closing tasks."""

from collections import defaultdict
from collections.abc import Collection

from memory_store.database.connections import LIST, Database, Repository, column, listed, reads, value, writes
from memory_store.derived import closed_tasks
from memory_store.derived.facts import CURRENT, NEWEST, select_facts
from memory_store.records import Fact, ReadAccess
from memory_store.search import term_index


def _channels(access: ReadAccess) -> str:
    return listed(access.channel_ids)


def _latest_version(db: Database, fact_id: int) -> int:
    while later := value(db, "SELECT id FROM facts WHERE replaces = ?", fact_id):
        fact_id = later
    return fact_id


class Tracking(Repository):
    @reads
    def decisions(self, db: Database, access: ReadAccess, terms: Collection[str], limit: int) -> list[Fact]:
        """Return current decisions, newest first. With terms, return those that have the most of them.

        A decision also has the terms of its messages, and of what it replaced.
        """
        decided = f"channel_id IN {LIST} AND kind = 'decision'"
        if not terms:
            return select_facts(db, f"{decided} AND {CURRENT} {NEWEST}", _channels(access), limit)
        held: defaultdict[int, set[str]] = defaultdict(set)
        for channel_id in column(db, f"SELECT DISTINCT channel_id FROM facts WHERE {decided}", _channels(access)):
            for term in terms:
                rows = (listed(term_index.holding(db, index, channel_id, term)) for index in ("fact", "message"))
                sql = f"""SELECT id FROM facts WHERE id IN {LIST}
                          UNION SELECT fact_id FROM fact_sources WHERE message_id IN {LIST}"""
                for fact_id in column(db, sql, *rows):
                    held[_latest_version(db, fact_id)].add(term)
        found = column(db, f"SELECT id FROM facts WHERE id IN {LIST} AND kind = 'decision'", listed(held))
        most = max((len(held[id_]) for id_ in found), default=0)
        return select_facts(db, f"id IN {LIST} {NEWEST}", listed(i for i in found if len(held[i]) == most), limit)

    @reads
    def open_tasks(self, db: Database, access: ReadAccess, person_ids: Collection[str]) -> list[Fact]:
        """Return some people's open tasks: those with a date first, the earliest first, and then the newest."""
        sql = f"SELECT id FROM members WHERE channel_id IN {LIST} AND person_id IN {LIST}"
        owners = listed(f"@{id_}" for id_ in column(db, sql, _channels(access), listed(person_ids)))
        where = f"""channel_id IN {LIST} AND kind = 'task' AND subject_key IN {LIST} AND {CURRENT}
                    AND NOT {closed_tasks.CLOSED} ORDER BY due IS NULL, due, time DESC, id"""
        return select_facts(db, where, _channels(access), owners)

    @reads
    def task(self, db: Database, access: ReadAccess, fact_id: int) -> Fact | None:
        """Return a task, open or not, if it exists and may be read."""
        found = select_facts(db, f"id = ? AND kind = 'task' AND channel_id IN {LIST}", fact_id, _channels(access))
        return found[0] if found else None

    @writes
    def set_closed(self, db: Database, task: Fact, *, closed: bool) -> None:
        (closed_tasks.close if closed else closed_tasks.reopen)(db, task)
