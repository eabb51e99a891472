"""Channels, and the people in them."""

import functools
import itertools
import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from memory_store.chat import speakers
from memory_store.chat.personas import LABEL_SUFFIX, account_behind
from memory_store.chat.rows import member_of
from memory_store.database import counters
from memory_store.database.batching import Batches
from memory_store.database.connections import (
    LIST,
    Database,
    Repository,
    listed,
    reads,
    value,
    writes,
    writes_in_batches,
)
from memory_store.erasure import log
from memory_store.records import Channel, Member, Person, Place
from memory_store.search import analyser

_CHANNELS = """
    SELECT id, platform, workspace, external_id, name, kind, workspace_name, listening_since, announced, settings,
        EXISTS (SELECT 1 FROM blackouts WHERE channel_id = channels.id AND until IS NULL) AS paused, inherits_from,
        former_ids,
        (SELECT d.settings FROM default_settings d WHERE d.platform = '' AND d.workspace = '') AS for_all,
        (SELECT d.settings FROM default_settings d WHERE d.platform = channels.platform
            AND d.workspace = coalesce(channels.inherits_from, channels.workspace)) AS for_workspace
    FROM channels
"""
_AT_PLACE = "platform = ? AND workspace = ? AND external_id = ?"
_DEFAULTS = "SELECT settings FROM default_settings WHERE platform = ? AND workspace = ?"
_PARENT = "parent"  # kept among the settings, though nobody can set it
_ARABIC = re.compile("[\u0600-\u06ff]")
_RESERVED_LABEL = "lorebot"
RENAMES = "renames in channel "  # with its id, the name of a counter


def select_channels(db: Database, where: str, *parameters: object) -> list[Channel]:
    def channel(row: dict[str, Any]) -> Channel:
        row.update(announced=bool(row["announced"]), paused=bool(row["paused"]), settings=json.loads(row["settings"]))
        defaults = json.loads(row.pop("for_all") or "{}") | json.loads(row.pop("for_workspace") or "{}")
        row.update(former_ids=tuple(json.loads(row["former_ids"] or "[]")))
        return Channel(parent=row["settings"].pop(_PARENT, None), defaults=defaults, **row)

    return [channel(row) for row in db.query(f"{_CHANNELS} WHERE {where} ORDER BY id", parameters)]


def channel_at(db: Database, place: Place) -> Channel | None:
    """Return the channel that has a place's id, or else the one that had it."""
    former = "platform = ? AND workspace = ? AND former_ids IS NOT NULL AND instr(former_ids, ?) > 0"
    found = select_channels(db, _AT_PLACE, place.platform, place.workspace, place.id)
    return next(iter(found or select_channels(db, former, place.platform, place.workspace, json.dumps(place.id))), None)


def select_members(db: Database, where: str, *parameters: object) -> list[Member]:
    sql = f"SELECT id, person_id, name, label, timezone, is_bot, is_moderator FROM members WHERE {where} ORDER BY id"
    return [member_of(row) for row in db.execute(sql, parameters)]


def enrol(db: Database, channel_id: int, person: Person, *, rename: bool = True) -> int:
    """Add a person to a channel or update their details, and return their member id."""
    known = select_members(db, "channel_id = ? AND person_id = ?", channel_id, person.id)
    name = " ".join((person.name or "").split())[:80]
    suffix = LABEL_SUFFIX if account_behind(person.id) else ""
    if not person.id.startswith(speakers.PREFIX) and (not known or (rename and name != known[0].name)):
        _take_label_from_speaker(db, channel_id, name + suffix)
    if not known:
        name = name or person.id
        sql = """INSERT INTO members (channel_id, person_id, name, label, label_key, is_bot, is_moderator, timezone)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"""
        details = (person.is_bot, bool(person.is_moderator), person.timezone)
        labels = _free_label(db, channel_id, name + suffix, None)
        return int(value(db, sql, channel_id, person.id, name, *labels, *details))
    member = known[0]
    if name and name != member.name and (rename or member.name == person.id):
        labels = _free_label(db, channel_id, name + suffix, member.id)
        db.execute("UPDATE members SET name = ?, label = ?, label_key = ? WHERE id = ?", [name, *labels, member.id])
        counters.increase(db, f"{RENAMES}{channel_id}")
    if person.timezone and person.timezone != member.timezone:
        db.execute("UPDATE members SET timezone = ? WHERE id = ?", [person.timezone, member.id])
    if rename and person.is_moderator not in (None, member.is_moderator):
        db.execute("UPDATE members SET is_moderator = ? WHERE id = ?", [person.is_moderator, member.id])
    return member.id


def _take_label_from_speaker(db: Database, channel_id: int, label: str) -> None:
    """Free a label for a member, if a transcript used their name before they wrote."""
    holders = select_members(db, "channel_id = ? AND label_key = ?", channel_id, analyser.fold(label))
    for speaker in filter(speakers.is_speaker, holders):
        labels = _free_label(db, channel_id, speaker.name, None)
        db.execute("UPDATE members SET label = ?, label_key = ? WHERE id = ?", [*labels, speaker.id])
        counters.increase(db, f"{RENAMES}{channel_id}")


