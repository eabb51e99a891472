"""Measure other people's answers during large erasures and imports, and what scrubbing writes. See docs/benchmarks.md.

Exits with 1 if a target is missed.
"""

import argparse
import asyncio
import json
import re
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from benchmarks.speed.databases import ASKER, LARGE, SMALL, STORED
from benchmarks.speed.figures import Figure, Times, share
from benchmarks.speed.stage import PATIENCE, Stage, copied
from benchmarks.speed.talk import Talk
from benchmarks.speed.versions import Keeping, Version, in_postgres, in_sqlite
from tests.doubles.slack import TEAM

_ASK_EVERY = 0.25  # seconds, whether or not the last question is answered, so that no long wait goes unseen
_IDLE_SECONDS = 4
_SCRUB_SECONDS = 10  # within which erased text leaves the files
_BURST, _BURST_SECONDS = 20, 2
_IMPORTED = 50_000
_PREPARING = (
    # The speed databases leave these out, and an erasure follows them.
    """INSERT OR IGNORE INTO descent SELECT 'messages', id, 'summaries', leaf_id, TRUE FROM messages
       WHERE leaf_id IS NOT NULL""",
    """INSERT OR IGNORE INTO descent SELECT 'messages', m.id, 'facts', f.id, FALSE
       FROM facts f JOIN messages stated ON stated.id = f.message_id JOIN messages m ON m.leaf_id = stated.leaf_id""",
    # One person, who is an administrator, wrote a tenth of the large channel.
    f"""UPDATE members SET person_id = '{ASKER}' WHERE id = (
            SELECT min(m.id) FROM members m JOIN channels c ON c.id = channel_id WHERE c.name = '{LARGE}')""",
    f"""UPDATE messages SET author_id = a.id FROM members a
        WHERE person_id = '{ASKER}' AND a.channel_id = messages.channel_id AND messages.id % 10 = 0""",
)


@contextmanager
def prepared(version: Version, messages: int) -> Iterator[Path]:
    with copied(version.databases.path(messages)) as copy:
        with closing(sqlite3.connect(copy)) as db, db:
            for sql in _PREPARING:
                db.execute(sql)
        yield copy


def meanwhile(stage: Stage, talk: Talk, channel: str, work: Callable[[], object]) -> tuple[Times, Times]:
    """Keep asking for as long as some work takes, and return the times of the answers and the acknowledgements."""
    slack, asked = stage.slack, []
    slack.acknowledged.seconds.clear()
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        while not working.done():
            asked.append(asyncio.run_coroutine_threadsafe(slack.ask(talk.question(len(asked)), channel), slack.loop))
            time.sleep(_ASK_EVERY)
        working.result()
    return Times.of([each.result() for each in asked]), Times.of(slack.acknowledged.seconds)


def beside_idle(name: str, stage: Stage, talk: Talk, channel: str, work: Callable[[], object]) -> Iterator[Figure]:
    stage.ask(talk.question(-1), channel)
    idle = meanwhile(stage, talk, channel, partial(time.sleep, _IDLE_SECONDS))
    busy = meanwhile(stage, talk, channel, work)
    for what, before, during in zip(("answers", "acknowledgements"), idle, busy, strict=True):
        yield Figure(f"{name}, {what}", f"{during}; when idle, {before}")
    ratio, is_ours = busy[0].worst / idle[0].median, name == "lorebot"
    yield Figure(
        f"{name}, worst answer ÷ idle median", f"{ratio:.2f}", "at most 2" * is_ours, ratio <= 2 or not is_ours
    )
    yield Figure(f"{name}, median acknowledgement ÷ idle median", f"{busy[1].median / idle[1].median:.2f}")


def query(database: Path | str, sql: str) -> list[tuple]:
    if isinstance(database, str):
        from tests.doubles import postgres

        return postgres.execute(database, sql)
    with closing(sqlite3.connect(database)) as db:
        return db.execute(sql).fetchall()


def erasing(line: str, channel: str, keeping: Keeping, version: Version, talk: Talk) -> Iterator[Figure]:
    """Erase from a channel of 200,000 messages, and ask in `channel` until the files have been scrubbed."""
    with prepared(version, 2 * STORED) as source, keeping(version, source) as database:
        theirs = f"SELECT max(m.id) FROM messages m JOIN members a ON a.id = author_id WHERE person_id = '{ASKER}'"
        [(last,)], seconds = query(database, theirs), []

        def erase() -> None:
            start = time.monotonic()
            stage.slack.run(_command(stage, line))
            while query(database, f"SELECT 1 FROM messages WHERE id = {last}"):
                if time.monotonic() - start > 2 * PATIENCE:
                    raise SystemExit(f"`/memory {line}` of {version.name} did not end.")
                time.sleep(0.2)
            seconds.append(time.monotonic() - start)
            time.sleep(_SCRUB_SECONDS)

        with version.started(database) as stage:
            stage.settle()
            yield from beside_idle(version.name, stage, talk, channel, erase)
        yield Figure(f"{version.name}, until the last message was deleted", f"{seconds[0]:.1f} s")


