"""The fault scenarios. Each injects a fault into a bot under load, ends it, and returns a description."""

import asyncio
import resource
import sqlite3
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from random import Random

from aiohttp import web

from benchmarks.faults.load import reply_to
from benchmarks.faults.rig import Bot, Rig
from tests.doubles.discord import response
from tests.doubles.server import Server

_FOR_EVER = 3600


def _under_load(rig: Rig, *, piped: bool = True) -> Bot:
    bot = rig.start(piped=piped)
    rig.begin()
    time.sleep(5)
    return bot


def _pass_on(request: web.Request, handle: Callable) -> object:
    return handle(request)


def kills(rig: Rig, chance: Random, count: int = 200) -> str:
    """Kill and restart the bot repeatedly. One kill in five is timed from the launch, to hit the start-up."""
    bot, interrupted = _under_load(rig), 0
    for _ in range(count):
        if chance.random() > 0.2:
            bot.wait_until_serving()
        time.sleep(chance.uniform(0, 3))
        bot.kill()
        rig.check_acknowledged()
        with rig.database.as_left() as database:
            interrupted += bool(database.open_questions())
        bot = rig.start()
    bot.wait_until_serving()
    return f"{count} kills, {interrupted} with questions open"


def few_kills(rig: Rig, chance: Random) -> str:
    return kills(rig, chance, 15)


def sockets(rig: Rig, chance: Random) -> str:
    """Reset connections, and drop the response of one in ten Slack and Discord calls after it takes effect."""
    _under_load(rig)
    done = Counter[str]()

    async def lose_some(request: web.Request, handle: Callable) -> web.StreamResponse:
        answer = await handle(request)
        if request.path.startswith("/api") and request.transport and chance.random() < 0.1:
            done["lost"] += 1
            request.transport.abort()
        return answer

    rig.slack.gate = rig.discord.gate = lose_some
    for _ in range(30):
        time.sleep(chance.uniform(0, 4))
        server = chance.choice([rig.slack, rig.discord, rig.model])
        if server is rig.discord and server.socket and chance.random() < 0.3:
            server.end_session()
        else:
            server.cut()
    rig.slack.gate = rig.discord.gate = _pass_on
    return f"30 resets, {done['lost']} responses lost"


def _rate_limit(rig: Rig, chance: Random, server: Server, refusal: Callable[[], web.Response]) -> str:
    """Refuse half of the calls for 30 seconds, and then all of them for a minute."""
    _under_load(rig)
    share, refused = 0.5, 0

    async def limit(request: web.Request, handle: Callable) -> web.StreamResponse:
        nonlocal refused
        if "Upgrade" in request.headers or chance.random() >= share:
            return await handle(request)
        refused += 1
        return refusal()

    server.gate = limit
    time.sleep(30)
    share = 1
    time.sleep(60)
    server.gate = _pass_on
    return f"{refused} calls refused"


def slack_429(rig: Rig, chance: Random) -> str:
    body = {"ok": False, "error": "ratelimited"}
    return _rate_limit(rig, chance, rig.slack, lambda: response(body, 429, **{"Retry-After": "1"}))


def discord_429(rig: Rig, chance: Random) -> str:
    body = {"message": "You are being rate limited.", "retry_after": 1, "global": False}
    return _rate_limit(rig, chance, rig.discord, lambda: response(body, 429, Via="1.1 google"))


def model_429(rig: Rig, chance: Random) -> str:
    body = {"error": {"message": "Rate limit reached", "code": "rate_limit_exceeded"}}
    return _rate_limit(rig, chance, rig.model, lambda: response(body, 429, **{"Retry-After": "1"}))


def model_hangs(rig: Rig, chance: Random) -> str:
    """Hang every model call for a minute: half of the answers in mid-stream, the rest before the first byte."""
    _under_load(rig)
    hung = 0

    async def hang(request: web.Request, handle: Callable) -> web.StreamResponse:
        nonlocal hung
        hung += 1
        if (await request.json())["model"] != "answer" or chance.random() < 0.5:
            await asyncio.sleep(_FOR_EVER)
        return await handle(request)

    rig.model.gate, rig.model.answer = hang, lambda request: replace(reply_to(request), pause=_FOR_EVER)
    time.sleep(60)
    rig.model.gate, rig.model.answer = _pass_on, reply_to
    return f"{hung} calls in 60 s"


def model_down(rig: Rig, _: Random) -> str:
    _under_load(rig)
    with rig.model.down():
        time.sleep(60)
    return "60 s"


def platforms_down(rig: Rig, _: Random) -> str:
    """Take Slack and Discord down for longer than a question's retries last."""
    _under_load(rig)
    with rig.slack.down(), rig.discord.down():
        time.sleep(90)
    return "90 s"


def _fill_disk(rig: Rig, bot: Bot) -> None:
    """Simulate a full disk by RLIMIT_FSIZE. First the write-ahead log may grow a little, then no write succeeds."""
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    room = rig.database.path.with_name(f"{rig.database.path.name}-wal").stat().st_size + 50_000
    resource.prlimit(bot.process.pid, resource.RLIMIT_FSIZE, (room, hard))
    time.sleep(10)
    resource.prlimit(bot.process.pid, resource.RLIMIT_FSIZE, (0, hard))


def disk_full(rig: Rig, _: Random, *, piped: bool = True) -> str:
    bot = _under_load(rig, piped=piped)
    _fill_disk(rig, bot)
    rig.load.delete_oldest()
    time.sleep(80)
    resource.prlimit(bot.process.pid, resource.RLIMIT_FSIZE, resource.getrlimit(resource.RLIMIT_FSIZE))
    return "90 s"


def disk_and_log_full(rig: Rig, chance: Random) -> str:
    """Fill the disk while the log is a file on it."""
    return disk_full(rig, chance, piped=False)


def disk_full_then_kill(rig: Rig, _: Random) -> str:
    bot = _under_load(rig)
    _fill_disk(rig, bot)
    time.sleep(50)
    bot.kill()
    rig.check_acknowledged()
    rig.start().wait_until_serving()
    return "60 s"


def locked(rig: Rig, _: Random) -> str:
    """Hold the write lock from another connection, for three times as long as a write waits."""
    _under_load(rig)
    with closing(sqlite3.connect(rig.database.path, timeout=30)) as db:
        db.execute("BEGIN EXCLUSIVE")
        rig.load.delete_oldest()
        time.sleep(95)
    return "95 s"


SCENARIOS: dict[str, Callable[[Rig, Random], str]] = {
    scenario.__name__.replace("_", "-"): scenario
    for scenario in (
        kills,
        few_kills,
        sockets,
        slack_429,
        discord_429,
        model_429,
        model_hangs,
        model_down,
        platforms_down,
        disk_full,
        disk_and_log_full,
        disk_full_then_kill,
        locked,
    )
}
