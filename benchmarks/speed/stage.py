"""A bot in a process of its own, between a Slack and a model service on loopback, each of which keeps time."""

import asyncio
import html
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web

from benchmarks.speed.databases import ASKER, ROOMS
from benchmarks.speed.talk import Line, Talk, longest_word
from tests.doubles.model import ModelService, Reply, Request
from tests.doubles.server import until
from tests.doubles.slack import BOT, TEAM, Slack

MODEL_SECONDS = 0.3
PATIENCE = 120  # for one answer
ROOT = Path(__file__).parents[2]
LOREBOT = (sys.executable, "-m", "lorebot")

_IDLE_CORES = 0.05
_END = "That is all."
_ANSWER = (
    "It came up here before, and the advice was to update the package lists first, then install the package again "
    f"and restart the service [m1]. If that fails, the log should say why [m2]. {_END}"
)
_SUMMARY = "People asked for help with packages, drivers and the network, and others suggested what to try. " * 5
# The limits are checked and counted as always, but are never reached.
_SETTINGS = {
    "LOREBOT_QUESTIONS_PER_MINUTE": "100000",
    "LOREBOT_DAILY_TOKENS": "1000000000",
    "LOREBOT_DAILY_TOKENS_PER_PERSON": "1000000000",
    "LOREBOT_DAILY_TOKENS_PER_CHANNEL": "1000000000",
    "LOREBOT_HEALTH_PORT": "0",
}


def environment(**more: str) -> dict[str, str]:
    """Return an environment with default settings, whatever the caller's shell has."""
    ours = re.compile(r"(LOREBOT|OPENAI|SLACK|DISCORD|LANGCHAIN|LANGSMITH)_|.*_PROXY$|PYTHONDONTWRITE", re.I)
    inherited = {name: value for name, value in os.environ.items() if not ours.match(name)}
    return inherited | {"PYTHONPATH": str(ROOT)} | _SETTINGS | more


class SlowModel(ModelService):
    """Takes the same time over every call, then gives all of its reply at once. It never calls a tool."""

    def __init__(self) -> None:
        super().__init__()
        self.calls = 0
        self.answered_at = 0.0
        self.prompts: list[int] = []  # the characters of each request for an answer
        self.answer = lambda _: Reply(_ANSWER)
        self.utility = lambda _: Reply(json.dumps({"summary": _SUMMARY, "facts": [], "links": []}))

    async def handle(self, http):
        if http.method != "POST":
            return await super().handle(http)
        self.calls += 1
        self.answers.clear()  # there are thousands, and nothing reads them
        self.background.clear()
        due = time.perf_counter() + MODEL_SECONDS  # reading a long prompt is part of that time
        request = Request(http.path, await http.json())
        if answering := request.body["model"] == "answer":
            self.prompts.append(len(request.text))
        await asyncio.sleep(due - time.perf_counter())
        if answering:
            self.answered_at = time.perf_counter()
        if request.body.get("stream"):
            return await super().handle(http)
        choice = {"index": 0, "message": {"role": "assistant", "content": _whole(request)}, "finish_reason": "stop"}
        return web.json_response({"model": request.body["model"], "choices": [choice]})


def _whole(request: Request) -> str:
    """Return the reply for the other bots, which do not stream. LangChain gets one entity for each question."""
    if request.body["model"] == "answer":
        return _ANSWER
    _, extracting, last_line = request.text.rpartition("(for extraction):\nHuman:")
    return longest_word(last_line.removesuffix("Output:")) if extracting else _SUMMARY


class _Acknowledgements:
    """Stands in for the Slack double's set of them."""

    def __init__(self) -> None:
        self.due: dict[str, float] = {}
        self.seconds: list[float] = []

    def add(self, envelope_id: str) -> None:
        self.seconds.append(time.perf_counter() - self.due.pop(envelope_id))


