"""Who is answered, where, and what is remembered."""

import pytest

from bot.answer.delivery.my_channels import OFFER
from tests.adapters.discord.scene import ME, NOTICE
from tests.doubles.discord import BOT_ROLE, MODERATORS, PRIVATE_THREAD, THREAD, USERS, VIEW


async def test_a_direct_message_is_answered_and_remembered_there_alone(bot, team):
    (answer,) = team.answers(await bot.hear("My locker code is 4417.", "bo", "dm-bo"))
    assert (answer.channel, answer.text) == ("dm-bo", f"Noted, reply0001.\n\n{OFFER}")
    assert "4417" in await bot.prompt("bo", "dm-bo")
    assert "4417" not in await bot.prompt("bo", "general") + await bot.prompt("ana", "dm-ana")
    assert not [post for post in team.saying(NOTICE) if post.channel.startswith("dm-")]


async def test_a_mention_gets_a_reply_from_one_model_call_that_reads_names_for_ids(bot, team, model):
    random = team.channels["random"]["id"]
    (answer,) = await bot.ask(f"Is <@{USERS['bo']}> of <@&{MODERATORS}> in <#{random}> at <t:86400:R>? <a:wave:12>")
    (request,) = model.answers
    assert (answer.channel, answer.text) == ("general", "Noted, reply0001.")
    assert "Is @Bo of @mods in #random at 1970-01-02 00:00 UTC? :wave:" in request.text
    assert "Ana" in request.text and "<@" not in request.text


async def test_a_mention_of_its_role_is_answered_and_one_of_everyone_is_not(bot, team, model):
    for text in ("@everyone Lunch?", "@here Lunch?", f"<@&{MODERATORS}> Lunch?"):
        assert team.answers(await bot.hear(text)) == []
    assert len(team.answers(await bot.hear(f"<@&{BOT_ROLE}> Who owns billing?"))) == 1
    assert await bot.kept() == ["Who owns billing?"]
    assert len(model.answers) == 1 and "Lunch" not in model.answers[0].text


async def test_a_bare_mention_gets_the_help(bot, model):
    assert "/memory forget" in (await bot.ask(""))[0].text
    assert model.answers == []


async def test_a_reply_to_the_bot_is_answered_and_a_reply_to_a_person_is_not(bot, team, model):
    (first,) = await bot.ask("Name a bird.", "bo")
    follow_up = await bot.hear("Another one?", "bo", reply_to=first.id)
    assert [post.text for post in team.answers(follow_up)] == ["Noted, reply0002."]
    assert "Name a bird." in model.answers[1].text and "reply0001" in model.answers[1].text
    assert team.answers(await bot.hear("Stop that.", "bo", reply_to=follow_up)) == []


async def test_a_mention_in_a_reply_brings_in_its_chain_and_nothing_else(bot, team):
    first = team.say("The deploy failed.", "bo")
    team.say("Noodles, anyone?", "bo")
    second = team.say("It was the migration.", "bo", reply_to=first)
    prompt = await bot.prompt("bo", reply_to=second)
    assert "deploy failed" in prompt and "the migration" in prompt and "Noodles" not in prompt


async def test_only_a_moderators_mention_starts_the_listening_which_is_announced_once(bot, team):
    team.say("Before anything.", "bo")
    await bot.ask("Hello from a member.", "bo")
    await bot.hear("Still unheard.")
    assert team.saying(NOTICE) == []
    await bot.ask("Hello from a moderator.")
    team.say("Elsewhere.", "bo", "random")
    team.say("The vault is called osprey.", "bo")
    assert "osprey" in await bot.prompt()
    assert [post.channel for post in team.saying(NOTICE)] == ["general"]
    assert (await bot.kept())[:3] == ["Hello from a member.", "Hello from a moderator.", "The vault is called osprey."]
    assert await bot.kept("random") == []


async def test_somebody_who_has_lost_the_role_no_longer_moderates(bot, team):
    await bot.ask("Hello.")
    team.roles["ana"] = []
    await bot.ask("Hello.", at="random")
    assert [post.channel for post in team.saying(NOTICE)] == ["general"]


async def test_another_bot_is_remembered_and_never_answered(listening, team, model):
    alert = {"type": "rich", "title": "Disk full", "fields": [{"name": "Host", "value": "osprey"}]}
    asked = await listening.hear(f"{ME} Are you there?", "otherbot", embeds=[alert])
    assert team.answers(asked) == team.answers(await listening.hear(f"{ME} /lore help", "otherbot")) == []
    assert model.answers == []
    assert await listening.kept() == ["Are you there?\nDisk full\nHost: osprey"]


async def test_forwards_polls_and_components_are_read_and_previews_and_pins_are_not(listening, team):
    forwarded = team.add_message("random", "bo", "Rent is due on Friday.")
    reference = {"type": 1, "message_id": forwarded["id"], "channel_id": forwarded["channel_id"]}
    team.say("", message_reference=reference, message_snapshots=[{"message": forwarded}])
    answers = [{"answer_id": n, "poll_media": {"text": text}} for n, text in enumerate(("Soup", "Rice"))]
    team.say("", poll={"question": {"text": "Lunch?"}, "answers": answers, "expiry": team.member("bo")["joined_at"]})
    team.say("", "otherbot", components=[{"type": 17, "components": [{"type": 10, "content": "Build 7 passed"}]}])
    team.say("See this.", embeds=[{"type": "article", "title": "A preview"}])
    await listening.hear("pinned a message", type=6)
    assert await listening.kept() == [
        "[forwarded]\nRent is due on Friday.",
        "[poll: Lunch?] Soup / Rice",
        "Build 7 passed",
        "See this.",
    ]


