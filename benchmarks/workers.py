"""Throughput with one, two and four workers, and what one worker with default settings can do and needs.

    .ci/with-databases python -m benchmarks.workers

One bot takes Slack's events and answers nothing. Each batch of questions is queued while the workers are paused, and
timed from their waking to its last answer. When workers are compared, each has few places and the model is slow, so
the model is the limit and not the machine. It reads /proc, and so needs Linux.
"""

import argparse
import itertools
import logging
import os
import re
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from benchmarks.faults.audit import audit
from benchmarks.faults.load import answer_to
from benchmarks.faults.teams import CHANNELS
from benchmarks.fleet import Fleet, Process
from bot.config.settings import Settings
from tests.doubles import own_postgres
from tests.doubles.model import Reply, Request
from tests.doubles.postgres import execute
from tests.doubles.server import until
from tests.doubles.slack import TEAM

_ASKERS = 200  # each is answered in order, so there must be more of them than places
_PIECES = 10
_PATIENCE = 600
_TICKETS = itertools.count(1, 10)  # those whose answers are short


@dataclass(frozen=True)
class Batch:
    questions: int
    seconds: float
    cpu_seconds: float  # of the workers
    connections: int  # the most that one worker had

    @property
    def rate(self) -> float:
        return self.questions / self.seconds


def cpu_seconds(workers: Sequence[Process]) -> float:
    stats = (Path(f"/proc/{each.process.pid}/stat").read_text().rpartition(")")[2].split() for each in workers)
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(process: Process) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.process.pid}/status").read_text())[1]) / 1024


def connections(fleet: Fleet, process: Process) -> int:
    sql = "SELECT count(*) FROM pg_stat_activity WHERE application_name = %s"
    return execute(fleet.database.url, sql, process.log.stem)[0][0]


