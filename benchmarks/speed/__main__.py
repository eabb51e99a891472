"""Measure lorebot against its speed targets. Exits with 1 if one is missed. See docs/benchmarks.md."""

import argparse
import os
import platform
import shutil
import sqlite3
import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path
from statistics import median

from platformdirs import user_cache_path

from benchmarks.speed import answers, command_line, features, importing, load, over_mcp
from benchmarks.speed.talk import Talk
from benchmarks.speed.versions import Comparison, Version

ROWS = (
    *("public", "empty", "private", "million", "postgres", "start", "flood", "help", "memory"),
    *("langchain", "import", "growth", "neighbours", "mcp", "features"),
)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder of IRC logs")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--langchain", default=sys.executable, metavar="PYTHON", help="a Python that has LangChain")
    parser.add_argument("--earlier", type=Path, metavar="FOLDER", help="a checkout with a .venv, to compare with")
    parser.add_argument("--questions", type=int, default=200, help="for each bot, in a row of added time")
    parser.add_argument("--seconds", type=int, default=60, help="of the flood. `memory` takes half as long")
    cache = user_cache_path("lorebot-speed", appauthor=False)
    parser.add_argument("--cache", type=Path, default=cache, help=f"where the databases are kept (default: {cache})")
    given = parser.parse_args()
    if not given.logs.is_dir():
        parser.error(f"{given.logs} is not a folder. docs/benchmarks.md says where to get logs.")
    if given.earlier and not (given.earlier / ".venv/bin/python").exists():
        parser.error(f"{given.earlier} has no .venv. Make one there, and install that checkout with its dev extra.")
    if min(given.questions, given.seconds) < 1:
        parser.error("--questions and --seconds must be at least 1.")
    if "postgres" in given.rows and "TEST_POSTGRES_URL" not in os.environ:
        parser.error("The row `postgres` needs a server. Run under .ci/with-databases, or leave it out of --rows.")
    if "langchain" in given.rows:
        python = shutil.which(given.langchain)
        if not python or subprocess.run([python, "-c", "import langchain_classic"], capture_output=True).returncode:
            parser.error(
                f"{given.langchain} is no Python with LangChain. Install benchmarks/speed/requirements.txt into an "
                "environment of its own and give its python to --langchain, or leave that row out of --rows."
            )
        given.langchain = str(Path(python).absolute())
    return given


def fixed_loop() -> float:
    """Time a fixed piece of Python, in milliseconds. On a shared host, this shows how busy the neighbours are."""
    return 1000 * median(timeit.repeat("sum(n * n for n in range(100_000))", number=1, repeat=200))


def main() -> int:
    given = arguments()
    talk, cache, checkout = Talk(given.logs), given.cache.absolute(), given.earlier and given.earlier.absolute()
    ours, earlier = Version.ours(talk, cache), checkout and Version.earlier(talk, cache, checkout)
    run = Comparison(talk=talk, ours=ours, earlier=earlier, questions=given.questions, seconds=given.seconds)
    rows = {
        "public": partial(answers.in_public, run),
        "empty": partial(answers.with_little_memory, run),
        "private": partial(answers.in_private, run),
        "million": partial(answers.with_a_million, run),
        "postgres": partial(answers.on_postgres, run),
        "start": partial(answers.after_start, run),
        "flood": partial(load.flood, run),
        "help": partial(command_line.start_up, run),
        "memory": partial(load.memory, run),
        "langchain": partial(answers.beside_langchain, run, given.langchain),
        "import": partial(importing.rate, talk, checkout),
        "growth": partial(command_line.growth, ours.databases),
        "neighbours": partial(command_line.neighbours, ours.databases),
        "mcp": partial(over_mcp.search, ours.databases),
        "features": partial(features.times, ours.databases),
    }
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}")
    missed = False
    for name in given.rows:
        print(f"\n{name} (load average {os.getloadavg()[0]:.1f}, fixed loop {fixed_loop():.1f} ms)", flush=True)
        for figure in rows[name]():
            print(f"  {figure}", flush=True)
            missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
