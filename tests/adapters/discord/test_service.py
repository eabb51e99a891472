"""Discord's less usual ways: late servers, expired tokens, proxies, and mentions that come by an edit."""

from tests.adapters.discord.scene import ME
from tests.doubles.discord import USERS, response


async def test_a_mention_in_a_text_option_becomes_a_name(listening):
    await listening.hear(f"Ask <@{USERS['bo']}> first.")
    (reply,) = await listening.command("/memory search", text=f"<@{USERS['bo']}>")
    assert "Bo first" in reply.text


async def test_a_reply_whose_token_has_expired_comes_by_direct_message(listening, team):
    await listening.hear("The vault is called osprey.", "bo")
    expired = {"code": 50027, "message": "Invalid Webhook Token"}
    team.intercept = lambda _, path, __: path.startswith("webhooks") and response(expired, 401)
    (question,) = await listening.command("/memory reset")
    assert question.channel == "dm-ana"
    team.intercept = lambda *_: None
    await listening.press(question, "Erase")
    assert await listening.kept() == []


async def test_a_server_that_becomes_available_late_is_caught_up(listening, team):
    dispatch = team._dispatch

    async def without_servers(event, data):
        if event != "GUILD_CREATE":
            await dispatch(event, data)

    team._dispatch = without_servers
    missed = team.say(f"{ME} Well?", deliver=False)
    checkpoint = await listening.store.counters.get("last on discord")
    await listening.reconnect()
    assert not team.answers(missed) and await listening.store.counters.get("last on discord") == checkpoint
    team._dispatch = dispatch
    team.send("GUILD_CREATE", team.guild() | {"unavailable": False})
    await listening.catch_up()
    assert len(team.answers(missed)) == 1


async def test_the_environments_proxy_is_used(offline_bot, team, model, monkeypatch):
    targets = []
    team.gate = lambda request, handle: targets.append(request.raw_path) or handle(request)
    monkeypatch.setenv("http_proxy", f"http://{team.address}")
    monkeypatch.setenv("no_proxy", f"http://{model.address}")
    await offline_bot.start()
    assert any("/gateway" in each for each in targets) and all(team.address in each for each in targets)


async def test_a_mention_that_an_edit_adds_is_answered_once(listening, team, model):
    said = await listening.hear("What is a mutex?")
    for text in ("What is a mutex?", "What is a lock?"):
        team.edit(said, f"{ME} {text}")
        await listening.settle()
    await listening.reconnect()
    assert len(team.answers(said)) == len(model.answers) == 1
