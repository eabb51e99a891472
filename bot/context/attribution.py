"""Showing stored messages to people: with author, date and link, and as plain text."""

from datetime import datetime, tzinfo

from bot.text.markdown import plain
from memory_store.records import Channel, Message, ReadAccess


def attribution(message: Message, access: ReadAccess, zone: tzinfo) -> str:
    day = datetime.fromtimestamp(message.time, zone)
    where = "".join(f" in {place(channel)}" for channel in access.shared if channel.id == message.channel_id)
    when = f"{day.day} {day:%b %Y}"
    return f"{plain(message.speaker)}{where}, " + (f"[{when}]({message.link})" if message.link else when)


def quotation(message: Message, access: ReadAccess, zone: tzinfo) -> str:
    return f"> {plain(message.text)}\n> — {attribution(message, access, zone)}"


def place(channel: Channel) -> str:
    return plain(channel.label).removeprefix("\\")


def places(access: ReadAccess) -> str:
    return ", ".join(map(place, access.channels))