class TimedSlack(Slack):
    """A Slack double that times answers. Its coroutines run on its own loop: start them with `run`."""

    def __init__(self, talk: Talk) -> None:
        super().__init__()
        self.acknowledged = _Acknowledgements()
        self.said: set[str] = set()
        self._asked: dict[str, asyncio.Future[float]] = {}
        self.channels |= {name: {"id": f"C0{name.upper()}", "name": name} for name in ROOMS}
        for line in talk.lines:
            self.users[line.user_id] = {"id": line.user_id, "team_id": TEAM, "profile": {"display_name": line.nick}}

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    async def say(self, line: Line, channel: str) -> None:
        await self._send(self.message(line, channel))

    async def mention(self, line: Line, channel: str, **fields: object) -> asyncio.Future[float]:
        """Mention the bot, and return a future of the time when its answer is complete and no longer streaming."""
        message = self.message(line, channel, f"<@{BOT}> ") | fields
        answered = self._asked[message["ts"]] = self.loop.create_future()
        await self._send(message | {"type": "app_mention"})
        await self._send(message)  # Slack tells of a mention twice
        return answered

    async def ask(self, line: Line, channel: str, **fields: object) -> float:
        """Mention the bot, and return the seconds until it has answered."""
        start = time.perf_counter()
        return await asyncio.wait_for(await self.mention(line, channel, **fields), PATIENCE) - start

    async def ask_in_private(self, line: Line, channel: str) -> float:
        """Send the bot a direct message, and return the seconds until its answer is complete."""
        answered = self._asked[channel] = self.loop.create_future()
        start = time.perf_counter()
        await self._send(self.message(line, channel) | {"user": ASKER, "channel_type": "im"})
        return await asyncio.wait_for(answered, PATIENCE) - start

    def message(self, line: Line, channel: str, prefix: str = "") -> dict:
        self.said.add(ts := self.ts())
        where = {"channel": self.channels[channel]["id"], "channel_type": "channel"}
        text = prefix + html.escape(line.text, quote=False)
        return {"type": "message", "ts": ts, "user": line.user_id, "text": text} | where

    async def _send(self, event: dict) -> None:
        id_ = self.ts()
        payload = {"type": "event_callback", "team_id": TEAM, "event": event, "event_id": f"Ev{id_}"}
        payload["authorizations"] = [{"team_id": TEAM, "user_id": BOT, "is_bot": True}]
        self.acknowledged.due[id_] = time.perf_counter()
        await self.sockets[-1].send_json({"envelope_id": id_, "type": "events_api", "payload": payload})

    def _method(self, method, args):
        result = super()._method(method, args)
        ts = result.get("ts") or args.get("ts")
        post = self.posts.get(ts)
        if post and _END in post.text and ts not in self.streaming:
            answered = self._asked.pop(post.thread or post.channel, None)
            if answered and not answered.done():
                answered.set_result(time.perf_counter())
        return result


@dataclass(eq=False, kw_only=True)
class Stage:
    slack: TimedSlack
    model: SlowModel
    process: subprocess.Popen
    database: Path
    started_at: float

    def ask(self, line: Line, channel: str) -> float:
        return self.slack.run(self.slack.ask(line, channel))

    def settle(self, seconds: float = 1) -> None:
        """Wait until the bot has been idle for a while."""
        for _ in range(int(PATIENCE / seconds)):
            before = self.processor_seconds()
            time.sleep(seconds)
            if self.processor_seconds() - before <= _IDLE_CORES * seconds:
                return
        raise SystemExit(f"The bot was still busy after {PATIENCE} s.")

    def processor_seconds(self) -> float:
        """Return the bot's CPU time so far, which other work on the machine affects less than wall time."""
        user, system = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self) -> float:
        """Return the bot's peak resident memory, as Linux counts it."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024 / 1e6


@contextmanager
def copied(database: Path) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        copy = shutil.copy(database, Path(folder, "lorebot.db"))
        with copy.open("rb") as written:
            os.fsync(written)  # or the bot's first commit would wait for all of it
        yield copy


@contextmanager
def staged(talk: Talk, command: Sequence[str], database: Path | None = None, **settings: str) -> Iterator[Stage]:
    """Start a bot, on a copy of a database. Its log is shown if the run fails, and its warnings in any case."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        slack, model = stack.enter_context(closing(TimedSlack(talk))), stack.enter_context(closing(SlowModel()))
        copy, log = stack.enter_context(copied(database)) if database else folder / "lorebot.db", folder / "log"
        env = environment(**slack.env(), **model.env(), LOREBOT_DATABASE=str(copy)) | settings
        output, start = stack.enter_context(log.open("w")), time.perf_counter()
        process = subprocess.Popen(command, env=env, cwd=folder, stdout=output, stderr=output)
        worth_showing = ""
        try:
            until(lambda: slack.sockets or process.poll() is not None, "the bot to connect", PATIENCE)
            if process.poll() is not None:
                raise SystemExit(f"`{' '.join(command)}` stopped at start-up.")
            yield Stage(
                slack=slack, model=model, process=process, database=Path(env["LOREBOT_DATABASE"]), started_at=start
            )
            worth_showing = "WARNING|ERROR"
        finally:
            process.terminate()
            process.wait()
            lines = [line for line in log.read_text().splitlines(True) if re.search(worth_showing, line, re.I)]
            sys.stderr.writelines(lines[-30:])
