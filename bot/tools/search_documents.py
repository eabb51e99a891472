"""Searching the documents that the asker may read."""

from pydantic import BaseModel, Field

from bot.context.fit import those_that_fit
from bot.context.markup import as_data, as_question, section
from bot.errors import ToolError
from bot.llm.part import Part, joined, unsourced
from bot.text.markdown import counted
from bot.tools.tool import Tool, ToolContext, ToolOutput, has_documents
from bot.translation import tr_later
from memory_store.evidence import Evidence

_TOKENS = 1450
_NAMES = 50


class _Arguments(BaseModel):
    query: str = Field("", max_length=500, description="What the passage would say, in the document's language")
    file: str = Field("", max_length=200, description="Only in files with this in their name")


async def _search(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    documents, query = context.documents, arguments.query.strip()
    within = await documents.named(arguments.file) if arguments.file or not query else []
    if arguments.file and not within:
        raise ToolError("No document has such a name. Leave out both arguments to list them.")
    if not query:
        latest = sorted(within, key=lambda item: -item.time)
        names = those_that_fit((Part(as_data(item.name), Evidence.of(item)) for item in latest[:_NAMES]), _TOKENS)
        heading = unsourced(f"The latest {len(names)} of {counted(len(within), 'file')}:")
        return ToolOutput(joined([heading, section("documents", names)]))
    asked = as_question(query)
    passages = await documents.search(query, asked, [item.id for item in within])
    await documents.add_page_images(passages)
    return ToolOutput(section("documents", documents.fitted(passages, _TOKENS)) or unsourced("No passage matches."))


SEARCH_DOCUMENTS = Tool(
    "search_documents",
    "Searches the team's documents. With no query, lists them.",
    tr_later("searching the documents"),
    _Arguments,
    _search,
    has_documents,
)
