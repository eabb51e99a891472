import re
from dataclasses import replace

import pytest

from bot.jobs.withdrawing import WITHDRAWN, withdraw_posts
from memory_store.chat.admission import Scope
from memory_store.chat.turn_ids import Turn
from memory_store.records import Person, ReadAccess
from tests.doubles.chat import marker
from tests.doubles.model import Reply, claim, digest, is_linking

pytestmark = pytest.mark.both_databases

MIRA = Person("u1", "Mira Holt")
CALL = """WEBVTT

a1/12-0
00:00:04.000 --> 00:00:07.500
<v Mira Holt>We move the launch to March.</v>

a1/13-0
01:12:10.000 --> 01:12:13.000
<v Teo Brandt>I will tell the printers.</v>
"""


async def stored(chat, at="general"):
    return [m for m in await chat.store.messages.page((await chat.channel(at)).id, None, 100) if m.thread]


async def imported(chat, *names, start=None):
    turns = [Turn(n * 4000, name, marker()) for n, name in enumerate(names)]
    await chat.store.meetings.add_imported(await chat.channel(), turns, start or chat.now, is_stated=bool(start))
    return [m.author for m in await stored(chat) if m.text in {turn.text for turn in turns}]


@pytest.mark.parametrize("at", ["general", "dm-ana"])
async def test_a_posted_transcript_is_shown_once_and_goes_with_its_message(chat, at):
    prompt = await chat.prompt("Sum this up", at=at, files={"call.vtt": CALL})
    assert "Teo Brandt {Ana's transcript, 72 min in}: I will tell" in prompt.section("linked")
    assert prompt.text.count("tell the printers") == 1 and "not read" not in prompt.text
    await chat.delete("id1")
    assert not await stored(chat, at)


async def test_a_turn_is_cited_by_speaker_minute_and_poster(chat):
    await chat.ask("", files={"call.vtt": CALL})
    chat.model.answer = lambda request: Reply(f"Teo will {re.search(r'(.m[0-9]+.) Teo Brandt', request.text)[1]}.")
    answer = await chat.ask("Who will tell the printers?", by="Bo")
    assert "[1] Teo Brandt, [2 Mar 2026, transcript at 72:10](https://chat.example/general/id1)" in answer
    assert "id1), from a file that Ana posted" in answer


async def test_a_quotation_without_a_model_gives_the_minute_of_its_match(chat):
    await chat.start(model=False)
    await chat.ask("", files={"call.vtt": CALL})
    answer = await chat.ask("Who will tell the printers?", by="Bo")
    assert "transcript at 72:10" in answer and "that Ana posted" in answer


@pytest.mark.parametrize("line", ["/memory forget-me", "/memory forget weekly sync"])
async def test_forgetting_a_transcripts_message_withdraws_the_answers_that_cite_its_turns(chat, line):
    await chat.ask("Our weekly sync", files={"call.vtt": CALL})
    chat.model.answer = lambda request: Reply(f"Teo will {re.search(r'(.m[0-9]+.) Teo Brandt', request.text)[1]}.")
    asked = await chat.say("Who will tell the printers?", "Bo", addressed=True)
    await chat.idle()
    await chat.press(await chat.command(line))
    await withdraw_posts(chat.store, chat.room)
    assert chat.room.answers(asked) == [WITHDRAWN] and not await stored(chat)


@pytest.mark.parametrize("how", ["thread reset", "file removed", "retention"])
async def test_a_meeting_goes_with_its_file(chat, how):
    await chat.ask("", files={"call.vtt": CALL})
    channel = await chat.channel()
    if how == "thread reset":
        await chat.store.erasure.forget_thread(channel.id, "id1", ())
    elif how == "retention":
        await chat.store.erasure.expired(channel, chat.now + 1)
    else:
        posted = chat.room.said["id1"]
        await chat.inbox.edited(replace(posted, message=replace(posted.message, text="Oh", files=(), edited=chat.now)))
    assert not await stored(chat)


@pytest.mark.parametrize("file", ["", "call"])
async def test_a_transcript_can_be_read_whole(chat, file):
    chat.model.script(Reply(tools=[("read_whole", {"question": "What was said?", "file": file})]), "Done.")
    await chat.ask("Sum this up", files={"call.vtt": CALL})
    assert "all of call.vtt" in (read := chat.model.answers[-1].results[0]) and "tell the printers" in read


