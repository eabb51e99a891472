import pytest

from bot.access import NOT_A_MEMBER, NOT_HERE, NOT_YOU
from bot.platform import PlatformError
from memory_store.records import Place
from tests.bot.ingest.test_catch_up import reconnect
from tests.doubles.chat import marker, on_disk
from tests.doubles.schedules import set_up, when


@pytest.mark.parametrize(
    ("lists", "answered"),
    [
        ({"deny": "channel:random"}, "Ana Bo"),
        ({"allow": "channel:GENERAL"}, "Ana Bo"),
        ({"allow": "workspace:elsewhere"}, ""),
        ({"allow": "workspace:team", "deny": "channel:general"}, "Cy"),
        ({"allow": "role:admin, person:cy"}, "Ana Cy"),
        ({"allow": "person:ana person:bo", "deny": "role:admin"}, "Bo"),
    ],
)
async def test_the_lists_say_who_is_answered(chat, lists, answered):
    await chat.start(**lists)
    asking = {"Ana": "general", "Bo": "general", "Cy": "random"}
    assert [name for name, at in asking.items() if await chat.ask("Well?", name, at)] == answered.split()


async def test_a_denied_channel_stores_nothing_even_later_and_can_still_be_erased(chat, tmp_path):
    await chat.say("An osprey.")
    await chat.start(deny="channel:general")
    word = marker()
    await chat.say(f"Meanwhile {word}.")
    assert (await chat.command("/memory backfill")).text == NOT_HERE
    await chat.start(deny="")
    assert not (await chat.command("/memory backfill")).failed
    assert not on_disk(tmp_path, word) and await chat.search("osprey") == ["An osprey."]
    await chat.start(deny="channel:general")
    assert "1 message" in (await chat.command("/memory forget-me confirm")).text


async def test_a_denied_person_is_told_once_and_their_schedule_does_not_run(chat, model):
    await set_up(chat, time="09:00", repeat="daily")
    await chat.start(deny="person:bo")
    chat.room.outcomes.clear()
    for _ in range(3):
        await chat.ask("Well?", "Bo")
    assert [outcome.text for outcome in chat.room.outcomes] == [NOT_YOU]
    assert (await chat.command("/lore ask Well?", "Bo")).text == NOT_YOU
    assert await chat.tick(when("2026-03-03 09:00")) == []


async def test_a_strangers_direct_message_is_neither_answered_nor_stored(chat, model, tmp_path):
    word = marker()
    assert not await chat.ask(f"Hello {word}?", "Stranger", "dm-stranger")
    assert chat.room.outcomes[0].text == NOT_A_MEMBER and not model.answers and not on_disk(tmp_path, word)
    await chat.say("Hello all.")
    await chat.start(allow="channel:general")
    assert await chat.ask("Hello?", "Bo", "dm-bo")
    await chat.start(allow="workspace:elsewhere")
    assert not await chat.ask("Hello?", "Bo", "dm-bo")


@pytest.mark.parametrize(
    ("who", "at", "trusted"),
    [
        ("Gus", "general", "person:gus"),
        ("Ana", "partners", "channel:partners"),
        ("Stranger", "dm-s", "person:stranger"),
    ],
)
async def test_outsiders_get_what_is_shared_only_when_trusted(chat, who, at, trusted):
    await chat.start(direct_messages="anyone", trusted="person:ana")
    await chat.add_documents({"plan.md": "The osprey merger closes in May."}, at=None)
    assert "May" not in (await chat.prompt("When does the osprey merger close?", who, at)).text
    await chat.start(trusted=trusted)
    assert "May" in (await chat.prompt("When does the osprey merger close?", who, at)).text


async def test_a_channel_that_is_denied_from_the_start_stays_out_once_the_bot_knows_of_it(chat, tmp_path):
    await chat.start(deny="channel:general")
    await chat.command("/memory reset confirm")
    await chat.say(word := marker())
    chat.now += 1
    await chat.start(deny="")
    assert not (await chat.command("/memory backfill")).failed
    assert not on_disk(tmp_path, word)


async def test_a_denied_channel_shares_its_memory_no_longer(chat):
    await chat.say("The osprey server is in Lyon.", at="random")
    await chat.command("/lore settings shared on", at="random")
    assert await chat.search("osprey")
    await chat.start(deny="channel:random")
    assert not await chat.search("osprey")


async def test_a_refusal_that_comes_late_keeps_no_more_than_one_in_time(chat, model, tmp_path):
    await chat.start(deny="role:admin")
    roles, asked, word = chat.room.roles, set(), marker()

    async def slow_at_first(channel, person_id):
        if person_id not in asked:
            asked.add(person_id)
            raise PlatformError("busy", permanent=False)
        return await roles(channel, person_id)

    chat.room.roles = slow_at_first
    await chat.ask(f"Hello {word}?", "Stranger", "dm-stranger")
    assert await chat.ask("Read this.", files={"plan.md": "Mine."}) == NOT_YOU
    await chat.store.scrubber.run()
    assert [outcome.text for outcome in chat.room.outcomes] == [NOT_A_MEMBER] and not on_disk(tmp_path, word)
    assert not model.answers and not await chat.store.attachments.unread("test")


async def test_a_name_in_place_of_an_id_is_pointed_out(chat, caplog):
    await chat.store.channels.ensure(Place("test", "team", "C1", "board", "private"))
    await chat.start(deny="channel:board")
    assert "write channel:C1" in caplog.text


async def test_catching_up_keeps_to_the_lists(chat, tmp_path):
    await chat.say("Hello all.")
    await chat.ask("Hello?", "Stranger", "dm-stranger")
    await reconnect(chat)
    await chat.say(denied := marker(), deliver=False)
    await chat.say(strange := marker(), "Stranger", "dm-stranger", addressed=True, deliver=False)
    chat.now += 7200
    await chat.start(deny="channel:general")
    await reconnect(chat)
    assert [on_disk(tmp_path, word) for word in (denied, strange)] == [False, False]
