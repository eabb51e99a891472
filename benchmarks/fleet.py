"""The fault script's rig, for bots and workers that share a PostgreSQL database and a Discord of two shards."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.faults.load import Load
from benchmarks.faults.rig import _INHERITED, _SETTINGS, Bot, Rig
from benchmarks.faults.teams import DiscordTeam
from tests.doubles.postgres import execute
from tests.doubles.shards import Sharded


class ShardedTeam(Sharded, DiscordTeam):
    pass


class ServerDatabase:
    """The audit's queries, on PostgreSQL."""

    def __init__(self, url: str) -> None:
        self.url = url

    def env(self) -> dict[str, str]:
        return {"LOREBOT_DATABASE": self.url}

    def messages(self) -> dict[tuple[str, str], str]:
        sql = """SELECT platform, m.external_id, text FROM messages m JOIN channels c ON c.id = channel_id
                 WHERE author_id IS NOT NULL"""
        return {(platform, id_): text for platform, id_, text in execute(self.url, sql)}

    def open_questions(self) -> int:
        return execute(self.url, "SELECT count(*) FROM questions WHERE NOT done")[0][0]

    def damage(self) -> list[str]:
        """Return the answer jobs that are left over, which would block their threads."""
        sql = "SELECT lock FROM procrastinate_jobs WHERE args ->> 'kind' = 'answer'"
        return [f"a job in {lane}" for (lane,) in execute(self.url, sql)]


class Process(Bot):
    def __init__(self, command: list[str], env: dict[str, str], log: Path) -> None:
        self.log, self.ended_by_us = log, False
        with log.open("ab") as file:
            self.process = subprocess.Popen(command, env=env, cwd=log.parent, stdin=subprocess.DEVNULL, stderr=file)


class Fleet(Rig):
    def __init__(self, folder: Path, url: str, module: str = "lorebot") -> None:
        super().__init__(folder, 1, ServerDatabase(url))
        self.discord.close()
        self.discord = ShardedTeam()
        self.teams = (self.slack, self.discord)
        self.load = Load(self.teams, 1)
        self._module = module

    def launch(self, verb: str, **settings: str) -> Process:
        """Start a process, whose database connections are named after its log."""
        env = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)} | _SETTINGS
        for part in (*self.teams, self.model):
            env |= part.env()
        log = self.folder / f"{len(self.bots):02}-{verb}.log"
        env["LOREBOT_DATABASE"] = f"{self.database.url}?application_name={log.stem}"
        self.bots.append(process := Process([sys.executable, "-m", self._module, verb], env | settings, log))
        self._stack.callback(process.kill)
        return process
