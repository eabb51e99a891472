"""Answering a request to forget with the offer of `/memory forget`, whatever the model says and without one."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.access import moderates
from bot.answer.attempt import Attempt
from bot.memory import erasable
from bot.messages import Answer, CommandReply
from bot.text.dates import zone_of
from memory_store.records import ReadAccess
from memory_store.search import analyser

OFFERED = "_Nothing has been erased yet. I am showing you in private what matches, as `/memory forget TEXT` does._"
NOT_ERASED = "_Nothing was erased. `/memory forget TEXT` erases chosen messages, and `/memory forget-me` all of yours._"

_LONGEST = 300  # characters of a request that are read
_REQUEST = re.compile(
    r"(?:(?:hey|hi|ok|okay|oops|sorry|actually|please|pls|just|now|bitte|por favor|(?:can|could|would|will) you"
    r"|i (?:want|need) you to)[ ,!.]+){0,4}"
    r"(?:forget|vergiss|oubliez?|olvida|esquece|esqueca|dimentica|vergeet|забудь(?:те)?"
    r"|(?:erase|delete|remove)(?= what (?:i|we) |.* from (?:your )?memory))\b(.*)"
)
_CLAUSE_END = re.compile(r"[,;:.!?](?: |$)| [-–—(]")
_FILLER = re.compile(
    r"\b(?:everything|anything|please|thanks|bitte|from (?:your )?memory"
    r"|(?:i|we|you) (?:just )?(?:said|told|wrote|posted|pasted|mentioned|shared|know))\b"
)
_NEVER_MIND = ("it", "about it")


async def with_offers_to_forget(attempt: Attempt, answer: Answer, searches: Sequence[str]) -> Answer:
    """Add a note and the private offers, for the model's `searches` or else for a plainly worded request."""
    if not searches:
        asked = None if attempt.question.run else _asked_to_forget(attempt.text)
        if asked is None:
            return answer
        searches = [asked] if analyser.terms(asked) else []
    if answer.route == "quote":  # quoting would show the channel what is to be forgotten
        answer = replace(answer, text="", sources=())
    arguments = dict.fromkeys(" ".join(analyser.words(search)) for search in searches)
    offers = [await _offer(attempt, argument) for argument in arguments]
    text = f"{answer.text}\n\n{OFFERED if offers else NOT_ERASED}".lstrip("\n")
    return replace(answer, text=text, offers=(*answer.offers, *offers))


def _asked_to_forget(text: str) -> str | None:
    """Return the words for what a message asks to have forgotten, or None if it does not open with such a request."""
    found = _REQUEST.match(" ".join(analyser.fold(text[:_LONGEST]).split()))
    if not found:
        return None
    clause = _CLAUSE_END.split(found[1].lstrip(" :,"))[0].strip()
    return None if clause in _NEVER_MIND else _FILLER.sub("", clause)


async def _offer(attempt: Attempt, argument: str) -> CommandReply:
    """List what the asker may erase. That includes the request, which often repeats the secret."""
    channel, asker = attempt.question.channel, attempt.question.asker
    reader = attempt.services.store.reader(ReadAccess(channel))
    request_id = attempt.question.message_id
    moderator = await moderates(attempt.services.settings, attempt.platform, channel, attempt.asker_id or "")
    matches = await erasable.erasable(reader, asker, argument, moderator=moderator)
    if request_id and all(message.id != request_id for message in matches):
        argument += f" message:{request_id}"
        matches = await erasable.erasable(reader, asker, argument, moderator=moderator)
    if not matches:
        return CommandReply(erasable.no_match(channel, moderator=moderator), confidential=True)
    offer = erasable.listing(matches, argument, channel, zone_of(asker))
    if [message.id for message in matches] == [request_id]:
        return replace(offer, text=f"{offer.text}\n\n{erasable.no_match(channel, moderator=moderator, other=True)}")
    return offer
