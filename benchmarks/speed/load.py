"""Many people at once: a flood of messages with questions in flight, and the memory that a crowd takes."""

import asyncio
import itertools
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from benchmarks.speed import backlog
from benchmarks.speed.answers import serving
from benchmarks.speed.databases import LARGE, STORED, Databases
from benchmarks.speed.figures import Figure, Times
from benchmarks.speed.stage import PATIENCE, TimedSlack
from benchmarks.speed.talk import Talk
from tests.doubles.server import until

RATE, CHANNELS, SECONDS, IN_FLIGHT = 200, 100, 60, 50
CROWD_SECONDS = 30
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

    def figure(self) -> Figure:
        result = f"{len(self.seconds):,} answered, {self.unanswered} not; {Times.of(self.seconds)}"
        return Figure("Questions", result, "all answered", not self.unanswered)


async def _chatter(slack: TimedSlack, talk: Talk, channels: Sequence[str]) -> float:
    """Send messages at a fixed rate, whether or not the bot keeps up. Return the rate achieved."""
    start = time.perf_counter()
    for n in range(RATE * SECONDS):
        await asyncio.sleep(start + n / RATE - time.perf_counter())
        turn, channel = divmod(n, len(channels))  # each channel gets an unbroken stretch of the logs
        await slack.say(talk.line(channel * RATE * SECONDS // len(channels) + turn), channels[channel])
    return RATE * SECONDS / (time.perf_counter() - start)


def flood(databases: Databases) -> Iterator[Figure]:
    with serving(databases.talk, databases.path(STORED)) as stage:
        slack, askers = stage.slack, _Askers(stage.slack, databases.talk)
        others = [f"room{n}" for n in range(1, CHANNELS)]
        slack.channels |= {name: {"id": f"C0{name.upper()}", "name": name} for name in others}

        async def both(channels: Sequence[str]) -> float:
            return (await asyncio.gather(_chatter(slack, databases.talk, channels), askers.ask(channels, SECONDS)))[0]

        start, before = time.perf_counter(), stage.processor_seconds()
        rate = slack.run(both([LARGE, *others]))
        cores = (stage.processor_seconds() - before) / (time.perf_counter() - start)
        yield Figure("Cores that the bot used", f"{cores:.2f}")
        with suppress(AssertionError):  # what is still missing then is counted below
            until(lambda: not slack.acknowledged.due, "acknowledgements", PATIENCE)
        left = ", ".join(f"{count:,} {name}" for name, count in backlog.pending(stage.database).items())
        yield Figure("Messages a second, besides questions", f"{rate:.0f}", f"{RATE}", rate >= 0.99 * RATE)
        yield askers.figure()
        lost = len(slack.said - backlog.stored(stage.database))
        yield Figure("Messages lost", f"{lost} of {len(slack.said):,}", "none", not lost)
        waits = slack.acknowledged.seconds
        late = len(slack.acknowledged.due) + sum(wait > LATE for wait in waits)
        yield Figure("Acknowledged late or never", f"{late:,}; {Times.of(waits)}", "none", not late)
        seconds = backlog.drained(stage.database)
        outcome = "stuck" if seconds is None else f"gone after {seconds:.0f} s"
        yield Figure("Backlog", f"{left or 'none'}; {outcome}", "it drains", seconds is not None)
        yield Figure("Peak resident memory", f"{stage.peak_megabytes():.0f} MB")


def memory(databases: Databases) -> Iterator[Figure]:
    """Measure peak memory with all askers in the large channel, where a question needs the most."""
    with serving(databases.talk, databases.path(STORED)) as stage:
        yield Figure("Before the first question", f"{stage.peak_megabytes():.0f} MB")
        askers, before = _Askers(stage.slack, databases.talk), stage.processor_seconds()
        stage.slack.run(askers.ask([LARGE], CROWD_SECONDS))
        yield askers.figure()
        each = (stage.processor_seconds() - before) / len(askers.seconds)
        yield Figure("Processor time for each answer", f"{each * 1000:.0f} ms")
        peak = stage.peak_megabytes()
        yield Figure("Peak resident memory", f"{peak:.0f} MB", "at most 350 MB", peak <= 350)
