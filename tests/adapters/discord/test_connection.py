"""Starting, and staying connected."""

import asyncio

import pytest

from bot.errors import OperatorError
from tests.adapters.discord.scene import ME, NOTICE, PATIENCE
from tests.doubles.chat import eventually
from tests.doubles.discord import PRIVATE_THREAD, response


async def test_a_token_that_is_reset_meanwhile_stops_the_bot_with_the_remedy(bot, team):
    team.token = "another"
    team.hang_up(4000)
    with pytest.raises(OperatorError, match=r"refused DISCORD_TOKEN\. Reset the token"):
        await asyncio.wait_for(bot.connection.lifeline, PATIENCE)


async def test_an_api_that_cannot_be_reached_stops_start_up_naming_its_setting(offline_bot, team):
    team.intercept = lambda *_: response({"message": "no healthy upstream"}, 503)
    with pytest.raises(OperatorError, match=r"Cannot reach Discord.*DISCORD_API_URL"):
        await offline_bot.start()


async def test_a_gateway_that_cannot_be_reached_stops_start_up_naming_its_setting(offline_bot, team, monkeypatch):
    monkeypatch.setattr("discord.backoff.ExponentialBackoff.delay", lambda _: 0)
    with pytest.raises(OperatorError, match=r"Cannot reach Discord.*DISCORD_GATEWAY_URL"):
        await offline_bot.start(DISCORD_GATEWAY_URL=f"ws://{team.address}/elsewhere")


async def test_without_the_content_intent_mentions_and_direct_messages_are_served(offline_bot, team, caplog):
    team.content_allowed = False
    bot = await offline_bot.start()
    assert caplog.text.count("Message Content intent is off") == 1
    assert len(await bot.ask("The vault is called osprey.")) == 1
    assert len(team.answers(await bot.hear("Hello?", "bo", "dm-bo"))) == 1
    team.say("Talk that arrives blank.", "bo")
    assert "osprey" in await bot.prompt()
    assert await bot.kept() == ["The vault is called osprey.", "What do you know?"]


async def test_the_bot_goes_on_when_the_content_intent_is_turned_off_under_it(bot, team, caplog):
    team.content_allowed = False
    team.hang_up(4014)
    await eventually(lambda: bot.app.inbox.sessions["discord"] == 2 or bot.connection.lifeline.done(), PATIENCE)
    assert not bot.connection.lifeline.done() and "Message Content intent is off" in caplog.text
    assert len(await bot.ask("Still there?")) == 1


async def test_a_gateway_that_stops_answering_heartbeats_is_replaced(offline_bot, team, model, library_options):
    team.heartbeat, library_options["heartbeat_timeout"] = 50, 0.6
    bot = await offline_bot.start()
    readiness = []

    async def on_socket_event_type(event):
        readiness.append((event, await bot.connection.is_ready()))

    bot.client.event(on_socket_event_type)
    team.deaf_to = team.socket
    asked = await bot.hear(f"{ME} Are you there?", "bo")
    assert "resume" in team.greetings and ("RESUMED", False) in readiness
    assert len(team.answers(asked)) == len(model.answers) == 1


async def test_a_mention_while_the_bot_is_down_and_then_three_reconnects_get_one_answer(listening, team, model):
    await listening.stop()
    team.say("The vault is called osprey.", "bo", deliver=False)
    asked = team.say(f"{ME} What is the vault called?", "bo", deliver=False)
    await listening.start()
    for _ in range(3):
        await listening.reconnect()
    assert team.greetings.count("identify") == 5
    assert len(team.answers(asked)) == len(model.answers) == 1 and "osprey" in model.answers[0].text
    assert await listening.kept() == ["The vault is called osprey.", "What is the vault called?"]


async def test_what_was_missed_is_answered_in_threads_forums_and_known_direct_messages(bot, team):
    await bot.hear("Hello.", "bo", "dm-bo")
    await bot.stop()
    team.open_thread("outage", deliver=False)
    team.open_thread("salaries", kind=PRIVATE_THREAD, deliver=False)
    missed = {at: team.say(f"{ME} Hello?", "bo", at, deliver=False) for at in ("outage", "salaries", "dm-bo")}
    missed["Fonts"] = team.open_post("Fonts", f"{ME} Hello?", deliver=False)
    await bot.start()
    assert [[post.channel for post in team.answers(id_)] for id_ in missed.values()] == [[at] for at in missed]
    assert [post.channel for post in team.saying(NOTICE)] == ["Fonts"]


async def test_a_channel_that_is_closed_to_the_bot_does_not_stop_the_catching_up(bot, team):
    closed = team.channels["general"]["id"]
    team.intercept = lambda _, path, __: closed in path and response({"code": 50001, "message": "No Access"}, 403)
    asked = team.say(f"{ME} Hello?", "bo", "random", deliver=False)
    await bot.reconnect()
    assert len(team.answers(asked)) == 1


async def test_an_event_that_is_being_handled_is_stored_before_the_bot_stops(listening, team, monkeypatch):
    inbox, begun, stored = listening.app.inbox, asyncio.Event(), []
    receive = inbox.receive

    async def slowly(platform, incoming):
        begun.set()
        while not platform.client.is_closed():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1)
        await receive(platform, incoming)
        stored.append(incoming.message.text)

    monkeypatch.setattr(inbox, "receive", slowly)
    team.say("Last words.")
    await begun.wait()
    await listening.stop()
    assert stored == ["Last words."]
