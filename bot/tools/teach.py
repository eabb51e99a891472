"""Offering to keep a definition or an example query for a data source. Only the asker's button stores it."""

import json

from pydantic import BaseModel, Field

from bot.datasets.source import DataSource
from bot.errors import ToolError
from bot.llm.part import NOTHING, Part, joined, unsourced
from bot.tools.sql_db_query import SQL_DB_QUERY
from bot.tools.tool import NoteOffer, Tool, ToolContext, ToolOutput, has_data
from bot.translation import tr_later
from memory_store.records import NewNote
from memory_store.secrets.masking import holds_secret, mask

OFFERED = (
    "Nothing is saved yet. The asker is shown the note with a button that saves it, or else why they cannot. "
    "Do not say that it is saved or that you will remember it."
)


class _Arguments(BaseModel):
    note: str = Field(max_length=900, description="In the asker's words, complete in itself")
    source: str = ""
    query: str = Field("", max_length=4000, description="SQL that the asker wants kept; note is then its question")


async def _checked(query: str, source: DataSource, context: ToolContext) -> tuple[str, Part]:
    """Return a query as it ran for this answer. If it has not, run it now and return its result too."""
    if holds_secret([query]):
        raise ToolError("That query holds a secret, so it cannot be kept.")
    if any((run.source.item.id, run.sql) == (source.item.id, query) for run in context.data.runs):
        return query, NOTHING
    output = await SQL_DB_QUERY.call(json.dumps({"query": query, "source": source.name}), context)
    return context.data.runs[-1].sql, output.part


async def _teach(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    source, query, result = context.data.source(arguments.source), arguments.query.strip(), NOTHING
    if not (text := mask(" ".join(arguments.note.split()))):
        raise ToolError("Nothing was offered, since `note` is empty.")
    if query:
        query, result = await _checked(query, source, context)
    home = context.access.home
    private = [*context.private_origins, *([] if home.kind == "public" else [home])]
    leaves_private = context.question.origin == "private" or any(c.id != source.item.scope.channel_id for c in private)
    offer = NoteOffer(NewNote(source.item.id, text, query), leaves_private, source.item, context.access)
    return ToolOutput(joined([unsourced(OFFERED), result]), offers=(offer,))


TEACH = Tool(
    "save_data_note",
    "Offers to save a note for later questions. Call it, and do not just acknowledge, when the asker defines a term "
    "or rule of the data, or wants a query kept.",
    tr_later("wording a note"),
    _Arguments,
    _teach,
    lambda context: has_data(context) and context.can_ask,
)
