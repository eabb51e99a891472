import logging

import discord
import pytest
from discord.gateway import DiscordWebSocket
from discord.http import Route

from adapters.discord.platform import DiscordPlatform
from tests.adapters.discord.scene import Bot, Team


@pytest.fixture(autouse=True)
def library_options(monkeypatch):
    """Takes out the library's pauses. A test may add options before the bot starts."""
    options, construct = {"guild_ready_timeout": 0.01}, discord.Client.__init__

    async def at_once(*_, **__):
        pass

    monkeypatch.setattr(discord.Client, "__init__", lambda self, **given: construct(self, **given | options))
    monkeypatch.setattr(discord.Client, "before_identify_hook", at_once)
    monkeypatch.setattr(Route, "BASE", Route.BASE)  # so that both are put back
    monkeypatch.setattr(DiscordWebSocket, "DEFAULT_GATEWAY", DiscordWebSocket.DEFAULT_GATEWAY)
    return options


@pytest.fixture
def quick_drafts(monkeypatch):
    monkeypatch.setattr(DiscordPlatform, "draft_interval", 0.02)


@pytest.fixture
def team():
    server = Team()
    yield server
    server.close()


@pytest.fixture
async def offline_bot(team, model, caplog):
    bot = Bot(team, model)
    yield bot
    await bot.stop()
    # The library logs what a handler raises, and goes on.
    assert [r.exc_info[1] for r in caplog.get_records("call") if r.exc_info and r.levelno >= logging.ERROR] == []


@pytest.fixture
async def bot(offline_bot):
    return await offline_bot.start()


@pytest.fixture
async def listening(bot):
    """The bot, remembering #general."""
    await bot.command("/memory resume")
    return bot
