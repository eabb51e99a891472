"""From a mention to its complete answer, beside another bot that is asked the same questions in turn."""

import asyncio
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed.backlog import drained
from benchmarks.speed.databases import EMBEDDING_MODEL, LARGE, Databases
from benchmarks.speed.figures import Figure, Times
from benchmarks.speed.stage import LOREBOT, Stage, staged
from bot.embedding.local import LocalEncoder
from bot.memory.entities import refers_back

MESSAGES = 100_000
RELAYED, CONVERSED = 200, 60  # questions

_RIVALS = str(Path(__file__).with_name("rivals.py"))
_SETTLING_SECONDS = 8


@contextmanager
def serving(databases: Databases) -> Iterator[Stage]:
    """Run lorebot on a large channel, and wait some seconds for it to load that into memory."""
    with staged(databases.talk, [*LOREBOT, "run"], databases.path(MESSAGES)) as stage:
        time.sleep(_SETTLING_SECONDS)
        yield stage


def beside_relay(databases: Databases) -> Iterator[Figure]:
    talk = databases.talk
    with serving(databases) as ours, staged(talk, [sys.executable, _RIVALS, "relay"]) as theirs:
        seconds: dict[Stage, list[float]] = {ours: [], theirs: []}
        for n in range(RELAYED):
            for stage in (ours, theirs):
                for line in (2 * n, 2 * n + 1):  # the channel talks on, so there are vectors and summaries to make
                    stage.slack.run(stage.slack.say(talk.line(line), LARGE))
                seconds[stage].append(stage.ask(talk.question(n), LARGE))
        own, other = Times.of(seconds[ours]), Times.of(seconds[theirs])
        yield Figure("lorebot", str(own))
        yield Figure("The relay", str(other))
        ratio = own.p95 / other.p95
        yield Figure("p95 ÷ the relay's", f"{ratio:.2f}", "at most 1.2", ratio <= 1.2)
        yield Figure("Peak resident memory", f"{ours.peak_megabytes():.0f} MB; the relay {theirs.peak_megabytes():.0f}")
    # A question with a word such as "it" is searched for twice: alone, and with the two messages before it.
    texts = [talk.question(n).text for n in range(RELAYED)]
    plain = [time_ for time_, text in zip(seconds[ours], texts, strict=True) if not refers_back(text)]
    wider = [f"{t} {talk.line(2 * n).text} {talk.line(2 * n + 1).text}" for n, t in enumerate(texts) if refers_back(t)]
    yield Figure(f"lorebot, the {len(plain)} questions without a pronoun", str(Times.of(plain)))
    yield Figure("The embedding model by itself, on a question", str(asyncio.run(_embedding(texts))))
    if wider:
        yield Figure("On one with a pronoun, and the two messages before", str(asyncio.run(_embedding(wider))))


async def _embedding(texts: Sequence[str]) -> Times:
    encoder, seconds = LocalEncoder(EMBEDDING_MODEL), []
    await encoder.load()
    for text in texts:
        start = time.perf_counter()
        await encoder.encode([text])
        seconds.append(time.perf_counter() - start)
    return Times.of(seconds)


def beside_langchain(databases: Databases, python: str) -> Iterator[Figure]:
    talk = databases.talk
    with serving(databases) as ours, staged(talk, [python, _RIVALS, "langchain"]) as theirs:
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
        yield Figure("LangChain's median ÷ ours", f"{sooner:.2f}", "at least 2.5", sooner >= 2.5)
        yield Figure("Our model calls ÷ LangChain's", f"{calls:.2f}", "at most 0.5", calls <= 0.5)
