"""People beyond one membership: the personas of a webhook, and what each person has chosen for a whole platform."""

import json

from memory_store.chat import admission
from memory_store.chat.channels import enrol, select_members
from memory_store.chat.personas import account_behind
from memory_store.database.connections import Database, Repository, reads, value, writes
from memory_store.erasure import log
from memory_store.records import Channel, Member, Person


def enrol_author(db: Database, channel_id: int, author: Person, *, rename: bool) -> int:
    """Enrol a message's author. A new persona's account is enrolled too, so that it can be forgotten by its id."""
    account_id, named = account_behind(author.id), "channel_id = ? AND person_id = ?"
    if account_id and not select_members(db, named, channel_id, author.id):
        # An account that goes by one persona's name must lose it, or forgetting that name would erase them all.
        # A member, for whom an app may post too, keeps theirs.
        known = select_members(db, named, channel_id, account_id)
        if all(account.is_bot and account.name != author.name for account in known):
            enrol(db, channel_id, Person(account_id, account_id, is_bot=True))
    return enrol(db, channel_id, author, rename=rename)


def personas_of(db: Database, channel_id: int, account_id: str) -> list[Member]:
    likely = select_members(db, "channel_id = ? AND is_bot AND instr(person_id, ?) = 1", channel_id, account_id)
    return [member for member in likely if account_behind(member.person_id) == account_id]


def set_my_channels(db: Database, platform: str, person_id: str, on: bool | None) -> None:
    sql = """INSERT INTO people VALUES (?, ?, ?, ?) ON CONFLICT (platform, person_id)
             DO UPDATE SET my_channels = excluded.my_channels, has_chosen = excluded.has_chosen"""
    db.execute(sql, [platform, person_id, bool(on), on is not None])


class People(Repository):
    @writes
    def enrol(self, db: Database, channel: Channel, person: Person) -> None:
        """Make a person a member of a channel, by their id alone if a pause or opt-out bars their name."""
        may_name = admission.is_open(db, channel, person.id)
        enrol(db, channel.id, person if may_name else Person(person.id, person.id), rename=False)

    @reads
    def my_channels_choice(self, db: Database, platform: str, person_id: str) -> bool | None:
        sql = "SELECT my_channels FROM people WHERE platform = ? AND person_id = ? AND has_chosen"
        chosen = value(db, sql, platform, person_id)
        return None if chosen is None else bool(chosen)

    async def wants_my_channels(self, channel: Channel, person_id: str) -> bool:
        """Return a person's choice, or else the default where they ask."""
        chosen = await self.my_channels_choice(channel.platform, person_id)
        return bool(channel.defaults.get("my_channels")) if chosen is None else chosen

    @writes
    def set_my_channels(self, db: Database, platform: str, person_id: str, on: bool | None) -> None:
        """Store a person's choice. None withdraws it."""
        set_my_channels(db, platform, person_id, on)
        log.add(
            db,
            log.Entry.of("my channels", log.Where(platform), person_id, version=self._clock(), detail=json.dumps(on)),
        )

    @writes
    def introduce(self, db: Database, platform: str, person_id: str) -> bool:
        """Note that a person has been told of `my_channels`, and return whether that is the first time."""
        sql = "INSERT INTO people VALUES (?, ?, FALSE, FALSE) ON CONFLICT DO NOTHING"
        return bool(db.execute(sql, [platform, person_id]).rowcount)
