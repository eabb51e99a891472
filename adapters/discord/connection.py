"""Checking the token, and staying connected to Discord."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import discord
import yarl
from discord.backoff import ExponentialBackoff
from discord.gateway import DiscordWebSocket
from discord.http import Route

from adapters.discord.client import Client
from bot.errors import OperatorError
from bot.inbox import Inbox
from bot.platform import Connection
from bot.settings import Settings

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 30.0  # seconds between two attempts to reconnect
BAD_TOKEN = "Discord refused DISCORD_TOKEN. Reset the token on your application's Bot page, and copy it into .env."
NO_INTENT = (
    "Discord's Message Content intent is off, so only mentions and direct messages are remembered. "
    "Turn it on under Privileged Gateway Intents, on your application's Bot page."
)
PERMISSIONS = discord.Permissions(
    view_channel=True, send_messages=True, send_messages_in_threads=True, read_message_history=True, attach_files=True
)


class _BriefBackoff(ExponentialBackoff[Any]):
    """The library's own pauses grow to 17 minutes, for which the bot would stay deaf after an outage."""

    def delay(self) -> Any:
        return min(super().delay(), _LONGEST_PAUSE)


@asynccontextmanager
async def connect(settings: Settings, inbox: Inbox) -> AsyncIterator[Connection]:
    # The library has no other way to be pointed elsewhere.
    Route.BASE = settings.discord_api_url
    DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(settings.discord_gateway_url)
    vars(discord.client)["ExponentialBackoff"] = _BriefBackoff
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    logging.getLogger("discord.client").addFilter(_without_traceback)
    token = settings.discord_token.get_secret_value() if settings.discord_token else ""
    async with Client(inbox) as client:
        try:
            await client.login(token)
        except discord.LoginFailure:
            raise OperatorError(BAD_TOKEN) from None
        except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
            raise unreachable(error, "DISCORD_API_URL") from None
        gateway, online = asyncio.create_task(_stay_connected(client)), asyncio.create_task(client.online.wait())
        try:
            await asyncio.wait([gateway, online], return_when=asyncio.FIRST_COMPLETED)
            if gateway.done():
                gateway.result()
            invitation = discord.utils.oauth_url(client.application_id or 0, permissions=PERMISSIONS)
            log.info("Connected to Discord. To add the bot to a server, open %s", invitation)

            async def is_ready() -> bool:
                return client.online.is_set() and not client.backlog.is_behind

            yield Connection(client.platform, is_ready, gateway)
        finally:
            await client.close()
            for task in (gateway, online):
                task.cancel()
            await asyncio.gather(gateway, online, return_exceptions=True)


async def _stay_connected(client: Client) -> None:
    """The library reconnects by itself, and gives up only on what the operator must mend."""
    try:
        try:
            await client.connect()
        except discord.PrivilegedIntentsRequired:
            log.warning(NO_INTENT)
            client.do_without_content()
            await client.connect()
    except discord.ConnectionClosed as error:
        raise OperatorError(
            BAD_TOKEN if error.code == 4004 else f"Discord closed the connection: {error.code}."
        ) from None
    except AttributeError as error:
        if client.ws is not None:
            raise
        # When its very first connection fails, the library trips over the session that it means to resume.
        raise unreachable(error.__context__ or error, "DISCORD_GATEWAY_URL") from None


def _without_traceback(record: logging.LogRecord) -> bool:
    """The library logs one for each attempt to reconnect, though a network that is down is no bug."""
    if record.exc_info and str(record.msg).startswith("Attempting a reconnect"):
        record.msg = f"The connection to Discord failed ({type(record.exc_info[1]).__name__}). {record.msg}"
        record.exc_info = None
    return True


def unreachable(error: BaseException, setting: str) -> OperatorError:
    return OperatorError(f"Cannot reach Discord ({type(error).__name__}). Check the network, and {setting} if set.")
