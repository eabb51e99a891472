"""Servers whose events go to another process, or to none."""

import time
from contextlib import AsyncExitStack

import pytest

from adapters.discord import reading, shards
from adapters.discord.connection import connect, connect_for_replies
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.ingest.catch_up import CatchUp
from bot.platform import Address, PlatformError, Post
from lorebot.app import open_app
from tests.adapters.discord.scene import ME, Team
from tests.doubles.chat import eventually
from tests.doubles.discord import BOT, GUILD, MODERATORS, USERS, VIEW
from tests.doubles.shards import OTHER, Sharded, shard_of

on_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)


class ShardedTeam(Sharded, Team):
    """#general is in one server, and #random and #ideas are in the other."""


@pytest.fixture
def team(monkeypatch):
    monkeypatch.setattr(shards, "IDENTIFY_SECONDS", 0)
    server = ShardedTeam()
    yield server
    server.close()


@pytest.fixture
async def stack():
    async with AsyncExitStack() as opened:
        yield opened


async def started(stack, team, *, events=True, clock=(), **env):
    settings = Settings(**team.env(), DISCORD_SHARD_COUNT="2", **env)
    app = await stack.enter_async_context(open_app(settings, *clock))
    connection = await stack.enter_async_context(
        connect(settings, app.inbox) if events else connect_for_replies(settings)
    )
    stack.push_async_callback(app.wind_down)
    return app, connection


async def test_one_process_serves_all_shards_and_registers_its_commands_once(stack, team):
    _, connection = await started(stack, team)
    asked = [team.say(f"{ME} Hello.", at=at) for at in ("general", "random", "dm-ana")]
    await eventually(lambda: all(map(team.answers, asked)))
    assert team.greetings == [(0, 2), (1, 2)] and not connection.share
    assert [method for method, *_ in team.requests].count("PUT") == 1
    assert {place.name for place in await connection.platform.places()} == {"general", "random", "ideas"}


@pytest.mark.parametrize(
    ("database", "events"),
    [("sqlite", False), ("postgres", True)],
    ids=["worker", "other shard"],
    indirect=["database"],
)
async def test_a_server_that_is_not_heard_is_known_by_rest(stack, team, events):
    own = {"DISCORD_SHARDS": str(shard_of(GUILD))} if events else {}
    app, connection = await started(stack, team, events=events, **own)
    platform = connection.platform

    async def stored(name):
        place, _ = reading.locate(await platform.channel(int(team.channels[name]["id"])))
        return await app.services.store.channels.ensure(place)

    team.open_post("Older", "One.", deliver=False)
    post = team.open_post("Newer", "Two.", deliver=False)
    root = team.say(f"Ask <@&{MODERATORS}> in <#{team.channels['ideas']['id']}>.", at="random", deliver=False)
    thread = team.open_thread("Plans", "random", id=root, deliver=False)
    asked = team.say(f"{ME} Who?", at="Plans", deliver=False)
    random, ideas = await stored("Plans"), await stored("ideas")
    assert (random.name, random.kind, random.workspace) == ("random", "public", OTHER)
    assert [each.message.text for each in await platform.above(Address(random, asked, thread))] == [
        "Ask @mods in #ideas."
    ]
    assert [await platform.moderates(random, USERS[name]) for name in ("ana", "bo")] == [True, False]
    assert await platform.is_present(random, USERS["bo"])
    assert await platform.roles(random, USERS["ana"]) == {OTHER: {OTHER, MODERATORS}}

    for to in (Address(ideas, post), Address(ideas)):
        assert team.posts[await platform.post(to, Post("Noted."), part=0, draft=False)].channel == "Newer"

    team.outsiders.add((GUILD, USERS["bo"]))
    assert await platform.roles(await stored("dm-bo"), USERS["bo"]) == {OTHER: {OTHER}}
    assert [path for _, path, _ in team.requests].count(f"guilds/{OTHER}") == 1

    barred = [{"id": BOT, "type": 1, "allow": "0", "deny": str(VIEW)}]
    team.add_channel("design", 0, position=1, permission_overwrites=barred)
    team.open_thread("Sketches", "design", deliver=False)
    design = await stored("Sketches")
    assert (design.name, design.kind) == ("design", "private")
    with pytest.raises(PlatformError, match="no longer view"):
        await platform.is_present(design, USERS["bo"])
    assert (len(team.greetings), connection.has_events, await connection.is_ready()) == (events, events, True)


@on_postgres
async def test_a_range_reads_what_it_missed_though_another_stayed_up(stack, team):
    ahead = 0
    clock = [lambda: time.time() + ahead]

    async def serve(within, guild):
        app, connection = await started(within, team, clock=clock, DISCORD_SHARDS=str(shard_of(guild)))
        await (catch_up := CatchUp(app.services, app.inbox, connection)).keep_up()
        return catch_up

    staying = await serve(stack, GUILD)
    async with AsyncExitStack() as a_while:
        await serve(a_while, OTHER)
    missed = team.say(f"{ME} Hello?", at="random")
    ahead = 600
    await staying.keep_up()
    assert not team.answers(missed)
    await serve(stack, OTHER)
    await eventually(lambda: team.answers(missed))


@pytest.mark.parametrize(
    ("own", "count", "words"),
    [
        ("3-1", "8", "DISCORD_SHARDS is not valid: it must be one number such as 2, or a rising range"),
        ("0,2", "8", "DISCORD_SHARDS is not valid"),
        ("", "0", "DISCORD_SHARD_COUNT is not valid"),
        ("4-8", "8", "names shard 8, but DISCORD_SHARD_COUNT is 8"),
        ("0-3", "", "DISCORD_SHARD_COUNT is 1"),
        ("0-3", "8", "cannot share a SQLite file"),
    ],
)
def test_shards_that_cannot_be_served_are_refused(monkeypatch, own, count, words):
    monkeypatch.setenv("DISCORD_SHARDS", own)
    monkeypatch.setenv("DISCORD_SHARD_COUNT", count)
    with pytest.raises(OperatorError, match=words):
        shards.Shards.of(load_settings())
