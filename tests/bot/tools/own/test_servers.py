import asyncio
import json
import socket
import sys
from pathlib import Path

import pytest

from bot.errors import OperatorError
from bot.tools.own.tool import WAITS
from tests.doubles.chat import eventually

pytest.importorskip("mcp")

COMMAND = [sys.executable, str(Path(__file__).parents[3] / "doubles/mcp_server.py")]
TOKEN = "tracker-0123456789"
TABLE = '[tracker]\ntools = ["ticket", "whoami", "photo", "hang", "die"]\nchannels = ["general"]\nseconds = 0.7\n'
TABLE += 'unattended = ["whoami", "hang", "die"]\n'  # and the server declares `ticket` read-only


@pytest.fixture(autouse=True)
def environment(model, monkeypatch):
    monkeypatch.setattr("bot.tools.own.server.FIRST_PAUSE", 0.05)
    monkeypatch.setenv("VAULT", TOKEN)
    monkeypatch.setenv("OPENAI_API_KEY", model.key)


@pytest.fixture
def port():
    """Ours for the whole test. It refuses connections until it is told to listen."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound


def url_of(port):
    return f'url = "http://127.0.0.1:{port.getsockname()[1]}/mcp"\n'


def is_up(chat):
    return any(tool.spec.description == "Looks a ticket up." for tool in chat.app.services.tools)


async def works(chat, use):
    offered = {name for name in (await chat.prompt("Well?")).tools if name.startswith("tracker_")}
    assert "tracker_ticket" in offered and "tracker_delete_all" not in offered
    assert "tracker_ticket" not in (await chat.prompt("Well?", at="random")).tools
    assert "There is no such ticket." in await use("tracker_ticket", {"number": 101})
    assert (await use("tracker_ticket", {"number": "many"})).startswith("Error: The tool failed.")
    assert await use("tracker_photo", {}) == WAITS
    await chat.press(chat.room.outcomes[-1])
    assert "(image, which cannot be shown)" in chat.model.answers[-1].text
    assert (await use("tracker_hang", "")).startswith("Error: The tool's server took over 0.7 s.")
    assert await use("tracker_ticket", {"number": 7}) == "<result>\nTicket 7 is open.\n</result>"
    assert use.answer == 'Done.\n\nUsed tracker_ticket with {"number": 7}'


async def test_a_stdio_server_works_and_is_started_again_when_it_dies(chat, configure, use, caplog):
    await configure(TABLE + f"command = {json.dumps(COMMAND)}\n" + 'env = {TRACKER_TOKEN = "${VAULT}"}')
    await works(chat, use)
    assert await use("tracker_whoami", {}) == "<result>\n[secret], None\n</result>"
    assert (await use("tracker_die", {})).startswith("Error: The tool's server failed.")
    assert use.answer.startswith("Done.")
    await eventually(lambda: "[tracker] in LOREBOT_TOOLS_FILE is down" in caplog.text)
    await eventually(lambda: is_up(chat), 30)
    assert "Ticket 8 is open." in await use("tracker_ticket", {"number": 8})


async def test_an_http_server_is_offered_while_it_is_up(chat, configure, use, port, caplog):
    await configure(TABLE + url_of(port) + 'headers = {Authorization = "Bearer ${VAULT}"}')
    assert "tracker_ticket" not in (await chat.prompt("Well?")).tools
    assert "Check its url and headers" in caplog.text
    port.listen()
    server = await asyncio.create_subprocess_exec(*COMMAND, str(port.fileno()), pass_fds=[port.fileno()], env={})
    try:
        await eventually(lambda: is_up(chat), 30)
        await works(chat, use)
        assert await use("tracker_whoami", {}) == "<result>\nBearer [secret], None\n</result>"
        assert (await use("tracker_die", {})).startswith("Error: The tool's server failed.")
        await eventually(lambda: not is_up(chat))
        assert (await use("tracker_ticket", {"number": 7})).startswith("Error: There is no such tool.")
        assert use.answer == "Done." and TOKEN not in caplog.text
    finally:
        if server.returncode is None:
            server.kill()
        await server.wait()


async def test_a_server_that_never_answers_does_not_hold_up_the_bot(chat, configure, port, caplog, monkeypatch):
    monkeypatch.setattr("bot.tools.own.server.START_SECONDS", 0.2)
    port.listen()
    await configure(TABLE + url_of(port))
    assert "is down (TimeoutError)" in caplog.text
    assert (await chat.ask("Well?")).startswith("Noted")


async def test_a_servers_tools_must_be_named_and_it_needs_the_extra(configure, port, monkeypatch):
    with pytest.raises(OperatorError, match="Name the tools to offer"):
        await configure("[tracker]\n" + url_of(port))
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(OperatorError, match=r"install it again, with `\[mcp\]`"):
        await configure(TABLE + url_of(port))
