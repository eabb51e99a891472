"""The ways to forget. Each erases, keeps the same messages from being stored again, and returns a receipt."""

import asyncio
import json
import math
import time
from collections.abc import Awaitable, Callable, Collection
from typing import TypeVar

from memory_store.answers import feedback, offers, schedules
from memory_store.chat import admission, attachments, matching, reactions, speakers, tokens
from memory_store.chat.admission import Scope
from memory_store.chat.channels import select_channels, select_members
from memory_store.chat.people import personas_of
from memory_store.chat.rows import TEXT_AND_PREVIEW
from memory_store.chat.turn_ids import TURNS_OF
from memory_store.database import counters, hidden
from memory_store.database.connections import LIST, Database, Repository, column, listed, reads, value, writes
from memory_store.documents import library, notes
from memory_store.erasure import cascade, expiring, hiding, log, posts, removal
from memory_store.erasure.log import Entry, Extent
from memory_store.records import Channel, Member, Receipt
from memory_store.search import analyser

R = TypeVar("R")

_PORTION = 100  # rows in one transaction, so that other writes get their turn
_RECEIPT_SECONDS = 1  # that a receipt waits for hidden rows to be deleted. A background job deletes the rest


def drop_unkept_questions(db: Database, where: str, *parameters: object) -> None:
    sql = f"UPDATE questions SET unkept_text = NULL WHERE unkept_text IS NOT NULL AND {where}"
    if db.execute(sql, parameters).rowcount:
        counters.count_erasure(db)


def channels_in(db: Database, scope: Scope) -> list[Channel]:
    where = "platform = ? AND workspace = coalesce(?, workspace) AND id = coalesce(?, id)"
    return select_channels(db, where, scope.platform, scope.workspace, scope.channel_id)


def with_aliases(db: Database, scope: Scope) -> list[Scope]:
    """Return a scope, and one for each other author that is its person: a webhook's personas, a meeting's speaker."""
    if scope.person_id is None:
        return [scope]
    channels = channels_in(db, scope)
    found = [(c, member) for c in channels for member in personas_of(db, c.id, scope.person_id)]
    found += matching.speakers_who_are(db, channels, scope.person_id)
    return [scope, *(Scope.of(channel, member.person_id) for channel, member in found)]


def erase_messages(
    db: Database, channel_id: int, external_ids: Collection[str], now: float, *, asked: bool = False
) -> Receipt:
    """Erase messages with their files, schedules and notes. If somebody `asked` to forget them, all descendants go."""
    admission.add_tombstones(db, channel_id, external_ids, Extent.FORGOTTEN if asked else Extent.DELETED)
    these, ids = f"channel_id = ? AND external_id IN {LIST}", listed(external_ids)
    drop_unkept_questions(db, these, channel_id, ids)
    schedules.erase(db, f"channel_id = ? AND message_id IN {LIST}", channel_id, ids)
    files = attachments.erase(db, f"channel_id = ? AND message_id IN {LIST}", channel_id, ids)
    files += notes.erase(db, f"channel_id = ? AND command_id IN {LIST}", channel_id, ids)
    sql = f"SELECT id, {TEXT_AND_PREVIEW} FROM messages WHERE {these}"
    texts = dict(db.execute(sql, [channel_id, ids]).fetchall())
    return files + (cascade.forget(db, {"messages": texts}) if asked else cascade.delete(db, channel_id, texts, now))


def erase_text(db: Database, channel_id: int, external_ids: Collection[str], now: float) -> Receipt:
    """Erase messages as if they were deleted, but leave their documents and schedules, and add no tombstones."""
    ids = listed(external_ids)
    attachments.erase(db, f"NOT wanted AND channel_id = ? AND message_id IN {LIST}", channel_id, ids)
    sql = f"SELECT id, {TEXT_AND_PREVIEW} FROM messages WHERE channel_id = ? AND external_id IN {LIST}"
    return cascade.delete(db, channel_id, dict(db.execute(sql, [channel_id, ids]).fetchall()), now)


def reset_messages(db: Database, channel_id: int, external_ids: Collection[str]) -> Receipt:
    """Erase messages with their meetings and every descendant. Documents, data and schedules stay."""
    admission.add_tombstones(db, channel_id, external_ids, Extent.RESET)
    these, ids = f"channel_id = ? AND external_id IN {LIST}", listed(external_ids)
    drop_unkept_questions(db, these, channel_id, ids)
    attachments.erase(db, f"NOT wanted AND channel_id = ? AND message_id IN {LIST}", channel_id, ids)
    sql = f"SELECT id FROM messages WHERE {these} UNION {TURNS_OF} WHERE a.channel_id = ? AND a.message_id IN {LIST}"
    return cascade.forget(db, {"messages": column(db, sql, channel_id, ids, channel_id, ids)})


