"""Several processes for one app."""

import socket
from dataclasses import replace

import pytest

from adapters.slack.connection import connect_for_replies
from bot.config.settings import Settings
from bot.platform import Address, Post


async def test_a_worker_replies_with_the_bot_token_alone_and_listens_nowhere(team, slack):
    ts = await team.say("Hello.")
    channel = await team.channel()
    await team.stop()
    slack.calls.clear()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        http = {"SLACK_SIGNING_SECRET": "secret", "LOREBOT_HTTP_PORT": taken.getsockname()[1]}
        async with connect_for_replies(Settings(**slack.env() | http | {"SLACK_APP_TOKEN": ""})) as connection:
            await connection.platform.post(Address(channel, ts), Post("Noted."), part=0, draft=False)
            assert await connection.is_ready() and not connection.has_events
    assert team.answers(ts) == ["Noted."] and set(slack.calls) == {"auth.test", "chat.postMessage"}


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
async def test_a_command_keeps_a_channel_private_though_another_process_was_told(team, slack):
    await team.say("Hello.")
    slack.channels["general"]["is_private"] = True
    await team.store.channels.ensure(replace((await team.channel()).place, kind="private"))
    await team.command("/memory show")
    assert (await team.channel()).kind == "private"
