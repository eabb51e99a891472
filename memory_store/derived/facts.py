"""Facts with their sources and their history."""

import heapq
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date

from memory_store.chat import admission
from memory_store.chat.rows import select_messages, storable
from memory_store.database.connections import LIST, Database, Repository, column, listed, reads, value
from memory_store.derived import closed_tasks
from memory_store.erasure import descent
from memory_store.evidence import Evidence
from memory_store.records import Channel, Entity, Fact, NewFact, ReadAccess
from memory_store.search import analyser, term_index

CURRENT = "NOT EXISTS (SELECT 1 FROM facts later WHERE later.replaces = f.id)"
_OWN_WORDS = 2  # that a model may use to join a fact's words, such as "decided"
NEWEST = "ORDER BY time DESC, id DESC LIMIT ?"


def _shown(side: str) -> str:
    """Return SQL for a subject's or object's key and name. A member has their present name, not the stated one."""
    id_ = f"CAST(CASE WHEN {side}_key LIKE '@%' THEN substr({side}_key, 2) END AS BIGINT)"
    member = f"SELECT label FROM members WHERE id = {id_}"
    return f"{side}_key, coalesce(({member}), {side})"


def select_facts(db: Database, where: str, *parameters: object) -> list[Fact]:
    sql = f"""SELECT id, {_shown("subject")}, relation, {_shown("object")}, sentence, replaces, {CURRENT},
                  kind, due, {closed_tasks.CLOSED}, message_id
              FROM facts f WHERE {where}"""
    rows = db.execute(sql, parameters).fetchall()
    said = {m.id: m for m in select_messages(db, f"m.id IN {LIST}", listed(row[-1] for row in rows))}
    facts = []
    for id_, s_key, s_name, relation, o_key, o_name, sentence, replaces, current, kind, due, closed, message_id in rows:
        subject, object_ = Entity(s_key, s_name), Entity(o_key, o_name)
        state = (bool(current), kind, date.fromisoformat(due) if due else None, bool(closed))
        facts.append(Fact(id_, subject, relation, object_, sentence, said[message_id], replaces, *state))
    return facts


def add_facts(db: Database, channel: Channel, facts: Sequence[NewFact], prompt: Evidence) -> None:
    """Store the facts that were drawn from a prompt. One that is known already only gains its new sources."""
    stored: dict[NewFact, int] = {}
    read = _terms_of(db, prompt) if facts else {}
    for fact in facts:
        if _may_store(db, channel, fact):
            replaces = stored.get(fact.replaces) if isinstance(fact.replaces, NewFact) else fact.replaces
            own = [fact.statement.id, *fact.support]
            if fact.kind == "done" and not value(db, f"SELECT 1 FROM facts f WHERE id = ? AND {CURRENT}", replaces):
                continue
            fact_id = _drawn_before(db, fact, stored.values()) or _restated(db, channel.id, fact, replaces)
            if not fact_id:
                fact_id = _insert(db, channel.id, fact, replaces)
                sources, cited = _written_from(fact, own, read), own
                if fact.kind == "done" and replaces:  # it has its task's words, so it goes with that
                    cited = own + column(db, "SELECT message_id FROM fact_sources WHERE fact_id = ?", replaces)
                    sources = descent.merged(sources, {"facts": [replaces], "messages": cited})
                descent.record(db, "facts", fact_id, sources, cited={"messages": cited})
            stored[fact] = fact_id
            for message_id in own:
                db.execute("INSERT INTO fact_sources VALUES (?, ?) ON CONFLICT DO NOTHING", [fact_id, message_id])


def _terms_of(db: Database, prompt: Evidence) -> dict[tuple[str, int], set[str]]:
    """Return the terms of each message and known fact of a prompt, by kind and id."""
    messages = select_messages(db, f"m.id IN {LIST}", listed(prompt.messages))
    texts = {("messages", m.id): f"{m.speaker} {m.text}" for m in messages}
    known = select_facts(db, f"id IN {LIST}", listed(prompt.facts))
    texts |= {("facts", fact.id): f"{fact.subject.name} {fact.object.name}" for fact in known}
    return {row: set(analyser.terms(text)) for row, text in texts.items()}


def _written_from(fact: NewFact, own: Sequence[int], read: Mapping[tuple[str, int], set[str]]) -> descent.Rows:
    """Return a fact's own messages, and whatever else in its prompt may have given it words that those lack.

    With the whole prompt, each fact would descend from the known ones before it, and forgetting one would erase all.
    """
    words = set(analyser.terms(f"{fact.relation} {fact.object.name} {fact.sentence}"))
    words = words.difference(analyser.terms(fact.subject.name), *(read.get(("messages", id_), ()) for id_ in own))
    may_paraphrase = sum(word.isalpha() for word in words.difference(*read.values())) > _OWN_WORDS
    sources = {"messages": set(own), "facts": set()}
    for (kind, id_), terms in read.items():
        if may_paraphrase or words & terms:
            sources[kind].add(id_)
    return sources


def _may_store(db: Database, channel: Channel, fact: NewFact) -> bool:
    """Whether a fact may be stored: not if it is about somebody who opted out, or had that time erased."""
    for key in (fact.subject.key, fact.object.key):
        if key.startswith("@"):
            person_id = value(db, "SELECT person_id FROM members WHERE id = ?", key[1:])
            if person_id is None or admission.blackouts(db, channel, person_id, fact.statement.time):
                return False
    return True


