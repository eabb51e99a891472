"""Storing messages, and reading them back in order."""

import itertools
import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from memory_store.answers import offers, schedules
from memory_store.chat import admission, attachments, conversations, details, dialogues, new_messages, transcripts
from memory_store.chat.edits import Edit
from memory_store.chat.new_messages import Analysed
from memory_store.chat.people import enrol_author
from memory_store.chat.personas import account_behind
from memory_store.chat.rows import insert_message, masked_in, select_messages, storable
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
)
from memory_store.erasure import cascade, log
from memory_store.erasure.expiring import NOT_EXPIRING
from memory_store.records import Channel, Message, NewMessage, ReadAccess, Waiting
from memory_store.search import term_index
from memory_store.secrets.setting import unmasked_for
from memory_store.secrets.showing import shown

AddResult = Literal["added", "changed", "known", "taken", "withheld", "erased"]

_NAMED = "m.channel_id = ? AND m.external_id = ?"
_STILL_AWAITED = 3600  # seconds for which a late transcript gets its clip an answer
_SAME_MOMENT = 1  # second, since exports round their times
_MOMENT = 10  # seconds that summaries wait after an edit, so that several edits share a call


def admit(db: Database, channel: Channel, message: NewMessage, waiting: Waiting, now: float) -> AddResult:
    """Store a person's new, repeated or edited message, if it may be stored. All of them pass through here."""
    stored = next(iter(select_messages(db, _NAMED, channel.id, message.id)), None)
    if transcripts.is_in(message.text) or (stored and transcripts.is_in(stored.text)):
        stored, message = _with_transcripts(db, channel, stored, message, waiting, now)
    if stored is None:
        return _admit_new(db, channel, message, waiting)
    # An import or a backfill gives a message that is stored under a webhook's account to its persona.
    author = stored.author if waiting == "request" else None
    is_misattributed = author is not None and author.person_id == account_behind(message.author.id)
    is_unchanged = storable(message.text) == stored.text  # which may have been stored with its secrets
    message = replace(message, text=masked_in(channel, message.text))
    if stored.author is None or is_unchanged or not _is_newer(db, message, stored):
        if not is_misattributed:
            if waiting == "request" and not is_unchanged and abs(message.time - stored.time) > _SAME_MOMENT:
                return "taken"  # another message has its id
            if stored.author and message.fetched:
                details.update(db, channel, stored, message)
            return "known"
        message = replace(message, text=stored.text, edited=_edited(db, stored))
    verdict = admission.verdict(db, channel, message)
    if verdict != "keep":
        admission.add_tombstones(db, channel.id, [message.id])  # or a late copy would bring the old text back
        attachments.erase(db, "NOT wanted AND channel_id = ? AND message_id = ?", channel.id, message.id)
        cascade.delete(db, channel.id, {stored.id: f"{stored.text}\n{stored.preview}"}, now)
        return verdict
    if message.edited:  # a backup may have the old version
        log.record(db, "edit", channel.id, message.id, version=message.edited)
    if stored.summarised or value(db, "SELECT waiting = 'now' FROM messages WHERE id = ?", stored.id):
        waiting = "now"  # with the rest of its batch
        sql = "UPDATE channels SET rewrite_at = ? WHERE id = ? AND rewrite_at <= ?"
        db.execute(sql, [now + _MOMENT, channel.id, now])
    if (edit := Edit.between(stored.text, storable(message.text))).is_small and not is_misattributed:
        new_messages.enrol_mentioned(db, channel, message)
        _correct(db, stored, message)
        offers.erase_edited(db, stored, edit.words)
        cascade.revise(db, stored.id, edit.words)
        return "changed"
    author_id = enrol_author(db, channel.id, message.author, rename=waiting != "request")  # history has old names
    new_messages.enrol_mentioned(db, channel, message)
    # After a larger edit it gets a new id, by which caches and answers under way notice that the old text is gone.
    message_id = insert_message(db, channel.id, replace(message, id=""), author_id, waiting)
    details.carry_over(db, channel, stored, message_id, message)
    schedules.erase_repeating(db, stored, " ".join(edit.words))
    cascade.delete(db, channel.id, {stored.id: stored.text}, now, successor=message_id)
    db.execute("UPDATE messages SET external_id = ? WHERE id = ?", [message.id, message_id])
    if is_misattributed:
        attachments.reattribute(db, channel.id, message)
    conversations.add(db, select_messages(db, "m.id = ?", message_id)[0])
    return "changed"


