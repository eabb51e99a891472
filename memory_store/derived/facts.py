"""Facts with their sources and their history."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, zip_longest

from memory_store.chat import admission
from memory_store.chat.rows import storable
from memory_store.database.connections import LIST, Database, Repository, column, listed, reads, value, writes
from memory_store.derived import closed_tasks, links
from memory_store.derived.fact_rows import NEWEST, current_among, ranked, select_facts
from memory_store.derived.nearest import nearest, source_vectors
from memory_store.erasure import descent
from memory_store.evidence import Evidence
from memory_store.records import Channel, Fact, Link, NewFact, ReadAccess
from memory_store.search import analyser, term_index


def add_facts(db: Database, channel: Channel, facts: Sequence[NewFact], prompt: Evidence) -> None:
    """Store the facts that were drawn from a prompt, to be linked later. They descend from it, and cite their own."""
    for fact in [fact for fact in facts if _may_store(db, channel, fact) and not _drawn_before(db, fact)]:
        original = _in_the_same_words(db, channel.id, fact)
        fact_id = _insert(db, channel.id, fact)
        own = {"messages": list(fact.quotations)}
        descent.record(db, "facts", fact_id, descent.merged(prompt.rows, own), cited=own)
        if original:
            links.add(db, [Link("repeats", (original, fact_id))])
            db.execute("UPDATE facts SET unlinked = FALSE WHERE id = ?", [fact_id])


def _may_store(db: Database, channel: Channel, fact: NewFact) -> bool:
    """Whether a fact may be stored: not if it is about somebody who opted out, or had that time erased."""
    time = value(db, "SELECT time FROM messages WHERE id = ?", fact.source_id)
    for key in (fact.subject.key, fact.object.key):
        if key.startswith("@"):
            person_id = value(db, "SELECT person_id FROM members WHERE id = ?", key[1:])
            if person_id is None or admission.blackouts(db, channel, person_id, time):
                return False
    return True


def _drawn_before(db: Database, fact: NewFact) -> bool:
    """Whether an earlier reading left facts that the same message states, and that rest on all that this one does."""
    sql = "SELECT s.message_id FROM facts f JOIN fact_sources s ON s.fact_id = f.id WHERE f.message_id = ?"
    return set(fact.quotations) <= set(column(db, sql, fact.source_id))


def _in_the_same_words(db: Database, channel_id: int, fact: NewFact) -> int | None:
    """Return a fact that a new one repeats letter for letter, and that nothing has replaced or closed."""
    sql = """SELECT id FROM facts f WHERE channel_id = ? AND kind = ? AND subject_key = ? AND sentence = ?
                 AND object_key = ? AND coalesce(due, '') = ? AND kind != 'done'
                 AND NOT EXISTS (SELECT 1 FROM fact_links WHERE fact_id = f.id)
                 AND NOT EXISTS (SELECT 1 FROM closed_tasks WHERE fact_id = f.id)"""
    same = (fact.kind, fact.subject.key, storable(fact.sentence), fact.object.key, str(fact.due or ""))
    fact_id: int | None = value(db, sql, channel_id, *same)
    return fact_id


def _insert(db: Database, channel_id: int, fact: NewFact) -> int:
    texts = [storable(text) for text in (fact.subject.name, fact.relation, fact.object.name, fact.sentence)]
    quotations = json.dumps([storable(text) for text in fact.quotations.values()], ensure_ascii=False)
    sql = """INSERT INTO facts (channel_id, subject, relation, object, sentence, subject_key, object_key, kind, due,
                 quotations, unlinked, time, message_id)
             SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, TRUE, time, id FROM messages WHERE id = ? RETURNING id"""
    details = (fact.kind, fact.due.isoformat() if fact.due else None, quotations, fact.source_id)
    fact_id: int = value(db, sql, channel_id, *texts, fact.subject.key, fact.object.key, *details)
    for message_id in fact.quotations:
        db.execute("INSERT INTO fact_sources VALUES (?, ?)", [fact_id, message_id])
    if fact.kind == "task":
        closed_tasks.close_if_redrawn(db, fact_id, fact)
    term_index.add(db, "fact", fact_id, channel_id, " ".join(texts))
    return fact_id


def _first_current(db: Database, access: ReadAccess, best: Sequence[int], limit: int) -> list[Fact]:
    channels, current = access.channel_ids, list[int]()
    for ids in (best[:limit], best[limit : limit * 4], best[limit * 4 : limit * 25]):
        if ids and len(current) < limit:  # the rest are read only to stand in for those that are hidden
            current += filter(current_among(db, channels, ids).__contains__, ids)
    found = {fact.id: fact for fact in select_facts(db, channels, f"id IN {LIST}", listed(current[:limit]))}
    return [found[id_] for id_ in current[:limit]]


class Facts(Repository):
    @reads
    def about(
        self, db: Database, access: ReadAccess, keys: Collection[str], limit: int, relation: str | None = None
    ) -> list[Fact]:
        """Return the current facts with one of these entities at either end, newest first."""
        touching = " UNION ".join(
            f"SELECT id FROM facts WHERE channel_id IN {LIST} AND {side}_key IN {LIST}"
            for side in ("subject", "object")
        )
        scope = (listed(access.channel_ids), listed(keys))
        where = f"id IN ({touching}) AND relation = coalesce(?, relation) AND is_current {NEWEST}"
        return select_facts(db, access.channel_ids, where, *scope, *scope, relation, limit)

    @reads
    def matching(self, db: Database, access: ReadAccess, text: str, limit: int) -> list[Fact]:
        """Return current facts, ranked by the terms that they share with a text. Rare terms count for more."""
        postings = (term_index.anywhere(db, "fact", access.channel_ids, term) for term in analyser.terms(text))
        return _first_current(db, access, ranked(postings), limit)

    @reads
    def best(self, db: Database, access: ReadAccess, postings: Iterable[Sequence[int]], limit: int) -> list[Fact]:
        """Return what `matching` does, for a caller that knows which facts hold each term."""
        return _first_current(db, access, ranked(postings), limit)

    @reads
    def resting_on(
        self,
        db: Database,
        access: ReadAccess,
        message_ids: Sequence[int],
        postings: Iterable[Sequence[int]],
        limit: int,
    ) -> list[Fact]:
        """Return the latest state of the facts that some messages state or close.

        They are ranked by the order of the messages, and by a question's terms, whose `postings` are as for `best`.
        """
        place = {id_: n for n, id_ in enumerate(dict.fromkeys(message_ids))}
        sql = f"""SELECT message_id, fact_id FROM fact_sources WHERE message_id IN {LIST}
                  UNION SELECT message_id, fact_id FROM fact_links WHERE message_id IN {LIST} AND kind = 'closes'"""
        rows = sorted((place[said], id_) for said, id_ in db.execute(sql, [listed(place)] * 2))
        found = dict.fromkeys(id_ for _, id_ in rows)
        by_words = ranked([id_ for id_ in holders if id_ in found] for holders in postings) if found else []
        versions = {id_: [id_] for turn in zip_longest(found, by_words) for id_ in turn if id_}
        sql = f"SELECT fact_id, by_id FROM fact_links WHERE fact_id IN {LIST} AND kind != 'closes' ORDER BY by_id"
        for id_, later in db.execute(sql, [listed(versions)]):
            versions[id_].append(later)
        return _first_current(db, access, list(dict.fromkeys(chain(*versions.values()))), limit)

    @reads
    def history(self, db: Database, access: ReadAccess, facts: Sequence[Fact], depth: int) -> dict[int, list[Fact]]:
        """Return, for each fact, those that it replaced and that may be read, latest first."""
        channels = access.channel_ids
        where = f"""id IN (SELECT fact_id FROM fact_links WHERE by_id = ? AND kind = 'replaces')
                    AND channel_id + 0 IN {LIST} AND NOT EXISTS (
                        SELECT 1 FROM fact_links l WHERE fact_id = f.id AND l.kind = 'repeats'
                            AND l.channel_id IN {LIST}) {NEWEST}"""
        scope = (listed(channels), listed(channels), depth)
        return {f.id: select_facts(db, channels, where, f.id, *scope) if f.has_history else [] for f in facts}

    @reads
    def latest(self, db: Database, channel_id: int, limit: int, readable: Collection[int] = ()) -> list[Fact]:
        """Return a channel's facts, newest first, that are current for a reader of it and of some other channels."""
        return select_facts(db, {channel_id, *readable}, f"channel_id = ? AND is_current {NEWEST}", channel_id, limit)

    @reads
    def unlinked(self, db: Database, channel_id: int | None = None) -> dict[int, int]:
        """Count, by channel, the facts that wait to be linked."""
        sql = """SELECT channel_id, count(*) FROM facts WHERE unlinked AND channel_id = coalesce(?, channel_id)
                 GROUP BY channel_id"""
        return dict(db.execute(sql, [channel_id]).fetchall())

    @reads
    def to_link(self, db: Database, channel: Channel, limit: int) -> list[Fact]:
        """Return a channel's oldest facts that wait to be linked."""
        return select_facts(
            db, [channel.id], "unlinked AND channel_id = ? ORDER BY time, id LIMIT ?", channel.id, limit
        )

    @reads
    def source_vectors(self, db: Database, channel: Channel, model: str) -> list[tuple[int, bytes]]:
        return source_vectors(db, channel, model)

    @reads
    def nearest(self, db: Database, channel: Channel, new: Mapping[Fact, Sequence[int]]) -> dict[Fact, list[Fact]]:
        return nearest(db, channel, new)

    @writes
    def link(self, db: Database, fact_ids: Collection[int], found: Sequence[Link] = ()) -> None:
        """Store the links that were found for some facts, which then wait no more. A second time changes nothing."""
        waiting = set(column(db, f"SELECT id FROM facts WHERE id IN {LIST} AND unlinked", listed(fact_ids)))
        links.add(db, [link for link in found if not waiting.isdisjoint(link.ends)])
        db.execute(f"UPDATE facts SET unlinked = FALSE WHERE id IN {LIST}", [listed(waiting)])
        links.release(db, column(db, f"SELECT message_id FROM fact_sources WHERE fact_id IN {LIST}", listed(waiting)))
