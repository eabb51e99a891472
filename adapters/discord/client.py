"""Discord's events, handed to the inbox."""

import asyncio
import logging
from weakref import WeakValueDictionary

import discord

from adapters.discord import reading
from adapters.discord.commands import Commands
from adapters.discord.platform import DiscordPlatform
from bot.inbox import Inbox

log = logging.getLogger(__name__)


class Client(discord.Client):
    def __init__(self, inbox: Inbox, *, message_content: bool) -> None:
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=message_content),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,  # no text is kept outside the store, where erasure would miss it
            guild_ready_timeout=0.5,
        )
        self.platform = DiscordPlatform(self)
        self.online = asyncio.Event()
        self._inbox = inbox
        self._commands = Commands(self.platform, inbox)
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def setup_hook(self) -> None:
        try:
            await self._commands.tree.sync()
        except discord.HTTPException as error:
            log.warning("Slash commands were not registered (%s). They still work after a mention.", error.status)

    async def on_ready(self) -> None:
        self.online.set()

    async def on_resumed(self) -> None:
        self.online.set()

    async def on_disconnect(self) -> None:
        self.online.clear()

    async def on_message(self, message: discord.Message) -> None:
        if message.author.id != self.platform.own_id and reading.is_talk(message):
            async with self._in_order(message.channel.id):
                channel = message.channel
                known = (
                    await self.platform.channel(channel.id)
                    if isinstance(channel, discord.PartialMessageable)
                    else channel
                )
                await self._inbox.receive(self.platform, reading.incoming(message, known, self.platform.own_id))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.type == discord.InteractionType.component and interaction.data:
            await self._commands.pressed(interaction, str(interaction.data.get("custom_id")))

    def _in_order(self, channel_id: int) -> asyncio.Lock:
        """The library runs each event in a task of its own, where a later one could overtake."""
        return self._turns.setdefault(channel_id, asyncio.Lock())
