"""Choosing the long text that a question is about: a document, a meeting, its thread, or the latest messages."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

from bot.context.render import Renderer
from bot.errors import ToolError
from bot.llm.part import Citable, Part
from bot.tools.tool import ToolContext
from bot.translation import tr_n
from memory_store.chat.turn_ids import posted_as
from memory_store.documents.gists import Kind
from memory_store.records import Attachment, Item, Passage

_MOST_PIECES = 2000
_LONG_THREAD = 6  # messages
_MESSAGE_TOKENS = 900


@dataclass(frozen=True)
class LongText:
    name: str
    kind: Kind
    pieces: Sequence[Citable]
    _: KW_ONLY
    extent: str = ""  # which of its pieces these are, if not all, for the model
    caveat: str = ""  # the same, for the asker


def plain_text(piece: Citable) -> str:
    return piece.titled if isinstance(piece, Passage) else f"{piece.speaker}: {piece.text}"


def citable(piece: Citable, render: Renderer) -> Part:
    return render.passage(piece) if isinstance(piece, Passage) else render.line(piece, _MESSAGE_TOKENS)


async def choose(context: ToolContext, question: str, file: str = "") -> LongText:
    """Pick a named or attached file, else a long thread, else the best-matching file, else the latest messages."""
    reader, asked, documents = context.reader, context.question, context.documents
    talk = await reader.thread(asked.thread, asked.reply_to, _MOST_PIECES)
    meant, transcripts = await _named(context, question, file), await reader.transcripts()
    here = {asked.external_id, *(message.external_id for message in talk)}
    meetings = [each for each in transcripts if each.file.name.lower() in (file or question).lower()]
    if not (meetings or meant):
        meetings = [t for t in transcripts if (file.lower() in t.file.name.lower() if file else t.message_id in here)]
    if meetings:
        return await _meeting(context, meetings[-1])
    if file and not meant:
        raise ToolError("No document has such a name.")
    if not meant and len(talk) < _LONG_THREAD:
        matches = await documents.search(question)
        meant = [passage.item_id for passage in matches] or [item.id for item in await documents.named("")]
    if meant:
        found = await reader.passages_of(meant[0], _MOST_PIECES + 1)
        passages = found[:_MOST_PIECES]
        text = LongText(passages[0].document if passages else "", "passage", passages)
        if len(found) <= _MOST_PIECES:
            return text
        caveat = tr_n("I read only the first {n} passage.", "I read only the first {n} passages.", _MOST_PIECES)
        return replace(text, extent=f"the first {_MOST_PIECES:,} passages", caveat=caveat)
    in_thread = len(talk) >= _LONG_THREAD
    most = _MOST_PIECES if in_thread else _MOST_PIECES // 4
    talk = talk if in_thread else await reader.latest(asked.time, most)
    said = sorted((m for m in talk if m.author and m.id != asked.message_id), key=lambda m: (m.time, m.id))
    text = LongText("this thread" if in_thread else "the talk here", "message", said)
    if len(talk) < most:
        return text
    caveat = tr_n("I read only the latest {n} message.", "I read only the latest {n} messages.", most)
    return replace(text, extent=f"the latest {most:,} messages", caveat=caveat)


async def _meeting(context: ToolContext, transcript: Attachment) -> LongText:
    turns = await context.reader.thread(posted_as(transcript.message_id, transcript.file.id), None, _MOST_PIECES)
    text = LongText(transcript.file.name, "message", sorted(turns, key=lambda turn: turn.time))
    if len(turns) < _MOST_PIECES:
        return text
    # Translators: a turn is what one speaker says at a time in a meeting.
    caveat = tr_n("I read only the last {n} turn.", "I read only the last {n} turns.", _MOST_PIECES)
    return replace(text, extent=f"the last {_MOST_PIECES:,} turns", caveat=caveat)


async def _named(context: ToolContext, question: str, file: str) -> list[int]:
    """Return the ids of the documents meant, closest name first, since "story.md" also matches history.md."""
    meant = await context.documents.named(file) if file else await context.documents.meant_by(question)
    asked = question.lower()

    def misfit(item: Item) -> tuple[int, float]:
        name = item.name.lower()
        named = max(len(each) * (each in asked) for each in (name, name.rpartition("/")[2]))
        return len(name) if file else -named, -item.time

    return [item.id for item in sorted(meant, key=misfit)]