def run_batch(fleet: Fleet, workers: Sequence[Process], questions: int, model_seconds: float) -> Batch:
    def reply(request: Request) -> Reply:
        text = answer_to(request.section("question"))
        piece = -(-len(text) // _PIECES)
        return Reply(text, piece=piece, pause=model_seconds / -(-len(text) // piece))

    fleet.model.answer, url = reply, fleet.database.url
    with paused(workers, url):
        for n in range(questions):
            text, by = f"How is ticket {next(_TICKETS)} going?", f"p{n % _ASKERS}"
            fleet.load.said.append(said := fleet.slack.say(text, by, CHANNELS[n % len(CHANNELS)], asking=True))
            until(lambda: fleet.slack.has_acknowledged(said), "the bot to store a question", _PATIENCE)
        queued = "SELECT count(*) FROM procrastinate_jobs WHERE args ->> 'kind' = 'answer'"
        until(lambda: execute(url, queued)[0][0] >= questions, "the jobs", _PATIENCE)
        before, most = cpu_seconds(workers), 0
    start = time.monotonic()
    while fleet.database.open_questions():
        if time.monotonic() - start > _PATIENCE:
            raise SystemExit("The workers did not finish.")
        most = max(most, connections(fleet, workers[0]))
        time.sleep(0.25)
    return Batch(questions, time.monotonic() - start, cpu_seconds(workers) - before, most)


@contextmanager
def paused(workers: Sequence[Process], url: str) -> Iterator[None]:
    """Suspend the workers, while holding the write lock so that none stops within a write and blocks the bot."""
    with psycopg.connect(url) as db:
        db.execute("SELECT pg_advisory_xact_lock(hashtext('lorebot'))")
        for each in workers:
            each.process.send_signal(signal.SIGSTOP)
        names = [each.log.stem for each in workers]
        waiting = "application_name = ANY(%s) AND wait_event = 'advisory'"
        db.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {waiting}", [names])
    try:
        yield
    finally:
        for each in workers:
            each.process.send_signal(signal.SIGCONT)


@contextmanager
def serving(**settings: str) -> Iterator[Fleet]:
    """Run a bot on a new database, and check afterwards that every question got exactly one answer."""
    with TemporaryDirectory() as folder, own_postgres.own_server() as server, Fleet(Path(folder), server.url) as fleet:
        for n in range(_ASKERS):
            fleet.slack.users[f"p{n}"] = {"id": f"U0P{n}", "team_id": TEAM, "profile": {"display_name": f"P{n}"}}
        fleet.launch("run", LOREBOT_QUESTIONS_AT_ONCE="0", DISCORD_TOKEN="", **settings).wait_until_serving()
        yield fleet
        findings = audit(fleet.load.said, fleet.teams, fleet.database)
        if findings.problems or findings.counts["apologies"]:
            raise SystemExit(f"Not every question had its one answer: {findings}")


def add_worker(fleet: Fleet, **settings: str) -> Process:
    worker = fleet.launch("worker", DISCORD_TOKEN="", **settings)
    worker.wait_until_serving()
    return worker


def compare(places: int, rounds: int, model_seconds: float) -> Iterator[str]:
    yield "| Workers | Questions | Seconds | Answers a second | Times one worker | Of the model's limit |"
    yield "|--:|--:|--:|--:|--:|--:|"
    with serving() as fleet:
        workers, rates = [], []
        for count in (1, 2, 4):
            workers += [add_worker(fleet, LOREBOT_QUESTIONS_AT_ONCE=str(places)) for _ in range(count - len(workers))]
            run_batch(fleet, workers, count * places, 1)  # each loads what its first answer needs
            batch = run_batch(fleet, workers, count * places * rounds, model_seconds)
            rates.append(batch.rate)
            yield (
                f"| {count} | {batch.questions} | {batch.seconds:.1f} | {batch.rate:.2f} | {batch.rate / rates[0]:.2f} "
                f"| {batch.rate * model_seconds / (count * places):.0%} |"
            )


def ceiling(questions: int, model_seconds: float, embedding_model: str) -> Iterator[str]:
    yield "| Model's seconds | Questions | Answers a second | Worker's CPU ms each | Its peak MB | Its connections |"
    yield "|--:|--:|--:|--:|--:|--:|"
    with serving(LOREBOT_EMBEDDING_MODEL=embedding_model) as fleet:
        worker = add_worker(fleet, LOREBOT_EMBEDDING_MODEL=embedding_model)
        run_batch(fleet, [worker], 4, 0)
        until(lambda: execute(fleet.database.url, "SELECT 1 FROM vectors"), "the embedding model", _PATIENCE)
        for seconds in (model_seconds, 0):
            batch = run_batch(fleet, [worker], questions, seconds)
            yield (
                f"| {seconds:g} | {questions} | {batch.rate:.1f} | {1000 * batch.cpu_seconds / questions:.0f} "
                f"| {peak_megabytes(worker):.0f} | {batch.connections} |"
            )
        bot = fleet.bots[0]
        yield f"\nThe bot peaked at {peak_megabytes(bot):.0f} MB, and has {connections(fleet, bot)} connections."


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workers", description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=("compare", "ceiling"))
    parser.add_argument("--model-seconds", type=float, default=8, help="for which each answer streams")
    parser.add_argument("--places", type=int, default=2, help="of each worker, when they are compared")
    parser.add_argument("--rounds", type=int, default=4, help="questions for each of those places")
    parser.add_argument("--questions", type=int, default=192, help="in each batch for the single worker")
    parser.add_argument("--embedding-model", default=Settings.model_fields["embedding_model"].default, help="its own")
    options = parser.parse_args()
    if not own_postgres.PROGRAMS:
        parser.error("set TEST_POSTGRES_BIN to the bin folder of a PostgreSQL with pgvector.")
    logging.getLogger("aiohttp.server").disabled = True  # the servers would report each broken connection
    tables = {
        "compare": compare(options.places, options.rounds, options.model_seconds),
        "ceiling": ceiling(options.questions, options.model_seconds, options.embedding_model),
    }
    for name in [options.only] if options.only else tables:
        for line in itertools.chain(tables[name], [""]):
            print(line, flush=True)


if __name__ == "__main__":
    main()
