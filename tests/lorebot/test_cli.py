import json
import subprocess
import sys
from pathlib import Path

import typer

from lorebot.cli.main import app
from tests.doubles.chat import place


def test_with_nothing_configured_run_opens_a_chat_that_quotes(lorebot):
    done = lorebot("run", stdin="\ufeffThe vault is called osprey.\r\n\nWhat is the vault called?\n/memory reset\n")
    assert "> The vault is called osprey." in done.stdout and "Erase: `/memory reset confirm`" in done.stdout
    assert "OPENAI_API_KEY" in done.stderr


def test_the_demo_answers_its_questions_and_keeps_nothing(lorebot, tmp_path):
    done = lorebot("demo", stdin="Who owns billing?\nWhen is the launch?\nWhy did we choose Postgres?\n")
    assert all(words in done.stdout for words in ("Max owns billing", "17 March", "PostGIS"))
    assert list(tmp_path.iterdir()) == []


def test_ask_reports_its_route_and_cost(lorebot, model):
    done = lorebot("ask", "Hello?", "--channel", "eng", "--user", "Ana", "--json", env=model.env())
    assert json.loads(done.stdout) == {
        "answer": "Noted, reply0001.",
        "route": "direct",
        "sources": [],
        "model_calls": 1,
        "tokens": 100,
    }
    assert "Made the new terminal channel eng." in done.stderr
    assert "Did you mean eng?" in lorebot("ask", "Hello?", "--channel", "engg").stderr
    listed = json.loads(lorebot("channels", "--json").stdout)
    assert [(channel["id"], channel["messages"]) for channel in listed] == [
        ("terminal/local/eng", 1),
        ("terminal/local/engg", 1),
    ]


async def test_an_ambiguous_channel_fails_with_the_choices(lorebot, chat):
    lorebot("ask", "Hello", "--channel", "general")
    await chat.store.channels.ensure(place("general"))
    error = lorebot("ask", "Hello", "--channel", "general", fails=True).stderr
    assert "terminal/local/general" in error and "test/team/general" in error


def test_a_bad_setting_stops_start_up_with_one_line(lorebot):
    (line,) = lorebot("run", env={"SLACK_APP_TOKEN": "xapp-1"}, fails=True).stderr.splitlines()
    assert line.startswith("lorebot: SLACK_BOT_TOKEN is not set. Copy")


def test_help_imports_no_sdk():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "lorebot", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in imports.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"openai", "discord", "slack_sdk", "onnxruntime", "sqlite_utils"}


def test_every_command_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    assert [name for name in typer.main.get_command(app).commands if f"`lorebot {name}" not in manual] == []
