"""The local check before an unasked answer: whether earlier talk or a document is likely to answer a question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.answer.help_channel.open_questions import Questions, called_by, is_put_to
from bot.context.transcript import Excerpt
from bot.services import Services
from memory_store.records import Message, Passage, ReadAccess

# The least closeness of an excerpt. A thread shows what answers what. In flat talk the next line is often about
# something else, so more is asked of it. `benchmarks/unasked.py` shows what these let through.
CLOSE_THREAD, CLOSE_TALK = 0.4, 0.75
CLOSE_UNREAD = 0.75  # for showing a match that no model has read

_ROOM = 1500  # tokens
_CANDIDATES, _PASSAGES = 4, 2


@dataclass(frozen=True)
class Match:
    excerpt: Excerpt | None
    passages: Sequence[Passage]


async def find_match(services: Services, access: ReadAccess, question: Message) -> Match | None:
    """Return what may answer a message, or None if it is not worth a model call. No model is called here."""
    text = question.text
    if services.embedder:  # or a question that comes just after a start would go by its question mark
        await services.embedder.wait_while_loading()
    if not (await Questions.among(services, [question])).is_open(question):
        return None
    named = await services.store.reader(access).members_named(text, [access.home])
    if is_put_to(text, called_by(member.name for member in named)):
        return None
    async with services.recall.turn(access, text) as index:
        recalled = await services.recall.conversations(index, text, _ROOM, skip=[question.id])
    close = [each for each in recalled.excerpts[:_CANDIDATES] if _is_close(each)]
    earlier = await Questions.among(services, (message for each in close for message in each.messages))
    excerpt = next((_without_the_bot(each) for each in close if _holds_an_answer(each, question, earlier)), None)
    passages = [each.passage for each in await services.finder.search(access.scopes, text, _PASSAGES) if each.relevant]
    return Match(excerpt, passages) if excerpt or passages else None


def _is_close(excerpt: Excerpt) -> bool:
    has_replies = any(message.author and (message.thread or message.reply_to) for message in excerpt.messages)
    return excerpt.closeness >= (CLOSE_THREAD if has_replies else CLOSE_TALK)


def _holds_an_answer(excerpt: Excerpt, question: Message, earlier: Questions) -> bool:
    """Whether the best message states something, or somebody went on to. An earlier asking alone is no answer."""
    start = excerpt.messages.get(excerpt.best, 0)
    for message, position in excerpt.messages.items():
        if message.author and position >= start and not earlier.asks(message):
            is_askers_own = message.author == question.author and not message.thread
            opens_a_post = excerpt.length == 1 and earlier.is_open(message)
            if not (is_askers_own or opens_a_post):
                return bool(excerpt.best.author)
    return False


def _without_the_bot(excerpt: Excerpt) -> Excerpt:
    return replace(excerpt, messages={message: at for message, at in excerpt.messages.items() if message.author})
