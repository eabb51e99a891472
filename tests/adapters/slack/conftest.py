import pytest

from adapters.slack import directory
from adapters.slack.platform import SlackPlatform
from tests.adapters.slack.team import Team
from tests.doubles.slack import Slack


@pytest.fixture
def slack():
    server = Slack()
    yield server
    server.close()


@pytest.fixture
async def offline(slack, model, monkeypatch):
    """A team whose bot has not been started."""
    monkeypatch.setattr(SlackPlatform, "draft_interval", 0.01)
    monkeypatch.setattr(directory, "_TIMEOUT_SECONDS", 30)  # or a busy machine would lose names
    team = Team(slack, model)
    yield team
    await team.stop()


@pytest.fixture
async def team(offline):
    return await offline.start()
