"""The loopback servers, any number of `lorebot run` processes on one database, the load, and the final audit."""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self

from benchmarks.faults.audit import Findings, SqliteFile, audit, missing
from benchmarks.faults.load import PRIVATE_WORD, Load, reply_to
from benchmarks.faults.teams import DiscordTeam, SlackTeam
from tests.doubles.model import ModelService
from tests.doubles.server import until

_SETTINGS = {
    "PYTHONPATH": str(Path(__file__).parents[2]),
    "LOREBOT_EMBEDDING_MODEL": "service:embedding",
    "LOREBOT_QUESTIONS_PER_MINUTE": "100000",
    "LOREBOT_DAILY_TOKENS": "1000000000",
    "LOREBOT_DAILY_TOKENS_PER_PERSON": "1000000000",
    "LOREBOT_DAILY_TOKENS_PER_CHANNEL": "1000000000",
    "LOREBOT_HEALTH_PORT": "0",
    "LOREBOT_TOOLS_WEB": "false",
}
_INHERITED = ("PATH", "HOME", "PYTHON")
_START_SECONDS = 120
_QUIET_SECONDS = 5  # for a second answer to show itself


class Bot:
    """One process. Its log comes through a pipe, unless it is to write the file itself."""

    def __init__(self, env: dict[str, str], log: Path, *, piped: bool) -> None:
        self.log = log
        self.ended_by_us = False
        with log.open("ab") as file:
            command, stderr = [sys.executable, "-m", "lorebot", "run"], subprocess.PIPE if piped else file
            self.process = subprocess.Popen(command, env=env, cwd=log.parent, stdin=subprocess.DEVNULL, stderr=stderr)
        if piped:
            threading.Thread(target=self._copy_log, daemon=True).start()

    def wait_until_serving(self) -> None:
        def serving() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(f"lorebot ended while starting:\n{self.log.read_text()}")
            return "Memory is in" in self.log.read_text()

        until(serving, f"lorebot to start, in {self.log}", _START_SECONDS)

    def kill(self) -> None:
        self.ended_by_us |= self.process.poll() is None
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.ended_by_us |= self.process.wait(30) == 0

    def _copy_log(self) -> None:
        with self.process.stderr as pipe, self.log.open("ab", buffering=0) as file:
            shutil.copyfileobj(pipe.raw, file)


class Rig:
    """`begin`, then inflict faults, then `finish`."""

    def __init__(self, folder: Path, seed: int, database: SqliteFile | None = None) -> None:
        self.folder = folder
        self.database = database or SqliteFile(folder / "lorebot.db")
        self.slack, self.discord, self.model = SlackTeam(), DiscordTeam(), ModelService()
        self.model.answer = reply_to
        self.teams = (self.slack, self.discord)
        self.load = Load(self.teams, seed)
        self.bots: list[Bot] = []
        self.findings = Findings()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        for server in (*self.teams, self.model):
            self._stack.enter_context(closing(server))
        self._stack.callback(self.load.stop)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start(self, *, piped: bool = True, **settings: str) -> Bot:
        """Start a bot process, which inherits none of the caller's settings."""
        env = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)} | _SETTINGS
        for part in (*self.teams, self.model, self.database):
            env |= part.env()
        self.bots.append(bot := Bot(env | settings, self.folder / f"{len(self.bots):02}.log", piped=piped))
        self._stack.callback(bot.kill)
        return bot

    def begin(self) -> None:
        """Start the load, once the bots serve and have answered in every channel."""
        for bot in self.bots:
            bot.wait_until_serving()
        self.load.greet()
        until(lambda: not self._audit().problems, "the first answers", _START_SECONDS)
        self.load.start()

    def check_acknowledged(self) -> None:
        """Check that acknowledged messages are stored. Call it while no bot runs, as catching up hides a loss."""
        teams = {team.name: team for team in self.teams}
        acknowledged = [each for each in list(self.load.said) if teams[each.platform].has_acknowledged(each)]
        with self.database.as_left() as database:
            self.findings.fault("acknowledged, then lost", *missing(acknowledged, database))
            self.findings.fault("damage", *database.damage())

    def finish(self, patience: float) -> Findings:
        """End the load, give the bots so many seconds to put everything right, stop them, and audit."""
        self.load.stop()
        start = time.monotonic()
        while self._audit().problems and time.monotonic() - start < patience:
            time.sleep(1)
        self.findings.counts["seconds to settle"] = round(time.monotonic() - start)
        time.sleep(_QUIET_SECONDS)
        for bot in self.bots:
            if bot.process.poll() is None:
                bot.stop()
        final = self._audit()
        self.findings.counts.update(final.counts)
        self.findings.problems |= final.problems
        self.findings.fault("damage", *self.database.damage())
        self.findings.fault("crashed, or would not stop", *(bot.log.name for bot in self.bots if not bot.ended_by_us))
        self.findings.fault("text in the log", *(b.log.name for b in self.bots if PRIVATE_WORD in b.log.read_text()))
        return self.findings

    def _audit(self) -> Findings:
        return audit(list(self.load.said), self.teams, self.database)
