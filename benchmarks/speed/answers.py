"""From a mention to its complete answer, beside other bots that are asked the same questions in turn."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from statistics import median

from benchmarks.speed.backlog import drained
from benchmarks.speed.databases import LARGE, MILLION, ROOMS, STORED
from benchmarks.speed.figures import Figure, Times, share
from benchmarks.speed.stage import Stage, copied, staged
from benchmarks.speed.talk import Line
from benchmarks.speed.versions import Comparison, Keeping, Version, in_postgres, in_sqlite

CONVERSED = 60  # questions

_RIVALS = str(Path(__file__).with_name("rivals.py"))
_RELAY = "The relay"
_HALF = Fraction(1, 2)


def in_public(run: Comparison) -> Iterator[Figure]:
    return _added(run, lambda version: version.databases.path(STORED), _HALF)


def with_little_memory(run: Comparison) -> Iterator[Figure]:
    """Start with an empty channel, to show what an answer costs besides the search of a large one."""
    return _added(run, lambda version: version.databases.path(0), _HALF)


def in_private(run: Comparison) -> Iterator[Figure]:
    return _added(run, lambda version: version.databases.in_rooms(), _HALF, private=True)


def with_a_million(run: Comparison) -> Iterator[Figure]:
    """Give this version ten times the messages of the earlier one."""
    return _added(run, lambda version: version.databases.path(MILLION if version is run.ours else STORED), Fraction(1))


def on_postgres(run: Comparison) -> Iterator[Figure]:
    return _added(run, lambda version: version.databases.path(STORED), _HALF, in_postgres)


def _added(
    run: Comparison,
    database: Callable[[Version], Path],
    most: Fraction,
    keeping: Keeping = in_sqlite,
    private: bool = False,
) -> Iterator[Figure]:
    """Measure the time that each version adds to the relay's p95."""

    def ask(name: str, line: Line) -> float:
        slack, in_dm = stages[name].slack, private and name != _RELAY
        return slack.run(slack.ask_in_private(line, "dm-ana") if in_dm else slack.ask(line, LARGE))

    with ExitStack() as stack:
        stages = {each.name: stack.enter_context(each.serving(database(each), keeping)) for each in run.versions}
        stages[_RELAY] = stack.enter_context(staged(run.talk, [sys.executable, _RIVALS, "relay"]))
        for name, stage in stages.items():
            ask(name, run.talk.question(-1))  # a first answer loads libraries, and has a row of its own
            stage.settle()
        before = {name: stage.processor_seconds() for name, stage in stages.items()}
        seconds: dict[str, list[float]] = {name: [] for name in stages}
        orders = itertools.cycle(itertools.permutations(stages))  # so that each meets the others' background work
        for n, order in zip(range(run.questions), orders, strict=False):
            for name in order:
                _talk(run, stages[name], n, ROOMS if private else [LARGE])
                seconds[name].append(ask(name, run.talk.question(n)))
        for name, stage in stages.items():
            busy = 1000 * (stage.processor_seconds() - before[name]) / run.questions
            costs = f"{busy:.0f} ms of CPU, prompts of {median(stage.model.prompts):,.0f} characters"
            yield Figure(name, f"{Times.of(seconds[name])}; {costs}, {stage.peak_megabytes():.0f} MB")
    relay, added = Times.of(seconds[_RELAY]), []
    for version in run.versions:
        times = Times.of(seconds[version.name])
        added.append(times.p95 - relay.p95)
        more = f"{times.p95 / relay.p95:.2f}× the relay's p95; {times.median - relay.median:.0f} ms at the median"
        yield Figure(f"Added by {version.name}", f"{added[-1]:.0f} ms ({more})")
    if run.earlier:
        yield share("Added time", *added, most)


def _talk(run: Comparison, stage: Stage, n: int, channels: Sequence[str]) -> None:
    """Say two lines just before a question, so that there are changes to read and background work to do."""
    for line in (2 * n, 2 * n + 1):
        stage.slack.run(stage.slack.say(run.talk.line(line), channels[line % len(channels)]))


def after_start(run: Comparison) -> Iterator[Figure]:
    """Time a new process with a million messages: the bot to its first answer, and `lorebot search` to its end."""
    question, answered, searched = run.talk.question(0), [], []
    for version in run.versions:
        with copied(version.databases.path(MILLION)) as copy:
            version.run("channels", LOREBOT_DATABASE=str(copy))  # which applies any migration
            with version.started(copy) as stage:
                stage.ask(question, LARGE)
                answered.append(time.perf_counter() - stage.started_at)
                answer = f"{answered[-1]:.1f} s to an answer, from a prompt of {stage.model.prompts[0]:,} characters"
                stage.settle()
                loaded = f"idle after {time.perf_counter() - stage.started_at:.0f} s, {stage.peak_megabytes():.0f} MB"
            start = time.perf_counter()
            version.run("search", "--channel", LARGE, "--", question.text, LOREBOT_DATABASE=str(copy))
            searched.append(time.perf_counter() - start)
        yield Figure(version.name, f"{answer}; {loaded}; then {searched[-1]:.1f} s for `lorebot search`")
    if run.earlier:
        yield share("Time to the first answer", *answered, Fraction(1, 5))


def beside_langchain(run: Comparison, python: str) -> Iterator[Figure]:
    talk = run.talk
    with (
        run.ours.serving(run.ours.databases.path(STORED)) as ours,
        staged(talk, [python, _RIVALS, "langchain"]) as theirs,
    ):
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
