"""What a failing database, a failing Slack or a restart must not leave behind."""

import logging
import threading

from adapters.slack import statuses
from bot import engine
from bot.answer.delivery import reply
from bot.ingest import event_buffer
from tests.adapters.slack.team import eventually
from tests.doubles.disk import unwritable
from tests.doubles.model import Reply


async def test_an_event_waits_unacknowledged_for_the_database(team, slack, monkeypatch, caplog):
    monkeypatch.setattr(event_buffer, "_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(event_buffer, "_BEHIND_SECONDS", 0)
    await team.ask("Hello?")
    async with unwritable(team.store):
        envelope = await team.push("events_api", team.callback(slack.messages[team.write("Keep this.")]))
        await eventually(lambda: "Events are held" in caplog.text)
        assert envelope not in slack.acknowledged and not await team.connection.is_ready()
    await eventually(lambda: envelope in slack.acknowledged)
    assert await team.stored() == ["Hello?", "Keep this."]


async def test_a_status_is_ended_later_if_slack_refuses_at_first(offline, slack, monkeypatch):
    monkeypatch.setattr(reply, "_SIGNAL_SECONDS", 0.02)
    monkeypatch.setattr(statuses, "_RETRY_SECONDS", 0.01)
    team, method = await offline.start(), "assistant.threads.setStatus"
    async with team.halfway("One tw", "o three.") as ts:
        await eventually(lambda: slack.statuses.get(ts))
        slack.faults[method] = ["internal_error"] * 100_000
    assert team.answers(ts) == ["One two three."] and slack.statuses[ts]
    slack.faults[method] = []
    await eventually(lambda: not slack.statuses[ts])


async def test_an_apology_ends_the_status_that_an_earlier_process_set(team, slack, model, monkeypatch):
    monkeypatch.setattr(reply, "_SIGNAL_SECONDS", 0.02)
    monkeypatch.setattr("lorebot.server.serve.GRACE_SECONDS", 0)
    model.script(Reply("One two three.", hold=threading.Event(), hold_after=7))
    ts = await team.mention("Well?")
    await eventually(lambda: team.answers(ts) and slack.statuses.get(ts))
    monkeypatch.setattr(engine, "MAX_ATTEMPTS", 0)
    await team.start()
    await team.idle()
    assert team.answers(ts) == [engine.GAVE_UP] and not slack.statuses[ts] and not slack.streaming


async def test_an_event_leaves_the_level_of_our_own_log_alone(team, caplog):
    caplog.set_level(logging.INFO, "lorebot")
    await team.say("Hello.")
    assert logging.getLogger("lorebot").level == logging.INFO
