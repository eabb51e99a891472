"""Reading what was said while the bot was not listening."""

import logging
from collections.abc import Iterable

from bot.messages import Incoming
from bot.platform import Platform, PlatformError
from bot.reply import address_of
from bot.router import command_in
from bot.services import Services
from memory_store.records import NewMessage, Question

log = logging.getLogger(__name__)


def talk_in(history: Iterable[Incoming]) -> list[NewMessage]:
    """The messages that are worth storing. Commands never are."""
    return [each.message for each in history if each.message.text and not command_in(each.message.text)]


async def read_above(services: Services, platform: Platform, question: Question) -> None:
    """A mention in a thread, or in a reply, brings in what stands above it."""
    channel = question.channel
    if not (question.thread or question.reply_to) or await _was_following(services, question):
        return
    try:
        above = await platform.above(address_of(question))
    except PlatformError as error:
        log.warning("The thread above question %d could not be read: %s", question.id, error)
    else:
        await services.store.messages.add(channel, talk_in(above), services.waiting)


async def _was_following(services: Services, question: Question) -> bool:
    """Whether the bot has been listening since the thread began, or since it last read it to answer there."""
    since, start = question.channel.listening_since, question.thread or question.reply_to
    known = await services.store.messages.thread(question.channel.id, question.thread, question.reply_to, 50)
    return since is not None and any(m.time >= since and (m.external_id == start or not m.author) for m in known)
