"""Choosing the long text that a question is about: a document, its thread, or the channel's latest messages."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.context.sources import Sources
from bot.errors import ToolError
from bot.tools.tool import ToolContext
from memory_store.gists import Kind
from memory_store.records import Message, Passage

_MOST_PARTS = 2000
_LONG_THREAD = 6  # messages
_MESSAGE_TOKENS = 900

Part = Passage | Message


@dataclass(frozen=True)
class LongText:
    name: str
    kind: Kind
    parts: Sequence[Part]
    extent: str = ""  # which of its parts these are, if not all


def plain_text(part: Part) -> str:
    return part.titled if isinstance(part, Passage) else f"{part.speaker}: {part.text}"


def citable(part: Part, sources: Sources) -> str:
    return sources.passage(part) if isinstance(part, Passage) else sources.line(part, _MESSAGE_TOKENS)


async def choose(context: ToolContext, question: str, file: str = "") -> LongText:
    """Pick a named or attached file, else a long thread, else the best-matching file, else the latest messages."""
    store, asked, documents = context.store, context.question, context.documents
    meant = await _named(context, question, file)
    talk = await store.messages.thread(asked.channel.id, asked.thread, asked.reply_to, _MOST_PARTS)
    if not meant and len(talk) < _LONG_THREAD:
        matches = await documents.search(question, judged=False)
        meant = [passage.item_id for passage in matches] or await documents.named("")
    if meant:
        found = await store.passages.of(meant[0], _MOST_PARTS + 1)
        context.sources.reading(passages := found[:_MOST_PARTS])
        extent = f"the first {_MOST_PARTS:,} passages" if len(found) > _MOST_PARTS else ""
        return LongText(passages[0].document if passages else "", "passage", passages, extent)
    in_thread = len(talk) >= _LONG_THREAD
    most = _MOST_PARTS if in_thread else _MOST_PARTS // 4
    talk = talk if in_thread else await store.messages.latest(asked.channel.id, asked.time, most)
    said = sorted((m for m in talk if m.author and m.id != asked.message_id), key=lambda m: (m.time, m.id))
    context.sources.evidence.messages.update(message.id for message in said)
    extent = f"the latest {most:,} messages" if len(talk) >= most else ""
    return LongText("this thread" if in_thread else "the talk here", "message", said, extent)


async def _named(context: ToolContext, question: str, file: str) -> list[int]:
    """Return the ids of the documents meant, closest name first, since "story.md" also matches history.md."""
    meant = await context.documents.named(file) if file else await context.documents.meant_by(question)
    if file and not meant:
        raise ToolError("No document has such a name.")
    if len(meant) < 2:
        return meant
    items = await context.store.library.items("document", context.access.scopes)
    names = {item.id: item.name.lower() for item in items}
    asked = question.lower()

    def misfit(id_: int) -> int:
        name = names.get(id_, "")
        return len(name) if file else -max(len(each) * (each in asked) for each in (name, name.rpartition("/")[2]))

    return sorted(meant, key=misfit)
