"""Application commands, commands after a mention, and their buttons."""

import json

import pytest

from bot.commands import COMMANDS
from bot.messages import Button, CommandReply
from tests.adapters.discord.scene import ME
from tests.doubles.discord import EPHEMERAL, PRIVATE_THREAD, USERS, response
from tests.doubles.model import Reply, finding_task


async def test_every_command_is_registered_with_its_options(bot, team):
    registered = {(group["name"], c["name"]): c["options"] for group in team.commands for c in group["options"]}
    assert set(registered) == {(command.group, command.name) for command in COMMANDS}
    options = [(o["name"], o["type"], o["required"]) for o in registered["memory", "forget-user"]]
    assert options == [("person", 6, True), ("confirm", 5, False)]


async def test_if_commands_cannot_be_registered_they_still_work_after_a_mention(offline_bot, team, caplog):
    team.intercept = lambda method, *_: method == "PUT" and response({"code": 50001, "message": "Missing Access"}, 403)
    bot = await offline_bot.start()
    assert "/memory forget" in (await bot.ask("/lore help"))[0].text
    assert "Slash commands were not registered" in caplog.text


async def test_a_slash_command_is_answered_privately_with_no_model_call_and_is_not_stored(listening, team, model):
    said = await listening.hear("The vault is called osprey.", "bo")
    (reply,) = await listening.command("/memory search", "bo", text="vault")
    assert reply.flags & EPHEMERAL and "osprey" in reply.text
    assert f"/{team.channels['general']['id']}/{said}" in reply.text
    assert model.answers == [] and await listening.kept() == ["The vault is called osprey."]


async def test_reset_asks_first_and_its_button_works_once_even_after_a_restart(listening, team):
    await listening.hear("The vault is called osprey.", "bo")
    (question,) = await listening.command("/memory reset")
    assert question.flags & EPHEMERAL and "1 message" in question.text and await listening.kept()
    await listening.stop()
    await listening.start()
    receipt, announcement = await listening.press(question, "Erase")
    assert receipt.flags & EPHEMERAL and receipt.text == "Erased 1 message."
    assert not announcement.flags & EPHEMERAL and announcement.text == "Ana erased my memory of this channel."
    assert question.buttons == {} and "osprey" not in await listening.prompt()


async def test_the_confirm_option_skips_the_question_for_moderators_alone(listening):
    await listening.hear("The vault is called osprey.", "bo")
    (refusal,) = await listening.command("/memory reset", "bo", confirm=True)
    assert "Only a moderator" in refusal.text and await listening.kept()
    assert (await listening.command("/memory reset", confirm=False))[0].buttons and await listening.kept()
    await listening.command("/memory reset", confirm=True)
    assert await listening.kept() == []


async def test_text_that_ends_in_the_word_confirm_is_not_the_confirm_option(listening, team):
    team.say("Please confirm the booking.", "bo")
    await listening.hear("Please bring cake.", "bo")
    (listing,) = await listening.command("/memory forget", text="please CONFIRM")
    assert len(await listening.kept()) == 2
    assert "booking" in listing.text and "cake" not in listing.text


async def test_everybody_moderates_their_own_direct_messages(bot):
    await bot.hear("My locker code is 4417.", "bo", "dm-bo")
    (question,) = await bot.command("/memory reset", "bo", "dm-bo")
    await bot.press(question, "Erase", "bo")
    assert "4417" not in await bot.prompt("bo", "dm-bo")


async def test_a_command_in_a_thread_acts_on_the_memory_that_the_thread_uses(listening, team):
    team.open_thread("outage")
    team.open_thread("salaries", kind=PRIVATE_THREAD)
    team.say("Public.", "bo")
    await listening.ask("Private.", at="salaries")
    await listening.command("/memory reset", at="salaries", confirm=True)
    assert (await listening.kept(), await listening.kept("salaries")) == (["Public."], [])
    await listening.command("/memory reset", at="outage", confirm=True)
    assert await listening.kept() == []


async def test_a_button_in_the_channel_works_for_its_asker_alone(listening):
    await listening.hear("The vault is called osprey.", "bo")
    (question,) = await listening.ask("/memory reset")
    (refusal,) = await listening.press(question, "Erase", "owner")
    assert refusal.flags & EPHEMERAL and "somebody else's" in refusal.text and await listening.kept()
    await listening.press(question, "Erase")
    assert await listening.kept() == []


async def test_a_person_is_chosen_by_an_option_or_by_a_mention(listening, team):
    for name in ("ana", "bo", "owner"):
        await listening.hear(f"I am {name}.", name)
    (question,) = await listening.command("/memory forget-user", person="bo")
    await listening.press(question, "Erase")
    await listening.ask(f"/memory forget-user <@{USERS['owner']}> confirm")
    assert await listening.kept() == ["I am ana."]


async def test_matches_to_forget_go_by_direct_message_and_their_buttons_reach_the_channel(listening, team):
    for text in ("The vault is osprey.", "The vault is heron.", "Lunch?"):
        await listening.hear(text, "bo")
    (pointer,) = await listening.ask("/memory forget vault", "bo")
    (listing,) = team.saying("osprey")
    assert (pointer.text, listing.channel) == ("I have answered in a direct message.", "dm-bo")
    await listening.press(listing, "Erase 1", "bo")
    assert await listening.kept() == ["The vault is osprey.", "Lunch?"]
    await listening.press(listing, "Erase all", "bo")
    assert await listening.kept() == ["Lunch?"] and listing.buttons == {}


