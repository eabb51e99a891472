"""Discord's part in `lorebot doctor --live`. It starts no session, so a running bot is undisturbed."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from adapters.discord import reading
from adapters.discord.connection import connect_for_replies
from adapters.discord.platform import DiscordPlatform, translated
from bot.config.settings import Settings
from bot.platform import LiveTarget


@asynccontextmanager
async def open_target(settings: Settings) -> AsyncIterator[LiveTarget]:
    async with connect_for_replies(settings) as connection:
        platform = connection.platform
        assert isinstance(platform, DiscordPlatform)
        with translated():  # `places` lists only what a gateway has sent
            servers = [await platform.servers.server(id_) for id_ in await platform.servers.joined()]
        yield LiveTarget(
            platform=platform,
            own_id=str(platform.own_id),
            places=[reading.locate(channel)[0] for server in servers for channel in server.text_channels],
            delete_upload=platform.delete,
            read_remedy="Grant the bot View Channel and Read Message History in the channel.",
            write_remedy="Grant the bot View Channel and Send Messages in the channel.",
            upload_remedy="Grant the bot Attach Files in the channel.",
        )
