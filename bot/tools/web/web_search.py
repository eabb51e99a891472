"""Searching the web: Google through SerpApi if there is a key, and otherwise DuckDuckGo."""

from pydantic import BaseModel

from bot.llm import tokens
from bot.llm.part import unsourced
from bot.text.markdown import plain
from bot.tools.tool import AnyTool, Tool, ToolContext, ToolOutput
from bot.tools.web import engines
from bot.tools.web.allowed_urls import AllowedUrls, address
from bot.tools.web.network import Network
from bot.tools.web.outgoing import Query, entry, from_the_web, web_is_on
from bot.translation import tr, tr_later

_DESCRIPTION = "Searches the web. The query leaves the team: put nothing private in it. Link the pages that you use."
_RESULTS = 6
_SNIPPET_TOKENS = 100
_ALL_TOKENS = 1400  # within what an agent keeps of one result, so that no address is cut


class _Arguments(BaseModel):
    query: Query


def web_search(network: Network, allowed_urls: AllowedUrls) -> AnyTool:
    async def run(arguments: _Arguments, context: ToolContext) -> ToolOutput:
        key, query = context.settings.serpapi_key, arguments.query
        service = "Google" if key else "DuckDuckGo"
        context.progress.disclose(tr("Searched {service} for: {query}", service=service, query=plain(query)))
        hits = await (engines.google(network, query, key) if key else engines.duckduckgo(network, query))
        entries: list[str] = []
        for hit in hits:
            if len(entries) < _RESULTS and (link := address(hit.link)):
                shown = entry(hit.title, str(link), hit.snippet, _SNIPPET_TOKENS)
                if tokens.count("\n".join([*entries, shown])) <= _ALL_TOKENS:
                    allowed_urls.add(context, link)
                    entries.append(shown)
        return ToolOutput(from_the_web(entries) or unsourced("Nothing on the web matches. Try other words."))

    return Tool(
        "web_search", _DESCRIPTION, tr_later("searching the web"), _Arguments, run, web_is_on, network.seconds + 5
    )
