from dataclasses import replace

import pytest

from bot.ingest.catch_up import CatchUp
from bot.platform import Connection, PlatformError
from tests.doubles.chat import marker, place

pytestmark = pytest.mark.both_databases


async def reconnect(chat):
    async def is_ready():
        return True

    await chat.start()
    await CatchUp(chat.app.services, chat.inbox, Connection(chat.room, is_ready)).keep_up()
    await chat.idle()


async def test_after_downtime_talk_is_read_and_recent_mentions_are_answered_once(chat, model):
    before, missed, old, new = (marker() for _ in range(4))
    await chat.say(before, deliver=False)
    await reconnect(chat)
    edited = await chat.say(old)
    stale = await chat.say("Stale?", addressed=True, deliver=False)
    chat.now += 7200
    await chat.stop()
    chat.inbox.edited = lambda incoming: chat.room.respond(None, None)  # nobody is there to be told
    await chat.edit(edited, new)
    await chat.say(missed, deliver=False)
    recent = await chat.say("Recent?", addressed=True, deliver=False)
    for _ in range(3):
        await reconnect(chat)
    assert (chat.room.answers(stale), chat.room.answers(recent)) == ([], ["Noted, reply0001."])
    prompt = model.answers[0].text
    assert missed in prompt and new in prompt and "Stale?" in prompt and before not in prompt and old not in prompt


async def test_a_catch_up_that_fails_is_not_taken_as_done(chat):
    await reconnect(chat)
    await chat.say("Hello")
    missed = await chat.say("Missed?", addressed=True, deliver=False)
    chat.now += 1000
    places = chat.room.places

    async def fail():
        raise PlatformError("timed out", permanent=False)

    chat.room.places = fail
    with pytest.raises(PlatformError):
        await reconnect(chat)
    chat.room.places = places
    await reconnect(chat)
    assert chat.room.answers(missed)


async def test_backfill_reads_history_and_offers_to_summarise_it(chat, model):
    for n in range(70):
        await chat.say(f"Old news {n}", deliver=False)
    await chat.say("/memory show", addressed=True, deliver=False)
    await chat.inbox.joined(chat.room, place("general"))
    outcome = await chat.command("/memory backfill")
    await chat.upkeep()
    assert (
        outcome.text
        == "I read 70 earlier messages, and can search them. Summarising 70 earlier messages takes about 2 model calls."
    )
    assert await chat.search("news 42", limit=1) == ["Old news 42"] and model.background == []
    assert "/memory backfill" in chat.room.notices[0]
    assert (await chat.command("/memory backfill 30")).text.startswith("I read 0 earlier")


async def test_an_invitation_during_downtime_ends_the_pause(chat):
    await chat.say("Hello")
    await reconnect(chat)
    await chat.inbox.removed(place("general"))
    await reconnect(chat)
    assert not (await chat.channel()).paused


async def test_a_mention_that_was_edited_in_is_not_answered_later_either(chat):
    await reconnect(chat)
    said = await chat.say("Who owns billing?")
    chat.room.said[said] = replace(chat.room.said[said], addressed=True)
    await chat.edit(said, "Who owns billing, lorebot?")
    await reconnect(chat)
    assert chat.room.answers(said) == []