async def test_a_mention_in_a_thread_is_answered_there_from_all_above_it(bot, team):
    team.open_thread("outage", id=team.say("The site is down.", "otherbot"))
    team.say("It is the certificate.", "bo", "outage")
    prompt = await bot.prompt("bo", "outage")
    assert prompt.index("site is down") < prompt.index("the certificate")
    assert [post.channel for post in team.posts.values()] == ["outage"]
    assert "the certificate" in await bot.prompt("bo", "general")


async def test_a_thread_that_the_library_has_not_seen_is_looked_up(listening, team):
    team.open_thread("old", deliver=False)
    (answer,) = await listening.ask("Still here?", "bo", "old")
    assert answer.channel == "old" and await listening.kept() == ["Still here?"]


async def test_forum_posts_share_their_forums_memory(bot, team):
    team.open_post("Dark mode", "Surveyors work at night.", "bo")
    assert "[post: Dark mode]" in await bot.prompt("bo", "Dark mode")
    team.open_post("Fonts", "Bigger, please.", "bo")
    assert "work at night" in await bot.prompt("bo", "Fonts")
    assert [post.channel for post in team.posts.values()] == ["Dark mode", "Fonts"]


async def test_a_mention_that_opens_a_forum_post_is_answered_in_the_post(bot, team, model):
    asked = team.open_post("Dark mode", f"{ME} Was this asked for before?", "bo")
    await bot.settle()
    assert [(post.channel, post.text) for post in team.answers(asked)] == [("Dark mode", "Noted, reply0001.")]
    assert "Dark mode" in model.answers[0].text


async def test_what_a_forum_must_be_told_goes_into_the_post_that_prompted_it(bot, team):
    team.open_post("Dark mode", "Please.", "bo")
    team.open_post("Fonts", "Bigger.", "bo")
    await bot.ask("Remember this forum.", at="Dark mode")
    assert [post.channel for post in team.saying(NOTICE)] == ["Dark mode"]
    await bot.command("/memory pause", at="Fonts")
    assert [post.channel for post in team.saying("Ana paused")] == ["Fonts"]


async def test_a_private_thread_is_a_channel_of_its_own(listening, team):
    team.say("The vault is called osprey.", "bo")
    team.open_thread("salaries", kind=PRIVATE_THREAD)
    await listening.hear("Not yet invited.", "bo", "salaries")
    assert await listening.kept("salaries") == []
    (answer,) = await listening.ask("Bo gets a raise.", at="salaries")
    inside, outside = await listening.prompt(at="salaries"), await listening.prompt()
    assert answer.channel == "salaries" and "a raise" in inside and "osprey" not in inside
    assert "a raise" not in outside and "Not yet" not in outside
    assert [post.channel for post in team.saying(NOTICE)] == ["general", "salaries"]
    assert (await listening.channel("salaries")).kind == "private"


async def test_a_channel_that_is_closed_to_anybody_stops_sharing_its_memory(listening, team):
    team.say("The vault is called osprey.", "bo")
    await listening.store.channels.configure((await listening.channel()).id, {"shared": True})
    assert "osprey" in (await listening.command("/memory search", at="random", text="vault"))[0].text
    barred = {"id": USERS["bo"], "type": 1, "allow": "0", "deny": str(VIEW)}
    team.send("CHANNEL_UPDATE", team.channels["general"] | {"permission_overwrites": [barred]})
    await listening.settle()
    assert "osprey" not in (await listening.command("/memory search", at="random", text="vault"))[0].text


@pytest.mark.parametrize("opened", ["on the mention", "on the answer", "as a post", "empty", "private"])
async def test_the_asker_needs_no_second_mention_until_a_colleague_writes(bot, team, model, opened):
    """Bo is no moderator, so the channel's other talk is not stored."""
    if opened == "as a post":
        team.open_post("talk", f"{ME} What did we decide?", "bo")
    elif opened in ("empty", "private"):
        team.open_thread("talk", kind=PRIVATE_THREAD if opened == "private" else THREAD)
        await bot.ask("What did we decide?", "bo", "talk")
    else:
        (answer,) = await bot.ask("What did we decide?", "bo")
        team.open_thread("talk", id=answer.id if opened == "on the answer" else answer.reply_to)
    await bot.settle()
    follow_up = await bot.hear("yes please", "bo", "talk")
    assert len(team.answers(follow_up)) == 1 and "yes please" in model.answers[1].text
    assert team.answers(await bot.hear("I meant all of them", "bo", "talk", reply_to=follow_up))
    await bot.hear(f"<@&{MODERATORS}> can you check this?", "bo", "talk")
    await bot.hear("I think it was Lisbon", "ana", "talk")
    await bot.hear("are you sure?", "bo", "talk")
    assert len(model.answers) == 3
