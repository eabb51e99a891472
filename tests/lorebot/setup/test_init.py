import errno
import json
import os
from pathlib import Path

import pytest
from dotenv import dotenv_values

from adapters.slack.manifest import manifest
from bot.config.environment import load_settings
from bot.errors import OperatorError
from lorebot.setup import env_file
from lorebot.setup.answers import Answers
from tests.doubles.discord import BOT
from tests.doubles.slack import APP_TOKEN, BOT_TOKEN

ENV = Path(".env")


def lines(*answers):
    return "".join(f"{answer}\n" for answer in answers)


def url_of(model):
    return model.env()["OPENAI_BASE_URL"]


def test_piped_answers_are_checked_and_saved_for_the_owner_alone(command, model, slack, discord):
    model.pages["/v1/models"] = {"data": [{"id": "answer"}]}
    done = command("init", stdin=lines(url_of(model), model.key, "", BOT_TOKEN, APP_TOKEN, discord.token))
    assert not done.failed and ENV.stat().st_mode & 0o777 == 0o600
    assert dotenv_values(ENV) == {
        "OPENAI_BASE_URL": url_of(model),
        "OPENAI_API_KEY": model.key,
        "LOREBOT_MODEL": "answer",
        "SLACK_BOT_TOKEN": BOT_TOKEN,
        "SLACK_APP_TOKEN": APP_TOKEN,
        "DISCORD_TOKEN": discord.token,
    }
    assert len(model.answers) == 1 and json.dumps(manifest(), indent=2) in done.stdout
    assert f"https://discord.com/oauth2/authorize?client_id={BOT}" in done.stdout
    before = ENV.read_bytes()
    assert not command("init").failed and ENV.read_bytes() == before
    assert not command("doctor").failed


def test_a_step_that_fails_is_not_saved_and_the_others_are(command, model, slack, discord):
    ENV.write_text("SLACK_BOT_TOKEN=swapped\n")
    done = command("init", stdin=lines(url_of(model), "sk-test-stale", "answer", BOT_TOKEN, APP_TOKEN, "wrong"))
    assert done.failed and "Not saved: model, discord." in done.shown
    assert "OPENAI_API_KEY was refused" in done.shown and "Discord refused DISCORD_TOKEN" in done.shown
    assert ENV.read_text() == f"SLACK_BOT_TOKEN={BOT_TOKEN}\nSLACK_APP_TOKEN={APP_TOKEN}\n"


def test_among_several_models_one_must_be_named(command, model):
    done = command("init", stdin=lines(url_of(model), model.key))
    assert done.failed and "The service has: answer, utility" in done.shown and ENV.read_text() == ""


def test_a_secret_on_the_wrong_line_is_neither_sent_nor_shown(command, model):
    done = command("init", stdin=lines(url_of(model), model.key, BOT_TOKEN))
    assert done.failed and "LOREBOT_MODEL looks like SLACK_BOT_TOKEN" in done.shown and not model.background


@pytest.mark.parametrize("piped", [f"SLACK_BOT_TOKEN={BOT_TOKEN}\n", lines(*"12345678")])
def test_input_of_another_form_is_refused(command, piped):
    done = command("init", stdin=piped)
    assert done.failed and "a line for each of OPENAI_BASE_URL" in done.shown and not ENV.exists()


def test_a_saved_key_does_not_follow_to_another_service(command, model, dead_address):
    ENV.write_text(before := f"OPENAI_BASE_URL=http://{dead_address}/v1\nOPENAI_API_KEY={model.key}\n")
    done = command("init", stdin=lines(url_of(model), "", "answer"))
    assert done.failed and "not sent to a new service" in done.shown
    assert not model.answers and ENV.read_text() == before


def test_the_environments_secrets_stay_out_of_the_file(command, model):
    done = command("init", stdin=lines("", "", "utility"), env=model.env())
    assert ENV.read_text() == "LOREBOT_MODEL=utility\n" and "LOREBOT_MODEL is also set in the environment" in done.shown


def test_the_teams_language_becomes_every_channels_default_until_it_is_cleared(command):
    def language():
        return json.loads(command("settings", "language", "--all-channels", "--json").stdout)[0]["value"]

    assert not command("init", stdin=lines(*[""] * 6, "Deutsch")).failed and language() == "Deutsch"
    assert not command("init").failed and language() == "Deutsch"
    assert "stay English" in command("init", stdin=lines(*[""] * 6, "Klingon")).shown
    assert not command("init", stdin=lines(*[""] * 6, "-")).failed and language() == ""


def test_a_dash_clears_a_value(command):
    ENV.write_text("DISCORD_TOKEN=old\n")
    assert not command("init", stdin=lines("", "", "", "", "", "-")).failed
    assert load_settings().discord_token is None


@pytest.mark.filterwarnings("ignore::getpass.GetPassWarning")
def test_at_a_terminal_a_step_can_be_tried_again_or_saved_as_it_is(command, monkeypatch, slack):
    monkeypatch.setattr(Answers, "__init__", lambda self: vars(self).update(at_terminal=True, _given={}))
    slack.scopes = ["chat:write"]
    done = command("init", stdin=lines("", "", "y", "mistyped", "y", "y", BOT_TOKEN, APP_TOKEN, "y", "n", ""))
    assert not done.failed and "must start with xoxb-" in done.shown and "The app lacks" in done.shown
    assert "mistyped" not in done.shown and dotenv_values(ENV)["SLACK_APP_TOKEN"] == APP_TOKEN


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_the_other_lines_and_the_encoding_stay(encoding, newline):
    def saved(first, second, third, end):
        return (
            f"# café\nexport LOREBOT_MODEL={first}\n\n\nNOTE='two\nLOREBOT_MODEL=lines'  # kept\n"
            f"# DISCORD_TOKEN=older\nlorebot_model={second}\nDISCORD_TOKEN={third}\nHOME_DIR=${{HOME}}{end}"
        )

    Path("real").write_text(saved("old", '"a # b"', "", ""), encoding, newline=newline)
    ENV.symlink_to("real")
    env_file.update(ENV, {"LOREBOT_MODEL": "it's #1", "DISCORD_TOKEN": "t", "SLACK_APP_TOKEN": APP_TOKEN})
    assert ENV.read_text(encoding) == saved(r"'it\'s #1'", r"'it\'s #1'", "t", f"\nSLACK_APP_TOKEN={APP_TOKEN}\n")
    assert ENV.is_symlink() and ENV.stat().st_mode & 0o777 == 0o600 and load_settings().model == "it's #1"


def test_a_full_disk_leaves_the_file_whole(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    ENV.write_text("A=1\n")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OperatorError, match="No space left"):
        env_file.update(ENV, {"DISCORD_TOKEN": "t"})
    assert ENV.read_text() == "A=1\n" and list(Path().iterdir()) == [ENV]


def test_a_broken_file_is_named_before_any_question(command):
    ENV.write_text("A=1\nB='open\n")
    done = command("init")
    assert done.failed and "Line 2 of .env" in done.shown and ENV.read_text() == "A=1\nB='open\n"
