"""What is measured through the command line: recall with nothing around it, and start-up."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from benchmarks.speed.databases import LARGE, SMALL, Databases
from benchmarks.speed.figures import Figure, Times
from benchmarks.speed.stage import LOREBOT, environment

QUERIES = 200
HEAVY = {"discord", "huggingface_hub", "mcp", "numpy", "onnxruntime", "openai", "slack_bolt", "slack_sdk", "tokenizers"}


def growth(databases: Databases) -> Iterator[Figure]:
    (_, fewer), (first, more) = _recall(databases, LARGE, 100_000, 1_000_000)
    yield Figure("100,000 messages", str(fewer))
    yield Figure("1,000,000 messages", str(more))
    yield Figure("Start-up and first search, 1,000,000 messages", f"{first:.1f} s")
    median, p95 = more.median / fewer.median, more.p95 / fewer.p95
    yield Figure("Growth", f"median {median:.1f}×, p95 {p95:.1f}×", "at most 5×", max(median, p95) <= 5)


def neighbours(databases: Databases) -> Iterator[Figure]:
    (_, alone), (_, beside) = _recall(databases, SMALL, 0, 1_000_000)
    yield Figure("Alone", str(alone))
    yield Figure("Beside 1,000,000 messages", str(beside))
    pairs = ((beside.median, alone.median), (beside.p95, alone.p95))
    result = "median {:.2f}×, p95 {:.2f}×".format(*(after / before for after, before in pairs))
    met = all(after <= max(1.5 * before, before + 2) for after, before in pairs)
    yield Figure("Slowdown", result, "at most 1.5×, or 2 ms more", met)


def _recall(databases: Databases, channel: str, *sizes: int) -> list[tuple[float, Times]]:
    """Time `lorebot search -` on each database in turn. The first query's time is returned separately."""
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())
        seconds: dict[subprocess.Popen, list[float]] = {}
        for size in sizes:
            command = [*LOREBOT, "search", "-", "--channel", channel, "--json"]
            env = environment(LOREBOT_DATABASE=str(databases.path(size)))
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
            process = stack.enter_context(subprocess.Popen(command, env=env, cwd=folder, **pipes))
            seconds[process] = [_search(process, databases.talk.question(QUERIES).text)]
        for n in range(QUERIES):
            for process, times in seconds.items():
                times.append(_search(process, databases.talk.question(n).text))
    return [(times[0], Times.of(times[1:])) for times in seconds.values()]


def _search(process: subprocess.Popen, query: str) -> float:
    start = time.perf_counter()
    print(query, file=process.stdin, flush=True)
    line = process.stdout.readline()
    seconds = time.perf_counter() - start
    if not line or "results" not in json.loads(line):
        raise SystemExit("`lorebot search` gave no results. Its error is above.")
    return seconds


def start_up() -> Iterator[Figure]:
    def run(*options: str) -> tuple[float, str]:
        start, command = time.perf_counter(), [sys.executable, *options, "-m", "lorebot", "--help"]
        done = subprocess.run(command, env=environment(), capture_output=True, text=True, check=True)
        return time.perf_counter() - start, done.stderr

    loaded = {line.rpartition("|")[2].strip() for line in run("-X", "importtime")[1].splitlines()} & HEAVY
    yield Figure("SDKs and runtimes imported", ", ".join(sorted(loaded)) or "none", "none", not loaded)
    yield Figure("Time", str(Times.of([run()[0] for _ in range(10)])))
