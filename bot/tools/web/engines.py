"""Clients for the web search services."""

import asyncio
import logging
from urllib.parse import parse_qs

from pydantic import BaseModel, SecretStr

from bot.errors import ToolError
from bot.tools.web.network import Network, Reply, ask

log = logging.getLogger(__name__)

_SERPAPI_REFUSALS = {
    401: ("does not accept the key", "Copy LOREBOT_SERPAPI_KEY again from the account's page."),
    403: ("has closed the account", "Replace LOREBOT_SERPAPI_KEY, or unset it."),
    429: ("allows no more searches for now", "Check the plan that LOREBOT_SERPAPI_KEY belongs to."),
}


class Hit(BaseModel):
    title: str = ""
    link: str = ""
    snippet: str = ""


class _Search(BaseModel):
    status: str


class _Results(BaseModel):
    search_metadata: _Search
    organic_results: list[Hit] = []


async def google(network: Network, query: str, key: SecretStr) -> list[Hit]:
    """Search Google through SerpApi. Its errors are listed at https://serpapi.com/api-status-and-error-codes."""
    fields = {"engine": "google", "q": query, "api_key": key.get_secret_value()}
    reply = await ask(network, "SerpApi", network.serpapi, fields)
    if reply.status in _SERPAPI_REFUSALS:
        cause, remedy = _SERPAPI_REFUSALS[reply.status]
        log.warning("SerpApi %s. %s", cause, remedy)
        raise ToolError(f"SerpApi {cause}. Do not try it again now.")
    if reply.status != 200:
        raise reply.refusal()
    results = reply.parsed(_Results)
    if results.search_metadata.status != "Success":  # `error` tells nothing, since an empty search has one too
        raise ToolError("SerpApi could not finish the search.")
    return results.organic_results


async def duckduckgo(network: Network, query: str) -> list[Hit]:
    """Search DuckDuckGo through its page for browsers without JavaScript, since it has no API for results."""
    reply = await ask(network, "DuckDuckGo", network.duckduckgo, {"q": query}, post=True)
    if reply.status in (202, 403) or b'id="challenge-form"' in reply.body:
        log.warning("DuckDuckGo turns this host away as a bot. Set LOREBOT_SERPAPI_KEY to search Google instead.")
        raise ToolError("DuckDuckGo is turning automated searches away. Do not try it again now.")
    if reply.status != 200:
        raise reply.refusal()
    return await asyncio.to_thread(_hits_on, reply)


def _hits_on(reply: Reply) -> list[Hit]:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(reply.body.decode(errors="replace"), "lxml")
    hits = []
    for result in page.select(".result:not(.result--ad)"):
        if title := result.select_one("a.result__a[href]"):
            link, snippet = str(title["href"]), result.select_one(".result__snippet")
            if link.removeprefix("https:").startswith("//duckduckgo.com/l/?"):  # a click-tracking redirect
                link = parse_qs(link.partition("?")[2]).get("uddg", [""])[0]
            hits.append(Hit(title=title.get_text(), link=link, snippet=snippet.get_text() if snippet else ""))
    if not hits and not page.select_one(".no-results, .result--no-result"):
        raise reply.unreadable()  # a changed layout must not look like a search with no results
    return hits
