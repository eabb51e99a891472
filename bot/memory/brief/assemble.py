"""Putting a brief together."""

from datetime import tzinfo

from bot.memory.brief.facts import facts_on, sections_of
from bot.memory.brief.page import Section
from bot.memory.brief.subjects import map_of
from bot.memory.brief.talk import also_said, talk_on, what_was_said
from bot.memory.brief.topic import Topic
from bot.memory.message_index import MessageIndex
from bot.memory.recall import Recall
from bot.translation import tr_later
from memory_store.reader import Reader

_NOT_NAMED = tr_later("Nothing has just those words, so this is the closest that I found")


async def assemble(reader: Reader, recall: Recall, topic: str, zone: tzinfo) -> list[Section]:
    """Return the page on a topic, or with no topic the map. It is empty if nothing is known."""
    index = await recall.index(reader.access)
    if not len(index.ids):
        return []
    if topic.strip():
        return await _page(reader, recall, index, topic, zone)
    return [each for each in await map_of(reader, index) if each.lines]


async def _page(reader: Reader, recall: Recall, index: MessageIndex, text: str, zone: tzinfo) -> list[Section]:
    topic = await Topic.of(reader, index, text)
    talk = await talk_on(topic, reader, recall, index, zone)
    known = await facts_on(topic, talk, reader, index)
    is_named = talk.named or talk.routine or any(map(topic.bearing, known.facts))
    notice = [] if is_named else [Section(heading=_NOT_NAMED)]
    if not known.facts:
        return [*notice, said] if (said := await what_was_said(talk, reader, recall)).lines else []
    stated = {each.statement for fact in known.facts for each in (fact, *known.histories[fact.id])}
    page = [*sections_of(known, topic, talk), also_said(talk, stated)]
    return [*notice, *(each for each in page if each.lines or each.people)]