def _drawn_before(db: Database, fact: NewFact, in_this_batch: Collection[int]) -> int | None:
    """Return the id of a decision or task that an earlier call drew from the same message, perhaps in other words."""
    if fact.kind not in ("decision", "task"):
        return None
    terms = set(analyser.terms(fact.object.name))
    where = "id IN (SELECT fact_id FROM fact_sources WHERE message_id = ?) AND kind = ? AND time <= ?"
    for other in select_facts(db, where, fact.statement.id, fact.kind, fact.statement.time):
        theirs = set(analyser.terms(other.object.name))
        alike = 2 * len(terms & theirs) > min(len(terms), len(theirs))
        if alike and other.id not in in_this_batch and (fact.kind == "decision" or other.subject == fact.subject):
            return other.id
    return None


def _restated(db: Database, channel_id: int, fact: NewFact, replaces: int | None) -> int | None:
    """Return the id of a current fact that says the same, unless the new one corrects another or moves its date."""
    where = f"channel_id = ? AND subject_key = ? AND relation = ? AND object_key = ? AND kind = ? AND {CURRENT}"
    for same in select_facts(db, where, channel_id, fact.subject.key, fact.relation, fact.object.key, fact.kind):
        if replaces in (None, same.id) and fact.due in (None, same.due) and not same.closed:
            return same.id
    return None


def _insert(db: Database, channel_id: int, fact: NewFact, related: int | None) -> int:
    before, after = _neighbours_in_history(db, related, fact.statement.time)
    texts = [storable(text) for text in (fact.subject.name, fact.relation, fact.object.name, fact.sentence)]
    sql = """INSERT INTO facts (channel_id, subject, relation, object, sentence, subject_key, object_key, time,
                 message_id, replaces, kind, due) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"""
    said = fact.statement
    details = (said.time, said.id, before, fact.kind, fact.due.isoformat() if fact.due else None)
    fact_id: int = value(db, sql, channel_id, *texts, fact.subject.key, fact.object.key, *details)
    if fact.kind == "task":
        closed_tasks.close_if_redrawn(db, fact_id, fact)
    db.execute("UPDATE facts SET replaces = ? WHERE id = ?", [fact_id, after])
    term_index.add(db, "fact", fact_id, channel_id, " ".join(texts))
    return fact_id


def _neighbours_in_history(db: Database, related: int | None, time: float) -> tuple[int | None, int | None]:
    """Return the facts before and after a time in a history, so that a late import replaces nothing newer."""
    before, after = related, None
    while later := value(db, "SELECT id FROM facts WHERE replaces = ?", before):
        before = later
    while value(db, "SELECT time > ? FROM facts WHERE id = ?", time, before):
        before, after = value(db, "SELECT replaces FROM facts WHERE id = ?", before), before
    return before, after


def _best(db: Database, postings: Iterable[Sequence[int]], limit: int) -> list[Fact]:
    scores: Counter[int] = Counter()
    for rows in postings:
        scores.update(dict.fromkeys(rows, math.ceil(1000 / math.sqrt(len(rows) or 1))))
    best = [row for _, row in heapq.nlargest(limit * 4, zip(scores.values(), scores, strict=True))]
    found: dict[int, Fact] = {}
    for rows in (best[:limit], best[limit:]):  # the rest are read only to stand in for those that were replaced
        if rows and len(found) < limit:
            found |= {fact.id: fact for fact in select_facts(db, f"id IN {LIST} AND {CURRENT}", listed(rows))}
    return [found[row] for row in best if row in found][:limit]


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
        where = f"id IN ({touching}) AND relation = coalesce(?, relation) AND {CURRENT} {NEWEST}"
        return select_facts(db, where, *scope, *scope, relation, limit)

    @reads
    def matching(self, db: Database, access: ReadAccess, text: str, limit: int) -> list[Fact]:
        """Return current facts, ranked by the terms that they share with a text. Rare terms count for more."""
        postings = (term_index.anywhere(db, "fact", access.channel_ids, term) for term in analyser.terms(text))
        return _best(db, postings, limit)

    @reads
    def best(self, db: Database, postings: Iterable[Sequence[int]], limit: int) -> list[Fact]:
        """Return what `matching` does, for a caller that knows which facts hold each term."""
        return _best(db, postings, limit)

    @reads
    def history(self, db: Database, facts: Sequence[Fact], depth: int) -> dict[int, list[Fact]]:
        """Return, for each fact, those that it replaced, latest first."""
        histories: dict[int, list[Fact]] = {}
        for fact in facts:
            earlier, last = histories.setdefault(fact.id, []), fact
            while last.replaces and len(earlier) < depth and (found := select_facts(db, "id = ?", last.replaces)):
                earlier.append(last := found[0])
        return histories

    @reads
    def latest(self, db: Database, channel_id: int, limit: int) -> list[Fact]:
        """Return a channel's current facts, newest first."""
        return select_facts(db, f"channel_id = ? AND {CURRENT} {NEWEST}", channel_id, limit)
