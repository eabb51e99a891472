"""Who is answered, where, and how often."""

import asyncio

from adapters.slack import directory
from bot.answer.delivery.my_channels import OFFER
from tests.adapters.slack.team import eventually
from tests.doubles.slack import BOT


async def test_a_mention_is_answered_in_its_thread_from_the_channels_talk(team, model):
    await team.say("The vault is called osprey.", "bo")
    await team.say("The safe is called heron.", "bo", "random")
    ts = await team.ask("What is the vault called?")
    (request,) = model.answers
    assert team.answers(ts) == ["Noted, reply0001."]
    assert "The vault is called osprey." in request.text and "What is the vault called?" in request.text
    assert "heron" not in request.text and BOT not in request.text


async def test_a_direct_message_needs_no_mention_and_opens_no_thread(team, model):
    first = await team.say("My locker is 41.", at="dm-ana")
    await team.idle()
    assert team.answers(first) == [f"Noted, reply0001.\n\n{OFFER}"]
    threaded = await team.say("Which locker?", at="dm-ana", thread=first)
    await team.idle()
    assert team.answers(threaded) == ["Noted, reply0002."] and "My locker is 41." in model.answers[1].text
    assert "locker is 41" not in (await team.prompt("Which locker?", "bo", "dm-bo")).text


async def test_a_mention_in_an_unknown_thread_reads_what_stands_above_it(team, model):
    alert = team.write("Disk full on db7", None, subtype="bot_message", bot_id="B0PAGER", username="Pager")
    team.write("I am looking at it.", "bo", thread=alert)
    team.write("Lunch, anyone?", "bo")
    ts = await team.ask("What broke?", thread=alert)
    (request,) = model.answers
    assert all(words in request.text for words in ("Pager", "Disk full on db7", "I am looking at it."))
    assert "Lunch" not in request.text and team.answers(ts) == ["Noted, reply0001."]


async def test_duplicates_and_retries_give_one_answer(team, slack, model):
    ts = team.write(f"<@{BOT}> Hello?")
    await asyncio.gather(team.deliver(ts), team.deliver(ts, retry=1))
    await team.idle()
    await team.start()
    await team.deliver(ts, retry=2)
    await team.idle()
    assert team.answers(ts) == ["Noted, reply0001."] and len(model.answers) == 1
    assert await team.stored() == ["Hello?"]


async def test_a_retry_that_is_the_only_delivery_is_answered(team):
    await team.deliver(ts := team.write(f"Are you there, <@{BOT}>?"), retry=3)
    await team.idle()
    assert team.answers(ts) == ["Noted, reply0001."]


async def test_other_bots_are_remembered_and_never_answered(team, slack, model):
    await team.mention("Deploy 1 is done.", "otherbot", bot_id="B0OTHER")
    await team.mention("Deploy 2 is done.", "otherbot")
    await team.mention("Deploy 3 is done.", None, subtype="bot_message", bot_id="B0HOOK")
    await team.mention("/memory reset confirm", "otherbot", bot_id="B0OTHER")
    await team.say("Hello?", "otherbot", "dm-ana", bot_id="B0OTHER")
    await team.say("<!channel> Anyone?", "bo")
    assert await team.stored() == [*(f"Deploy {n} is done." for n in (1, 2, 3)), "@channel Anyone?"]
    await team.stop()
    assert model.answers == [] and [post.text for post in slack.posts.values()] == team.notices()


async def test_the_bots_own_posts_coming_back_as_events_are_not_stored(team, slack, model):
    await team.ask("Hello?")
    await eventually(team.notices)
    for ts in list(slack.posts):
        await team.deliver(ts)
        await team.edit(ts, "Reworded.")
    await team.idle()
    assert await team.stored() == ["Hello?"] and len(model.answers) == 1


async def test_an_event_is_acknowledged_only_once_it_is_stored(team, slack, monkeypatch):
    add, reached, go_on = team.store.messages.add, asyncio.Event(), asyncio.Event()

    async def slowly(*arguments):
        reached.set()
        await go_on.wait()
        return await add(*arguments)

    monkeypatch.setattr(team.store.messages, "add", slowly)
    envelope = await team.push("events_api", team.callback(slack.messages[team.write("Keep this.")]))
    await reached.wait()
    await team.event({"type": "reaction_added"})  # an event of no interest is acknowledged too, and overtakes
    assert envelope not in slack.acknowledged
    go_on.set()
    await eventually(lambda: envelope in slack.acknowledged)
    assert await team.stored() == ["Keep this."]


async def test_an_event_that_cannot_be_stored_is_left_for_slack_to_send_again(team, slack, monkeypatch, caplog):
    async def full(*_):
        raise OSError("disk full")

    ts = team.write(f"<@{BOT}> Where is the osprey?")
    with monkeypatch.context() as patch:
        patch.setattr(team.store.questions, "add", full)
        envelope = await team.push("events_api", team.callback(slack.messages[ts]))
        await eventually(lambda: "was not stored" in caplog.text)
    await team.deliver(ts, retry=1)
    await team.idle()
    assert envelope not in slack.acknowledged and team.answers(ts) == ["Noted, reply0001."]
    assert "osprey" not in caplog.text


async def test_a_slow_look_up_of_names_does_not_hold_up_the_answer(team, slack, monkeypatch):
    monkeypatch.setattr(directory, "_TIMEOUT_SECONDS", 0.01)
    slack.faults["users.info"] = [lambda: asyncio.sleep(60)]
    assert team.answers(await team.ask("Hello?")) == ["Noted, reply0001."]


async def test_joining_a_channel_is_announced_once(team):
    await team.event({"type": "member_joined_channel", "user": "U0BO", "channel": "C0RANDOM"})
    for _ in range(2):
        await team.event({"type": "member_joined_channel", "user": BOT, "channel": "C0GENERAL"})
    await team.say(f"<@{BOT}> has joined the channel", "lorebot", subtype="channel_join")
    await team.say("Hello, all.")
    assert await team.stored() == ["Hello, all."]
    await team.stop()
    (notice,) = team.notices()
    assert notice.startswith("From now on I remember") and team.notices("random") == []


async def test_a_private_channel_that_was_hidden_from_the_bot_is_named_once_it_joins(team, slack):
    slack.faults["conversations.info"] = ["channel_not_found"]
    await team.command("/lore help", at="board")
    await team.event({"type": "member_joined_channel", "user": BOT, "channel": "C0BOARD"})
    assert (await team.channel("board")).name == "board"
