"""From a mention to its complete answer, beside another bot that is asked the same questions in turn."""

import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed.backlog import drained
from benchmarks.speed.databases import LARGE, ROOMS, STORED, Databases
from benchmarks.speed.figures import Figure, Times
from benchmarks.speed.stage import LOREBOT, Stage, staged
from benchmarks.speed.talk import Line, Talk

RELAYED, CONVERSED = 200, 60  # questions

_RIVALS = str(Path(__file__).with_name("rivals.py"))
_SETTLING_SECONDS = 8


@contextmanager
def serving(talk: Talk, database: Path) -> Iterator[Stage]:
    """Run lorebot on a copy of a database, and wait some seconds for it to load that into memory."""
    with staged(talk, [*LOREBOT, "run"], database) as stage:
        time.sleep(_SETTLING_SECONDS)
        yield stage


def beside_relay(databases: Databases) -> Iterator[Figure]:
    with serving(databases.talk, databases.path(STORED)) as ours:
        yield from _compared(databases.talk, ours, lambda line: ours.slack.ask(line, LARGE), [LARGE], 1.2)


def with_little_memory(databases: Databases) -> Iterator[Figure]:
    """Start with an empty channel, to show what an answer costs besides the search of a large one."""
    with serving(databases.talk, databases.path(0)) as ours:
        yield from _compared(databases.talk, ours, lambda line: ours.slack.ask(line, LARGE), [LARGE], 1.2)


def in_private(databases: Databases) -> Iterator[Figure]:
    with serving(databases.talk, databases.in_rooms()) as ours:
        yield from _compared(databases.talk, ours, lambda line: ours.slack.ask_in_private(line, "dm-ana"), ROOMS, 1.3)


def _compared(
    talk: Talk, ours: Stage, ask: Callable[[Line], Awaitable[float]], channels: Sequence[str], target: float
) -> Iterator[Figure]:
    def talk_on(stage: Stage, n: int) -> None:
        """Say two lines just before a question, so that there are changes to read and background work to do."""
        for line in (2 * n, 2 * n + 1):
            stage.slack.run(stage.slack.say(talk.line(line), channels[line % len(channels)]))

    own, other, before = [], [], ours.processor_seconds()
    with staged(talk, [sys.executable, _RIVALS, "relay"]) as theirs:
        for n in range(RELAYED):
            talk_on(ours, n)
            own.append(ours.slack.run(ask(talk.question(n))))
            talk_on(theirs, n)
            other.append(theirs.ask(talk.question(n), LARGE))
        yield Figure("lorebot", str(Times.of(own)))
        yield Figure("The relay", str(Times.of(other)))
        ratio = Times.of(own).p95 / Times.of(other).p95
        yield Figure("p95 ÷ the relay's", f"{ratio:.2f}", f"at most {target}", ratio <= target)
        yield Figure("Peak resident memory", f"{ours.peak_megabytes():.0f} MB; the relay {theirs.peak_megabytes():.0f}")
    each = (ours.processor_seconds() - before) / RELAYED
    yield Figure("Processor time for each answer, with the talk and the background work", f"{each * 1000:.0f} ms")


def beside_langchain(databases: Databases, python: str) -> Iterator[Figure]:
    talk = databases.talk
    with serving(talk, databases.path(STORED)) as ours, staged(talk, [python, _RIVALS, "langchain"]) as theirs:
        seconds: dict[Stage, list[float]] = {ours: [], theirs: []}
        unsaved = []
        for n in range(CONVERSED):
            seconds[ours].append(ours.ask(talk.question(n), LARGE))
            start = time.perf_counter()
            seconds[theirs].append(theirs.ask(talk.question(n), LARGE))
            unsaved.append(theirs.model.answered_at - start)
        drained(ours.database)  # so that our background calls are counted
        own, other = Times.of(seconds[ours]), Times.of(seconds[theirs])
        yield Figure("lorebot", f"{own}; {ours.model.calls} model calls")
        yield Figure("LangChain", f"{other}; {theirs.model.calls} model calls")
        yield Figure("LangChain, until its model has answered and before it saves", str(Times.of(unsaved)))
        sooner, calls = other.median / own.median, ours.model.calls / theirs.model.calls
        yield Figure("LangChain's median ÷ ours", f"{sooner:.2f}", "at least 3", sooner >= 3)
        yield Figure("Our model calls ÷ LangChain's", f"{calls:.2f}", "at most 0.5", calls <= 0.5)