def _free_label(db: Database, channel_id: int, name: str, own_id: int | None) -> tuple[str, str]:
    """Return an unused label and its key. The second Sam is "Sam (2)", so that nobody can pass for another."""
    taken = "SELECT 1 FROM members WHERE channel_id = ? AND label_key = ? AND id != coalesce(?, 0)"
    labels = itertools.chain([name], (f"{name} ({n})" for n in itertools.count(2)))
    keyed = ((label, analyser.fold(label)) for label in labels)
    return next(p for p in keyed if p[1] != _RESERVED_LABEL and not value(db, taken, channel_id, p[1], own_id))


def _changed(stored: str | None, changes: Mapping[str, object]) -> str:
    merged = json.loads(stored or "{}") | dict(changes)
    return json.dumps({name: chosen for name, chosen in merged.items() if chosen is not None})


def configure(db: Database, channel_id: int, changes: Mapping[str, object]) -> None:
    settings = _changed(value(db, "SELECT settings FROM channels WHERE id = ?", channel_id), changes)
    db.execute("UPDATE channels SET settings = ? WHERE id = ?", [settings, channel_id])


def configure_defaults(db: Database, changes: Mapping[str, object], platform: str, workspace: str) -> None:
    sql = """INSERT INTO default_settings (platform, workspace, settings) VALUES (?, ?, ?)
             ON CONFLICT (platform, workspace) DO UPDATE SET settings = excluded.settings"""
    db.execute(sql, [platform, workspace, _changed(value(db, _DEFAULTS, platform, workspace), changes)])


