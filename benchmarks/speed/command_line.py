"""What is measured through the command line: recall with nothing around it, and start-up."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from tempfile import TemporaryDirectory

from benchmarks.speed.databases import LARGE, MILLION, SMALL, STORED, Databases
from benchmarks.speed.figures import Figure, Times, share
from benchmarks.speed.stage import LOREBOT, copied, environment
from benchmarks.speed.versions import Comparison

QUERIES, STARTS = 200, 10
HEAVY = {"discord", "huggingface_hub", "mcp", "numpy", "onnxruntime", "openai", "slack_bolt", "slack_sdk", "tokenizers"}


def growth(databases: Databases) -> Iterator[Figure]:
    fewer, more = _recall(databases, LARGE, STORED, MILLION)
    yield Figure("100,000 messages", str(fewer))
    yield Figure("1,000,000 messages", str(more))
    median, p95 = more.median / fewer.median, more.p95 / fewer.p95
    yield Figure("Growth", f"median {median:.1f}×, p95 {p95:.1f}×", "at most 5×", max(median, p95) <= 5)


def neighbours(databases: Databases) -> Iterator[Figure]:
    alone, beside = _recall(databases, SMALL, 0, MILLION)
    yield Figure("Alone", str(alone))
    yield Figure("Beside 1,000,000 messages", str(beside))
    pairs = ((beside.median, alone.median), (beside.p95, alone.p95))
    result = "median {:.2f}×, p95 {:.2f}×".format(*(after / before for after, before in pairs))
    met = all(after <= max(1.5 * before, before + 2) for after, before in pairs)
    yield Figure("Slowdown", result, "at most 1.5×, or 2 ms more", met)


def _recall(databases: Databases, channel: str, *sizes: int) -> list[Times]:
    """Time `lorebot search -` on each database in turn, after a first query."""
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())
        seconds: dict[subprocess.Popen, list[float]] = {}
        for size in sizes:
            command = [*LOREBOT, "search", "-", "--channel", channel, "--json"]
            env = environment(LOREBOT_DATABASE=str(stack.enter_context(copied(databases.path(size)))))
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
            process = stack.enter_context(subprocess.Popen(command, env=env, cwd=folder, **pipes))
            seconds[process] = [_search(process, databases.talk.question(QUERIES).text)]
        for n in range(QUERIES):
            for process, times in seconds.items():
                times.append(_search(process, databases.talk.question(n).text))
    return [Times.of(times[1:]) for times in seconds.values()]


def _search(process: subprocess.Popen, query: str) -> float:
    start = time.perf_counter()
    print(query, file=process.stdin, flush=True)
    line = process.stdout.readline()
    seconds = time.perf_counter() - start
    if not line or "results" not in json.loads(line):
        raise SystemExit("`lorebot search` gave no results. Its error is above.")
    return seconds


def start_up(run: Comparison) -> Iterator[Figure]:
    command = [sys.executable, "-X", "importtime", "-m", "lorebot", "--help"]
    imports = subprocess.run(command, env=environment(), capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()} & HEAVY
    yield Figure("SDKs and runtimes imported", ", ".join(sorted(loaded)) or "none", "none", not loaded)
    seconds: dict[str, list[float]] = {version.name: [] for version in run.versions}
    for version in run.versions * (1 + STARTS):
        start = time.perf_counter()
        version.run("--help")
        seconds[version.name].append(time.perf_counter() - start)
    times = {name: Times.of(each[1:]) for name, each in seconds.items()}  # the first may have compiled the code
    for name, each in times.items():
        yield Figure(name, str(each))
    if run.earlier:
        yield share("Median", *(each.median for each in times.values()), Fraction(1, 3))