def erase_expired(db: Database, channel: Channel, before: float, now: float) -> Receipt | None:
    """Erase a portion of what is older than a time. None if nothing is."""
    admission.cut_off(db, "retention", Scope.of(channel), before)
    sql = f"SELECT id, {TEXT_AND_PREVIEW} FROM messages WHERE channel_id = ? AND time < ? ORDER BY time LIMIT ?"
    texts = dict(db.execute(sql, [channel.id, before, _PORTION]).fetchall())
    files = attachments.erase(db, "channel_id = ? AND time < ?", channel.id, before)
    return files + cascade.delete(db, channel.id, texts, now) if texts or files.files else None


def facts_about(db: Database, channel_id: int, member: Member) -> list[int]:
    keys = listed([member.key, " ".join(analyser.words(member.name))])
    sql = f"SELECT id FROM facts WHERE channel_id = ? AND (subject_key IN {LIST} OR object_key IN {LIST})"
    return column(db, sql, channel_id, keys, keys)


def _erase_member(db: Database, channel_id: int, member: Member) -> Receipt:
    drop_unkept_questions(db, "asker_id = ?", member.id)
    offers.erase_by(db, member.id)
    return hiding.forget_member(db, channel_id, member, facts_about(db, channel_id, member))


def erase_conversation(db: Database, scope: Scope, now: float) -> Receipt:
    admission.cut_off(db, "erasure", scope, now)
    receipt = Receipt()
    for channel in channels_in(db, scope):
        # The platform's clock may be ahead of ours, which would put its latest messages past the cut-off.
        sql = """SELECT external_id FROM messages m JOIN members a ON a.id = m.author_id
                 WHERE m.channel_id = ? AND m.time >= ? AND a.person_id = coalesce(?, a.person_id)"""
        admission.add_tombstones(db, channel.id, column(db, sql, channel.id, now, scope.person_id))
        unread = "NOT wanted AND channel_id = ? AND person_id = coalesce(?, person_id)"
        attachments.erase(db, unread, channel.id, scope.person_id)
        if scope.person_id is None:
            drop_unkept_questions(db, "channel_id = ?", channel.id)
            receipt += hiding.forget_channel(db, channel.id)
        else:
            reactions.erase_by(db, channel.id, scope.person_id)
            feedback.erase_by(db, channel.id, scope.person_id)
            for member in select_members(db, "channel_id = ? AND person_id = ?", channel.id, scope.person_id):
                speakers.note_erasure(db, channel, member)
                receipt += _erase_member(db, channel.id, member)
    return receipt


def _from_person(db: Database, scope: Scope) -> tuple[list[int], list[int]]:
    """Return the messages that a scope's person wrote or posted as a transcript, and their documents and data."""
    scopes, channels = with_aliases(db, scope), listed(channel.id for channel in channels_in(db, scope))
    authors = f"SELECT id FROM members WHERE channel_id IN {LIST} AND person_id IN {LIST}"
    people = listed(each.person_id or "" for each in scopes)
    sql = f"""SELECT id FROM messages WHERE author_id IN ({authors})
              UNION {TURNS_OF} WHERE a.channel_id IN {LIST} AND a.person_id IN {LIST}"""
    written = column(db, sql, channels, people, channels, people)
    return written, [item for each in scopes for item in _items_in(db, each)]


def _items_in(db: Database, scope: Scope) -> list[int]:
    sql = """SELECT i.id FROM items i JOIN shelves s ON s.id = shelf_id LEFT JOIN attachments a ON a.id = attachment_id
             WHERE s.platform = :platform AND s.workspace = coalesce(:workspace, s.workspace)
               AND (:channel_id IS NULL OR s.channel_id = :channel_id)
               AND (:person_id IS NULL OR a.person_id = :person_id)"""
    return [row[0] for row in db.execute(sql, vars(scope))]


def _taught_in(db: Database, scope: Scope, until: float) -> list[int]:
    sql = f"SELECT id FROM notes WHERE channel_id IN {LIST} AND person_id = coalesce(?, person_id) AND time <= ?"
    return column(db, sql, listed(channel.id for channel in channels_in(db, scope)), scope.person_id, until)


