"""Evidence recall@10 on LoCoMo and time per question, for lorebot, BM25, vectors and mem0. See docs/benchmarks.md."""

import argparse
import asyncio
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import systems
import with_mem0
from locomo import Chat, read_chats
from systems import LIMIT, System

from bot.config.settings import Settings
from bot.embedding.encoder import EncoderError
from bot.embedding.local import LocalEncoder


@dataclass(frozen=True)
class Result:
    """One entry for each question."""

    recalls: list[float] = field(default_factory=list)
    milliseconds: list[float] = field(default_factory=list)


async def entrants() -> dict[str, System]:
    encoder = LocalEncoder(Settings.model_fields["embedding_model"].default)
    await encoder.load()
    named: dict[str, System] = {
        "lorebot": partial(systems.lorebot, encoder.name),
        "lorebot, keywords alone": partial(systems.lorebot, "none"),
        "BM25 alone": systems.bm25,
        "Vectors alone": partial(systems.vectors, encoder),
    }
    if missing := with_mem0.missing():
        print(f"Leaving mem0 out, for want of {', '.join(missing)}. See docs/benchmarks.md.", file=sys.stderr)
    else:
        named |= {f"mem0, top_k={top_k}": partial(with_mem0.mem0, encoder, top_k) for top_k in with_mem0.TOP_KS}
    return named


async def measure(system: System, chat: Chat, result: Result) -> None:
    with TemporaryDirectory() as folder:
        async with system(chat.turns, Path(folder)) as search:
            await search("What is loaded on first use?")
            for question in chat.questions:
                start = time.perf_counter()
                found = await search(question.text)
                result.milliseconds.append(1000 * (time.perf_counter() - start))
                result.recalls.append(len(question.evidence.intersection(found[:LIMIT])) / len(question.evidence))


def table(results: Mapping[str, Result]) -> str:
    lines = [
        f"| System | Evidence recall@{LIMIT} | Median ms | p95 ms | Median ÷ lorebot's | p95 ÷ lorebot's |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    ours = np.percentile(results["lorebot"].milliseconds, [50, 95])
    for name, result in results.items():
        times = np.percentile(result.milliseconds, [50, 95])
        cells = [f"{np.mean(result.recalls):.3f}", *(f"{t:.1f}" for t in times), *(f"{r:.2f}" for r in times / ours)]
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(lines)


async def compare(chats: Sequence[Chat]) -> dict[str, Result]:
    named = await entrants()
    results = {name: Result() for name in named}
    for number, chat in enumerate(chats, 1):  # the systems take turns, so that a busy spell is not one system's alone
        for name, system in named.items():
            print(f"Chat {number} of {len(chats)}: {name}", file=sys.stderr)
            await measure(system, chat, results[name])
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="LoCoMo's locomo10.json, or a list of some of its chats")
    path = parser.parse_args().file
    try:
        chats = read_chats(path)
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"Cannot read {path} as LoCoMo JSON ({type(error).__name__}: {error}).")
    if not (questions := sum(len(chat.questions) for chat in chats)):
        sys.exit(f"{path} has no question with evidence.")
    try:
        results = asyncio.run(compare(chats))
    except EncoderError as error:
        sys.exit(f"The embedding model {error}.")
    print(f"{len(chats)} chats, {sum(len(chat.turns) for chat in chats):,} messages, {questions:,} questions\n")
    print(table(results))


if __name__ == "__main__":
    main()
