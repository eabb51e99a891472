"""Each run is posted once. It is Monday 2 March 2026, 10:00 UTC."""

import asyncio
import threading

import pytest

from bot.jobs.firing import fire_due
from bot.platform import PlatformError
from tests.doubles.chat import eventually, marker
from tests.doubles.model import Reply
from tests.doubles.schedules import listing, set_up, when

REMINDER = "**Reminder from Bo**: Send the report"


async def crash(chat):
    await chat.app.runner.close(0)
    await chat.start()
    await chat.idle()


async def fires_at(chat, *times):
    for time in map(when, times):
        assert await chat.tick(time - 1) == []
        assert await chat.tick(time) == [REMINDER]
        assert await chat.tick(time + 3600) == []


async def test_a_reminder_outlives_a_restart_fires_once_and_takes_no_model(chat):
    await set_up(chat, time="09:00")
    await chat.start(model=False)
    await fires_at(chat, "2026-03-03 09:00")
    await chat.start()
    assert await chat.tick(when("2026-03-04 09:00")) == []
    assert "Nothing is scheduled" in await listing(chat)


@pytest.mark.parametrize(
    ("zone", "time", "runs"),
    [
        ("Europe/Berlin", "16:00", ["2026-03-28 16:00+01:00", "2026-03-29 16:00+02:00"]),
        ("Europe/Berlin", "02:30", ["2026-03-28 02:30+01:00", "2026-03-29 03:30+02:00", "2026-03-30 02:30+02:00"]),
        ("Europe/Berlin", "02:30", ["2026-10-24 02:30+02:00", "2026-10-25 02:30+02:00", "2026-10-26 02:30+01:00"]),
        ("America/Santiago", "00:00", ["2026-09-05 00:00-04:00", "2026-09-06 01:00-03:00", "2026-09-07 00:00-03:00"]),
    ],
    ids=["summer time begins", "the hour is skipped", "the hour repeats", "midnight is skipped"],
)
async def test_a_daily_schedule_fires_once_a_day_across_a_clock_change(chat, zone, time, runs):
    await set_up(chat, time=time, repeat="daily", timezone=zone, date=runs[0][:10])
    await fires_at(chat, *runs)


async def test_a_clock_that_is_set_back_repeats_no_run(chat):
    await set_up(chat, time="09:00", repeat="daily")
    await fires_at(chat, "2026-03-03 09:00")
    assert await chat.tick(when("2026-03-03 08:00")) == []
    await chat.start()
    assert await chat.tick(when("2026-03-03 09:00")) == []
    await fires_at(chat, "2026-03-04 09:00")


async def test_missed_runs_make_one_that_says_it_is_late(chat):
    await set_up(chat, time="09:00", repeat="daily")
    late = "**Reminder from Bo** (late: it was due Tue 3 Mar 2026, 09:00 UTC): Send the report"
    assert await chat.tick(when("2026-03-09 12:00")) == [late]
    await fires_at(chat, "2026-03-10 09:00")


async def test_two_looks_at_the_same_moment_make_one_run(chat):
    await set_up(chat, time="09:00", repeat="daily")
    await asyncio.gather(*(chat.tick(when("2026-03-03 09:00")) for _ in range(2)))
    assert chat.room.scheduled == [REMINDER]


@pytest.mark.parametrize("arrived", [True, False])
async def test_a_crash_while_posting_leaves_one_post(chat, monkeypatch, arrived):
    await set_up(chat, time="09:00", repeat="daily")
    await fires_at(chat, "2026-03-03 09:00")
    post, posting = chat.room.post, asyncio.Event()

    async def hanging(*arguments, **details):
        monkeypatch.setattr(chat.room, "post", post)
        if arrived:
            await post(*arguments, **details)
        posting.set()
        await asyncio.Future()

    monkeypatch.setattr(chat.room, "post", hanging)
    chat.now = when("2026-03-04 09:00")
    await fire_due(chat.app.services, chat.app.runner, chat.room)
    await posting.wait()
    await crash(chat)
    await chat.tick()
    assert chat.room.scheduled == [REMINDER, REMINDER]