async def test_subtitles_without_speakers_are_a_document(chat):
    report = await chat.ask("", files={"talk.vtt": re.sub("<.*?>", "", CALL)})
    assert "to this channel's documents" in report and not await stored(chat)
    assert "tell the printers" in (await chat.prompt("Sum it up", thread="id1")).text


async def test_a_meeting_yields_decisions_and_tasks_also_for_a_speaker_who_is_no_member(chat):
    def reply(request):
        if is_linking(request):
            return digest(request)
        assert "Teo Brandt (said in a meeting)" in request.text
        decision = claim(
            request, "We move the launch to March", "the launch", "moves to", "next March", kind="decision"
        )
        return digest(request, [decision, claim(request, "I will tell", "Teo", "tells", "the printers", kind="task")])

    await chat.ask("", files={"call.vtt": CALL})
    chat.model.utility = reply
    await chat.app.services.models.summariser.bring_up_to_date((await chat.channel()).id)
    assert "printers" in (await chat.command("/memory todo Teo Brandt")).text
    assert "launch" in (await chat.command("/memory decisions")).text
    await chat.delete("id1")
    assert not await chat.facts()


async def test_only_a_name_that_fits_one_person_is_matched(chat):
    for each in (MIRA, Person("u2", "Sam"), Person("u3", "Sam Lee"), Person("u4", "Bo")):
        await chat.say("Hello", each)
    authors = await imported(chat, "Holt, Mira (she/her)", "Sam", "Mira", "Bo (Acme)", "u4")
    assert [each.person_id.partition(":")[0] for each in authors] == ["u1", *["speaker"] * 4]


async def test_a_member_who_writes_later_gets_their_name_from_a_speaker(chat):
    await imported(chat, "Mira Holt")
    await chat.say("Hello", MIRA)
    assert (await chat.store.channels.member((await chat.channel()).id, "u1")).label == "Mira Holt"


@pytest.mark.parametrize(
    ("line", "writes"), [("forget-me", True), ("forget-me", False), ("forget-user Mira Holt", True)]
)
async def test_forgetting_a_member_reaches_what_they_said_before_they_were_known(chat, line, writes):
    await imported(chat, "Holt, Mira", "Mira")
    if writes:
        await chat.say("Hello", MIRA)
    await chat.command(f"/memory {line} confirm", MIRA if line == "forget-me" else "Ana")
    assert [message.speaker for message in await stored(chat)] == ["Mira"]


async def test_forgetting_a_member_spares_a_speaker_who_may_be_their_namesake(chat):
    await imported(chat, "Mira Holt")
    for each in (MIRA, Person("u2", "Mira Holt")):
        await chat.say("Hello", each)
    await chat.command("/memory forget-me confirm", MIRA)
    assert await stored(chat)


async def test_taking_a_speakers_name_exports_nothing_from_a_closed_channel(chat):
    await chat.ask("", at="dm-ana", files={"call.vtt": CALL})
    await chat.say("Hello", MIRA)
    assert b"the launch" not in (await chat.command("/memory export-me", MIRA)).file.content


async def test_an_opt_out_binds_though_the_person_never_wrote(chat):
    await chat.command("/memory opt-out", MIRA)
    assert [each.name for each in await imported(chat, "Mira Holt", "Teo", start=1000)] == ["Teo"]


async def test_an_erasure_bars_earlier_meetings_and_not_later_ones(chat):
    await chat.say("Hello", MIRA)
    await chat.store.erasure.everything(Scope("test", person_id="u1"))
    assert not await imported(chat, "Mira Holt", start=chat.now - 100)
    assert await imported(chat, "Mira Holt", start=chat.now + 100)


async def test_a_forgotten_speaker_stays_out_when_the_transcript_is_posted_again(chat):
    await chat.ask("", files={"call.vtt": CALL})
    await chat.command("/memory forget-user Teo Brandt confirm")
    chat.now += 30 * 86_400
    assert "keeps out 1 turn" in await chat.ask("", files={"again.vtt": CALL})
    assert {message.speaker for message in await stored(chat)} == {"Mira Holt"}


async def test_each_meeting_is_one_conversation(chat):
    await imported(chat, "Mira", "Teo", start=1000)
    await imported(chat, "Bo", "Sam", start=1060)
    recall, channel = chat.app.services.recall, await chat.channel()
    excerpt = await recall.around(ReadAccess(channel), (await stored(chat))[0], 1000)
    assert [message.speaker for message in excerpt.messages] == ["Mira", "Teo"]
