import re
from pathlib import Path

import pytest

from bot.config.environment import load_settings
from bot.config.settings import Settings, variable
from bot.errors import OperatorError

ROOT = Path(__file__).parents[3]
NAMES = {variable(field) for field in Settings.model_fields}


def test_the_example_file_has_every_setting_with_its_default(tmp_path, monkeypatch):
    monkeypatch.delenv("LOREBOT_EMBEDDING_MODEL")
    text = (ROOT / ".env.example").read_text()
    assert set(re.findall(r"^#? ?([A-Z_]+)=", text, re.MULTILINE)) == NAMES
    defaults = load_settings()
    (tmp_path / ".env").write_text(re.sub(r"^# ([A-Z_]+=)", r"\1", text, flags=re.MULTILINE))
    assert load_settings() == defaults


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfLOREBOT_MODEL=small\r\nDISCORD_TOKEN=\r\n",
        b'export LOREBOT_MODEL = "small"  \n',
        b"LOREBOT_MODEL='small' # the cheap one\nLOREBOT_MODEL_WINDOW=  \n",
        "LOREBOT_MODEL=“small”\xa0\n".encode(),
        "LOREBOT_MODEL=small\r\n".encode("utf-16"),
        "# café\nLOREBOT_MODEL=small\n".encode("cp1252"),
    ],
)
def test_env_files_work_as_people_save_them(tmp_path, content):
    (tmp_path / ".env").write_bytes(content)
    settings = load_settings()
    assert (settings.model, settings.discord_token, settings.model_window) == ("small", None, None)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("LOREBOT_CONTEXT_TOKENS=lots", "LOREBOT_CONTEXT_TOKENS is not valid"),
        ("SLACK_BOT_TOKEN=xapp-secret", "SLACK_BOT_TOKEN is not valid: it must start with xoxb-"),
        ("OPENAI_BASE_URL=localhost:11434", "OPENAI_BASE_URL is not valid: it must be a full address"),
        ("OPENAI_API_KEY=sk-secret…", "OPENAI_API_KEY is not valid: it holds a space or a character"),
        ('\n\nOPENAI_API_KEY="sk-secret', "Line 3 of .env"),
        ("sk-secret", "Line 1 of .env"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(tmp_path, line, complaint):
    (tmp_path / ".env").write_text(line)
    with pytest.raises(OperatorError, match=complaint) as raised:
        load_settings()
    assert "secret" not in str(raised.value)


def test_the_environment_goes_before_the_file_unless_it_is_empty(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("LOREBOT_MODEL=file\nLOREBOT_UTILITY_MODEL=file\n")
    monkeypatch.setenv("LOREBOT_MODEL", "environment")
    monkeypatch.setenv("LOREBOT_UTILITY_MODEL", "")
    assert (load_settings().model, load_settings().utility_model) == ("environment", "file")


def test_a_misspelt_setting_is_pointed_out(tmp_path, caplog):
    (tmp_path / ".env").write_text("LOREBOT_CONTEXT_TOKEN=900\n")
    load_settings()
    assert "Did you mean LOREBOT_CONTEXT_TOKENS?" in caplog.text
