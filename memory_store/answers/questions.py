"""Questions: which are still unanswered, and what has been posted for each so far."""

import json
import uuid
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace

from memory_store.answers import offers
from memory_store.answers.schedules import run_of
from memory_store.chat import attachments, transcripts
from memory_store.chat.channels import enrol, select_channels, select_members
from memory_store.chat.messages import admit
from memory_store.chat.rows import insert_message, intact, masked_in, select_messages
from memory_store.database import counters
from memory_store.database.connections import (
    LIST,
    Database,
    Repository,
    column,
    listed,
    reads,
    value,
    writes,
    writes_in_batches,
    writes_unsynced,
)
from memory_store.erasure import cascade, descent, outdated
from memory_store.erasure.posts import settle
from memory_store.erasure.requests import drop_unkept_questions
from memory_store.evidence import Evidence
from memory_store.records import (
    TERMINAL,
    Channel,
    Message,
    NewMessage,
    Person,
    Question,
    ReadAccess,
    Superseded,
    Trace,
    Waiting,
)


def _select(db: Database, where: str, *parameters: object) -> list[Question]:
    sql = f"""SELECT q.id, q.channel_id, q.external_id, q.venue, q.asker_id, coalesce(m.text, q.unkept_text) AS text,
                  m.id AS message_id, q.time, q.thread, q.reply_to, q.attempts, q.posts, q.posting, q.mode,
                  q.stopped, q.unasked, q.ran
              FROM questions q LEFT JOIN messages m USING (channel_id, external_id)
              WHERE NOT done AND {where} ORDER BY q.time, q.id"""
    if not (rows := list(db.query(sql, parameters))):
        return []
    channels = {c.id: c for c in select_channels(db, f"id IN {LIST}", listed({row["channel_id"] for row in rows}))}
    askers = {m.id: m for m in select_members(db, f"id IN {LIST}", listed({row["asker_id"] or 0 for row in rows}))}
    found = []
    for row in rows:
        row.update(channel=channels[row.pop("channel_id")], asker=askers.get(row.pop("asker_id")))
        row.update(posts=tuple(json.loads(row["posts"])), posting=bool(row["posting"]), stopped=bool(row["stopped"]))
        run = run_of(row["external_id"])
        row.update(ran=tuple(row["ran"].split()))
        row.update(run=run, origin="schedule" if run else "private" if row["venue"] == TERMINAL else "message")
        if row.pop("unasked"):
            row.update(origin="unasked")
        found.append(Question(**row))
    return found


def _still_valid(db: Database, question: Question, evidence: Evidence, *, if_stopped: bool) -> bool:
    sql = """SELECT 1 FROM questions q LEFT JOIN messages m USING (channel_id, external_id)
             WHERE q.id = ? AND q.channel_id = ?  -- which changes if its channel is merged
               AND NOT done AND (? OR NOT stopped) AND (m.id IS NOT NULL OR unkept_text IS NOT NULL)"""
    return bool(value(db, sql, question.id, question.channel.id, if_stopped)) and (
        intact(db, evidence) or intact(db, evidence, outdated.taken(db, question.id))
    )


def _reply_to(db: Database, question: Question) -> list[Message]:
    where = "m.channel_id = ? AND m.reply_to = ? AND +m.author_id IS NULL"
    return select_messages(db, where, question.channel.id, question.external_id)


def _apply_edits(db: Database, question: Question) -> None:
    """Erase what the small edits that came during an answer would have taken of it: its reply, and its gists."""
    if not (edits := outdated.edits(db, question.id)):
        return
    db.execute(f"DELETE FROM gist_sources WHERE message_id IN {LIST}", [listed(edits)])
    replies = {reply.id for reply in _reply_to(db, question)}
    for message_id, words in edits.items():
        if reached := cascade.reached_by_edit(db, message_id, words, replies):
            cascade.withdraw(db, reached & descent.descendants(db, {"messages": [message_id]})["messages"])
    outdated.release(db, "question_id = ?", question.id)


def _has_gained_transcript(db: Database, attempt: Question) -> bool:
    if not (attempt.text and transcripts.is_in(attempt.text)):
        return False
    current = _select(db, "q.id = ? AND NOT stopped", attempt.id)
    return any(transcripts.completed(attempt.text, each.text or "") != attempt.text for each in current)


def _ensure_latest(db: Database, attempt: Question) -> None:
    if value(db, "SELECT attempts FROM questions WHERE id = ?", attempt.id) not in (None, attempt.attempts):
        raise Superseded