def _admit_new(db: Database, channel: Channel, message: NewMessage, waiting: Waiting) -> AddResult:
    verdict = admission.verdict(db, channel, message)
    if verdict != "keep":
        if message.edited:
            admission.add_tombstones(db, channel.id, [message.id])  # or a late copy would bring the old text back
        return verdict
    if message.edited and waiting != "request":  # a backup may have the old version
        log.record(db, "edit", channel.id, message.id, version=message.edited)
    new_messages.insert(db, channel, [new_messages.analyse(channel, message)], waiting)
    return "added"


def _unstored(db: Database, channel: Channel, messages: Sequence[NewMessage]) -> list[bool]:
    """Tell for each message whether it is the first with its id."""
    sql = f"SELECT external_id FROM messages WHERE channel_id = ? AND external_id IN {LIST}"
    seen, found = set(column(db, sql, channel.id, listed(message.id for message in messages))), []
    for message in messages:
        found.append(message.id not in seen and "\0" not in message.id)  # a list of ids cannot hold a NUL
        seen.add(message.id)
    return found


def _with_transcripts(
    db: Database, channel: Channel, stored: Message | None, message: NewMessage, waiting: Waiting, now: float
) -> tuple[Message | None, NewMessage]:
    """Let a stored message and a new copy share their transcripts. Gaining or lacking one is no edit."""
    is_deleted = attachments.were_taken_off(db, channel.id, message)
    text = masked_in(channel, transcripts.typed_in(message.text) if is_deleted else message.text)
    if stored is None:  # it may be a question that is answered without being remembered
        sql = "SELECT id, unkept_text FROM questions WHERE channel_id = ? AND external_id = ? AND unkept_text != ''"
        for id_, unkept in db.execute(sql, [channel.id, message.id]).fetchall():
            db.execute("UPDATE questions SET unkept_text = ? WHERE id = ?", [transcripts.completed(unkept, text), id_])
        return None, replace(message, text=text)
    fuller = transcripts.completed(stored.text, text)
    keeps = admission.verdict(db, channel, message) == "keep" and admission.is_open(db, channel, message.author.id)
    if keeps and fuller != stored.text:
        _correct(db, stored, replace(message, text=fuller, edited=_edited(db, stored)))
        # Like a late arrival, it gets a new leaf, and its facts are drawn.
        sql = "UPDATE messages SET leaf_id = NULL, mined = FALSE, waiting = coalesce(waiting, ?) WHERE id = ?"
        db.execute(sql, [waiting, stored.id])
        db.execute("DELETE FROM gist_sources WHERE message_id = ?", [stored.id])
        _reopen_unheard(db, stored, now)
        (stored,) = select_messages(db, "m.id = ?", stored.id)
    is_same = transcripts.typed_in(text) == transcripts.typed_in(stored.text)
    return stored, replace(message, text=stored.text if is_same else transcripts.completed(text, stored.text))


def _reopen_unheard(db: Database, clip: Message, now: float) -> None:
    """Have a recent clip answered again, now that more of its words are known."""
    sql = "SELECT id FROM questions WHERE channel_id = ? AND external_id = ? AND NOT (unasked OR stopped) AND time > ?"
    for id_ in column(db, sql, clip.channel_id, clip.external_id, now - _STILL_AWAITED):
        dialogues.reopen(db, id_)


