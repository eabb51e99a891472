"""Offering `my_channels` to somebody who asks in private: the first time, and whenever nothing was found."""

from dataclasses import replace

from bot.answer.attempt import Attempt
from bot.answer.no_model.intents import intent_of
from bot.messages import Answer, Button
from bot.translation import tr, tr_later

OFFER = tr_later("_When you ask me in private, I can also read the channels that you can read._")
# Translators: a button, of at most 75 characters.
SWITCH = Button(tr_later("Use my channels"), "/lore settings my_channels on", dangerous=False)
_SEARCHES = {"search_memory", "search_documents", "catch_up"}


async def with_offer_of_my_channels(attempt: Attempt, answer: Answer) -> Answer:
    question, person_id, people = attempt.question, attempt.asker_id, attempt.services.store.people
    if not (question.is_private and person_id and attempt.platform.is_chat_service) or question.run:
        return answer
    if answer.route == "refused" or await people.wants_my_channels(question.channel, person_id):
        return answer
    is_first = question.channel.kind == "direct" and await people.introduce(question.channel.platform, person_id)
    if is_first or await _is_miss(attempt, answer):
        return replace(answer.noting(tr(OFFER)), buttons=(*answer.buttons, replace(SWITCH, label=tr(SWITCH.label))))
    return answer


async def _is_miss(attempt: Attempt, answer: Answer) -> bool:
    """Whether the question was searched for, and its answer has no source."""
    if answer.sources or answer.offers:
        return False
    if answer.route == "quote":
        return await intent_of(attempt.text, attempt.services.intents) in ("question", "catch-up", "summary")
    return bool(attempt.trace.tools) and set(attempt.trace.tools) <= _SEARCHES
