import json
import logging
import socket

import aiohttp
import pytest

from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.platform import Connection
from lorebot import logs
from lorebot.cli.options import ScopeOptions
from lorebot.cli.scopes import shelf_to_add_to
from lorebot.cli.usage import show_usage
from lorebot.server.health import LOST_SECONDS, health_routes
from memory_store.records import Place


async def test_the_routes_follow_the_connection_and_count_the_work(chat):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        await chat.start(health_port=(port := taken.getsockname()[1]))
        with pytest.raises(OperatorError, match="LOREBOT_HEALTH_PORT"):
            await health_routes(chat.app.services, {}).__aenter__()
    up, connections = True, {"test": None}

    async def is_ready():
        return up

    async with health_routes(chat.app.services, connections), aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:

        async def statuses():
            return [(await http.get(path)).status for path in ("/healthz", "/readyz")]

        assert await statuses() == [200, 503]
        connections["test"] = Connection(chat.room, is_ready)
        assert await statuses() == [200, 200]
        await chat.ask("Well?")
        lines = (await (await http.get("/metrics")).text()).splitlines()
        assert 'lorebot_answer_seconds_count{route="direct"} 1.0' in lines
        assert 'lorebot_tokens_total{direction="written",purpose="answers"} 10.0' in lines
        up = False
        assert await statuses() == [200, 503]
        chat.now += LOST_SECONDS + 1
        assert await statuses() == [503, 503]
        assert 'lorebot_connected{platform="test"} 0.0' in await (await http.get("/metrics")).text()


def test_a_json_log_line_holds_a_traceback_and_no_secret(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    logs.set_up(Settings(LOREBOT_LOG_FORMAT="JSON", OPENAI_API_KEY='sk-"secret'), serving=True)
    logging.getLogger("bot.test").error("It failed", exc_info=ValueError('bad key sk-"secret'))
    line = json.loads(capsys.readouterr().err)
    assert (line["level"], line["message"]) == ("error", "It failed\nValueError: bad key [secret]")


async def test_usage_lists_tokens_and_money(chat, capsys):
    await chat.ask("Well?")
    settings = Settings(LOREBOT_DATABASE=chat.app.services.settings.database, LOREBOT_PRICES="answer=1000/10000")
    await show_usage(settings, 100_000, as_json=True)
    (row,) = json.loads(capsys.readouterr().out)
    assert [row[key] for key in ("channel", "purpose", "input_tokens", "cost")] == ["general", "answers", 90, 0.19]
    await show_usage(settings, 100_000, as_json=False)
    assert capsys.readouterr().out.splitlines()[-1].split() == ["All", "1", "90", "10", "0.19"]


async def test_adding_to_several_workspaces_lists_them(chat, capsys):
    for name in ("Acme", "Globex"):
        await chat.store.channels.ensure(Place("slack", name, "C1", "general", "public", name))
    await shelf_to_add_to(chat.store, ScopeOptions(None, None, True))
    assert "2 workspaces: Acme (slack), Globex (slack)" in capsys.readouterr().err
