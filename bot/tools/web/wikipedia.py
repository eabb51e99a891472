"""Searching Wikipedia through the MediaWiki API. One request finds the articles and gives their introductions."""

import re

from pydantic import BaseModel, Field

from bot.errors import ToolError
from bot.llm.part import unsourced
from bot.text.markdown import plain
from bot.tools.tool import AnyTool, Tool, ToolContext, ToolOutput
from bot.tools.web.allowed_urls import AllowedUrls, address
from bot.tools.web.network import Network, ask
from bot.tools.web.outgoing import Query, entry, from_the_web, web_is_on
from bot.translation import tr, tr_later

_TOKENS = (650, 220, 220)  # for each article, best first
# It becomes part of a host name, so it can hold nothing else. A region, as in pt-BR, is dropped.
_LANGUAGE = re.compile(r"(simple|[a-z]{2,3})(?:[-_][a-z]{2,4})?")
_REQUEST = {
    "action": "query",
    "format": "json",
    "formatversion": "2",
    "generator": "search",
    "gsrlimit": str(len(_TOKENS)),
    "prop": "extracts|info",
    "exintro": "1",  # without it, only one article gets its text
    "explaintext": "1",
    "inprop": "url",
}


class _Arguments(BaseModel):
    query: Query
    language: str = Field("en", description="Code of the question's language, such as de")


class _Article(BaseModel):
    title: str
    index: int = 0  # its rank, since they come in no order
    extract: str = ""
    fullurl: str = ""


class _Found(BaseModel):
    pages: list[_Article] = []


class _Problem(BaseModel):
    code: str


class _Reply(BaseModel):
    query: _Found = _Found()  # left out when nothing matches
    error: _Problem | None = None  # comes with HTTP 200


def wikipedia(network: Network, allowed_urls: AllowedUrls) -> AnyTool:
    async def run(arguments: _Arguments, context: ToolContext) -> ToolOutput:
        if not (code := _LANGUAGE.fullmatch(arguments.language.strip().lower())):
            raise ToolError("The language must be a code such as en, de or ja.")
        service = f"Wikipedia ({code[1]})"
        context.progress.disclose(tr("Searched {service} for: {query}", service=service, query=plain(arguments.query)))
        url = network.wikipedia.format(language=code[1])
        reply = await ask(
            network, service, url, _REQUEST | {"gsrsearch": arguments.query}, contact=context.settings.contact
        )
        if reply.status in (301, 302, 404):
            raise ToolError("There is no Wikipedia with that language code.")
        if reply.status != 200:
            raise reply.refusal()
        found = reply.parsed(_Reply)
        if found.error:
            raise ToolError(f"{service} refused the search ({plain(found.error.code, 60)}).")
        entries = []
        for article, limit in zip(sorted(found.query.pages, key=lambda each: each.index), _TOKENS, strict=False):
            if link := address(article.fullurl):
                allowed_urls.add(context, link)
            entries.append(entry(article.title, str(link or ""), article.extract, limit))
        nothing = f"{service} has no article that matches. Try fewer words, or another language."
        return ToolOutput(from_the_web(entries) or unsourced(nothing))

    description = "Searches Wikipedia in the question's language. Link the articles that you use."
    return Tool(
        "wikipedia", description, tr_later("searching Wikipedia"), _Arguments, run, web_is_on, network.seconds + 5
    )
