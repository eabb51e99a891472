import io
import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from lorebot.cli.overview import COMMANDS, print_help
from lorebot.cli.parser import app_for


def test_a_bad_setting_stops_start_up_with_one_line(lorebot):
    (line,) = lorebot("run", env={"SLACK_APP_TOKEN": "xapp-1"}, fails=True).stderr.splitlines()
    assert line.startswith("lorebot: SLACK_BOT_TOKEN is not set. Copy")


@pytest.mark.parametrize(
    ("arguments", "needed", "needless"),
    [
        ("--help", "lorebot.cli.overview", "typer rich bot memory_store"),
        ("channels --help", "memory_store.store", "bot.services"),
        ("ask --help", "lorebot.app", "openai discord slack_sdk onnxruntime aiohttp prompt_toolkit sqlglot"),
    ],
)
def test_a_command_imports_nothing_heavy_that_it_does_not_need(arguments, needed, needless):
    command = [sys.executable, "-X", "importtime", "-m", "lorebot", *arguments.split()]
    imports = subprocess.run(command, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in imports.stderr.splitlines()}
    assert needed in loaded and not loaded.intersection(needless.split())


@pytest.mark.parametrize("columns", [60, 80, 133])
def test_the_overview_is_laid_out_as_typer_would(columns, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True))
    assert print_help()
    assert out.buffer.getvalue().decode() == CliRunner().invoke(app_for([]), ["--help"], prog_name="lorebot").output


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_loads_and_has_its_help(name):
    done = CliRunner().invoke(app_for([name]), [name, "--help"])
    assert done.exit_code == 0 and COMMANDS[name][1] in " ".join(done.output.split())


def test_version_prints_the_installed_version(lorebot):
    assert lorebot("--version").stdout == f"lorebot {version('lorebot')}\n"
