"""What is read goes by everyone who will see the answer."""

from dataclasses import replace

import pytest

from bot.answer.delivery.fuller_answer import LABEL
from bot.platform import PlatformError
from tests.doubles.chat import eventually, marker, place
from tests.doubles.model import Reply

DAY = 86_400
HANDBOOK = {"handbook.md": "The boiler room key hangs behind the zebra poster."}


@pytest.fixture
async def word(chat):
    """It is said in a shared channel. Gus is in #lobby."""
    await chat.say(f"The vault code is {(secret := marker())}.", by="Cy", at="eng")
    await chat.command("/lore settings shared on", at="eng")
    chat.room.members = {"lobby": {"ana", "gus"}}
    return secret


@pytest.mark.parametrize("at", ["lobby", "partners"])
async def test_the_asker_alone_is_offered_what_the_room_may_not_read(chat, model, word, at):
    prompt = await chat.prompt("What is the vault code?", at=at)
    assert word not in prompt.text and "#eng" not in prompt.text
    (offer,) = chat.room.outcomes
    assert offer.confidential and offer.buttons[0].label == LABEL and "eng" not in offer.text
    assert "fuller" not in chat.room.ever_shown
    assert (await chat.press(offer, "Gus", at)).failed and len(model.answers) == 1
    assert (await chat.press(offer, at=at)).confidential
    assert word in model.answers[-1].text and "What is the vault code?" in model.answers[-1].section("question")


@pytest.mark.parametrize(("by", "text"), [("Ana", "Who brings snacks?"), ("Gus", "What is the vault code?")])
async def test_nothing_is_offered_that_could_add_nothing(chat, word, by, text):
    await chat.ask(text, by, "lobby")
    assert chat.room.outcomes == []


async def test_a_link_that_only_the_asker_can_open_is_offered(chat, model):
    id_ = await chat.say("The merger closes in Oslo.", at="private-board")
    chat.room.members = {"private-board": {"ana"}}
    await chat.ask(f"Explain https://chat.example/private-board/{id_}", "Bo")
    assert chat.room.outcomes == []
    assert "Oslo" not in (await chat.prompt(f"Explain https://chat.example/private-board/{id_}")).text
    await chat.press(chat.room.outcomes[0])
    assert "Oslo" in model.answers[-1].text


@pytest.mark.parametrize(("trusted", "opens"), [("person:ana", False), ("person:gus", True), ("channel:lobby", True)])
async def test_wider_documents_need_every_guest_trusted_and_shared_memory_stays_closed(chat, word, trusted, opens):
    await chat.start(trusted=trusted)
    await chat.add_documents(HANDBOOK, at=None)
    text = (await chat.prompt("Where are the boiler room key and the vault code?", at="lobby")).text
    assert ("zebra" in text) == opens and word not in text


async def test_own_tools_are_kept_from_a_room_with_a_guest(chat, model, tmp_path):
    (tmp_path / "shop.py").write_text("def stock(): 'Counts.'\nTOOLS = [stock]")
    (tmp_path / "tools.toml").write_text('[shop]\nmodule = "shop"\nchannels = ["*"]')
    await chat.start(tools_file=tmp_path / "tools.toml")
    chat.room.members = {"lobby": {"gus"}}
    assert "stock" not in " ".join((await chat.prompt("How many are left?", at="lobby")).tools)
    await chat.press(chat.room.outcomes[0], at="lobby")
    assert "stock" in " ".join(model.answers[-1].tools)


async def test_a_follow_up_loses_the_reply_once_a_guest_has_joined(chat, model, word):
    model.script(Reply(f"It is {word}."), "Noted.")
    await chat.ask("What is the vault code?")
    chat.room.members["general"] = {"gus"}
    assert word not in (await chat.prompt("Say that again.")).text


async def test_a_command_goes_by_the_room_where_others_see_its_reply(chat, word):
    assert word in (await chat.command("/memory search vault", at="lobby")).text
    chat.room.replies_in_private = False
    assert word not in (await chat.command("/memory search vault", at="lobby")).text


async def schedule(chat, model, asked, text, kind="reminder"):
    model.script(Reply(tools=[("schedule", {"text": text, "kind": kind, "time": "09:00", "repeat": "daily"})]), "Done.")
    await chat.ask(asked)
    assert not (await chat.press(chat.room.outcomes[-1])).failed


async def test_a_scheduled_question_goes_by_the_room_at_each_run(chat, model, word):
    await schedule(chat, model, "Ask daily: what is the vault code?", "What is the vault code?", "question")
    chat.room.members["general"] = {"gus"}
    assert await chat.tick(chat.now + DAY) and word not in model.answers[-1].text


