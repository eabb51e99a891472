import pytest

from bot.agents.offered import TOOLS
from bot.tools.web import WEB_TOOLS, web_tools
from tests.doubles.chat import Chat
from tests.doubles.web import Internet


@pytest.fixture
def internet():
    server = Internet()
    yield server
    server.close()


@pytest.fixture
def connect(internet, monkeypatch):
    """Gives the bot, from its next start, web tools that know of no server but ours."""

    def replace_tools(**changes):
        others = [tool for tool in TOOLS if tool not in WEB_TOOLS]
        monkeypatch.setattr("lorebot.app.TOOLS", (*others, *web_tools(internet.network(**changes))))

    return replace_tools


@pytest.fixture
async def chat(tmp_path, model, connect):
    connect()
    harness = await Chat(tmp_path, model).start()
    try:
        assert not any(tool in WEB_TOOLS for tool in harness.app.services.tools), "these would reach the internet"
        yield harness
    finally:
        await harness.stop()
