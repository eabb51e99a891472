"""Discord's events, handed to the inbox."""

import asyncio
import logging
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from weakref import WeakSet, WeakValueDictionary

import discord

from adapters.discord import reading, registration
from adapters.discord.commands import Commands
from adapters.discord.platform import DiscordPlatform
from adapters.discord.shards import IdentifyLimiter
from adapters.discord.strangers import Strangers
from bot.ingest.event_buffer import EventBuffer
from bot.ingest.inbox import Inbox
from bot.messages import Incoming
from bot.platform import PlatformError
from memory_store.records import Place, ReactionChange, StoreError

log = logging.getLogger(__name__)

_FINISH_SECONDS = 1


class Client(discord.Client):
    """One shard. A process's later ones share the platform of its `first`.

    The library's `AutoShardedClient` closes for good when an intent is refused, and after a dropped connection
    it begins a new session where this one resumes, and so is told of the deletions that it missed.
    """

    def __init__(
        self, inbox: Inbox, shard: int = 0, count: int = 1, first: "Client | None" = None, proxy: str | None = None
    ) -> None:
        self._wanted = discord.Intents(guilds=True, messages=True, reactions=True, message_content=True)
        super().__init__(
            intents=self._wanted,
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,  # no text is kept outside the store, where erasure would miss it
            proxy=proxy,
            guild_ready_timeout=0.5,
            shard_id=shard if count > 1 else None,
            shard_count=count if count > 1 else None,
        )
        self.platform: DiscordPlatform = first.platform if first else DiscordPlatform(self)
        self.platform.servers.shards.append(self)
        self._strangers: Strangers = (
            first._strangers if first else Strangers(self, self.platform.servers, inbox.channels.gate)
        )
        self.platform.servers.serves = self._strangers.serves
        self._identify_limiter: IdentifyLimiter = first._identify_limiter if first else IdentifyLimiter()
        self.online = asyncio.Event()
        self.event_buffer = EventBuffer(partial(inbox.sessions.update, [self.platform.name]))
        self._drops = 0
        self._inbox = inbox
        self._commands = Commands(self, self.platform, inbox, self._strangers)
        self.tree = self._commands.tree  # where the library's own bots keep it, and tools look for it
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._storing: WeakSet[asyncio.Task[object]] = WeakSet()
        self._registering: asyncio.Task[None] | None = None

    async def finish_events(self) -> None:
        """Wait briefly for the events that are being stored, since the store closes next."""
        if running := [task for task in self._storing if not task.done()]:
            for task in (await asyncio.wait(running, timeout=_FINISH_SECONDS))[1]:
                task.cancel()

    def do_without_content(self) -> None:
        """Drop the message content intent, from the next connection on."""
        self._wanted.message_content = False

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        await super().before_identify_hook(shard_id, initial=initial)
        if self.shard_count:
            await self._identify_limiter.wait()

    async def setup_hook(self) -> None:
        if self.shard_id:  # the commands are the application's, so shard 0 registers them for all
            return
        await registration.register_if_new(self.tree)
        self._registering = asyncio.create_task(registration.register_translated(self.tree, self.online))

    async def close(self) -> None:
        if self._registering:
            self._registering.cancel()
        await super().close()

    async def on_ready(self) -> None:
        drops = self._drops
        await self.event_buffer.store(partial(self._inbox.connected, self.platform, str(self.platform.own_id)))
        if drops == self._drops:  # the connection may have dropped again meanwhile
            self.online.set()

    async def on_resumed(self) -> None:
        self.online.set()

    async def on_disconnect(self) -> None:
        self._drops += 1
        self.online.clear()

    async def on_message(self, message: discord.Message) -> None:
        async def receive() -> None:
            if not await self._admits(message):
                return
            incoming = await self._incoming(message)
            if incoming.addressed:
                self.platform.addressed_in(message.channel)
            await self._inbox.receive(self.platform, incoming)

        async def report(error: StoreError) -> None:
            self._inbox.delayed(self.platform, await self._incoming(message), error)

        if self._is_others_talk(message):
            if isinstance(failure := self.event_buffer.failure, StoreError):  # it may wait behind another message
                self._inbox.start(report(failure))
            await self._in_order(message.channel.id, receive)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        async def revise() -> None:
            if await self._admits(event.message):
                await self._inbox.receive_edit(self.platform, await self._incoming(event.message))

        if self._is_others_talk(event.message):
            await self._in_order(event.channel_id, revise)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._deleted(event.guild_id, event.channel_id, {event.message_id})

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._deleted(event.guild_id, event.channel_id, event.message_ids)

    async def on_raw_reaction_add(self, event: discord.RawReactionActionEvent) -> None:
        emoji, added = reading.emoji_of(event.emoji), event.event_type == "REACTION_ADD"
        change = ReactionChange(
            message_id=str(event.message_id), emoji=emoji, person_id=str(event.user_id), added=added
        )
        await self._reacted(event.guild_id, event.channel_id, change)

    on_raw_reaction_remove = on_raw_reaction_add

    async def on_raw_reaction_clear_emoji(self, event: discord.RawReactionClearEmojiEvent) -> None:
        change = ReactionChange(message_id=str(event.message_id), emoji=reading.emoji_of(event.emoji))
        await self._reacted(event.guild_id, event.channel_id, change)

    async def on_raw_reaction_clear(self, event: discord.RawReactionClearEvent) -> None:
        await self._reacted(event.guild_id, event.channel_id, ReactionChange(message_id=str(event.message_id)))

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        async def erase() -> None:
            await self._inbox.channel_deleted(reading.place_of(event.guild_id, event.thread_id))  # if it was private
            parent = reading.place_of(event.guild_id, event.parent_id)
            await self._inbox.thread_deleted(parent, str(event.thread_id))
            if isinstance(self.get_channel(event.parent_id), discord.ForumChannel):
                await self._inbox.deleted(parent, [str(event.thread_id)])  # a post's first message is within it

        await self._in_order(event.thread_id, erase)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        place = reading.place_of(channel.guild.id, channel.id)
        await self._in_order(channel.id, partial(self._inbox.channel_deleted, place))

    async def on_guild_channel_update(self, _: object, channel: discord.abc.GuildChannel) -> None:
        await self._in_order(channel.id, partial(self._inbox.channels.described, reading.locate(channel)[0]))
        await self._access_changed(channel.guild.id)

    async def on_guild_role_update(self, _: object, role: discord.Role) -> None:
        await self._access_changed(role.guild.id)
        for channel in role.guild.channels if role.is_default() else ():
            await self._in_order(channel.id, partial(self._inbox.channels.described, reading.locate(channel)[0]))

    async def on_guild_role_delete(self, role: discord.Role) -> None:
        await self._access_changed(role.guild.id)

    async def on_raw_thread_member_remove(self, event: discord.RawThreadMembersUpdate) -> None:
        await self._access_changed(event.guild_id)

    async def on_guild_available(self, guild: discord.Guild) -> None:
        if self.online.is_set():  # it is late, or back from an outage, so catching up has left it out
            self._inbox.sessions.update([self.platform.name])
        await self._installed(guild.id, present=True)

    async def on_guild_join(self, guild: discord.Guild) -> None:
        self._strangers.outdate()
        await self._installed(guild.id, present=True)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        await self._installed(guild.id, present=False)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        kinds = (discord.InteractionType.component, discord.InteractionType.modal_submit)
        if interaction.type in kinds and interaction.data and await self._commands.admits(interaction):
            await self._commands.pressed(interaction, str(interaction.data.get("custom_id")))

    async def on_error(self, event: str, /, *args: object, **kwargs: object) -> None:
        if isinstance(error := sys.exception(), PlatformError | StoreError):
            log.warning("An event (%s) was not handled. %s", event, error)
        else:
            await super().on_error(event, *args, **kwargs)

    async def _access_changed(self, guild_id: int) -> None:
        await self._if_served(guild_id, partial(self._inbox.channels.access_changed, self.platform))

    async def _installed(self, guild_id: int, *, present: bool) -> None:
        record = partial(self._inbox.channels.installed, self.platform, str(guild_id), present=present)
        if present:
            await self._if_served(guild_id, record)
        elif not self._strangers.has_refused(guild_id):  # Discord no longer says who is in it
            await self._in_order(guild_id, record)

    async def _if_served(self, guild_id: int, handle: Callable[[], Awaitable[object]]) -> None:
        async def checked() -> None:
            if await self._strangers.serves(guild_id):
                await handle()

        await self._in_order(guild_id, checked)

    async def _admits(self, message: discord.Message) -> bool:
        guild_id = message.guild.id if message.guild else getattr(message.channel, "guild_id", None)
        return await self._strangers.admits(guild_id, message.channel.id, message.author.id)

    def _is_others_talk(self, message: discord.Message) -> bool:
        return message.author.id != self.platform.own_id and reading.is_talk(message)

    async def _incoming(self, message: discord.Message) -> Incoming:
        channel = message.channel
        known = await self.platform.channel(channel.id) if isinstance(channel, discord.PartialMessageable) else channel
        return reading.incoming(message, known, self.platform.own_id)

    async def _place(self, guild_id: int | None, channel_id: int) -> Place:
        channel = await self.platform.channel(channel_id) if guild_id else None
        return reading.locate(channel)[0] if channel else reading.place_of(None, channel_id)

    async def _reacted(self, guild_id: int | None, channel_id: int, change: ReactionChange) -> None:
        async def record() -> None:
            await self._inbox.reacted(await self._place(guild_id, channel_id), change)

        await self._in_order(channel_id, record)

    async def _deleted(self, guild_id: int | None, channel_id: int, message_ids: set[int]) -> None:
        async def erase() -> None:
            await self._inbox.deleted(await self._place(guild_id, channel_id), list(map(str, message_ids)))

        await self._in_order(channel_id, erase)

    async def _in_order(self, where: int, handle: Callable[[], Awaitable[object]]) -> None:
        """Handle a channel's events in order. The library runs each in its own task, so they could overtake."""
        if task := asyncio.current_task():
            self._storing.add(task)
        await self.event_buffer.store(handle, self._turns.setdefault(where, asyncio.Lock()))
