"""The facts that were drawn from documents, and the reports on them."""

import json
from collections.abc import Collection, Sequence

from memory_store.chat.rows import intact, storable
from memory_store.database import counters
from memory_store.database.connections import LIST, Database, Repository, listed, reads, value, writes
from memory_store.documents.passages import select_passages
from memory_store.evidence import Evidence
from memory_store.records import Entity, LibraryScope, NewFact, Passage, Relation, Report

_UNREAD = "coalesce(graph, '') != 'done'"


class Graph(Repository):
    @reads
    def backlog(self, db: Database, scope: LibraryScope) -> list[tuple[int, int]]:
        """Count, for each document, the passages that have not been read for facts, and their characters."""
        sql = f"""SELECT count(*), sum(length(text)) FROM passages
                 WHERE shelf_id = ? AND {_UNREAD} GROUP BY item_id"""
        return db.execute(sql, [scope.id]).fetchall()

    @writes
    def request(self, db: Database, scope: LibraryScope) -> None:
        """Request a graph of a scope's present passages. Later ones wait for another request."""
        db.execute("UPDATE passages SET graph = 'wanted' WHERE shelf_id = ? AND graph IS NULL", [scope.id])
        db.execute("UPDATE shelves SET graph_wanted = TRUE WHERE id = ?", [scope.id])

    @reads
    def requested(self, db: Database) -> list[LibraryScope]:
        sql = "SELECT id, platform, workspace, channel_id FROM shelves WHERE graph_wanted"
        return [LibraryScope(*row) for row in db.execute(sql)]

    @writes
    def built(self, db: Database, scope: LibraryScope) -> None:
        sql = "SELECT 1 FROM passages WHERE shelf_id = shelves.id AND graph = 'wanted'"
        db.execute(f"UPDATE shelves SET graph_wanted = EXISTS ({sql}) WHERE id = ?", [scope.id])

    @reads
    def wanted(self, db: Database, scope: LibraryScope, limit: int) -> list[Passage]:
        where = "p.shelf_id = ? AND graph = 'wanted' ORDER BY item_id, position LIMIT ?"
        return select_passages(db, where, scope.id, limit)

    @reads
    def unread(self, db: Database, passage_ids: Collection[int]) -> list[Passage]:
        where = f"p.id IN {LIST} AND {_UNREAD} ORDER BY item_id, position"
        return select_passages(db, where, listed(passage_ids))

    @writes
    def set_aside(self, db: Database, passage_ids: Collection[int]) -> None:
        db.execute(f"UPDATE passages SET graph = NULL WHERE id IN {LIST} AND graph = 'wanted'", [listed(passage_ids)])

    @writes
    def add(self, db: Database, passage_ids: Collection[int], facts: Sequence[NewFact]) -> None:
        """Store facts that quote passages. Do nothing if a passage has gone, or was read meanwhile."""
        these = f"id IN {LIST} AND {_UNREAD}"
        if value(db, f"SELECT count(*) FROM passages WHERE {these}", listed(passage_ids)) != len(passage_ids):
            return
        db.execute(f"UPDATE passages SET graph = 'done' WHERE {these}", [listed(passage_ids)])
        sql = """INSERT INTO facts (subject, subject_key, relation, object, object_key, sentence, quotations, time,
                     passage_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        for fact in (fact for n, fact in enumerate(facts) if fact not in facts[:n]):
            subject, object_ = fact.subject, fact.object
            quoted = json.dumps([fact.quotations[fact.source_id]], ensure_ascii=False)
            texts = (subject.name, subject.key, fact.relation, object_.name, object_.key, fact.sentence, quoted)
            db.execute(sql, [*map(storable, texts), self._clock(), fact.source_id])

    @reads
    def relations(self, db: Database, scopes: Sequence[LibraryScope]) -> list[Relation]:
        sql = f"""SELECT f.id, subject_key, subject, relation, object_key, object, sentence, p.id, item_id, report_id,
                      s.channel_id
                  FROM passages p JOIN facts f ON passage_id = p.id JOIN shelves s ON s.id = shelf_id
                  WHERE shelf_id IN {LIST} ORDER BY f.id"""
        rows = db.execute(sql, [listed(scope.id for scope in scopes)])
        return [Relation(row[0], Entity(*row[1:3]), row[3], Entity(*row[4:6]), *row[6:]) for row in rows]

    @writes
    def report(self, db: Database, fact_ids: Collection[int], title: str, text: str) -> None:
        """Store a report on some facts, replacing the reports that covered any of them."""
        if not intact(db, Evidence(facts=set(fact_ids))):
            return
        ids = listed(fact_ids)
        sql = f"DELETE FROM reports WHERE id IN (SELECT report_id FROM facts WHERE id IN {LIST})"
        if db.execute(sql, [ids]).rowcount:
            counters.count_erasure(db)
        sql = "INSERT INTO reports (title, text) VALUES (?, ?) RETURNING id"
        report_id = value(db, sql, storable(title), storable(text))
        db.execute(f"UPDATE facts SET report_id = ? WHERE id IN {LIST}", [report_id, ids])

    @reads
    def reports(self, db: Database, ids: Sequence[int]) -> list[Report]:
        """Return the reports that exist, in the order given."""
        rows = db.execute(f"SELECT id, title, text FROM reports WHERE id IN {LIST}", [listed(ids)])
        found = {row[0]: Report(*row) for row in rows}
        return [found[id_] for id_ in ids if id_ in found]
