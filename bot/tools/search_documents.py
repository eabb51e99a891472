"""Searching the documents that the asker may read."""

from pydantic import BaseModel, Field

from bot.context.sources import section
from bot.documents.session import fitted
from bot.errors import ToolError
from bot.tools.tool import Tool, ToolContext, has_documents

_TOKENS = 1450


class _Arguments(BaseModel):
    query: str = Field(max_length=500, description="What the passage would say, in the document's language")
    file: str = Field("", max_length=200, description="Only in files with this in their name")


async def _search(arguments: _Arguments, context: ToolContext) -> str:
    within = await context.documents.named(arguments.file) if arguments.file else []
    if arguments.file and not within:
        raise ToolError("No document has such a name.")
    passages = await context.documents.search(arguments.query, within=within)
    await context.documents.add_page_images(passages)
    return section("documents", fitted(passages, context.sources, _TOKENS)) or "No passage matches."


SEARCH_DOCUMENTS = Tool(
    "search_documents", "Searches the team's documents.", "searching the documents", _Arguments, _search, has_documents
)
