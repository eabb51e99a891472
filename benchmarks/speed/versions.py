"""The two versions of lorebot that are compared: this checkout, and an earlier one with its own `.venv`."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.databases import Databases
from benchmarks.speed.stage import ROOT, Stage, copied, environment, staged
from benchmarks.speed.talk import Talk

_BUILDING = """
import pathlib, sys
from benchmarks.speed.databases import Databases
from benchmarks.speed.talk import Talk
print(Databases(Talk(pathlib.Path(sys.argv[1])), pathlib.Path(sys.argv[2])).{})
"""


@dataclass
class EarlierDatabases:
    """Built by the earlier checkout's benchmark, so that they have its schema and its encoder's vectors."""

    talk: Talk
    folder: Path
    checkout: Path
    python: str

    def path(self, messages: int) -> Path:
        return self._built(f"path({messages})")

    def in_rooms(self) -> Path:
        return self._built("in_rooms()")

    def _built(self, call: str) -> Path:
        command = [self.python, "-c", _BUILDING.format(call), self.talk.folder, self.folder]
        env = environment(PYTHONPATH=str(self.checkout))
        return Path(subprocess.check_output(command, env=env, cwd=self.checkout, text=True).splitlines()[-1])


Keeping = Callable[["Version", Path], AbstractContextManager[Path | str]]


def in_sqlite(_: "Version", database: Path) -> AbstractContextManager[Path]:
    return copied(database)


@contextmanager
def in_postgres(version: "Version", database: Path) -> Iterator[str]:
    """Copy a database to the server that `.ci/with-databases` starts, and return its URL."""
    from tests.doubles import postgres

    url = postgres.create()
    try:
        with copied(database) as copy:
            version.run("copy", str(copy), LOREBOT_DATABASE=url)
        postgres.execute(url, "VACUUM ANALYZE")  # or autovacuum would do it during the questions
        yield url
    finally:
        postgres.drop(url)


@dataclass(frozen=True)
class Version:
    name: str
    checkout: Path
    python: str
    databases: Databases | EarlierDatabases

    @classmethod
    def ours(cls, talk: Talk, cache: Path) -> "Version":
        return cls("lorebot", ROOT, sys.executable, Databases(talk, cache))

    @classmethod
    def earlier(cls, talk: Talk, cache: Path, checkout: Path) -> "Version":
        commit = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], cwd=checkout, text=True).strip()
        python = str(checkout / ".venv/bin/python")
        return cls(commit, checkout, python, EarlierDatabases(talk, cache / commit, checkout, python))

    def run(self, *arguments: str, **settings: str) -> None:
        """Run a command of lorebot's to its end."""
        env = environment(PYTHONPATH=str(self.checkout), **settings)
        command = [self.python, "-m", "lorebot", *arguments]
        with TemporaryDirectory() as folder:  # which has no .env
            done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"`lorebot {arguments[0]}` of {self.name} failed:\n{done.stderr}")

    def started(self, database: Path | str, **more: str) -> AbstractContextManager[Stage]:
        """Start the bot on a database, which it will change."""
        settings = {"PYTHONPATH": str(self.checkout), "LOREBOT_DATABASE": str(database)} | more
        return staged(self.databases.talk, [self.python, "-m", "lorebot", "run"], **settings)

    @contextmanager
    def serving(self, database: Path, keeping: Keeping = in_sqlite) -> Iterator[Stage]:
        """Start the bot on a copy of a database, and wait until it has loaded what it wants in memory."""
        with keeping(self, database) as copy, self.started(copy) as stage:
            stage.settle()
            yield stage


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What a run compares, and for how long."""

    talk: Talk
    ours: Version
    earlier: Version | None
    questions: int
    seconds: int

    @property
    def versions(self) -> list[Version]:
        return [self.ours, *filter(None, [self.earlier])]
