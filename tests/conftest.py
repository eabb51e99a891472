import os
import subprocess
import sys

import pytest
from hypothesis import settings

from tests.doubles.chat import Chat
from tests.doubles.model import ModelService

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def sealed(monkeypatch, tmp_path):
    """No test sees the developer's settings, or can reach a real service with them."""
    for name in list(os.environ):
        if name.upper().startswith(("LOREBOT_", "OPENAI_", "SLACK_", "DISCORD_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LOREBOT_DATABASE", str(tmp_path / "memory.db"))
    monkeypatch.setenv("LOREBOT_EMBEDDING_MODEL", "none")
    monkeypatch.setenv("LOREBOT_HEALTH_PORT", "0")
    monkeypatch.setenv("LOREBOT_QUESTIONS_PER_MINUTE", "1000")
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)  # loading the real ones takes each new model client 50 ms
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model():
    service = ModelService()
    yield service
    service.close()


@pytest.fixture
async def chat(tmp_path, model):
    harness = await Chat(tmp_path, model).start()
    yield harness
    await harness.stop()


@pytest.fixture
def lorebot():
    """Runs the command line in a process of its own."""

    def run(*arguments, stdin="", env=None, fails=False):
        command = [sys.executable, "-m", "lorebot", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", env=os.environ | (env or {}))
        assert bool(done.returncode) == fails, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
