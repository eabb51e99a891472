"""What a question points at in other channels: links to messages, and earlier replies that drew on those channels."""

from dataclasses import replace

from bot.access import showable
from bot.answer.attempt import Attempt
from bot.memory.gather import Memory
from bot.memory.search import Recalled
from bot.platform import MessageLink
from memory_store.records import Message, ReadAccess

_MOST_LINKS = 3
_LINKED_SHARE = 0.5  # of the prompt


async def with_links(attempt: Attempt, access: ReadAccess, memory: Memory) -> tuple[ReadAccess, Memory]:
    """Add the linked conversations that all who will see the answer may read.

    Earlier replies that drew on a channel which cannot be read now are dropped.
    """
    services, question = attempt.services, attempt.question
    asked = attempt.platform.links_in(attempt.text)[:_MOST_LINKS]
    above = [link for m in memory.followed if m.author for link in attempt.platform.links_in(m.text)]
    targets = [await _target(attempt, link) for link in asked or above[:1]]
    wanted = [message.channel_id for message in targets if message]
    if closed := [id_ for id_ in dict.fromkeys(wanted) if id_ not in access.by_id]:
        alone = attempt.asker_id if question.is_private else None
        channels = [await services.store.channels.get(id_) for id_ in closed]
        linked = await showable(services.settings, services.store, attempt.platform, question.channel, alone, channels)
        access = replace(access, linked=tuple(linked))

    room = int(services.settings.context_tokens * _LINKED_SHARE / (len(targets) or 1))
    excerpts = [
        await services.recall.around(ReadAccess(access.by_id[message.channel_id]), message, room)
        for message in targets
        if message and message.channel_id in access.by_id
    ]
    found = list(filter(None, excerpts))
    return access, replace(
        memory,
        thread=access.readable(memory.thread),
        recent=access.readable(memory.recent),
        followed=access.readable(memory.followed),
        linked=found,
        has_closed_link=len(found) < len(asked),
        recalled=Recalled([*found, *memory.recalled.excerpts], 1) if found else memory.recalled,
    )


async def _target(attempt: Attempt, link: MessageLink) -> Message | None:
    store = attempt.services.store
    for message in await store.messages.with_id(attempt.platform.name, link.message_id):
        if link.channel_id in (None, (await store.channels.get(message.channel_id)).external_id):
            return message
    return None
