import time

import pytest

from memory_store.records import NewMessage, Person
from tests.doubles.discord import PRIVATE_THREAD, now, response


def edit_unseen(team, id_, text):
    team.messages[id_] |= team.content(text) | {"edited_timestamp": now()}


async def test_edits_and_deletions_are_applied_in_the_channel_and_its_threads(listening, team):
    parent, edited = await listening.hear("Parent."), await listening.hear("Port 80.")
    team.open_thread("archived", id=parent)
    replies = [await listening.hear(text, at="archived") for text in ("Gone reply.", "Port 21.", "Kept reply.")]
    team.open_thread("doomed")
    await listening.hear("In a deleted thread.", at="doomed")
    team.channels["archived"]["thread_metadata"]["archived"] = True
    del team.messages[parent], team.messages[replies[0]], team.channels["doomed"]
    edit_unseen(team, edited, "Port 443.")
    edit_unseen(team, replies[1], "Port 22.")
    await listening.reconnect()
    assert await listening.kept() == ["Port 443.", "Port 22.", "Kept reply."]


@pytest.mark.parametrize("is_forbidden", [False, True])
async def test_an_empty_listing_erases_nothing(listening, team, is_forbidden):
    await listening.hear("Kept.")
    imported = NewMessage(team.new_id(), Person("x"), "Imported.", time.time() + 1)
    await listening.store.messages.add(await listening.channel(), [imported], "request")

    def intercept(method, path, body):
        if is_forbidden and "/messages/" in path:
            return response({"code": 50001, "message": "Missing Access"}, 403)
        return response([]) if path.endswith("/messages") else None

    team.intercept = intercept
    await listening.reconnect()
    assert await listening.kept() == ["Kept.", "Imported."]


async def test_without_the_content_intent_an_edited_message_is_not_taken_as_emptied(listening, team):
    edit_unseen(team, await listening.hear("Teh plan."), "The plan.")
    del team.messages[await listening.hear("Gone.")]
    await listening.stop()
    team.content_allowed = False
    await listening.start()
    assert await listening.kept() == ["Teh plan."]


@pytest.mark.parametrize("setting", ["LOREBOT_DENY", "LOREBOT_ALLOW"])
async def test_a_private_thread_follows_its_channels_entry(offline_bot, team, setting):
    bot = await offline_bot.start(**{setting: f"channel:{team.channels['general']['id']}"})
    for parent in ("general", "random"):
        team.open_thread(f"in {parent}", parent, PRIVATE_THREAD)
        is_served = (parent == "general") == (setting == "LOREBOT_ALLOW")
        assert bool(await bot.ask("Well?", at=f"in {parent}")) == is_served
        assert await bot.kept(f"in {parent}") == ["Well?"] * is_served


async def test_a_known_private_thread_is_paused_once_its_channel_is_denied(bot, team):
    team.open_thread("secret", kind=PRIVATE_THREAD)
    await bot.ask("Well?", at="secret")
    await bot.stop()
    await bot.start(LOREBOT_DENY=f"channel:{team.channels['general']['id']}")
    assert (await bot.channel("secret")).paused and not await bot.ask("And now?", at="secret")
