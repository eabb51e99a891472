"""`lorebot import` with its embeddings, beside an earlier version of lorebot."""

import json
import resource
import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.figures import Figure
from benchmarks.speed.stage import LOREBOT, ROOT, environment
from benchmarks.speed.talk import Talk

MESSAGES = 10_000


def rate(talk: Talk, earlier: Path | None) -> Iterator[Figure]:
    seconds = {}
    for name, checkout in {"lorebot": ROOT, "The earlier version": earlier}.items():
        if checkout:
            seconds[checkout], cores = _imported(talk, checkout)
            yield Figure(name, f"{MESSAGES / seconds[checkout]:.0f} messages a second, on {cores:.1f} cores")
    if earlier:
        ratio = seconds[earlier] / seconds[ROOT]
        yield Figure("Our rate ÷ the earlier version's", f"{ratio:.2f}", "at least 1", ratio >= 1)


def _imported(talk: Talk, checkout: Path) -> tuple[float, float]:
    """Import into a new database, and return the seconds and the cores that it took."""
    with TemporaryDirectory() as folder:
        export, first = Path(folder, "general.jsonl"), datetime(2025, 1, 1, tzinfo=UTC)
        rows = (
            {"id": str(n), "author": line.nick, "text": line.text, "time": str(first + timedelta(seconds=30 * n))}
            for n, line in enumerate(map(talk.line, range(MESSAGES)))
        )
        export.write_text("\n".join(map(json.dumps, rows)))
        env = environment(LOREBOT_DATABASE=f"{folder}/lorebot.db", PYTHONPATH=str(checkout))
        start, before = time.perf_counter(), _processor_seconds()
        subprocess.run([*LOREBOT, "import", export], env=env, cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        return seconds, (_processor_seconds() - before) / seconds


def _processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
