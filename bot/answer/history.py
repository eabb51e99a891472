"""Reading the messages above a question that were sent while the bot was not listening."""

import logging

from bot.answer.attempt import Attempt
from bot.answer.delivery.reply import address_of
from bot.platform import PlatformError
from bot.router import talk_in
from bot.text.file_marks import without_file_marks
from memory_store.reader import Reader
from memory_store.records import Question

log = logging.getLogger(__name__)


async def read_above(attempt: Attempt, reader: Reader) -> None:
    """Store the messages above a question in its thread or chain of replies, if the bot has not seen them."""
    services, question, channel = attempt.services, attempt.question, attempt.question.channel
    stands_alone = question.origin == "schedule" or not (question.thread or question.reply_to)
    if stands_alone or await _was_following(reader, question):
        return
    try:
        above = await attempt.platform.above(address_of(question))
    except PlatformError as error:
        log.warning("The thread above question %d could not be read: %s", question.id, error)
    else:
        await services.store.messages.add(channel, talk_in(above), services.waiting)


async def _was_following(reader: Reader, question: Question) -> bool:
    """Whether the bot has been listening since the thread began, or since it last read it to answer there."""
    since, start = question.channel.listening_since, question.thread or question.reply_to
    known = await reader.thread(question.thread, question.reply_to, 50)
    with_files = {m.external_id for m in known if m.author and without_file_marks(m.text) != m.text}
    if with_files:  # an import, or an earlier release, kept only their names
        recorded = await reader.attachments(question.channel.id, with_files)
        if with_files.difference(each.message_id for each in recorded):
            return False
    return since is not None and any(m.time >= since and (m.external_id == start or not m.author) for m in known)