def erase_everything(db: Database, scope: Scope, now: float) -> Receipt:
    where = log.locate(db, scope.channel_id, scope.platform, scope.workspace)
    log.add(db, Entry.of("everything", where, scope.person_id, version=now))
    receipt = Receipt()
    for each in with_aliases(db, scope):
        receipt += cascade.forget_notes(db, _taught_in(db, each, now))
        receipt += erase_conversation(db, each, now) + library.erase(db, _items_in(db, each))
        channels = listed(channel.id for channel in channels_in(db, each))
        theirs = f"channel_id IN {LIST} AND person_id = coalesce(?, person_id)"
        receipt += attachments.erase(db, theirs, channels, each.person_id)
        schedules.erase(db, theirs, channels, each.person_id)
    if scope.channel_id is None:
        held = "platform = ? AND workspace = coalesce(?, workspace) AND person_id = coalesce(?, person_id)"
        tokens.revoke(db, f"{held} AND made <= ?", scope.platform, scope.workspace, scope.person_id, now)
    if scope.workspace is None and scope.channel_id is None:
        # A refusal stays, as an opt-out does, or a workspace's default would overrule it.
        sql = "DELETE FROM people WHERE platform = ? AND person_id = ? AND (my_channels OR NOT has_chosen)"
        db.execute(sql, [scope.platform, scope.person_id])
    return receipt


def erase_until(db: Database, scope: Scope, until: float, *, everything: bool) -> None:
    """Repeat an earlier erasure of a scope. A database that has been in use since keeps what was said afterwards."""
    sql = """SELECT external_id, time FROM messages m JOIN members a ON a.id = m.author_id
             WHERE m.channel_id = ? AND a.person_id = coalesce(?, a.person_id)"""
    said = {c.id: db.execute(sql, [c.id, scope.person_id]).fetchall() for c in channels_in(db, scope)}
    if not any(at > until for rows in said.values() for _, at in rows):
        (erase_everything if everything else erase_conversation)(db, scope, until)
        removal.finish(db)
        return
    if everything:
        cascade.forget_notes(db, _taught_in(db, scope, until))
    for channel_id, rows in said.items():
        earlier = [id_ for id_, at in rows if at <= until]
        if everything:
            erase_messages(db, channel_id, earlier, until, asked=True)
        else:
            reset_messages(db, channel_id, earlier)


def _said_in_thread(db: Database, channel_id: int, thread: str) -> list[str]:
    """Return the ids of a thread's messages and questions, with its opening message and the bot's answer to that."""
    sql = """SELECT external_id FROM messages WHERE channel_id = :channel AND thread = :thread
             UNION SELECT external_id FROM messages WHERE channel_id = :channel AND external_id = :thread
             UNION SELECT external_id FROM messages
                 WHERE channel_id = :channel AND reply_to = :thread AND author_id IS NULL
             UNION SELECT external_id FROM questions WHERE channel_id = :channel AND :thread IN (thread, external_id)"""
    said = [row[0] for row in db.execute(sql, {"channel": channel_id, "thread": thread})]
    # An answer of several posts is stored under its first, and a thread can be opened on any of them.
    sql = "SELECT posts FROM questions WHERE channel_id = ? AND instr(posts, ?) > 0"
    return said + [json.loads(each)[0] for each in column(db, sql, channel_id, json.dumps(thread))]


def erase_thread(db: Database, channel_id: int, thread: str, now: float) -> Receipt:
    log.record(db, "thread", channel_id, thread)
    sql = """SELECT external_id FROM messages WHERE channel_id = ? AND thread = ?
             UNION SELECT message_id FROM attachments WHERE channel_id = ? AND thread = ?
             UNION SELECT message_id FROM schedules WHERE channel_id = ? AND thread = ?
             UNION SELECT command_id FROM notes WHERE channel_id = ? AND thread = ? AND command_id IS NOT NULL"""
    return erase_messages(db, channel_id, column(db, sql, *[channel_id, thread] * 4), now)


def reset_thread(db: Database, channel_id: int, thread: str, unstored: Collection[str], now: float) -> Receipt:
    log.record(db, "thread reset", channel_id, thread, version=now)
    return reset_messages(db, channel_id, {*_said_in_thread(db, channel_id, thread), *unstored})


async def _paced(portion: Callable[[], Awaitable[R]]) -> R:
    """Write a portion, and then rest, since a write of another process has no place in this one's queue."""
    started = time.monotonic()
    if more := await portion():
        await asyncio.sleep((time.monotonic() - started) / 2)
    return more


