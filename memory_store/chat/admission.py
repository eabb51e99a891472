"""Deciding what may be stored. Every path that stores a message checks the tombstones and blackouts here."""

import json
import math
import sys
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import Literal

from memory_store.chat.personas import account_behind
from memory_store.database.connections import (
    LIST,
    Connections,
    Database,
    Executor,
    Repository,
    column,
    listed,
    value,
    writes,
)
from memory_store.erasure import log
from memory_store.erasure.log import Entry, Extent
from memory_store.records import Channel, Clock, NewMessage, StoreError

# The first two cut off the past. The others withhold what is said while they last.
Reason = Literal["erasure", "retention", "pause", "removal", "denial", "opt-out", "own account"]
Verdict = Literal["keep", "withheld", "erased"]


@dataclass(frozen=True)
class Scope:
    """Selects messages by place and author. None means all."""

    platform: str
    workspace: str | None = None
    channel_id: int | None = None
    person_id: str | None = None

    @classmethod
    def of(cls, channel: Channel, person_id: str | None = None) -> "Scope":
        return cls(channel.platform, None, channel.id, person_id)


_IN_SCOPE = """reason = :reason AND platform = :platform AND coalesce(workspace, '') = coalesce(:workspace, '')
               AND coalesce(channel_id, 0) = coalesce(:channel_id, 0)
               AND coalesce(person_id, '') = coalesce(:person_id, '')"""
_INSERT = """INSERT INTO blackouts (reason, platform, workspace, channel_id, person_id, since, until)
             VALUES (:reason, :platform, :workspace, :channel_id, :person_id, :since, :until)"""


def blackouts(db: Database, channel: Channel, person_id: str, time: float) -> list[Reason]:
    """Return what bars a person's words at a time. What bars a webhook or an integration bars its personas too."""
    sql = """SELECT reason FROM blackouts
             WHERE (channel_id = :id OR channel_id IS NULL AND person_id IS NULL
                    OR channel_id IS NULL AND person_id = :person)
               AND coalesce(person_id, :person) = :person
               AND platform = :platform AND coalesce(workspace, :workspace) = :workspace
               AND coalesce(since, :time) <= :time AND (until IS NULL OR :time < until)"""
    ids = filter(None, (person_id, account_behind(person_id)))
    return [row[0] for id_ in ids for row in db.execute(sql, vars(channel) | {"person": id_, "time": time})]


def has_tombstone(db: Database, channel_id: int, external_id: str) -> bool:
    return bool(value(db, "SELECT 1 FROM tombstones WHERE channel_id = ? AND external_id = ?", channel_id, external_id))


def verdict(db: Database, channel: Channel, message: NewMessage) -> Verdict:
    # After a restore, the log may know of a newer version of a message that is not stored.
    sql = """SELECT 1 FROM tombstones WHERE channel_id = :channel AND external_id = :id
             UNION ALL SELECT 1 FROM erasure_log WHERE key = :key AND version > :edited
                 AND NOT EXISTS (SELECT 1 FROM messages WHERE channel_id = :channel AND external_id = :id)"""
    known = {
        "channel": channel.id,
        "id": message.id,
        "key": _edit_key(channel, message.id),
        "edited": message.edited or 0,
    }
    if db.execute(sql, known).fetchall():
        return "erased"
    reasons = blackouts(db, channel, message.author.id, message.time)
    if message.edited:
        reasons += blackouts(db, channel, message.author.id, message.edited)
    if {"erasure", "retention"}.intersection(reasons):
        return "erased"
    return "withheld" if reasons else "keep"


def in_doubt(db: Database, channel: Channel, messages: Sequence[NewMessage]) -> set[str]:
    """Return the ids of the messages that a tombstone, an edit or a blackout may concern. The rest may be kept."""
    ids = [message.id for message in messages]
    sql = f"SELECT external_id FROM tombstones WHERE channel_id = ? AND external_id IN {LIST}"
    found = set(column(db, sql, channel.id, listed(ids)))
    if value(db, "SELECT 1 FROM erasure_log LIMIT 1"):
        keys = {_edit_key(channel, id_): id_ for id_ in ids}
        found.update(keys[key] for key in column(db, f"SELECT key FROM erasure_log WHERE key IN {LIST}", listed(keys)))
    accounts = {id_: account_behind(id_) for id_ in {message.author.id for message in messages}}
    sql = f"""SELECT person_id, since, until FROM blackouts
              WHERE (channel_id = ? OR channel_id IS NULL) AND platform = ? AND coalesce(workspace, ?) = ?
                AND (person_id IS NULL OR person_id IN {LIST}) AND (until IS NULL OR until > ?)"""
    people = listed([*accounts, *filter(None, accounts.values())])
    earliest = min(min(message.time, message.edited or math.inf) for message in messages)
    scope = [channel.id, channel.platform, channel.workspace, channel.workspace, people, earliest]
    for person_id, since, until in db.execute(sql, scope).fetchall():
        for message in messages:
            if person_id in (None, message.author.id, accounts[message.author.id]):
                times = (message.time, message.edited or message.time)
                if (since is None or since <= max(times)) and (until is None or min(times) < until):
                    found.add(message.id)
    return found


def _edit_key(channel: Channel, external_id: str) -> str:
    return Entry.of("edit", log.Where(channel.platform, channel.workspace, channel.external_id), external_id).key