async def _command(stage: Stage, line: str) -> None:
    slack, channel = stage.slack, stage.slack.channels[LARGE]["id"]
    payload = {"command": "/memory", "text": f"{line} confirm", "channel_id": channel, "user_id": ASKER}
    payload |= {"team_id": TEAM, "response_url": f"http://{slack.address}/respond/{channel}/none"}
    slack.acknowledged.due[id_ := slack.ts()] = time.perf_counter()
    await slack.sockets[-1].send_json({"envelope_id": id_, "type": "slash_commands", "payload": payload})


def importing(keeping: Keeping, version: Version, talk: Talk) -> Iterator[Figure]:
    """Import from the command line while the bot runs. Neither makes vectors, which would take both cores."""
    first, settings = datetime(2025, 1, 1, tzinfo=UTC), {"LOREBOT_EMBEDDING_MODEL": "none"}
    rows = (
        {"id": str(n), "author": line.nick, "text": line.text, "time": str(first + timedelta(seconds=30 * n))}
        for n, line in enumerate(map(talk.line, range(_IMPORTED)))
    )
    with TemporaryDirectory() as folder, keeping(version, version.databases.path(0)) as database:
        (export := Path(folder, "archive.jsonl")).write_text("\n".join(map(json.dumps, rows)))
        work = partial(version.run, "import", str(export), LOREBOT_DATABASE=str(database), **settings)
        with version.started(database, **settings) as stage:
            stage.settle()
            yield from beside_idle(version.name, stage, talk, SMALL, work)


def scrubbing(versions: list[Version], talk: Talk) -> Iterator[Figure]:
    """Delete one message of 100,000, and then delete or edit several in quick succession."""
    written = []
    for version in versions:
        with prepared(version, STORED) as database, version.started(database) as stage:
            sql = f"SELECT external_id FROM messages WHERE leaf_id IS NOT NULL AND id % 1000 = 1 LIMIT {2 + _BURST}"
            ids = [id_ for (id_,) in query(database, sql)]
            stage.settle()
            one, burst = _change(stage, ids[:1]), _change(stage, ids[2:])
            written.append(one)
            size = database.stat().st_size / 1e6
            yield Figure(f"{version.name}, written for one deletion", f"{one:.0f} MB, in a store of {size:.0f} MB")
            target = "at most 1.5" * (version is versions[0])
            measure = f"{version.name}, written for {_BURST} changes ÷ for one"
            yield Figure(measure, f"{burst / one:.2f}", target, not target or burst <= 1.5 * one)
            yield from beside_idle(version.name, stage, talk, LARGE, partial(_change, stage, ids[1:2]))
    if written[1:]:
        yield share("Written for one deletion", *written, Fraction(1, 4))


def _change(stage: Stage, ids: list[str]) -> float:
    """Delete and edit messages in turn, and return the megabytes that the bot writes until they are scrubbed."""

    def megabytes() -> float:
        return int(re.search(r"\bwrite_bytes: (\d+)", Path(f"/proc/{stage.process.pid}/io").read_text())[1]) / 1e6

    before, slack = megabytes(), stage.slack
    for n, id_ in enumerate(ids):
        edited = {"type": "message", "ts": id_, "user": ASKER, "text": "Never mind.", "edited": {"ts": slack.ts()}}
        change = {"subtype": "message_changed", "message": edited} if n % 2 else {"subtype": "message_deleted"}
        where = {"channel": slack.channels[LARGE]["id"], "channel_type": "channel", "deleted_ts": id_}
        slack.run(slack._send({"type": "message", "hidden": True, "ts": slack.ts()} | where | change))
        time.sleep(_BURST_SECONDS / _BURST)
    time.sleep(_SCRUB_SECONDS)
    return megabytes() - before


def main() -> int:
    names = ("reset", "forget-me", "import", "scrub")
    parser = argparse.ArgumentParser("python -m benchmarks.erasing", description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder of IRC logs")
    parser.add_argument("--rows", nargs="+", choices=names, default=names)
    parser.add_argument("--earlier", type=Path, metavar="FOLDER", help="a checkout with a .venv, to compare with")
    parser.add_argument("--postgres", action="store_true", help="under .ci/with-databases. `scrub` stays on SQLite")
    parser.add_argument("--cache", type=Path, default=user_cache_path("lorebot-speed", appauthor=False))
    given = parser.parse_args()
    talk, cache, keeping = Talk(given.logs), given.cache.absolute(), in_postgres if given.postgres else in_sqlite
    versions = [Version.ours(talk, cache)]
    versions += [Version.earlier(talk, cache, given.earlier.absolute())] if given.earlier else []

    def each(row: Callable[[Version, Talk], Iterator[Figure]]) -> Iterator[Figure]:
        return (figure for version in versions for figure in row(version, talk))

    rows = {
        "reset": each(partial(erasing, "reset", SMALL, keeping)),
        "forget-me": each(partial(erasing, "forget-me", LARGE, keeping)),
        "import": each(partial(importing, keeping)),
        "scrub": scrubbing(versions, talk),
    }
    missed = False
    for name in given.rows:
        print(f"\n{name}", flush=True)
        for figure in rows[name]:
            print(f"  {figure}", flush=True)
            missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