class Erasure(Repository):
    @writes
    def messages(self, db: Database, channel_id: int, external_ids: Collection[str]) -> Receipt:
        """Erase messages that were deleted on their platform."""
        return erase_messages(db, channel_id, external_ids, self._clock())

    @writes
    def forget(self, db: Database, channel_id: int, external_ids: Collection[str]) -> Receipt:
        """Erase messages on request, with everything that was written from them."""
        shown = posts.withdraw(db, posts.citing_or_answering(db, channel_id, external_ids), now := self._clock())
        return Receipt(posts=shown) + erase_messages(db, channel_id, external_ids, now, asked=True)

    @writes
    def thread(self, db: Database, channel_id: int, thread: str) -> Receipt:
        return erase_thread(db, channel_id, thread, self._clock())

    @writes
    def forget_thread(self, db: Database, channel_id: int, thread: str, unstored: Collection[str]) -> Receipt:
        """Erase a thread on request, and bar its `unstored` messages. Documents, data and schedules stay."""
        return reset_thread(db, channel_id, thread, unstored, self._clock())

    @reads
    def thread_extent(self, db: Database, channel_id: int, thread: str) -> Receipt:
        """Count the messages of people that `forget_thread` would erase."""
        sql = f"SELECT count(*) FROM messages WHERE channel_id = ? AND external_id IN {LIST} AND author_id IS NOT NULL"
        return Receipt(value(db, sql, channel_id, listed(_said_in_thread(db, channel_id, thread))))

    async def expired(self, channel: Channel, before: float) -> Receipt:
        """Erase what is older than a time, in batches so that other writes get their turn."""
        receipt = Receipt()
        while portion := await _paced(lambda: self._expired(channel, before)):
            receipt += portion
        return receipt

    @writes
    def _expired(self, db: Database, channel: Channel, before: float) -> Receipt | None:
        return erase_expired(db, channel, before, self._clock())

    @reads
    def has_old_descendants(self, db: Database) -> bool:
        """Whether a spared descendant of a deleted message is a week old."""
        oldest = expiring.oldest(db)
        return oldest is not None and oldest <= self._clock() - expiring.WEEK

    async def old_descendants(self) -> Receipt:
        """Erase those, and all that would follow within a day, since each erasure rewrites summaries and the file."""
        receipt, until = Receipt(), self._clock() - expiring.WEEK + expiring.DAY
        if await self.has_old_descendants():
            while portion := await _paced(lambda: self._old_descendants(until)):
                receipt += portion
        return receipt

    @writes
    def _old_descendants(self, db: Database, until: float) -> Receipt | None:
        if (oldest := expiring.oldest(db)) is None or oldest > until:
            return None
        return cascade.expire(db, min(until, expiring.oldest(db, _PORTION) or until))

    async def conversation(self, scope: Scope) -> Receipt:
        """Erase all that was said in a scope so far. For a person, the facts about them go too."""
        receipt = await self._conversation(scope)
        await self.remove_hidden(_RECEIPT_SECONDS)
        return receipt

    @writes
    def _conversation(self, db: Database, scope: Scope) -> Receipt:
        return sum((erase_conversation(db, each, self._clock()) for each in with_aliases(db, scope)), Receipt())

    async def everything(self, scope: Scope) -> Receipt:
        """Erase a scope's conversation, documents, data and schedules. For a person, those that came from them."""
        receipt = await self._everything(scope)
        await self.remove_hidden(_RECEIPT_SECONDS)
        return receipt

    @reads
    def has_hidden(self, db: Database) -> bool:
        return hidden.has_any(db)

    async def remove_hidden(self, seconds: float = math.inf) -> None:
        """Delete the rows that large erasures have hidden, also those of a process that was killed."""
        end, is_left = time.monotonic() + seconds, await self.has_hidden()
        while is_left and time.monotonic() < end:
            is_left = await _paced(lambda: self._connections.write(removal.portion))

    @writes
    def _everything(self, db: Database, scope: Scope) -> Receipt:
        now = self._clock()
        shown = posts.withdraw(db, posts.citing(db, *_from_person(db, scope)), now) if scope.person_id else 0
        return Receipt(posts=shown) + erase_everything(db, scope, now)

    @reads
    def extent(self, db: Database, scope: Scope) -> Receipt:
        """Count what `everything` would erase. For a person, only messages, files, posts and notes are counted."""
        taught = Receipt(notes=len(_taught_in(db, scope, self._clock())))
        if scope.person_id is not None:
            written, items = _from_person(db, scope)
            return taught + Receipt(len(written), files=len(items), posts=len(posts.citing(db, written, items)))
        channels = listed(channel.id for channel in channels_in(db, scope))
        tables = (
            "FROM messages WHERE author_id IS NOT NULL AND",
            "FROM messages WHERE author_id IS NULL AND",
            "FROM summaries WHERE",
            "FROM facts WHERE",
        )
        counts = (value(db, f"SELECT count(*) {table} channel_id IN {LIST}", channels) for table in tables)
        return taught + Receipt(files=len(_items_in(db, scope))) + Receipt(*counts)