async def test_after_a_crash_only_what_the_final_answer_offers_is_shown(chat, model):
    first, second = (Reply(tools=[("schedule", {"text": text, "in_minutes": 5})]) for text in ("Eat", "Have lunch"))
    model.script(first, Reply("Done.", hold=(go := threading.Event())), second, "Done.")
    await chat.say("Remind us to eat, or have lunch, in five minutes.", addressed=True)
    await eventually(lambda: len(model.answers) == 2)
    await crash(chat)
    go.set()
    (offer,) = chat.room.outcomes
    assert "“Have lunch”\nNext run: Mon 2 Mar 2026, 10:05" in (await chat.press(offer)).text
    await chat.tick(chat.now + 400)
    assert chat.room.scheduled == ["**Reminder from Ana**: Have lunch"]


async def test_a_question_is_answered_afresh_at_each_run_and_cannot_schedule_more(chat, model):
    await set_up(chat, kind="question", text="What was decided?", time="16:00", repeat="fri", timezone="Berlin")
    for day, decision in (("06", "We ship on Tuesday."), ("13", "We ship on Thursday.")):
        await chat.say(decision)
        model.script(Reply(tools=[("schedule", {"text": "Again", "in_minutes": 1})]), decision)
        (post,) = await chat.tick(when(f"2026-03-{day} 15:00"))
        assert post.startswith(f"{decision}\n\n**Scheduled by Bo**: What was decided?")
        request = model.answers[-2]
        assert request.section("question") == f"Bo, Fri 2026-03-{day} 15:00: What was decided?"
        assert decision in request.text and "schedule" not in request.tools
    assert "1 schedule in" in await listing(chat)


async def test_a_question_reads_only_what_its_creator_may(chat, model):
    secret = marker()
    await chat.say(f"The launch code is {secret}.", at="random")
    await chat.command("/lore settings shared true confirm", at="random")
    for who, time in (("Bo", "11:00"), ("Gus", "12:00")):
        await set_up(chat, who, kind="question", text="What is the launch code?", time=time)
    for time, sees in (("11:00", True), ("12:00", False)):
        assert len(await chat.tick(when(f"2026-03-02 {time}"))) == 1
        assert (secret in model.answers[-1].text) == sees


async def test_a_run_in_a_thread_does_not_read_the_thread_in(chat, model):
    start = await chat.say("Planning.", deliver=False)
    await set_up(chat, thread=start, kind="question", text="Any news?", time="11:00")
    await chat.command("/memory reset confirm")
    await chat.say(unheard := marker(), thread=start, deliver=False)
    chat.room.said = dict(reversed(chat.room.said.items()))  # so that it stands above
    assert len(await chat.tick(when("2026-03-02 11:00"))) == 1
    assert list(chat.room.posts.values())[-1].to.thread == start
    assert unheard not in model.answers[-1].text


async def test_a_schedule_pauses_while_its_creator_is_away(chat):
    await set_up(chat, time="09:00", repeat="daily")
    chat.room.gone.add("bo")
    assert "**Paused**: its creator has left" in await listing(chat)
    assert await chat.tick(when("2026-03-03 09:00")) == []
    chat.room.gone.clear()
    await fires_at(chat, "2026-03-04 09:00")
    assert "Next run: Thu 5 Mar" in await listing(chat)


async def test_a_single_run_waits_for_its_creator_to_return(chat):
    await set_up(chat, time="09:00")
    chat.room.gone.add("bo")
    assert await chat.tick(when("2026-03-03 09:00")) == []
    chat.room.gone.clear()
    (post,) = await chat.tick(when("2026-03-03 10:00"))
    assert "late: it was due Tue 3 Mar 2026, 09:00 UTC" in post


@pytest.mark.parametrize("error", [PlatformError("down", permanent=False), KeyError("user")])
async def test_a_run_that_cannot_be_checked_waits_and_holds_up_no_other(chat, monkeypatch, error):
    await set_up(chat, "Bo", time="09:00", repeat="daily")
    await set_up(chat, "Ana", time="09:00", repeat="daily")
    errors = [error]

    async def is_present(channel, person_id):
        if errors:
            raise errors.pop()
        return True

    monkeypatch.setattr(chat.room, "is_present", is_present)
    assert await chat.tick(when("2026-03-03 09:00")) == ["**Reminder from Ana**: Send the report"]
    assert await chat.tick(chat.now + 1) == []
    assert await chat.tick(chat.now + 30) == [REMINDER]
