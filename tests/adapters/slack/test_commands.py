"""Slash commands, their buttons, and commands that come as mentions."""

import json

from aiohttp import web

from bot import commands
from tests.adapters.slack.team import eventually
from tests.doubles.model import finding_task


async def test_a_slash_command_is_answered_privately_and_is_never_stored(team, model):
    assert "`/memory reset [THREAD]`" in await team.command("/lore help")
    assert "Did you mean `/memory reset`?" in await team.command("/memory rest")
    assert "`/memory reset [THREAD]`" in await team.command("/memory")
    assert team.notices() == [] and await team.stored() == [] and model.answers == []


async def test_reset_asks_first_and_its_button_erases_and_tells_the_channel(team):
    await team.say("The vault is called osprey.", "bo")
    assert "for good: 1 message" in await team.command("/memory reset")
    assert await team.stored() == ["The vault is called osprey."]
    await team.start()  # a button outlives the process
    assert await team.press("Erase") == "Erased 1 message."
    await eventually(lambda: "Ana erased my memory of this channel." in team.notices())
    assert [post.text for post in team.private().values()] == ["", "Erased 1 message."]
    assert "osprey" not in (await team.prompt("What is the vault called?")).text


async def test_admins_and_the_channels_creator_moderate_and_everyone_their_own_messages(team):
    for by, at, may in [
        ("ana", "general", True),
        ("cy", "general", True),
        ("bo", "dm-bo", True),
        ("bo", "general", False),
        ("olga", "partners", False),
    ]:
        assert (await team.command("/memory reset confirm", by, at)).startswith("Erased" if may else "Only a moderator")


async def test_a_button_grants_nothing_to_an_admin_who_has_since_been_demoted(team, slack):
    await team.say("Keep this.")
    await team.command("/memory reset")
    slack.users["ana"]["is_admin"] = False
    assert (await team.press("Erase")).startswith("Only a moderator")
    assert await team.stored() == ["Keep this."]


async def test_erasing_one_match_leaves_the_list_for_the_others(team):
    for name in ("osprey", "heron"):
        await team.say(f"The vault is {name}.", "bo")
    listing = await team.command("/memory forget vault", "bo")
    assert await team.press("Erase 1", "bo") == "Erased 1 message."
    assert await team.stored() == ["The vault is osprey."]
    assert listing in [post.text for post in team.private().values()]


async def test_a_command_takes_a_mentioned_person(team):
    await team.say("Mine.", "bo")
    await team.say("Not Bo's.", "cy")
    assert "1 message by Bo" in await team.command("/memory forget-user <@U0BO|bo>")
    await team.press("Erase")
    assert await team.stored() == ["Not Bo's."]


async def test_a_command_in_a_thread_comes_as_a_mention_and_runs_once(team, slack, model):
    top = await team.say("The vault is called osprey.", "bo")
    ts = await team.mention("/memory search vault", thread=top)
    await team.deliver(ts, retry=1)
    assert await team.stored() == ["The vault is called osprey."]
    await team.stop()
    (post,) = team.private().values()
    assert post.thread == top and "osprey" in post.text and model.answers == []
    assert slack.calls["chat.postEphemeral"][0]["user"] == "U0ANA"


async def test_a_bare_mention_gets_help(team, model):
    await team.mention("")
    (post,) = (await eventually(team.private)).values()
    assert "`/lore help`" in post.text and model.answers == []


async def test_quoted_pings_ping_nobody(team, slack):
    await team.say("<!channel> &lt;!here&gt; the vault is open", "bo")
    assert "the vault is open" in await team.command("/memory search vault")
    assert not any(post.pinged for post in list(slack.posts.values()))


async def test_a_command_that_outlasts_its_response_url_still_replies(team, slack):
    slack.faults["respond"] = [web.Response(status=404, text="expired_url")]
    assert (await team.command("/memory backfill")).startswith("I read 0 earlier messages")
    assert slack.calls["chat.postEphemeral"][0]["user"] == "U0ANA"


async def test_an_export_goes_to_the_askers_direct_messages(team, slack):
    await team.say("The vault is called osprey.", "bo")
    assert "in our direct messages" in await team.command("/memory export")
    (upload,) = slack.uploads
    assert json.loads(upload).items() >= {"author": "Bo", "text": "The vault is called osprey."}.items()
    assert [call["channel_id"] for call in slack.calls["files.completeUploadExternal"]] == ["D0ANA"]


async def test_an_export_that_slack_refuses_says_why(team, slack):
    await team.say("The vault is called osprey.", "bo")
    slack.faults["files.getUploadURLExternal"] = ["missing_scope"]
    reply = await team.command("/memory export")
    assert reply.startswith("I could not send you the file.") and "missing_scope" in reply


async def test_an_action_item_is_listed_with_its_link_and_closed_by_its_button(team, model):
    model.utility = finding_task("Bo", "book the venue")
    await team.say("I'll book the venue.", "bo")
    listing = await team.command("/memory todo", "bo")
    assert "book the venue" in listing and "/archives/" in listing
    assert (await team.press("Done 1", "bo")).startswith("Done: book the venue")
    assert "no open action items" in await team.command("/memory todo", "bo")


async def test_in_a_thread_reset_offers_to_erase_that_alone(team, monkeypatch):
    await team.say("The vault is called heron.")
    root = await team.say("The vault is called osprey.")
    await team.say("Or kestrel.", "bo", thread=root)
    await team.ask("/memory reset", thread=root)
    threads, run = [], commands.run
    monkeypatch.setattr(commands, "run", lambda call, invocation: threads.append(call.thread) or run(call, invocation))
    assert await team.press("Erase this thread") == "Erased 2 messages."
    assert await team.stored() == ["The vault is called heron."] and threads == [root]