def _edited(db: Database, stored: Message) -> float | None:
    edited: float | None = value(db, "SELECT edited FROM messages WHERE id = ?", stored.id)
    return edited


def _is_newer(db: Database, message: NewMessage, stored: Message) -> bool:
    return (message.edited or 0) > (_edited(db, stored) or 0) and storable(message.text) != stored.text


def _correct(db: Database, stored: Message, message: NewMessage) -> None:
    """Replace a message's text and index it again."""
    text = storable(message.text)
    db.execute("UPDATE messages SET text = ?, edited = ? WHERE id = ?", [text, message.edited, stored.id])
    db.execute("DELETE FROM message_terms WHERE rowid = ?", [stored.id])
    term_index.add(db, "message", stored.id, stored.channel_id, f"{text}\n{stored.preview}")
    db.execute("INSERT INTO unembedded VALUES (?) ON CONFLICT DO NOTHING", [stored.id])
    conversations.refresh(db, replace(stored, text=text))


class Messages(Repository):
    @property
    def arriving(self) -> int:
        """How many of this process's messages and questions are waiting for a commit."""
        return self._connections.batches.waiting

    async def add(self, channel: Channel, messages: Sequence[NewMessage], waiting: Waiting) -> list[AddResult]:
        """Admit messages in one transaction. Several are analysed before it begins, so that it is short."""
        analysed = await self._analyse(channel, messages, waiting) if len(messages) > 1 else {}
        return await self._add(channel, messages, analysed, waiting)

    @reads
    def _analyse(
        self, db: Database, channel: Channel, messages: Sequence[NewMessage], waiting: Waiting
    ) -> dict[int, Analysed]:
        """Analyse the messages that need only be inserted if they are admitted, and return them by their places."""
        return {
            place: new_messages.analyse(channel, message)
            for place, message in itertools.compress(enumerate(messages), _unstored(db, channel, messages))
            if not (transcripts.is_in(message.text) or (message.edited and waiting != "request"))
        }

    @writes_in_batches
    def _add(
        self,
        db: Database,
        channel: Channel,
        messages: Sequence[NewMessage],
        analysed: Mapping[int, Analysed],
        waiting: Waiting,
    ) -> list[AddResult]:
        """Insert each run of new messages that nothing bars at once, and admit the others one by one."""
        clear: set[int] = set()
        if analysed:
            unstored, doubtful = _unstored(db, channel, messages), admission.in_doubt(db, channel, messages)
            clear = {place for place in analysed if unstored[place] and messages[place].id not in doubtful}
        results: list[AddResult] = []
        for is_clear, run in itertools.groupby(range(len(messages)), clear.__contains__):
            if is_clear:
                new_messages.insert(db, channel, new := [analysed[place] for place in run], waiting)
                results += itertools.repeat("added", len(new))
            else:
                results += [admit(db, channel, messages[place], waiting, self._clock()) for place in run]
        return results

    @writes
    def revise(self, db: Database, channel: Channel, message: NewMessage, waiting: Waiting) -> None:
        """Apply an edit to a message that is stored, or would have been. The edit may arrive before the original."""
        listening = channel.listening_since is not None and message.time >= channel.listening_since
        if listening or select_messages(db, _NAMED, channel.id, message.id):
            admit(db, channel, message, waiting, self._clock())
            for stored in select_messages(db, f"{_NAMED} AND a.id IS NOT NULL", channel.id, message.id):
                details.update(db, channel, stored, message)

    @reads
    def being_edited(self, db: Database) -> list[int]:
        """Return the channels whose summaries wait a moment for further edits."""
        return column(db, "SELECT id FROM channels WHERE rewrite_at > ?", self._clock())

    @reads
    def has(self, db: Database, channel_id: int, external_id: str) -> bool:
        return bool(select_messages(db, _NAMED, channel_id, external_id))

    @reads
    def new_among(self, db: Database, channel: Channel, messages: Sequence[NewMessage]) -> list[NewMessage]:
        """Return the messages that are neither stored nor kept out."""
        unknown = (each for each in messages if not select_messages(db, _NAMED, channel.id, each.id))
        return [each for each in unknown if admission.verdict(db, channel, each) == "keep"]

    @reads
    def located(self, db: Database, platform: str, external_id: str, channel: str | None) -> tuple[int, int] | None:
        """Return the ids of the channel and of a person's message, by their ids on a platform."""
        sql = """SELECT c.id, m.id FROM channels c JOIN messages m ON m.channel_id = c.id AND m.external_id = ?
                 WHERE platform = ? AND (c.external_id = coalesce(?, c.external_id) OR instr(former_ids, ?) > 0)
                   AND +author_id IS NOT NULL"""
        found = db.execute(sql, [external_id, platform, channel, json.dumps(channel)]).fetchall()
        return next(((a, b) for a, b in found), None)

    @reads
    def page(self, db: Database, channel_id: int, after: Message | None, limit: int) -> list[Message]:
        """Return a page of people's messages, oldest first."""
        where = "m.channel_id = ? AND (m.time, m.id) > (?, ?) AND a.id IS NOT NULL ORDER BY m.time, m.id LIMIT ?"
        return select_messages(db, where, channel_id, *((after.time, after.id) if after else (-math.inf, 0)), limit)

    @reads
    def get(self, db: Database, access: ReadAccess, ids: Collection[int]) -> list[Message]:
        """Return those of the messages that exist and may be read, in the order given."""
        found = {m.id: m for m in select_messages(db, f"m.id IN {LIST}", listed(ids)) if m.channel_id in access.by_id}
        return shown([found[id_] for id_ in ids if id_ in found], unmasked_for(access))

    @reads
    def addressed(self, db: Database, ids: Collection[int]) -> set[int]:
        """Return the ids of those of the messages that were addressed to the bot."""
        sql = f"""SELECT m.id FROM messages m JOIN questions q
                  ON q.channel_id = m.channel_id AND q.external_id = m.external_id
                  WHERE m.id IN {LIST} AND NOT unasked"""
        return {id_ for (id_,) in db.execute(sql, [listed(ids)]).fetchall()}

    @reads
    def latest(self, db: Database, channel_id: int, until: float, limit: int) -> list[Message]:
        """Return the messages up to a time, newest first, but for the replies that are kept to their conversation."""
        where = f"m.channel_id = ? AND m.time <= ? AND {NOT_EXPIRING} ORDER BY m.time DESC, m.id DESC LIMIT ?"
        return select_messages(db, where, channel_id, until, limit)

    @reads
    def thread(
        self, db: Database, channel_id: int, thread: str | None, reply_to: str | None, limit: int
    ) -> list[Message]:
        """Return a thread's first message; then the chain of replies above, and the thread, each newest first."""
        found = select_messages(db, _NAMED, channel_id, thread)
        if found:  # the bot's answer to it was stored before there was a thread
            answering = "m.channel_id = ? AND m.time = ? AND m.reply_to = ?"
            found += select_messages(db, answering, channel_id, found[0].time, thread)
        while reply_to and len(found) < limit and (above := select_messages(db, _NAMED, channel_id, reply_to)):
            found += above
            reply_to = above[0].reply_to
        where = "m.channel_id = ? AND m.thread = ? ORDER BY m.time DESC, m.id DESC LIMIT ?"
        return list(dict.fromkeys(found + select_messages(db, where, channel_id, thread, limit)))

    @reads
    def tally(self, db: Database, channel_id: int) -> tuple[int, float | None]:
        """Return the number of people's messages in a channel, and the time of the last."""
        sql = "SELECT count(*), max(time) FROM messages WHERE channel_id = ? AND author_id IS NOT NULL"
        count, last = db.execute(sql, [channel_id]).fetchall()[0]
        return count, last
