import json
import logging
import socket
from dataclasses import dataclass

import pytest
from discord.http import Route
from typer.testing import CliRunner

from adapters.slack.manifest import ALL_SCOPES
from bot.errors import OperatorError
from lorebot.cli.parser import app_for
from tests.doubles.discord import GUILD, MEMBER_RIGHTS, Discord
from tests.doubles.model import Reply
from tests.doubles.slack import APP_TOKEN, BOT_TOKEN, Slack


class SlackApp(Slack):
    scopes = ALL_SCOPES

    async def handle(self, http):
        response = await super().handle(http)
        if self.scopes is not None:
            response.headers["X-OAuth-Scopes"] = ",".join(self.scopes)
        return response


class DiscordApp(Discord):
    def __init__(self):
        self.application = {"flags": 1 << 19}
        self.guilds = [{"id": GUILD, "name": "Team", "permissions": str(MEMBER_RIGHTS)}]
        super().__init__()

    async def _route(self, method, path, body, query):
        if path == ["users", "@me", "guilds"]:
            return self.guilds
        result = await super()._route(method, path, body, query)
        return result | self.application if path[0] == "oauth2" else result


def able(request):
    if request.results:
        return Reply(f"It is {request.results[0]}.")
    if request.tools:
        return Reply(tools=[(request.tools[0], {"door": "red"})])
    return Reply("Yellow and green." if request.images else json.dumps({"summary": "The launch moves."}))


@pytest.fixture
def model(model):
    model.answer = model.utility = able
    return model


@pytest.fixture
def slack(monkeypatch):
    server = SlackApp()
    monkeypatch.setenv("SLACK_API_URL", server.env()["SLACK_API_URL"])
    yield server
    server.close()


@pytest.fixture
def discord(monkeypatch):
    server = DiscordApp()
    monkeypatch.setattr(Route, "BASE", Route.BASE)  # so that it is put back
    for name in ("DISCORD_API_URL", "DISCORD_GATEWAY_URL"):
        monkeypatch.setenv(name, server.env()[name])
    yield server
    server.close()


@pytest.fixture
def dead_address():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@dataclass
class Done:
    stdout: str
    shown: str  # both streams, and the error
    failed: bool


@pytest.fixture
def command(monkeypatch):
    """Runs the command line in this process, and checks that it shows no secret."""
    monkeypatch.setattr(logging.root, "handlers", [])
    levels = {logger: logger.level for logger in map(logging.getLogger, list(logging.root.manager.loggerDict))}

    def run(*arguments, stdin="", env=None):
        result = CliRunner().invoke(app_for(arguments), arguments, input=stdin, env=env)
        if not isinstance(result.exception, OperatorError | SystemExit | None):
            raise result.exception
        shown = f"{result.output}{result.exception or ''}"
        assert [secret for secret in ("sk-test", BOT_TOKEN, APP_TOKEN, Discord.token) if secret in shown] == []
        return Done(result.stdout, shown, result.exit_code != 0)

    yield run
    for logger in map(logging.getLogger, list(logging.root.manager.loggerDict)):
        logger.setLevel(levels.get(logger, logging.NOTSET))
