"""The tools that reach the internet."""

from bot.tools.tool import AnyTool
from bot.tools.web.leads import Leads
from bot.tools.web.network import Network
from bot.tools.web.read_url import read_url
from bot.tools.web.web_search import web_search
from bot.tools.web.wikipedia import wikipedia


def web_tools(network: Network) -> tuple[AnyTool, ...]:
    leads = Leads()
    return wikipedia(network, leads), web_search(network, leads), read_url(network, leads)


WEB_TOOLS = web_tools(Network())
