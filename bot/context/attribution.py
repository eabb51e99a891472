"""Showing stored messages to people: with author, date and link, and as plain text."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from bot.text.markdown import plain, said
from bot.translation import tr
from memory_store.chat.turn_ids import turn_id
from memory_store.records import Channel, Message, ReadAccess

_MOST_NAMED = 12  # channels


def channel_label(channel: Channel) -> str:
    return tr("this conversation") if channel.kind == "direct" else channel.label


def attribution(message: Message, access: ReadAccess, zone: tzinfo) -> str:
    return f"{speaker_and_place(message, access)}, {dated(message, zone)}"


def speaker_and_place(message: Message, access: ReadAccess) -> str:
    where = elsewhere(message, access)
    return f"{plain(message.speaker)}{where and f' in {where}'}"


def dated(message: Message, zone: tzinfo) -> str:
    """Return a message's day, and a turn's minute, as a link to it if it has one. A transcript's poster follows."""
    day = datetime.fromtimestamp(message.time, zone)
    when = f"{day.day} {day:%b %Y}"
    if turn := turn_id(message.external_id):
        when += f", transcript at {turn.second // 60}:{turn.second % 60:02}"
    poster = message.posted_by and f", from a file that {plain(message.posted_by)} posted"
    return (f"[{when}]({message.link})" if message.link else when) + poster


def elsewhere(message: Message, access: ReadAccess) -> str:
    """Return the name of a message's channel, or nothing if that is where the asker is."""
    return "" if message.channel_id == access.home.id else place(access.by_id[message.channel_id])


def quotation(message: Message, access: ReadAccess, zone: tzinfo) -> str:
    return f"> {said(message.text)}\n> — {attribution(message, access, zone)}"


def place(channel: Channel) -> str:
    return plain(channel.label).removeprefix("\\")


def places(access: ReadAccess) -> str:
    return listing([place(channel) for channel in access.channels])


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more channels" if len(names) > _MOST_NAMED + 1 else ""
    return ", ".join(names[:_MOST_NAMED] if more else names) + more
