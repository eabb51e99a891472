"""Events by signed HTTP requests, in place of Socket Mode."""

import hashlib
import hmac
import json
import socket
import time
from urllib.parse import urlencode

import aiohttp
import pytest

from bot.errors import OperatorError
from tests.adapters.slack.team import Team
from tests.doubles.slack import BOT

SECRET = "signing-secret"
FORM = "application/x-www-form-urlencoded"


class HttpTeam(Team):
    async def start(self, port=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = port or free.getsockname()[1]
        return await super().start(SLACK_APP_TOKEN="", SLACK_SIGNING_SECRET=SECRET, LOREBOT_HTTP_PORT=self.port)

    async def request(self, body, kind="application/json", secret=SECRET, age=0, retry=0):
        stamp = str(int(time.time()) - age)
        headers = {"Content-Type": kind, "X-Slack-Request-Timestamp": stamp, "X-Slack-Retry-Num": str(retry)}
        if secret:
            digest = hmac.new(secret.encode(), f"v0:{stamp}:".encode() + body, hashlib.sha256)
            headers["X-Slack-Signature"] = f"v0={digest.hexdigest()}"
        url = f"http://127.0.0.1:{self.port}/slack/events"
        async with aiohttp.request("POST", url, data=body, headers=headers) as response:
            return response.status, await response.text()

    async def send(self, kind, payload, retry=0):
        if kind == "events_api":
            response = await self.request(json.dumps(payload, ensure_ascii=False).encode(), retry=retry)
        else:
            form = payload if kind == "slash_commands" else {"payload": json.dumps(payload)}
            response = await self.request(urlencode(form).encode(), FORM)
        assert response == (200, "")


@pytest.fixture
async def team(offline, slack, model):
    team = await HttpTeam(slack, model).start()
    yield team
    await team.stop()


async def test_a_signed_mention_and_its_retry_get_one_answer(team, slack, model):
    await team.say("The café is called 鶚.", "bo")
    assert await team.stored() == ["The café is called 鶚."]
    ts = await team.ask("What is the café called?")
    await team.deliver(ts, retry=1)
    await team.idle()
    (request,) = model.answers
    assert team.answers(ts) == ["Noted, reply0001."] and "鶚" in request.text
    assert not slack.calls["apps.connections.open"]


async def test_commands_and_buttons_come_as_signed_forms(team):
    await team.say("The vault is called osprey.", "bo")
    await team.command("/memory reset")
    assert await team.press("Erase") == "Erased 1 message." and await team.stored() == []


async def test_slacks_challenge_is_echoed(team):
    status, text = await team.request(b'{"type": "url_verification", "challenge": "c4a11"}')
    assert status == 200 and json.loads(text) == {"challenge": "c4a11"}


async def test_a_wrong_missing_or_old_signature_is_refused(team, slack, model):
    body = json.dumps(team.callback(slack.messages[team.write(f"<@{BOT}> Hello?")])).encode()
    for flaw in ({"secret": "another"}, {"secret": None}, {"age": 400}):
        assert (await team.request(body, **flaw))[0] == 401
    assert await team.stored() == [] and model.answers == [] and slack.posts == {}


async def test_a_malformed_request_is_refused_without_a_traceback(team, caplog):
    for body in (b"", b"{", b"[]", b"7", b"\xff", b'{"team": 7, "authorizations": [7]}'):
        assert (await team.request(body, secret=None))[0] in (400, 401), body
    assert (await team.request(b"{"))[0] == 400
    assert "Traceback" not in caplog.text


async def test_an_event_that_cannot_be_stored_gets_an_error_so_that_slack_retries(team, slack, monkeypatch):
    async def full(*_):
        raise OSError("disk full")

    monkeypatch.setattr(team.store.messages, "add", full)
    body = json.dumps(team.callback(slack.messages[team.write("Keep this.")])).encode()
    assert (await team.request(body))[0] == 500


async def test_a_port_in_use_stops_start_up_with_the_setting_to_change(team):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OperatorError, match="LOREBOT_HTTP_PORT"):
        await team.start(taken.getsockname()[1])
