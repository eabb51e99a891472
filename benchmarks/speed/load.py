"""Many people at once: a flood of messages with questions in flight, and the memory that a crowd takes."""

import asyncio
import itertools
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction

from benchmarks.speed import backlog
from benchmarks.speed.databases import LARGE, STORED
from benchmarks.speed.figures import Figure, Times, share
from benchmarks.speed.stage import PATIENCE, Stage, TimedSlack
from benchmarks.speed.talk import Talk
from benchmarks.speed.versions import Comparison
from tests.doubles.server import until

RATE, CHANNELS, IN_FLIGHT = 200, 100, 50
MORE_MEGABYTES = 100  # than the earlier version, for the multilingual encoder
LATE = 3  # seconds, after which Slack sends an event again


@dataclass
class _Askers:
    """Simulated people, each of whom asks again as soon as they are answered."""

    slack: TimedSlack
    talk: Talk
    seconds: list[float] = field(default_factory=list)
    unanswered: int = 0

    async def ask(self, channels: Sequence[str], duration: float) -> None:
        numbers, end = itertools.count(), time.perf_counter() + duration

        async def asker() -> None:
            while time.perf_counter() < end:
                n = next(numbers)
                try:
                    self.seconds.append(await self.slack.ask(self.talk.question(n), channels[n % len(channels)]))
                except TimeoutError:
                    self.unanswered += 1

        await asyncio.gather(*(asker() for _ in range(IN_FLIGHT)))

    def figure(self, name: str) -> Figure:
        result = f"{len(self.seconds):,} answered, {self.unanswered} not; {Times.of(self.seconds)}"
        return Figure(name, result, "all answered", not self.unanswered)


async def _chatter(slack: TimedSlack, talk: Talk, channels: Sequence[str], seconds: int) -> float:
    """Send messages at a fixed rate, whether or not the bot keeps up. Return the rate achieved."""
    start = time.perf_counter()
    for n in range(RATE * seconds):
        await asyncio.sleep(start + n / RATE - time.perf_counter())
        turn, channel = divmod(n, len(channels))  # each channel gets an unbroken stretch of the logs
        await slack.say(talk.line(channel * RATE * seconds // len(channels) + turn), channels[channel])
    return RATE * seconds / (time.perf_counter() - start)


def flood(run: Comparison) -> Iterator[Figure]:
    medians = []
    for version in run.versions:
        with version.serving(version.databases.path(STORED)) as stage:
            askers = _Askers(stage.slack, run.talk)
            start, before = time.perf_counter(), stage.processor_seconds()
            rate = stage.slack.run(_flooded(askers, run.seconds))
            cores = (stage.processor_seconds() - before) / (time.perf_counter() - start)
            medians.append(Times.of(askers.seconds).median)
            yield askers.figure(version.name)
            yield Figure("  Used", f"{cores:.2f} cores, {stage.peak_megabytes():.0f} MB")
            yield Figure("  Messages a second, besides questions", f"{rate:.0f}", f"{RATE}", rate >= 0.99 * RATE)
            if version is run.ours:
                yield from _aftermath(stage)
    if run.earlier:
        yield share("Median answer", *medians, Fraction(1, 3))


async def _flooded(askers: _Askers, seconds: int) -> float:
    """Talk and ask in all the channels at once. Return the rate of the talk."""
    others = [f"room{n}" for n in range(1, CHANNELS)]
    askers.slack.channels |= {name: {"id": f"C0{name.upper()}", "name": name} for name in others}
    channels = [LARGE, *others]
    rate, _ = await asyncio.gather(
        _chatter(askers.slack, askers.talk, channels, seconds), askers.ask(channels, seconds)
    )
    return rate


def _aftermath(stage: Stage) -> Iterator[Figure]:
    slack = stage.slack
    with suppress(AssertionError):  # what is still missing then is counted below
        until(lambda: not slack.acknowledged.due, "acknowledgements", PATIENCE)
    left = ", ".join(f"{count:,} {name}" for name, count in backlog.pending(stage.database).items())
    lost = len(slack.said - backlog.stored(stage.database))
    yield Figure("  Messages lost", f"{lost} of {len(slack.said):,}", "none", not lost)
    waits = slack.acknowledged.seconds
    late = len(slack.acknowledged.due) + sum(wait > LATE for wait in waits)
    yield Figure("  Acknowledged late or never", f"{late:,}; {Times.of(waits)}", "none", not late)
    seconds = backlog.drained(stage.database)
    outcome = "stuck" if seconds is None else f"gone after {seconds:.0f} s"
    yield Figure("  Backlog", f"{left or 'none'}; {outcome}", "it drains", seconds is not None)


def memory(run: Comparison) -> Iterator[Figure]:
    """Measure peak memory with all askers in the large channel, where a question needs the most."""
    peaks = []
    for version in run.versions:
        with version.serving(version.databases.path(STORED)) as stage:
            askers, idle, before = _Askers(stage.slack, run.talk), stage.peak_megabytes(), stage.processor_seconds()
            stage.slack.run(askers.ask([LARGE], run.seconds / 2))
            each = (stage.processor_seconds() - before) / len(askers.seconds)
            peaks.append(stage.peak_megabytes())
        yield askers.figure(version.name)
        yield Figure("  CPU time for each answer", f"{each * 1000:.0f} ms")
        yield Figure("  Peak resident memory", f"{peaks[-1]:.0f} MB; {idle:.0f} MB before the first question")
    if run.earlier:
        more, target = peaks[0] - peaks[1], f"at most {MORE_MEGABYTES} MB"
        yield Figure("More than the earlier version", f"{more:.0f} MB", target, more <= MORE_MEGABYTES)
