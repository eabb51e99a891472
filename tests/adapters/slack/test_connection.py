"""Starting, staying connected, and stopping."""

import asyncio
import json
import os
import sys
import threading
from pathlib import Path

import pytest
from aiohttp import web

from adapters.slack import connection
from adapters.slack.manifest import manifest
from bot.errors import OperatorError
from tests.adapters.slack.team import eventually
from tests.doubles.model import Reply
from tests.doubles.slack import APP_TOKEN, BOT, BOT_TOKEN

ROOT = Path(__file__).parents[3]


@pytest.fixture
async def run(offline, slack, model):
    """Starts `lorebot run` in a process of its own."""
    processes = []

    async def start():
        await eventually(lambda: not slack.sockets)
        env = os.environ | slack.env() | model.env() | {"LOREBOT_LOG_LEVEL": "debug", "PYTHONPATH": str(ROOT)}
        command = (sys.executable, "-m", "lorebot", "run")
        processes.append(await asyncio.create_subprocess_exec(*command, env=env, stderr=asyncio.subprocess.PIPE))
        await eventually(lambda: slack.sockets, timeout=120)
        return processes[-1]

    yield start
    for process in processes:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def reconnect(team):
    sessions = team.app.inbox.sessions["slack"]
    await team.frame({"type": "disconnect", "reason": "refresh_requested"})
    await eventually(lambda: team.app.inbox.sessions["slack"] > sessions)
    await until_ready(team)


async def until_ready(team):
    async with asyncio.timeout(30):
        while not await team.connection.is_ready():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


@pytest.mark.parametrize(
    ("setting", "value", "cause", "remedy"),
    [
        ("SLACK_BOT_TOKEN", "xoxb-revoked", "invalid_auth", "OAuth & Permissions"),
        ("SLACK_APP_TOKEN", "xapp-revoked", "invalid_auth", "connections:write"),
        ("SLACK_BOT_TOKEN", "", "is not set", "OAuth & Permissions"),
        ("SLACK_APP_TOKEN", "", "is not set", "SLACK_SIGNING_SECRET"),
    ],
)
async def test_a_bad_token_stops_start_up_with_the_setting_and_the_remedy(offline, setting, value, cause, remedy):
    with pytest.raises(OperatorError) as raised:
        await offline.start(**{setting: value})
    (line,) = str(raised.value).splitlines()
    assert setting in line and cause in line and remedy in line and "revoked" not in line


@pytest.mark.parametrize("kind", ["text/html", "text/plain", "application/json"])
async def test_an_address_that_is_not_slacks_stops_start_up(offline, slack, kind):
    slack.faults["auth.test"] = [web.Response(text="Welcome", content_type=kind)]
    with pytest.raises(OperatorError, match=r"Cannot reach Slack.*SLACK_API_URL"):
        await offline.start()


async def test_oauth_settings_in_the_environment_change_nothing(offline, monkeypatch):
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "unused")
    monkeypatch.setenv("HOME", str(home := Path.cwd() / "home"))
    team = await offline.start()
    assert team.answers(await team.ask("Hello?")) == ["Noted, reply0001."] and not home.exists()


async def test_a_socket_that_stops_answering_pings_is_replaced(offline, slack, monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.1)
    team = await offline.start()
    ts = team.write(f"<@{BOT}> Hello?")
    dead = await eventually(lambda: list(slack.sockets))
    slack.mute.extend(dead)
    await eventually(lambda: slack.sockets and not any(socket in slack.sockets for socket in dead))
    await eventually(lambda: team.answers(ts) == ["Noted, reply0001."])


async def test_a_failed_reconnection_is_tried_again_at_a_new_address(offline, slack, monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.1)
    team = await offline.start()
    slack.faults["socket"] = ["service_unavailable"]
    await team.frame({"type": "disconnect", "reason": "refresh_requested"})
    await eventually(lambda: not slack.faults["socket"] and slack.sockets and team.app.inbox.sessions["slack"] > 1)


async def test_a_new_socket_is_not_ready_until_the_gap_before_it_is_known(team, slack):
    (old,) = await eventually(lambda: list(slack.sockets))
    slack.faults["hello"] = ["withheld"]
    await team.frame({"type": "disconnect", "reason": "refresh_requested"})
    await eventually(lambda: slack.sockets and old not in slack.sockets)
    await team.event({"type": "reaction_added"})
    assert not await team.connection.is_ready()
    await team.frame({"type": "hello"})
    await until_ready(team)
    assert team.app.inbox.sessions["slack"] == 2


async def test_a_mention_while_the_bot_is_down_and_three_reconnects_give_one_answer(team, model):
    edited = await team.say("The safe is called wren.", "bo")
    await team.stop()
    team.slack.messages[edited] |= {"text": "The safe is called heron.", "edited": {"ts": team.slack.ts()}}
    team.write("The vault is called osprey.", "bo", thread=edited)
    ts = team.write(f"<@{BOT}> What are they called?")
    await team.start()
    await eventually(lambda: team.answers(ts))
    for retry in (1, 2, 3):
        await reconnect(team)
        await team.catch_up()
        await team.deliver(ts, retry)
    await team.idle()
    (request,) = model.answers
    assert team.answers(ts) == ["Noted, reply0001."]
    assert "osprey" in request.text and "heron" in request.text and "wren" not in request.text


async def test_a_direct_message_while_the_bot_is_down_is_answered_even_if_slack_does_not_list_it(team, slack):
    await team.ask("Hello?", at="dm-ana")
    slack.faults["users.conversations"] = [web.json_response({"ok": True, "channels": []})]
    ts = team.write("Still there?", at="dm-ana")
    await team.catch_up()
    assert team.answers(ts) == ["Noted, reply0002."]


async def test_after_a_kill_there_is_one_reply_and_sigterm_lets_it_finish(offline, run, slack, model):
    team, hold = offline, threading.Event()
    model.script(*(Reply(text, hold=hold, hold_after=8, piece=8) for text in ("First, osprey.", "Again, osprey.")))
    process = await run()
    ts = await team.mention("What is the vault called?")
    await eventually(lambda: team.answers(ts) == ["First,"])
    process.kill()
    await process.wait()

    process = await run()
    await eventually(lambda: team.answers(ts) == ["Again,"])
    process.terminate()
    log = (await process.stderr.readuntil(b"Stopping")).decode()
    hold.set()
    log += (await process.communicate())[1].decode()
    assert process.returncode == 0 and team.answers(ts) == ["Again, osprey."] and not slack.streaming
    assert len(model.answers) == 2 and "What is the vault called?" in model.answers[1].text
    for unwanted in ("Traceback", "ERROR", "WARNING", "Warning", "Unclosed", "vault", "osprey", BOT_TOKEN, APP_TOKEN):
        assert unwanted not in log


def test_the_command_prints_the_manifest(lorebot):
    assert json.loads(lorebot("manifest").stdout) == manifest()


def test_the_manifest_for_http_sends_everything_to_one_address():
    url = "https://bot.example.com/slack/events"
    settings = manifest(url)["settings"]
    assert settings["event_subscriptions"]["request_url"] == settings["interactivity"]["request_url"] == url
    assert {command["url"] for command in manifest(url)["features"]["slash_commands"]} == {url}
    assert not settings["socket_mode_enabled"]
