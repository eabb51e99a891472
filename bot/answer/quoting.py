"""Answering without a model, by quoting the best messages and passages."""

from bot.answer.attempt import Attempt
from bot.answer.steps import Context
from bot.context.attribution import places, quotation
from bot.context.quotation import Quotation, place_of
from bot.memory.grounding import states_something
from bot.messages import Answer
from bot.text.file_marks import without_file_marks
from bot.text.markdown import plain

_MESSAGES = 3
_PASSAGES, _PASSAGE_CHARACTERS = 2, 500


async def quote_instead(attempt: Attempt, context: Context, why: str) -> Answer:
    """Answer with quotations, oldest first so that a correction follows what it corrects. The reply is not stored."""
    memory, sources = context.memory, context.sources
    statements = [each.best for each in memory.recalled.excerpts if each.matches and states_something(each.best.text)]
    messages = sorted(statements[:_MESSAGES], key=lambda message: message.time)
    found = await attempt.services.finder.search(sources.access.scopes, memory.topic, _PASSAGES)
    passages = [Quotation.of(each.passage, attempt.text, length=_PASSAGE_CHARACTERS) for each in found if each.relevant]
    if messages or passages:
        sources.evidence.messages.update(message.id for message in messages)
        sources.reading(each.passage for each in passages)
        quotations = [quotation(message, sources.access, sources.zone) for message in messages]
        quotations += [f"> {plain(each.words, 600)}\n> — {place_of(each.passage)}" for each in passages]
        text = "\n\n".join(["I am quoting what I remember:", *quotations])
    elif attempt.question.message_id and states_something(without_file_marks(attempt.text)):
        text = f"I will remember that. I found nothing else about that in {places(sources.access)}."
    else:
        text = f"I found nothing about that in {places(sources.access)}."
    return Answer(f"{why} {text}".strip(), "quote", (*messages, *passages))
