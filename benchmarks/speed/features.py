"""The time of each feature besides an answer, through chat, MCP and the command line, on stores of three shapes."""

import asyncio
import sqlite3
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks.speed.databases import ASKER, LARGE, ROOMS, STORED, Databases
from benchmarks.speed.figures import Figure
from benchmarks.speed.stage import LOREBOT, PATIENCE, SlowModel, Stage, TimedSlack, copied, environment, staged
from benchmarks.speed.talk import Line, Talk
from tests.doubles.server import until

FEW, TURNS, HISTORY, UNLINKED = 3000, 2000, 3000, 240

_CHAT = (
    *("/memory brief wireless drivers", "/memory brief", "/memory decisions", "/memory decisions install"),
    *("/memory todo all", "/lore gaps 3650", "/memory export-me"),
)
_TOOLS = (
    ("catch_up", {"since": "2025-12-01"}),
    ("search_memory", {"query": "how do I resize a partition?"}),
    ("brief", {"topic": "grub"}),
    ("tasks_and_decisions", {"kind": "tasks"}),
)
_KINDS = "UPDATE facts SET kind = CASE id % 5 WHEN 0 THEN 'decision' WHEN 1 THEN 'task' ELSE kind END"

Timing = tuple[str, str]


def times(databases: Databases) -> Iterator[Figure]:
    stores = {
        f"{FEW:,} messages": (databases.path(FEW), LARGE),
        f"{STORED:,}": (databases.path(STORED), LARGE),
        f"{STORED:,} in {len(ROOMS)} channels": (databases.in_rooms(), ROOMS[0]),
    }
    found = defaultdict(list)
    for database, channel in stores.values():
        with copied(database) as copy:
            _execute(copy, _KINDS)
            with staged(databases.talk, [*LOREBOT, "run"], LOREBOT_DATABASE=str(copy)) as stage:
                timings = [*_in_chat(stage, channel), _linking(stage)]
            for name, result in (*timings, *asyncio.run(_over_mcp(copy)), *_commands(databases.talk, copy, channel)):
                found[name].append(result)
    yield Figure("Seconds, and after a comma at a second call", " | ".join(stores))
    yield from (Figure(name, " | ".join(results)) for name, results in found.items())


def _execute(database: Path, sql: str) -> list[tuple]:
    with closing(sqlite3.connect(database, timeout=PATIENCE)) as db, db:
        return db.execute(sql).fetchall()


def _in_chat(stage: Stage, channel: str) -> Iterator[Timing]:
    slack = stage.slack

    def seconds(command: str) -> str:
        before, start = len(slack.posts), time.perf_counter()
        slack.run(slack.mention(Line("ana", command), channel, user=ASKER))
        post = until(lambda: list(slack.posts.values())[before:], command, PATIENCE)[0]
        stage.settle(0.3)
        return f"{post.versions[0][0] - start:.2f}"

    stage.settle()
    for command in _CHAT:
        yield command, f"{seconds(command)}, {seconds(command)}"


def _linking(stage: Stage) -> Timing:
    """Return the bot's CPU time to compare new facts with the stored ones."""
    before = stage.processor_seconds()
    _execute(stage.database, f"UPDATE facts SET unlinked = TRUE WHERE id > (SELECT max(id) FROM facts) - {UNLINKED}")
    until(lambda: not _execute(stage.database, "SELECT 1 FROM facts WHERE unlinked"), "links", PATIENCE)
    return f"CPU time to link up to {UNLINKED} facts", f"{stage.processor_seconds() - before:.2f}"


async def _over_mcp(database: Path) -> list[Timing]:
    env, arguments = environment(LOREBOT_DATABASE=str(database)), [*LOREBOT[1:], "mcp", "--all-channels"]
    start = time.perf_counter()
    async with Client(StdioServerParameters(command=LOREBOT[0], args=arguments, env=env, cwd=database.parent)) as mcp:

        async def seconds(tool: str, given: dict) -> str:
            start = time.perf_counter()
            if (result := await mcp.call_tool(tool, given)).is_error:
                raise SystemExit(f"{tool} gave: {result.content[0].text}")
            return f"{time.perf_counter() - start:.2f}"

        timings = [("lorebot mcp, to connect", f"{time.perf_counter() - start:.2f}")]
        return timings + [(f"MCP {call[0]}", f"{await seconds(*call)}, {await seconds(*call)}") for call in _TOOLS]


def _commands(talk: Talk, database: Path, channel: str) -> Iterator[Timing]:
    _write_meeting(talk, database.parent / "meeting.vtt")
    commands = {
        "ask, to catch up with no model": ("ask", "What did I miss in December 2025?", "--channel", channel),
        "ask /memory brief": ("ask", "/memory brief sound card", "--channel", channel),
        "gaps": ("gaps", "--days", "3650"),
        "export --person": ("export", "person.jsonl", "--person", max(talk.lines[:500], key=_length).user_id),
        "mask": ("mask", "--yes"),
        "backup": ("backup", "backup.zip"),
        "restore": ("restore", "backup.zip", "--yes"),
        "doctor": ("doctor",),
        f"rollout, to plan {HISTORY:,} new messages": ("rollout",),
        f"import, a meeting of {TURNS:,} turns": ("import", "meeting.vtt", "--time", "2026-01-02T10:00"),
    }
    with closing(TimedSlack(talk)) as slack, closing(SlowModel()) as model:
        for n in range(HISTORY):
            message = slack.message(talk.line(n), ROOMS[n % len(ROOMS)])
            slack.messages[message["ts"]] = message
        for name, arguments in commands.items():
            connects = arguments[0] in ("doctor", "rollout")
            env = environment(LOREBOT_DATABASE=str(database), **(slack.env() | model.env() if connects else {}))
            start, command = time.perf_counter(), [*LOREBOT, *arguments]
            done = subprocess.run(command, env=env, cwd=database.parent, input="n\n", capture_output=True, text=True)
            if done.returncode and not (connects and done.stdout):  # the plan is declined, and a check may fail
                raise SystemExit(f"`lorebot {arguments[0]}` failed:\n{done.stderr}")
            yield f"lorebot {name}", f"{time.perf_counter() - start:.1f}"


def _length(line: Line) -> int:
    return len(line.text)


def _write_meeting(talk: Talk, path: Path) -> None:
    cues = (
        f"0{timedelta(seconds=4 * n)}.000 --> 0{timedelta(seconds=4 * n + 3)}.000\n<v Speaker {n % 7}>{line.text}"
        for n, line in enumerate(talk.lines[-TURNS:])
    )
    path.write_text("\n\n".join(["WEBVTT", *cues]))
