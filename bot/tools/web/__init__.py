"""The tools that reach the internet."""

from bot.tools.tool import AnyTool
from bot.tools.web.allowed_urls import AllowedUrls
from bot.tools.web.network import Network
from bot.tools.web.read_url import read_url
from bot.tools.web.web_search import web_search
from bot.tools.web.wikipedia import wikipedia


def web_tools(network: Network) -> tuple[AnyTool, ...]:
    allowed_urls = AllowedUrls()
    return wikipedia(network, allowed_urls), web_search(network, allowed_urls), read_url(network, allowed_urls)


WEB_TOOLS = web_tools(Network())
