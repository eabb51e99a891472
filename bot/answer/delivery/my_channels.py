"""Offering `my_channels` to somebody who asks in private: the first time, and whenever nothing was found."""

import re
from dataclasses import replace

from bot.answer.attempt import Attempt
from bot.answer.no_model.intents import intent_of
from bot.messages import Answer, Button

OFFER = "_When you ask me in private, I can also read the channels that you can read._"
SWITCH = Button("Use my channels", "/lore settings my_channels on", dangerous=False)
_SEARCHES = {"search_memory", "search_documents", "catch_up"}
_ABOUT_THE_TEAM = re.compile(r"\b(?:we|our|us|my|who|anybody|anyone|team)\b", re.IGNORECASE)


async def with_offer_of_my_channels(attempt: Attempt, answer: Answer) -> Answer:
    question, person_id, people = attempt.question, attempt.asker_id, attempt.services.store.people
    if not (question.is_private and person_id and attempt.platform.is_chat_service) or question.run:
        return answer
    if answer.route == "refused" or await people.wants_my_channels(question.channel.platform, person_id):
        return answer
    is_first = question.channel.kind == "direct" and await people.introduce(question.channel.platform, person_id)
    if is_first or _is_miss(attempt, answer):
        return replace(answer, text=f"{answer.text}\n\n{OFFER}", buttons=(*answer.buttons, SWITCH))
    return answer


def _is_miss(attempt: Attempt, answer: Answer) -> bool:
    """Whether an answer has no source although it needed one, which a question of general knowledge does not."""
    if answer.sources or answer.offers or intent_of(attempt.text) not in ("question", "catch-up", "summary"):
        return False
    if tools := set(attempt.trace.tools):
        return tools <= _SEARCHES
    return answer.route == "quote" or bool(_ABOUT_THE_TEAM.search(attempt.text))