async def test_a_button_for_a_channel_that_is_gone_says_so(listening, team):
    await listening.hear("The vault is osprey.", "bo")
    await listening.ask("/memory forget vault", "bo")
    team.delete_channel("general")
    await listening.settle()
    (reply,) = await listening.press(team.saying("osprey")[0], "Erase 1", "bo")
    assert "cannot reach that channel" in reply.text


async def test_a_command_too_long_for_a_button_is_written_out(listening, team):
    words = "internationalisation misconfiguration troubleshooting responsibilities"
    team.say(f"First {words}", "bo")
    await listening.hear(f"Second {words}", "bo")
    (listing,) = await listening.command("/memory forget", text=words)
    assert list(listing.buttons) == ["Erase 1", "Erase 2"]
    assert f"Erase all: mention me with `/memory forget {words} confirm`" in listing.text


async def test_an_export_reaches_the_asker_alone(listening, team):
    await listening.hear("The vault is called osprey.", "bo")
    (by_slash,) = await listening.command("/memory export")
    await listening.ask("/memory export")
    assert [post.channel for post in team.posts.values() if post.files and not post.flags & EPHEMERAL] == ["dm-ana"]
    row = json.loads(by_slash.files["general.jsonl"])
    assert (row["author"], row["text"]) == ("Bo", "The vault is called osprey.")


async def test_with_direct_messages_closed_an_export_is_not_posted_in_the_channel(listening, team):
    await listening.hear("The vault is called osprey.", "bo")
    closed = team.channels["dm-ana"]["id"]
    team.intercept = lambda _, path, __: closed in path and response({"code": 50007, "message": "Cannot send"}, 403)
    (reply,) = await listening.ask("/memory export")
    assert "Use the slash command" in reply.text and not reply.files


async def test_backfill_reads_every_page_and_public_thread_once(bot, team):
    for n in range(120):
        team.say(f"Status {n}.", "bo", deliver=False)
    team.say("An old post of the bot's.", "lorebot", deliver=False)
    team.open_thread("open")
    team.open_thread("archived", archived=True)
    team.open_thread("private", kind=PRIVATE_THREAD)
    for name in ("open", "archived", "private", "random"):
        team.say(f"In the {name} place.", "bo", name, deliver=False)
    assert "I read 122 earlier messages" in (await bot.command("/memory backfill"))[0].text
    assert (await bot.kept())[-3:] == ["Status 119.", "In the open place.", "In the archived place."]
    assert "I read 0 earlier messages" in (await bot.command("/memory backfill", days="30"))[0].text
    assert "the archived place" in await bot.prompt()


async def test_backfill_in_a_forum_reads_its_posts(bot, team):
    team.open_post("Dark mode", "Please.", "bo")
    team.open_post("Fonts", "Bigger.", "bo")
    await bot.command("/memory backfill", at="Fonts")
    assert await bot.kept("ideas") == ["[post: Dark mode]\nPlease.", "[post: Fonts]\nBigger."]


async def test_backfill_says_when_the_history_is_closed_to_the_bot(bot, team):
    team.intercept = lambda method, path, _: (
        method == "GET" and "channels" in path and response({"code": 50001, "message": "Missing Access"}, 403)
    )
    assert "Missing Access" in (await bot.command("/memory backfill"))[0].text


async def test_a_request_to_forget_brings_the_matches_by_direct_message(listening, team, model):
    await listening.hear("The vault is osprey.", "bo")
    model.script(Reply(tools=[("forget", {"text": "vault"})]), "Here.")
    await listening.ask("Forget the vault", "bo")
    (listing,) = team.saying("osprey")
    assert listing.channel == "dm-bo" and len(await listening.kept()) == 2
    await listening.press(listing, "Erase all", "bo")
    assert await listening.kept() == []


async def test_an_action_item_is_listed_with_its_link_and_closed_by_its_button(listening, model):
    model.utility = finding_task("Bo", "book the venue")
    said = await listening.hear("I'll book the venue.", "bo")
    (listing,) = await listening.command("/memory todo", "bo")
    assert listing.flags & EPHEMERAL and "book the venue" in listing.text and str(said) in listing.text
    assert (await listening.press(listing, "Done 1", "bo"))[0].text.startswith("Done: book the venue")
    assert "no open action items" in (await listening.command("/memory todo", "bo"))[0].text


@pytest.mark.parametrize("where", ["general", "ideas"])
async def test_in_a_thread_or_post_reset_offers_to_erase_that_alone(bot, team, where):
    if where == "ideas":
        team.open_post("other", f"{ME} The vault is called heron.")
        team.open_post("talk", "The vault is called osprey.")
    else:
        await bot.ask("The vault is called heron.")
        team.open_thread("talk", id=team.say("The vault is called osprey."))
    team.say("The vault is called kestrel.", at="talk", deliver=False)
    await bot.settle()
    (question,) = await bot.command("/memory reset", at="talk")
    assert list(question.buttons) == ["Erase the whole channel", "Erase this thread"]
    await bot.press(question, "Erase this thread")
    await bot.command("/memory backfill", at="talk")
    assert [text.split()[-1] for text in await bot.kept(where)] == ["heron."]


async def test_a_command_knows_its_thread(bot, team, monkeypatch):
    calls = []

    async def run(call, invocation):
        calls.append(call.thread)
        return CommandReply("Sure?", (Button("Yes", "/lore help"),))

    monkeypatch.setattr("bot.commands.run", run)
    thread = team.open_thread("talk")
    await bot.ask("/lore help", at="talk")
    await bot.press((await bot.command("/lore help", at="talk"))[0], "Yes")
    await bot.command("/lore help")
    assert calls == [thread, thread, thread, None]
