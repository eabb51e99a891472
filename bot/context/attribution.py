"""Showing stored messages to people: with author, date and link, and as plain text."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from bot.text.markdown import plain, said
from bot.translation import ENGLISH, day, speaking, tr, tr_n
from memory_store.chat.turn_ids import turn_id
from memory_store.records import Channel, Message, ReadAccess

_MOST_NAMED = 12  # channels


def channel_label(channel: Channel) -> str:
    # Translators: always follows a preposition, such as "in".
    return tr("this conversation") if channel.kind == "direct" else channel.label


def attribution(message: Message, access: ReadAccess, zone: tzinfo) -> str:
    return f"{speaker_and_place(message, access)}, {dated(message, zone)}"


def speaker_and_place(message: Message, access: ReadAccess) -> str:
    name, where = plain(message.speaker), elsewhere(message, access)
    return tr("{name} in {channel}", name=name, channel=where) if where else name


def dated(message: Message, zone: tzinfo) -> str:
    """Return a message's day, and a turn's minute, as a link to it if it has one. A transcript's poster follows."""
    when = day(datetime.fromtimestamp(message.time, zone))
    if turn := turn_id(message.external_id):
        time = f"{turn.second // 60}:{turn.second % 60:02}"
        # Translators: {time} is the minute and second of a recording.
        when = tr("{date}, transcript at {time}", date=when, time=time)
    when = f"[{when}]({message.link})" if message.link else when
    if message.posted_by:
        return tr("{date}, from a file that {name} posted", date=when, name=plain(message.posted_by))
    return when


def elsewhere(message: Message, access: ReadAccess) -> str:
    """Return the name of a message's channel, or nothing if that is where the asker is."""
    return "" if message.channel_id == access.home.id else place(access.by_id[message.channel_id])


def quotation(message: Message, access: ReadAccess, zone: tzinfo) -> str:
    return f"> {said(message.text)}\n> — {attribution(message, access, zone)}"


def place(channel: Channel) -> str:
    return plain(channel_label(channel)).removeprefix("\\")


def places(access: ReadAccess) -> str:
    return listing([place(channel) for channel in access.channels])


def listing(names: Sequence[str]) -> str:
    if len(names) <= _MOST_NAMED + 1:
        return ", ".join(names)
    named, more = ", ".join(names[:_MOST_NAMED]), len(names) - _MOST_NAMED
    return tr_n("{channels} and {n} more channel", "{channels} and {n} more channels", more, channels=named)


def listing_for_model(channels: Sequence[Channel]) -> str:
    with speaking(ENGLISH):
        return listing([channel.label for channel in channels])
