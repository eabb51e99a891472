"""Posting a reminder, which takes no model."""

from bot import language_choice
from bot.answer.delivery.reply import LiveReply
from bot.messages import Answer
from bot.platform import Platform
from bot.services import Services
from bot.translation import speaking
from memory_store.evidence import Evidence
from memory_store.records import Question


async def is_reminder(services: Services, question: Question) -> bool:
    run = question.run
    schedule = await services.store.schedules.get(run.schedule_id) if run else None
    return schedule is not None and schedule.kind == "reminder"


async def remind(services: Services, platform: Platform, question_id: int) -> None:
    """Post a reminder and mark its run done. This is safe to run again after a failure at any point."""
    questions = services.store.questions
    if question := await questions.attempt(question_id):
        schedule = await services.store.schedules.get(question.run.schedule_id) if question.run else None
        reply = LiveReply(services.store, platform, question, schedule.notified_id if schedule else None)
        with speaking(await language_choice.for_question(services.store, platform, question)):
            await reply.finish(Answer("", "command"))  # a run's heading holds its text
        await questions.finish(question, None, Evidence(), services.waiting)