class Questions(Repository):
    @writes_unsynced
    def add(
        self,
        db: Database,
        channel: Channel,
        message: NewMessage,
        venue: str,
        waiting: Waiting,
        mode: str | None = None,
        addressee_id: str | None = None,
    ) -> Question | None:
        """Store a question and mark it unanswered. Return None if it is known already, or was erased.

        Its answer may begin at once. Await `Store.sync` before its event is acknowledged.
        """
        outcome = admit(db, channel, message, waiting, self._clock())
        if outcome == "erased":
            return None
        # An edit may put to the bot what was asked of the channel, and met with silence.
        sql = "DELETE FROM questions WHERE channel_id = ? AND external_id = ? AND unasked AND done AND posts = '[]'"
        db.execute(sql, [channel.id, message.id])
        asker_id = enrol(db, channel.id, message.author)
        unkept = masked_in(channel, message.text) if outcome == "withheld" else None
        sql = """INSERT INTO questions (channel_id, external_id, venue, asker_id, time, thread, reply_to, unkept_text,
                     mode, addressee_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id"""
        where = (message.time, message.thread, message.reply_to)
        id_ = value(db, sql, channel.id, message.id, venue, asker_id, *where, unkept, mode, addressee_id)
        return _select(db, "q.id = ?", id_)[0] if id_ else None

    @writes
    def add_unasked(self, db: Database, channel: Channel, message_id: str) -> Question | None:
        """Mark a stored message as a question for the channel. Return None if it is not stored, or is known already."""
        sql = """INSERT INTO questions (channel_id, external_id, venue, asker_id, time, unasked)
                 SELECT channel_id, external_id, ?, author_id, time, TRUE FROM messages
                 WHERE channel_id = ? AND external_id = ? ON CONFLICT DO NOTHING RETURNING id"""
        id_ = value(db, sql, channel.platform, channel.id, message_id)
        return _select(db, "q.id = ?", id_)[0] if id_ else None

    @writes
    def add_private(self, db: Database, channel: Channel, person: Person, text: str, mode: str | None) -> Question:
        """Store a question that is asked by a command or at the terminal. Its text is erased once it is answered."""
        sql = """INSERT INTO questions (channel_id, external_id, venue, asker_id, time, unkept_text, mode)
                 VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id"""
        asked = (enrol(db, channel.id, person), self._clock(), masked_in(channel, text), mode)
        return _select(db, "q.id = ?", value(db, sql, channel.id, uuid.uuid4().hex, TERMINAL, *asked))[0]

    @writes
    def stop(self, db: Database, channel_id: int, person_id: str) -> int:
        sql = """UPDATE questions SET stopped = TRUE WHERE NOT done AND channel_id = :channel
                 AND asker_id IN (SELECT id FROM members WHERE channel_id = :channel AND person_id = :person)"""
        return db.execute(sql, {"channel": channel_id, "person": person_id}).rowcount

    @reads
    def asked_in(self, db: Database, channel_id: int, thread: str) -> bool:
        sql = """SELECT 1 FROM questions WHERE channel_id = :channel AND (NOT unasked OR posts != '[]')
                 AND external_id IN (
                     SELECT :thread UNION
                     SELECT external_id FROM messages WHERE channel_id = :channel AND thread = :thread)"""
        return bool(db.execute(sql, {"channel": channel_id, "thread": thread}).fetchall())

    @reads
    def last_trace(self, db: Database, access: ReadAccess, person_id: str) -> Trace | None:
        """Return the trace of the latest answer that this person could see."""
        sql = """SELECT trace, arguments, drawn_from FROM questions q JOIN members a ON a.id = asker_id
                 LEFT JOIN messages r ON r.channel_id = q.channel_id AND r.reply_to = q.external_id
                     AND r.author_id IS NULL
                 LEFT JOIN reply_calls ON reply_id = r.id
                 WHERE q.channel_id = ? AND trace IS NOT NULL AND (venue = ? OR person_id = ?)
                     AND (NOT unasked OR posts != '[]')
                 ORDER BY q.time DESC, q.id DESC LIMIT 1"""
        for trace, arguments, others in db.execute(sql, [access.home.id, access.home.platform, person_id]).fetchall():
            readable = access.by_id.keys() >= set(json.loads(others or "[]"))
            return Trace(**json.loads(trace), arguments=json.loads(arguments) if arguments and readable else [])
        return None

    @reads
    def earlier_reply(self, db: Database, question: Question) -> Message | None:
        """Return the reply to a question that is being answered again."""
        return next(iter(_reply_to(db, question)), None)

    @reads
    def unanswered(self, db: Database, question_id: int) -> Question | None:
        return next(iter(_select(db, "q.id = ?", question_id)), None)

    @reads
    def open(self, db: Database, venues: Collection[str]) -> list[Question]:
        """Return the unanswered questions, oldest first."""
        return _select(db, f"venue IN {LIST}", listed(venues))

    @reads
    def open_up_to(self, db: Database, question_id: int) -> list[Question]:
        """Return an unanswered question, after the earlier unanswered ones of its thread or its asker."""
        where = """EXISTS (SELECT 1 FROM questions last WHERE last.id = ? AND NOT last.done AND last.venue = q.venue
                       AND last.channel_id = q.channel_id AND (q.time, q.id) <= (last.time, last.id)
                       AND (q.id = last.id OR q.asker_id = last.asker_id
                            OR last.thread IN (q.thread, q.external_id)))"""
        return _select(db, where, question_id)

    @writes_unsynced
    def attempt(self, db: Database, question_id: int) -> Question | None:
        """Count an attempt to answer. None if the question has been answered."""
        db.execute("UPDATE questions SET attempts = attempts + 1 WHERE id = ? AND NOT done", [question_id])
        outdated.release(db, "question_id = ?", question_id)
        return next(iter(_select(db, "q.id = ?", question_id)), None)

    @writes
    def refund(self, db: Database, question_id: int, attempt: int | None = None) -> None:
        """Stop counting an attempt that was interrupted through no fault of the question, unless it is superseded."""
        sql = "UPDATE questions SET attempts = attempts - 1 WHERE id = ? AND attempts = coalesce(?, attempts)"
        db.execute(sql, [question_id, attempt])

    @writes
    def abandon(self, db: Database, venue: str, before: float) -> None:
        """Close the questions of askers who are no longer there to be answered."""
        drop_unkept_questions(db, "venue = ? AND time < ? AND NOT done", venue, before)
        db.execute("UPDATE questions SET done = TRUE WHERE venue = ? AND time < ? AND NOT done", [venue, before])
        outdated.release(db, "(SELECT done FROM questions WHERE id = question_id)")

    @reads
    def still_valid(self, db: Database, question: Question, evidence: Evidence) -> bool:
        """Whether the question and its evidence still exist. Raise `Superseded` if a later attempt has begun."""
        _ensure_latest(db, question)
        return _still_valid(db, question, evidence, if_stopped=question.stopped)

    @writes_in_batches
    def record_posts(self, db: Database, question: Question, posts: Sequence[str], *, posting: bool) -> None:
        """Record the ids of a reply's posts. Raise `Superseded` if a later attempt has begun."""
        sql = "UPDATE questions SET posts = ?, posting = ? WHERE id = ? AND attempts = ?"
        if not db.execute(sql, [json.dumps(posts), posting, question.id, question.attempts]).rowcount:
            raise Superseded

    @reads
    def posts_near(self, db: Database, question: Question) -> set[str]:
        """Return the posts that are recorded for this question and the others of its day."""
        sql = "SELECT posts FROM questions WHERE channel_id = ? AND time > ?"
        recorded = column(db, sql, question.channel.id, question.time - 86_400)
        return {id_ for posts in recorded for id_ in json.loads(posts)}

    @writes_in_batches
    def finish(
        self,
        db: Database,
        question: Question,
        reply: NewMessage | None,
        evidence: Evidence,
        waiting: Waiting,
        trace: Trace | None = None,
    ) -> None:
        """Mark a question answered, and store the reply unless any of its evidence was erased meanwhile.

        A clip whose transcript came meanwhile stays unanswered.
        """
        if trace:  # an attempt ends here, and a later one may have put a draft over its answer
            _ensure_latest(db, question)
            if _has_gained_transcript(db, question):
                return
        is_valid = question.message_id and _still_valid(db, question, evidence, if_stopped=True)
        counts = asdict(trace) if trace else {}
        arguments = [masked_in(question.channel, each) for each in counts.pop("arguments", ())]
        if reply and is_valid:
            earlier = [each.id for each in _reply_to(db, question)]
            later_offers = offers.detach(db, earlier)
            cascade.withdraw(db, earlier)
            reply = replace(reply, text=masked_in(question.channel, reply.text))  # it may quote a picture
            reply_id = insert_message(db, question.channel.id, reply, None, waiting)
            offers.attach(db, later_offers, reply_id)
            if others := evidence.channels_besides(question.channel.id):
                db.execute("UPDATE messages SET drawn_from = ? WHERE id = ?", [json.dumps(others), reply_id])
            if arguments:
                sql = "INSERT INTO reply_calls VALUES (?, ?)"
                db.execute(sql, [reply_id, json.dumps(arguments, ensure_ascii=False)])
            cited = {"messages": trace.messages, "passages": trace.passages} if trace else None
            descent.record(db, "messages", reply_id, evidence.rows, cited)
            db.execute("UPDATE questions SET withdrawn = FALSE WHERE id = ? AND withdrawn", [question.id])
        _apply_edits(db, question)
        unkept = "NOT kept AND channel_id = ? AND message_id = ?"
        attachments.erase(db, unkept, question.channel.id, question.external_id)
        sql = "UPDATE questions SET unkept_text = NULL WHERE id = ? AND unkept_text IS NOT NULL"
        if db.execute(sql, [question.id]).rowcount:
            counters.count_discarded_text(db)
        sql = "UPDATE questions SET done = TRUE, addressee_id = NULL, trace = ? WHERE id = ? RETURNING withdrawing"
        if value(db, sql, trace and json.dumps(counts), question.id):
            messages = {*counts.get("messages", ()), *filter(None, [question.message_id])}
            quoted = Evidence(messages=messages, passages=set(counts.get("passages", ())))
            settle(db, question.id, self._clock(), shows_erased=not intact(db, quoted))
