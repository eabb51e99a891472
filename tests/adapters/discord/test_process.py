"""`lorebot run` in a process of its own."""

import asyncio
import os
import signal
import subprocess
import sys
import threading

import pytest

from tests.adapters.discord.scene import ME
from tests.doubles.model import Reply
from tests.doubles.server import until

ANSWER = "The first half, and then the second."


@pytest.fixture
def run(team, model, tmp_path):
    """Starts the bot, and gives its process and a way to read its log."""
    processes = []

    def start():
        log = tmp_path / f"{len(processes)}.log"
        with log.open("w") as stream:
            env = os.environ | team.env() | model.env()
            processes.append(subprocess.Popen([sys.executable, "-m", "lorebot", "run"], env=env, stderr=stream))
        until(lambda: "Connected to Discord" in log.read_text(), "the bot to connect", 60)
        return processes[-1], log.read_text

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_a_bad_token_stops_start_up_with_one_line_that_names_the_setting_and_the_remedy(lorebot, team):
    (line,) = lorebot("run", env=team.env() | {"DISCORD_TOKEN": "a.stale.token"}, fails=True).stderr.splitlines()
    assert "DISCORD_TOKEN" in line and "Reset the token" in line and "stale" not in line


def test_sigterm_lets_an_answer_finish_and_leaves_a_log_with_no_secret_or_message(run, team, model):
    model.script(Reply(ANSWER, hold=(go := threading.Event()), hold_after=14))
    process, log = run()
    asked = team.say(f"{ME} What of osprey?", "bo")
    until(lambda: team.answers(asked), "a draft")
    process.send_signal(signal.SIGTERM)
    until(lambda: "Stopping" in log(), "the signal to be heard")
    go.set()
    assert process.wait(30) == 0
    assert [post.text for post in team.answers(asked)] == [ANSWER]
    assert "discord.com/oauth2/authorize" in log()
    assert [word for word in ("Traceback", "ERROR", "Unclosed", "osprey", team.token) if word in log()] == []


async def test_after_a_kill_in_mid_answer_each_question_has_one_whole_reply(run, lorebot, offline_bot, team, model):
    model.script(Reply(ANSWER, hold=threading.Event(), hold_after=14))
    process, _ = run()
    recorded = team.say(f"{ME} First?", "bo")
    until(lambda: team.answers(recorded), "a draft")
    team.intercept = lambda method, path, _: path.endswith("/messages") and asyncio.sleep(600)
    unrecorded = team.say(f"{ME} Second?", "bo", "random")  # the bot never learns the id of this draft
    until(lambda: team.answers(unrecorded), "another draft")
    assert "Another lorebot is running" in lorebot("run", env=team.env() | model.env(), fails=True).stderr
    process.kill()
    process.wait()

    team.intercept = lambda *_: None
    team.nonces.clear()  # as Discord does after a few minutes
    model.script(ANSWER)
    await offline_bot.start()
    assert [(post.reply_to, post.text) for post in team.posts.values()] == [(recorded, ANSWER), (unrecorded, ANSWER)]
    assert len(model.answers) == 4
