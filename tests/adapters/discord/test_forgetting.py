"""What is edited or deleted on Discord leaves the memory."""

import threading

import pytest

from tests.adapters.discord.scene import ME, PATIENCE
from tests.doubles.chat import eventually
from tests.doubles.discord import GUILD, PRIVATE_THREAD
from tests.doubles.model import Reply


async def test_an_edit_replaces_the_text(listening, team, model):
    said = team.say("The vault is called osprey.", "bo")
    team.edit(said, "The vault is called heron.")
    prompt = await listening.prompt()
    assert "heron" in prompt and "osprey" not in prompt
    assert team.answers(said) == [] and len(model.answers) == 1


async def test_a_link_preview_is_no_edit(listening, team):
    (answer,) = await listening.ask("See https://example.com")
    team.send("MESSAGE_UPDATE", team.messages[answer.reply_to] | {"embeds": [{"type": "link", "title": "Example"}]})
    prompt = await listening.prompt()
    assert answer.text in prompt and "not the author's words: Example" in prompt


@pytest.mark.parametrize("at", ["general", "dm-ana", "thread", "unseen thread", "private thread"])
async def test_a_deleted_message_is_forgotten_with_the_reply_that_read_it(bot, team, at):
    team.open_thread("thread")
    team.open_thread("unseen thread", deliver=False)
    team.open_thread("private thread", kind=PRIVATE_THREAD)
    (answer,) = await bot.ask("The vault is called osprey.", at=at)
    team.delete(answer.reply_to)
    prompt = await bot.prompt(at=at)
    assert "osprey" not in prompt and answer.text not in prompt


async def test_a_bulk_delete_erases_those_messages_and_a_late_copy_stays_out(listening, team):
    first, second, _ = (team.say(text, "bo") for text in ("Spam one.", "Spam two.", "Ham."))
    copy = team.messages[first]
    team.delete(first, second)
    team.send("MESSAGE_CREATE", copy)
    prompt = await listening.prompt()
    assert "Ham." in prompt and "Spam" not in prompt


async def test_deleting_a_question_takes_back_its_half_written_answer(bot, team, model, quick_drafts):
    model.script(Reply("The first half, and then the second.", hold=threading.Event(), hold_after=14))
    asked = team.say(f"{ME} Tell me.", "bo")
    await eventually(lambda: team.answers(asked), PATIENCE)
    team.delete(asked)
    await bot.settle()
    assert team.posts == {} and await bot.kept() == []


async def test_deleting_a_thread_erases_its_messages_and_not_the_one_it_grew_from(listening, team):
    team.open_thread("outage", id=team.say("The site is down.", "bo"))
    await listening.hear("It is the certificate.", "bo", "outage")
    team.delete_channel("outage")
    await listening.settle()
    assert await listening.kept() == ["The site is down."]


async def test_deleting_a_forum_post_erases_its_first_message_too(bot, team):
    team.open_post("Dark mode", "Please.", "bo")
    await bot.ask("Noted?", "bo", "Dark mode")
    assert len(await bot.kept("ideas")) == 2
    team.delete_channel("Dark mode")
    await bot.settle()
    assert await bot.kept("ideas") == []


async def test_a_message_that_is_deleted_just_before_its_thread_is_erased_quietly(listening, team):
    team.open_thread("old", deliver=False)
    said = await listening.hear("It is the certificate.", "bo", "old")
    thread = team.channels.pop("old")
    team.delete(said)
    team.send("THREAD_DELETE", thread)
    await listening.settle()
    assert await listening.kept() == []


@pytest.mark.parametrize(
    ("deleted", "left"), [("salaries", ["general", "random"]), ("general", ["random"])], ids=["thread", "channel"]
)
async def test_deleting_a_channel_erases_it_with_its_private_threads(bot, team, deleted, left):
    team.open_thread("salaries", kind=PRIVATE_THREAD)
    channels = {}
    for name in ("general", "random", "salaries"):
        await bot.ask("Hello.", "bo", name)
        channels[name] = await bot.channel(name)
    team.delete_channel(deleted)
    await bot.settle()
    assert [name for name, channel in channels.items() if await bot.kept(channel)] == left


async def test_removing_the_bot_erases_nothing_and_what_is_said_until_it_is_back_stays_out(listening, team):
    await listening.hear("Before.", "bo")
    team.send("GUILD_DELETE", {"id": GUILD})
    await listening.settle()
    team.say("Behind its back.", "bo", deliver=False)
    await listening.reconnect()
    await listening.hear("After.", "bo")
    await listening.command("/memory backfill")
    assert await listening.kept() == ["Before.", "After."]


async def test_an_outage_of_the_server_is_no_removal(listening, team):
    team.send("GUILD_DELETE", {"id": GUILD, "unavailable": True})
    await listening.settle()
    team.say("During the outage.", "bo", deliver=False)
    await listening.reconnect()
    assert await listening.kept() == ["During the outage."]