@pytest.mark.both_databases
@pytest.mark.parametrize("change", ["guest", "unshared"])
async def test_a_reminder_worded_from_another_channel_ends_with_access_to_it(chat, model, word, change):
    await schedule(chat, model, "Remind us daily of the vault code", f"The code is {word}")
    await schedule(chat, model, "Remind us daily to lock the vault", "Lock the vault")
    assert word in "".join(await chat.tick(chat.now + DAY))
    if change == "guest":
        chat.room.members["general"] = {"gus"}
        assert word not in (await chat.command("/lore schedules", "Gus")).text
    else:
        await chat.command("/lore settings shared off", at="eng")
    assert [post.rpartition(": ")[2] for post in await chat.tick(chat.now + DAY)] == ["Lock the vault"]
    assert "Reminder 1 has ended" in chat.room.outcomes[-1].text
    assert len(await chat.store.schedules.of((await chat.channel()).id)) == 1


async def test_a_reminder_worded_from_a_link_lasts_while_the_link_would_open(chat, model):
    id_ = await chat.say("The launch is in Oslo.", at="eng")
    await schedule(chat, model, f"Remind us daily of https://chat.example/eng/{id_}", "The launch is in Oslo")
    assert await chat.tick(chat.now + DAY)
    await chat.inbox.channels.described(replace(place("eng"), kind="private"))
    assert await chat.tick(chat.now + DAY) == []


@pytest.mark.parametrize("check", ["guests_in", "is_guest"])
async def test_a_failed_check_closes_the_room_and_only_delays_a_reminder(chat, model, word, check):
    async def fail(*_):
        raise PlatformError("down", permanent=False)

    await schedule(chat, model, "Remind us daily of the vault code", f"The code is {word}")
    setattr(chat.room, check, fail)
    assert word not in (await chat.prompt("What is the vault code?", "Bo")).text
    assert await chat.tick(chat.now + DAY) == [] and word not in (await chat.command("/lore schedules")).text
    delattr(chat.room, check)
    assert word in "".join(await chat.tick(chat.now + 60))


@pytest.mark.parametrize(
    ("by", "at", "reaches"),
    [("Ana", "private", True), ("Ana", "lobby", False), ("Gus", "dm-gus", False), ("Ana", "partners", False)],
)
async def test_inherited_instructions_reach_no_guest_and_the_listing_says_so(chat, word, by, at, reaches):
    await chat.store.channels.set_defaults({"instructions": "Our next product is Heron."})
    listing = (await chat.command("/lore settings", by, at)).text
    assert ("Heron" in (await chat.prompt("What is next?", by, at)).text) == ("Heron" in listing) == reaches
    assert ("`instructions` does not reach" in listing) != reaches
    await chat.store.channels.configure((await chat.channel(at)).id, {"instructions": "Mention Egret."})
    assert "Egret" in (await chat.prompt("What is next?", by, at)).text


@pytest.mark.parametrize("at", ["private", "dm-ana", "partners"])
async def test_a_default_can_close_the_web_to_a_private_place_but_not_open_it(chat, at):
    await chat.start(tools_web="on")
    await chat.store.channels.set_defaults({"web": "on"}, "test", "team")
    assert "web_search" not in (await chat.prompt("News?", at=at)).tools
    assert "`web` is **auto**." in (await chat.command("/lore settings", at=at)).text
    await chat.command("/lore settings web on", at=at)
    assert "web_search" in (await chat.prompt("News?", at=at)).tools
    await chat.store.channels.set_defaults({"web": "off"}, "test", "team")
    assert "is now off" in (await chat.command("/lore settings web default", at=at)).text


async def test_outsiders_get_no_unasked_answers_and_nobody_to_page_by_default(chat):
    await chat.store.channels.set_defaults({"auto_answer": True, "escalate_to": "person:bo"})
    listing = (await chat.command("/lore settings", at="partners")).text
    assert "`auto_answer` is **off**." in listing and "`escalate_to` is **not set**." in listing


async def test_a_notice_that_could_not_be_posted_is_tried_again_later(chat, monkeypatch):
    tries = []

    async def refuse(*_, **__):
        tries.append(chat.now)
        raise PlatformError("restricted_action", permanent=True)

    with monkeypatch.context() as patch:
        patch.setattr(chat.room, "post", refuse)
        await chat.say("Only admins may post here.", at="news")
        await eventually(lambda: tries)
        await chat.fill(20, at="news")
    assert len(tries) == 1 and not chat.room.notices
    chat.now += 3600
    await chat.say("Now the bot may.", at="news")
    await eventually(lambda: chat.room.notices)
