"""`lorebot import` with and without its embeddings, beside an earlier version of lorebot."""

import json
import resource
import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.figures import Figure, share
from benchmarks.speed.stage import LOREBOT, ROOT, environment
from benchmarks.speed.talk import Talk

_CASES = (
    ("10,000 with embeddings", 10_000, {}, Fraction(1)),
    ("200,000 without", 200_000, {"LOREBOT_EMBEDDING_MODEL": "none"}, Fraction(1, 3)),
)


def rate(talk: Talk, earlier: Path | None) -> Iterator[Figure]:
    for case, messages, settings, most in _CASES:
        times = []
        for name, checkout in {"lorebot": ROOT, "The earlier version": earlier}.items():
            if checkout:
                seconds, cores = _imported(talk, checkout, messages, settings)
                times.append(seconds)
                yield Figure(f"{name}, {case}", f"{seconds:.1f} s, on {cores:.1f} cores")
        if earlier:
            yield share(f"Time for {case}", *times, most)


def _imported(talk: Talk, checkout: Path, messages: int, settings: dict[str, str]) -> tuple[float, float]:
    """Import into a new database, and return the seconds and the cores that it took."""
    with TemporaryDirectory() as folder:
        export, first = Path(folder, "general.jsonl"), datetime(2025, 1, 1, tzinfo=UTC)
        rows = (
            {"id": str(n), "author": line.nick, "text": line.text, "time": str(first + timedelta(seconds=30 * n))}
            for n, line in enumerate(map(talk.line, range(messages)))
        )
        export.write_text("\n".join(map(json.dumps, rows)))
        env = environment(LOREBOT_DATABASE=f"{folder}/lorebot.db", PYTHONPATH=str(checkout), **settings)
        start, before = time.perf_counter(), _processor_seconds()
        subprocess.run([*LOREBOT, "import", export], env=env, cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        return seconds, (_processor_seconds() - before) / seconds


def _processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
