"""Showing stored messages to people: with author, date and link, and as plain text."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from bot.context.quotation import Quotation, place_of
from bot.context.sources import Sources
from bot.memory.gather import Memory
from bot.memory.grounding import states_something
from bot.text.markdown import plain
from memory_store.records import Channel, Message, ReadAccess

_QUOTES = 3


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


def quote(memory: Memory, passages: Sequence[Quotation], sources: Sources) -> tuple[str, Sequence[Message | Quotation]]:
    """The best messages, in the order said so that a correction follows what it corrects; and the best passages."""
    telling = [hit.message for hit in memory.hits if hit.matches and states_something(hit.message.text)]
    messages = sorted(telling[:_QUOTES], key=lambda message: message.time)
    if not messages and not passages:
        return f"I found nothing about that in {places(sources.access)}.", []
    sources.evidence.messages.update(message.id for message in messages)
    sources.reading(each.passage for each in passages)
    quotations = [quotation(message, sources.access, sources.zone) for message in messages]
    quotations += [f"> {plain(each.words, 600)}\n> — {place_of(each.passage)}" for each in passages]
    return "\n\n".join(["I am quoting what I remember:", *quotations]), [*messages, *passages]
