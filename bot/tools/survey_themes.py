"""The tool that answers a broad question by global graph search."""

from pydantic import BaseModel, Field

from bot.context.fit import those_that_fit
from bot.context.markup import as_question, section
from bot.documents.graph.search import search_globally
from bot.llm.part import unsourced
from bot.tools.tool import Tool, ToolContext, ToolOutput, has_documents
from bot.translation import tr_later

_TOKENS = 1400


class _Arguments(BaseModel):
    question: str = Field(max_length=1000)


async def _survey(arguments: _Arguments, context: ToolContext) -> ToolOutput:
    asked = as_question(arguments.question)
    found = await search_globally(context.reader, context.render, asked, context.utility, context.budget)
    part = section("graph", those_that_fit(found.lines, _TOKENS)) or unsourced("The graph has nothing on that.")
    return ToolOutput(part, tuple(f"_{caveat}_" for caveat in found.caveats))


SURVEY_THEMES = Tool(
    "survey_themes",
    "Surveys all documents and facts at once. It is slow: use it for themes and overviews.",
    tr_later("reading the graph"),
    _Arguments,
    _survey,
    has_documents,
    seconds=3600,  # the question's own limit comes first
)
