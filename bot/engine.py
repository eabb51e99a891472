"""One turn: from a stored question to its one reply.

`inbox` stores each message and routes it, and `runner` calls `turn` for every question that is owed an answer.
`answering` says how the answer itself is made.
"""

from functools import partial

from bot.answer.reply import LiveReply
from bot.answer.steps import GAVE_UP, Attempt
from bot.execution.cancellation import Erased, unless_erased
from bot.messages import Answer
from bot.platform import Platform
from bot.services import Services
from memory_store.records import Evidence, NewMessage, Person, Question, Trace

MAX_ATTEMPTS = 5
STOPPED = "Stopped."


async def turn(services: Services, platform: Platform, question_id: int) -> Answer | None:
    """Answer a question, unless that has been done. Safe to run again after a failure at any point."""
    questions = services.store.questions
    while question := await questions.attempt(question_id):
        reply, evidence, trace = LiveReply(services.store, platform, question), Evidence(), Trace()
        try:
            if question.text is None:  # it was erased, so whatever was posted for it is taken back
                answer = Answer("", "refused")
            elif question.stopped:
                answer = Answer(STOPPED, "refused")
            elif question.attempts > MAX_ATTEMPTS:
                answer = Answer(GAVE_UP, "refused")
            else:
                evidence.messages.update(filter(None, [question.message_id]))
                still_valid = partial(questions.still_valid, question, evidence)
                reply.start(still_valid)
                attempt = Attempt(services, platform, question, question.text, reply, evidence, trace, still_valid)
                answer = await unless_erased(still_valid, attempt.run)
        except Erased:
            continue  # start again, without what was erased, unless it was stopped
        finally:
            await reply.stop()
        await reply.finish(answer.text, answer.files)
        await questions.finish(question, _to_remember(question, reply, answer), evidence, services.waiting, trace)
        return answer
    return None


async def turn_while_waiting(services: Services, platform: Platform, question: Question) -> Answer:
    """For an asker who is waiting in this process, and to whom nothing is owed after it."""
    try:
        return await turn(services, platform, question.id) or Answer(GAVE_UP, "refused")
    except BaseException:
        await services.store.questions.finish(question, None, Evidence(), services.waiting)
        raise


def _to_remember(question: Question, reply: LiveReply, answer: Answer) -> NewMessage | None:
    """A reply is filed at its question's time, so that the two are read together."""
    if not answer.remembered or not reply.posts:
        return None
    return NewMessage(
        reply.posts[0], Person(""), answer.remembered, question.time, question.thread, question.external_id
    )
