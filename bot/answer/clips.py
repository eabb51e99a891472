"""Waiting for the transcript of a clip that was addressed to the bot."""

import asyncio

from bot.answer.attempt import Attempt
from bot.execution.cancellation import Erased
from bot.translation import tr
from memory_store.chat import transcripts

WAIT_SECONDS = 10.0  # after that the bot says that it did not listen, and answers again if the transcript comes
_POLL_SECONDS = 0.2  # another process may get its event


async def wait_for_transcript(attempt: Attempt) -> None:
    """Start the turn again as soon as an awaited transcript is stored."""
    if not transcripts.is_awaited(attempt.text):
        return
    attempt.reply.work_on(tr("waiting for the transcript"))
    for _ in range(round(WAIT_SECONDS / _POLL_SECONDS)):
        await asyncio.sleep(_POLL_SECONDS)
        question = await attempt.services.store.questions.unanswered(attempt.question.id)
        if question is None or question.text != attempt.question.text:
            raise Erased
