"""Offering a private answer to an asker who may read more than the others in the channel. Only they see the offer."""

import re
from dataclasses import replace

from bot.access import own_among, read_access
from bot.answer.attempt import Attempt
from bot.answer.steps import Context
from bot.errors import ChatError
from bot.messages import Answer, Button, CommandReply
from bot.tools.own.tool import OwnTool
from bot.translation import speaking, tr, tr_later
from memory_store.reader import Reader
from memory_store.records import ReadAccess

OFFER = tr_later(
    "I answered from what everybody here may read. You may read more, so I may have a fuller answer for you."
)
# Translators: a button, of at most 75 characters.
LABEL = tr_later("Answer in private")
_REFERENCE = re.compile(r"message:(\d{1,18})", re.ASCII)
_LOOKED_AT = 10  # of the best messages, and of the best passages


async def with_offer_of_more(attempt: Attempt, context: Context, answer: Answer) -> Answer:
    question, asker_id = attempt.question, attempt.asker_id
    if question.is_private or question.origin != "message" or answer.route == "refused" or not asker_id:
        return answer
    if not (await _can_open_link(attempt, context, asker_id) or await _finds_more(attempt, context, answer)):
        return answer
    with speaking(await attempt.askers_language()):
        if question.message_id:
            button = Button(tr(LABEL), f"/lore ask message:{question.message_id}", dangerous=False)
            offer = CommandReply(tr(OFFER), (button,))
        else:  # its text is not kept
            offer = CommandReply(" ".join([tr(OFFER), tr("Ask again with `/lore ask`.")]))
    return replace(answer, offers=(*answer.offers, replace(offer, confidential=True, unasked=True)))


async def question_meant(reader: Reader, person_id: str, text: str) -> str:
    """Return the question that the offer's button refers to. Any other text is a question itself."""
    if not (reference := _REFERENCE.fullmatch(text)):
        return text
    for message in await reader.messages([int(reference[1])]):
        if message.author and message.author.person_id == person_id:
            is_follow_up = message.link and (message.thread or message.reply_to)
            return f"{message.text}\n{message.link}" if is_follow_up else message.text  # a link brings its conversation
    raise ChatError(tr("That question is somebody else's, or was erased. Ask your own with `/lore ask QUESTION`."))


async def _can_open_link(attempt: Attempt, context: Context, asker_id: str) -> bool:
    if not context.memory.has_closed_link:
        return False
    settings, store, platform = attempt.services.settings, attempt.services.store, attempt.platform
    links = platform.links_in(attempt.text)[:_LOOKED_AT]
    places = [await store.messages.located(platform.name, each.message_id, each.channel_id) for each in links]
    closed = {channel_id for channel_id, _ in filter(None, places)} - context.reader.access.by_id.keys()
    own, _ = await own_among(settings, store, platform, asker_id, [await store.channels.get(id_) for id_ in closed])
    return bool(own)


async def _finds_more(attempt: Attempt, context: Context, answer: Answer) -> bool:
    """Whether what was kept from the guests bears on the question. No model is called."""
    services, room, text = attempt.services, context.reader.access, context.widened
    if not room.for_guests:
        return False
    asker = (attempt.platform, attempt.question.channel, attempt.asker_id)
    access = await read_access(services.settings, services.store, *asker, "asker's channels")
    if others := [each for each in access.channels if each.id not in room.by_id]:
        hits = await services.recall.search(ReadAccess(others[0], tuple(others[1:])), text, _LOOKED_AT)
        if any(hit.matches for hit in hits):
            return True
    scopes = [each for each in access.scopes if each not in room.scopes]
    if scopes and any(each.relevant for each in await services.finder.search(scopes, text, _LOOKED_AT)):
        return True
    if answer.sources or answer.queries or answer.offers or not services.models:
        return False
    # Only a model can tell whether data or a tool would help, so they count when the answer rests on nothing.
    tools = [each for each in services.tools if isinstance(each, OwnTool)]
    has_tool = room.outsider and any(each.is_available(access, ()) for each in tools)
    return has_tool or any(each.scope in scopes for each in await services.store.reader(access).items("data"))
