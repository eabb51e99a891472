"""Reading what was said while the bot was not listening."""

import logging
from collections.abc import AsyncIterator, Iterable

from bot.answer.attempt import Attempt
from bot.answer.reply import address_of
from bot.messages import Incoming
from bot.platform import Platform, PlatformError
from bot.router import command_in
from bot.services import Services
from memory_store.records import Channel, NewMessage, Question

log = logging.getLogger(__name__)

PORTION = 500  # messages to a transaction


def is_talk(message: NewMessage) -> bool:
    """Whether a message is worth storing. Commands never are."""
    return bool(message.text) and not command_in(message.text)


def talk_in(history: Iterable[Incoming]) -> list[NewMessage]:
    return [each.message for each in history if is_talk(each.message)]


async def backfill(services: Services, platform: Platform, channel: Channel, since: float) -> int:
    """Store a channel's history, and say how much of it was new. It is summarised only on request."""
    added = 0
    async for portion in portions(platform.history(channel.place, since)):
        added += (await services.store.messages.add(channel, talk_in(portion), "request")).count("added")
    return added


async def portions(history: AsyncIterator[Incoming]) -> AsyncIterator[list[Incoming]]:
    portion: list[Incoming] = []
    async for incoming in history:
        portion.append(incoming)
        if len(portion) == PORTION:
            yield portion
            portion = []
    yield portion


async def read_above(attempt: Attempt) -> None:
    """Store the messages above a question in its thread or chain of replies, if the bot has not seen them."""
    services, question, channel = attempt.services, attempt.question, attempt.question.channel
    if (
        question.origin == "schedule"
        or not (question.thread or question.reply_to)
        or await _was_following(services, question)
    ):
        return
    try:
        above = await attempt.platform.above(address_of(question))
    except PlatformError as error:
        log.warning("The thread above question %d could not be read: %s", question.id, error)
    else:
        await services.store.messages.add(channel, talk_in(above), services.waiting)


async def _was_following(services: Services, question: Question) -> bool:
    """Whether the bot has been listening since the thread began, or since it last read it to answer there."""
    since, start = question.channel.listening_since, question.thread or question.reply_to
    known = await services.store.messages.thread(question.channel.id, question.thread, question.reply_to, 50)
    return since is not None and any(m.time >= since and (m.external_id == start or not m.author) for m in known)
