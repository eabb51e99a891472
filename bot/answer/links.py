"""Following a question's links to messages, in its own channel or another."""

from dataclasses import replace

from bot.access import showable
from bot.answer.attempt import Attempt
from bot.context.transcript import Excerpt
from bot.platform import MessageLink
from memory_store.chat.dialogues import Dialogue
from memory_store.records import Message, ReadAccess

_MOST_LINKS, _MOST_EARLIER = 3, 20
_TURNS_WITH_EXCERPTS = 4
_LINKED_SHARE = 0.5  # of the prompt


async def follow_links(
    attempt: Attempt, access: ReadAccess, dialogue: Dialogue
) -> tuple[ReadAccess, list[Excerpt], bool]:
    """Follow the question's links, or else the last of its latest turns, where all who will see it may read.

    Return the access that this gives, the linked conversations, and whether one of its own links stays closed.
    """
    services, question = attempt.services, attempt.question
    asked = attempt.platform.links_in(attempt.text)[:_MOST_LINKS]
    said = [attempt.platform.links_in(m.text) if m.author else [] for m in reversed(dialogue.messages)]
    current = asked or [link for links in said[:_TURNS_WITH_EXCERPTS] for link in links][:1]
    earlier = [link for links in said for link in links][:_MOST_EARLIER]  # replies drew on them, and need their access
    messages = {link: await _target(attempt, link) for link in dict.fromkeys([*current, *earlier])}
    targets, wanted = [messages[link] for link in current], [m.channel_id for m in messages.values() if m]
    if closed := [id_ for id_ in dict.fromkeys(wanted) if id_ not in access.by_id]:
        alone = attempt.asker_id if question.is_private else None
        channels = [await services.store.channels.get(id_) for id_ in closed]
        linked = await showable(services.settings, services.store, attempt.platform, question.channel, alone, channels)
        access = replace(access, linked=tuple(linked))

    room = int(services.settings.memory_tokens * _LINKED_SHARE / (len(targets) or 1))
    excerpts = [
        await services.recall.around(ReadAccess(access.by_id[message.channel_id]), message, room)
        for message in targets
        if message and message.channel_id in access.by_id
    ]
    found = list(filter(None, excerpts))
    return access, found, len(found) < len(asked)


async def _target(attempt: Attempt, link: MessageLink) -> Message | None:
    store = attempt.services.store
    for message in await store.messages.with_id(attempt.platform.name, link.message_id):
        if link.channel_id in (None, (await store.channels.get(message.channel_id)).external_id):
            return message
    return None