class Channels(Repository):
    async def ensure(self, place: Place) -> Channel:
        """Return a place's channel, creating it or updating its details. Nothing else creates a channel."""
        known = await self.find(place)
        if known is None:
            return await self._record(place)
        pairs = ((place.name, known.name), (place.kind, known.kind), (place.workspace_name, known.workspace_name))
        has_changed = any(new and new != old for new, old in (*pairs, (place.parent, known.parent)))
        return await self._record(place) if has_changed and place.id == known.external_id else known

    @functools.cached_property
    def _finding(self) -> Batches[Database, Channel | None]:
        return Batches(lambda job: self._connections.read(job))

    async def find(self, place: Place) -> Channel | None:
        return await self._finding.run(lambda db: channel_at(db, place))

    @reads
    def get(self, db: Database, channel_id: int) -> Channel:
        return select_channels(db, "id = ?", channel_id)[0]

    @reads
    def all(self, db: Database) -> list[Channel]:
        return select_channels(db, "TRUE")

    @reads
    def any_in(self, db: Database, platform: str, workspace: str) -> bool:
        sql = "SELECT 1 FROM channels WHERE platform = ? AND workspace = ? LIMIT 1"
        return bool(value(db, sql, platform, workspace))

    @reads
    def shared_with(self, db: Database, channel: Channel) -> list[Channel]:
        """Return the other public channels of its workspace that share their memory, which is never inherited."""
        where = "platform = ? AND workspace = ? AND id != ? AND kind = 'public' AND settings LIKE '%\"shared\"%'"
        likely = select_channels(db, where, channel.platform, channel.workspace, channel.id)
        return [each for each in likely if each.settings.get("shared")]

    @reads
    def remembered_on(self, db: Database, platform: str) -> list[Channel]:
        """Return a platform's channels that have messages or files, except direct messages."""
        where = """platform = ? AND kind != 'direct' AND (EXISTS (SELECT 1 FROM messages WHERE channel_id = channels.id)
                   OR EXISTS (SELECT 1 FROM shelves WHERE channel_id = channels.id))"""
        return select_channels(db, where, platform)

    @reads
    def members_called(self, db: Database, channels: Sequence[Channel], name: str) -> list[Member]:
        """Find members by id, or else by name."""
        ids, key = listed(channel.id for channel in channels), analyser.fold(name.removeprefix("@"))
        by_id = select_members(db, f"channel_id IN {LIST} AND person_id = ?", ids, name)
        likely = by_id or select_members(db, f"channel_id IN {LIST} AND instr(label_key, ?) = 1", ids, key)
        label = re.compile(rf"{re.escape(key)}({re.escape(LABEL_SUFFIX)})?( \(\d+\))?")
        if found := by_id or [m for m in likely if label.fullmatch(analyser.fold(m.label))]:
            return found
        spoke = select_members(db, f"channel_id IN {LIST} AND instr(person_id, ?) = 1", ids, speakers.PREFIX)
        return [m for m in spoke if speakers.name_key(m.name) == speakers.name_key(name)]

    @reads
    def member(self, db: Database, channel_id: int, person_id: str) -> Member | None:
        return next(iter(select_members(db, "channel_id = ? AND person_id = ?", channel_id, person_id)), None)

    @reads
    def memberships(self, db: Database, channels: Sequence[Channel], person_id: str) -> list[Member]:
        return select_members(db, f"channel_id IN {LIST} AND person_id = ?", listed(c.id for c in channels), person_id)

    @reads
    def names_of(self, db: Database, channel_ids: Collection[int], person_id: str) -> list[str]:
        """Return the names that a person has in some channels."""
        members = select_members(db, f"channel_id IN {LIST} AND person_id = ?", listed(channel_ids), person_id)
        return list(dict.fromkeys(member.name for member in members))

    @reads
    def directs_of(self, db: Database, platform: str, person_id: str) -> list[Channel]:
        """Return the direct conversations that a person is a member of."""
        where = "id IN (SELECT channel_id FROM members WHERE person_id = ?) AND platform = ? AND kind = 'direct'"
        return select_channels(db, where, person_id, platform)

    @reads
    def correspondents(self, db: Database) -> dict[int, str]:
        """Return the name of the person in each direct conversation, by channel."""
        sql = """SELECT channel_id, m.name FROM members m JOIN channels c ON c.id = channel_id
                 WHERE c.kind = 'direct' AND NOT is_bot ORDER BY m.id DESC"""  # a transcript's speakers come later
        return dict(db.execute(sql).fetchall())

    @reads
    def members_named(
        self, db: Database, channels: Sequence[Channel], text: str, among: Collection[int] | None = None
    ) -> list[Member]:
        """Find the members whose name, or first name, occurs in a text. `among` some of their ids, that is quicker."""
        first_word = "substr(label_key, 1, instr(label_key || ' ', ' ') - 1)"
        key, ids = ("channel_id", [channel.id for channel in channels]) if among is None else ("id", among)
        if _ARABIC.search(text):  # a label's key keeps its variants of those letters
            likely = select_members(db, f"{key} IN {LIST}", listed(ids))
        else:
            where = f"{key} IN {LIST} AND instr(?, {first_word}) > 0"
            likely = select_members(db, where, listed(ids), analyser.fold(text))
        in_text = functools.cache(analyser.finder(text))
        named = [member for member in likely if in_text(member.name.split()[0])]
        # "Will" and "May" are names only with their capital.
        return [m for m in named if analyser.terms(first := m.name.split()[0]) or first.capitalize() in text[1:]]

    @writes_in_batches
    def listen(self, db: Database, channel_id: int, since: float) -> None:
        sql = "UPDATE channels SET listening_since = coalesce(listening_since, ?) WHERE id = ?"
        db.execute(sql, [since, channel_id])

    @writes
    def set_announced(self, db: Database, channel_id: int, announced: bool) -> None:
        db.execute("UPDATE channels SET announced = ? WHERE id = ?", [announced, channel_id])

    @writes
    def configure(self, db: Database, channel_id: int, changes: Mapping[str, object]) -> None:
        """Change some settings. None puts one back to its default."""
        configure(db, channel_id, changes)
        log.record_settings(db, log.locate(db, channel_id), changes, self._clock())

    @reads
    def defaults(self, db: Database, platform: str = "", workspace: str = "") -> dict[str, object]:
        """Return the default settings of a workspace, or without one those for all channels."""
        return dict(json.loads(value(db, _DEFAULTS, platform, workspace) or "{}"))

    @reads
    def defaults_by_workspace(self, db: Database, platform: str) -> dict[str, dict[str, object]]:
        sql = "SELECT workspace, settings FROM default_settings WHERE platform = ? AND settings != '{}'"
        return {workspace: json.loads(settings) for workspace, settings in db.execute(sql, [platform]).fetchall()}

    @writes
    def set_defaults(
        self, db: Database, changes: Mapping[str, object], platform: str = "", workspace: str = ""
    ) -> None:
        """Change some defaults of a workspace, or without one those for all channels. None removes one."""
        configure_defaults(db, changes, platform, workspace)
        log.record_settings(db, log.Where(platform, workspace), changes, self._clock())

    @writes
    def inherit_from(self, db: Database, channel_id: int, workspace: str | None) -> Channel:
        db.execute("UPDATE channels SET inherits_from = ? WHERE id = ?", [workspace, channel_id])
        return select_channels(db, "id = ?", channel_id)[0]

    @writes_in_batches
    def _record(self, db: Database, place: Place) -> Channel:
        db.execute(
            """INSERT INTO channels (platform, workspace, external_id, name, kind, workspace_name)
               VALUES (:platform, :workspace, :id, coalesce(:name, :id), coalesce(:kind, 'private'),
                       coalesce(:workspace_name, :workspace))
               ON CONFLICT (platform, workspace, external_id) DO UPDATE SET name = coalesce(:name, channels.name),
                   kind = coalesce(:kind, channels.kind),
                   workspace_name = coalesce(:workspace_name, channels.workspace_name)""",
            vars(place),
        )
        key = (place.platform, place.workspace, place.id)
        if place.parent:
            configure(db, select_channels(db, _AT_PLACE, *key)[0].id, {_PARENT: place.parent})
        return select_channels(db, _AT_PLACE, *key)[0]