def is_open(db: Database, channel: Channel, person_id: str) -> bool:
    """Whether what a person does in a channel from now on may be stored."""
    return not blackouts(db, channel, person_id, sys.float_info.max)


def was_barred_since(db: Database, channel: Channel, person_id: str, time: float) -> bool:
    """Whether a person has been erased or opted out since a time, which bars whatever of theirs has no exact time."""
    sql = """SELECT 1 FROM blackouts WHERE person_id = :person AND platform = :platform
               AND coalesce(channel_id, :id) = :id AND (until IS NULL OR :time < until)"""
    return bool(db.execute(sql, vars(channel) | {"person": person_id, "time": time}).fetchall())


def add_tombstones(db: Database, channel_id: int, external_ids: Collection[str], extent: Extent = Extent.TEXT) -> int:
    """Mark message ids as never to be stored, and return how many were not marked already."""
    where = log.locate(db, channel_id)
    for external_id in external_ids:
        log.add(db, Entry.of("message", where, external_id, version=extent))
    sql = "INSERT INTO tombstones VALUES (?, ?) ON CONFLICT DO NOTHING"
    return sum(db.execute(sql, [channel_id, external_id]).rowcount for external_id in external_ids)


def entry_for(db: Executor, reason: Reason, scope: Scope, since: float | None, until: float | None) -> Entry:
    where = log.locate(db, scope.channel_id, scope.platform, scope.workspace)
    start = None if since is None else float(since)
    return Entry.of("blackout", where, reason, scope.person_id, start, version=until or log.OPEN)


def extend(db: Database, reason: Reason, scope: Scope, since: float | None, until: float | None) -> bool:
    """Add a blackout, or give the one with that start an end or a later end. Return whether anything changed."""
    row = vars(scope) | {"reason": reason, "since": since, "until": until}
    same = f"{_IN_SCOPE} AND coalesce(since, 0) = coalesce(:since, 0)"
    if not db.execute(f"SELECT 1 FROM blackouts WHERE {same}", row).fetchall():
        db.execute(_INSERT, row)
    elif not db.execute(
        f"UPDATE blackouts SET until = :until WHERE {same} AND coalesce(until, 0) < :until", row
    ).rowcount:
        return False
    log.add(db, entry_for(db, reason, scope, since, until))
    return True


def cut_off(db: Database, reason: Reason, scope: Scope, until: float) -> None:
    """Refuse all that was said before a time. A cut-off only ever moves forward."""
    extend(db, reason, scope, None, until)


def deferred_blackout(note: str) -> tuple[Reason, Scope, float]:
    """Return the reason, scope and start of an opt-out or pause that a full disk deferred."""
    reason, since, *scope = json.loads(note)
    return reason, Scope(*scope), since


def _withhold(reason: Reason, scope: Scope, since: float, db: Database) -> bool:
    if scope.channel_id and not value(db, "SELECT 1 FROM channels WHERE id = ?", scope.channel_id):
        return False  # a deferred pause can outlast its channel, and must not fail every later write
    row = vars(scope) | {"reason": reason, "since": since, "until": None}
    if db.execute(f"SELECT 1 FROM blackouts WHERE {_IN_SCOPE} AND (until IS NULL OR :since < until)", row).fetchall():
        return False
    return extend(db, reason, scope, since, None)


class Admission(Repository):
    def __init__(self, connections: Connections, clock: Clock) -> None:
        super().__init__(connections, clock)
        for note in connections.deferred.notes():
            connections.deferred.add(note, partial(_withhold, *deferred_blackout(note)))

    @writes
    def claim(self, db: Database, channel_id: int, external_id: str) -> bool:
        """Make sure that a message is never stored. True the first time, so that it is acted on once."""
        return bool(add_tombstones(db, channel_id, [external_id]))

    @writes
    def bar_own_account(self, db: Database, platform: str, person_id: str) -> None:
        """Keep the bot's own posts from being stored again from a history or an export."""
        cut_off(db, "own account", Scope(platform, person_id=person_id), math.inf)

    async def withhold(self, reason: Reason, scope: Scope) -> bool:
        """Stop storing a scope's messages from now on. Return False if that was so already.

        An opt-out or a pause holds even if this raises StoreError: no later write commits without it.
        """
        job = partial(_withhold, reason, scope, since := self._clock())
        try:
            return await self._connections.write(job)
        except StoreError:
            if reason in ("opt-out", "pause"):  # the others come from events, which are tried again
                self._connections.deferred.add(json.dumps([reason, since, *astuple(scope)], separators=(",", ":")), job)
            raise

    async def store_deferred(self) -> None:
        """Store the deferred opt-outs and pauses, so that other processes obey them too."""
        if self._connections.deferred:
            await self._connections.write(lambda _: None)

    @writes
    def release(self, db: Database, reason: Reason, scope: Scope) -> bool:
        """Resume storing a scope's messages, except those sent meanwhile. Return False if it had not stopped."""
        row = vars(scope) | {"reason": reason}
        starts = db.execute(f"SELECT since FROM blackouts WHERE {_IN_SCOPE} AND until IS NULL", row).fetchall()
        for (since,) in starts:
            extend(db, reason, scope, since, self._clock())
        return bool(starts)
