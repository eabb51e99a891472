import asyncio
import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import settings

from memory_store.opening import open_store
from memory_store.sqlite import opening
from tests.doubles import command_line, postgres
from tests.doubles.chat import Chat
from tests.doubles.model import ModelService

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all-on-postgres", action="store_true", help="run every test of the engine on both databases")


def pytest_generate_tests(metafunc):
    """Run the tests marked `both_databases` twice. Most of the store's queries are tested so, through the engine."""
    test = metafunc.definition
    chosen = test.get_closest_marker("both_databases") and not test.get_closest_marker("sqlite_only")
    if metafunc.config.getoption("all_on_postgres") and test.nodeid.startswith("tests/bot/"):
        chosen = not any(mark.args[0] == "database" for mark in test.iter_markers("parametrize"))
    if chosen:
        metafunc.parametrize("database", ["sqlite", "postgres"], indirect=True)


def pytest_itemcollected(item):
    if hasattr(item, "callspec") and item.callspec.params.get("database") == "postgres":
        item.add_marker("postgres")
    if item.get_closest_marker("postgres") and not postgres.SERVER:
        item.add_marker(pytest.mark.skip("TEST_POSTGRES_URL is not set; see .ci/with-databases"))


@pytest.fixture
def database(request, tmp_path, monkeypatch):
    """What LOREBOT_DATABASE is set to."""
    if getattr(request, "param", "sqlite") == "postgres":
        monkeypatch.setattr(postgres.databases, "made", {})
        monkeypatch.setattr(
            "memory_store.postgres.connections.user_cache_path", lambda *_, **__: tmp_path / "memory.db-files"
        )
    yield postgres.databases.of(tmp_path)
    for url in (postgres.databases.made or {}).values():
        postgres.drop(url)


@pytest.fixture(autouse=True)
def sealed(monkeypatch, tmp_path, database):
    """No test sees the developer's settings, or can reach a real service with them."""
    for name in list(os.environ):
        if name.upper().startswith(("LOREBOT_", "OPENAI_", "SLACK_", "DISCORD_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LOREBOT_DATABASE", str(database))
    monkeypatch.setenv("LOREBOT_EMBEDDING_MODEL", "none")
    monkeypatch.setenv("LOREBOT_HEALTH_PORT", "0")
    monkeypatch.setenv("LOREBOT_QUESTIONS_PER_MINUTE", "1000")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or each process would compile lorebot again
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)  # loading the real ones takes each new model client 50 ms
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    async def make():
        async with open_store(path):
            pass

    path = tmp_path_factory.mktemp("empty") / "lorebot.db"
    with ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, make()).result()
    gc.freeze()  # all is imported by now, and need not be walked again
    return path


@pytest.fixture
def model(monkeypatch, empty_store):
    """A test with a model is not about migrations, so its new stores are copies of an empty one."""
    create = opening._create

    def copy_if_new(path):
        is_new = not path.exists()
        create(path)
        if is_new:
            path.write_bytes(empty_store.read_bytes())

    monkeypatch.setattr(opening, "_create", copy_if_new)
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
        arguments, env = list(map(str, arguments)), os.environ | (env or {})
        if any(name.startswith("PYTHON") for name in env.keys() - os.environ.keys()):  # it is about the interpreter
            command = [sys.executable, "-m", "lorebot", *arguments]
            done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", env=env)
        else:
            done = command_line.run(arguments, stdin, env)
        assert bool(done.returncode) == fails, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
