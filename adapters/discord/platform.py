"""The `Platform` implementation for Discord."""

import asyncio
import io
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import aiohttp
import discord
from discord.http import handle_message_parameters

from adapters.discord import reading, writing
from adapters.discord.changes import changes
from adapters.discord.rights import Rights
from adapters.discord.servers import Servers
from bot.config.channel_settings import ChannelSettings
from bot.messages import Button, CommandReply, File, Incoming
from bot.platform import Address, Deleted, MessageLink, Pace, PlatformError, Post, Versions
from bot.translation import tr
from memory_store.chat.stored_ids import StoredId
from memory_store.records import Channel, Place

_THREAD_LIMIT = 200
_CHAIN_LIMIT = 10
_TYPING_SECONDS = 1
_MAY_NOT_REPLY = 160002  # a reply needs the Read Message History permission
_MAY_NOT_EMBED = (50006, 50013)  # without the Embed Links permission, a post is empty or is refused
_SHORTEST_THREAD_LIFE = timedelta(hours=1)
_LINK = re.compile(r"discord(?:app)?\.com/channels/(?:\d{1,20}|@me)/(\d{1,20})(?:/(\d{1,20}))?")


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except discord.HTTPException as error:
        permanent = error.status < 500 and error.status != 429
        raise PlatformError(f"Discord answered {error.status}: {error.text[:120]}", permanent=permanent) from None
    except (aiohttp.ClientError, OSError) as error:
        raise PlatformError(f"Cannot reach Discord: {type(error).__name__}", permanent=False) from None


def _cause(to: Address) -> str | None:
    """Return the id from which a post's nonce is derived."""
    return to.scheduled_run.key if to.scheduled_run else to.message_id


class DiscordPlatform:
    name = "discord"
    draft_interval = 1.2
    invited_by_membership = False  # a bot sees most of a server from the moment that it is added
    is_operator = False
    replies_in_private = False  # a typed command is answered in its channel
    is_chat_service = True
    has_buttons = True

    def __init__(self, client: discord.Client) -> None:
        self.client = client
        self.servers = Servers(client)
        self._rights = Rights(self.servers)
        self._asked_in: dict[int, int] = {}  # by forum, the post in which the bot was last addressed
        self.locales: dict[str, str] = {}  # by person. Only an interaction tells theirs
        self._typing: dict[int, asyncio.Task[None]] = {}

    @property
    def own_id(self) -> int:
        return self.client.user.id if self.client.user else 0

    async def channel(self, channel_id: int) -> reading.AnyChannel:
        with translated():
            return await self.servers.channel(channel_id)

    def addressed_in(self, channel: object) -> None:
        if isinstance(channel, discord.Thread) and isinstance(channel.parent, discord.ForumChannel):
            self._asked_in[channel.parent_id] = channel.id

    def layout(self, markdown: str, notices: Sequence[str] = (), *, draft: bool) -> list[Post]:
        return writing.posts(markdown, notices)  # the client's `allowed_mentions` prevents pings

    async def signal(self, to: Address, activity: str | None) -> bool:
        """Show the typing indicator, waiting only briefly: the library retries a failure for half a minute."""
        target = await self._target(to)
        if target.id not in self._typing:
            self._typing[target.id] = asyncio.create_task(self._type_in(target))
        await asyncio.wait([self._typing[target.id]], timeout=_TYPING_SECONDS)
        return activity is None

    async def post(self, to: Address, post: Post, *, part: int, draft: bool) -> str:
        target = await self._target(to)
        with translated():
            if to.message_id is None:
                return str((await target.send(post.text, suppress_embeds=True)).id)
            content, allowed = writing.notifying(post.text, to.notify_id, is_role=to.notifies_role)
            try:
                sent = await self._reply(
                    to,
                    content=content,
                    embeds=writing.embeds_of(post),
                    suppress_embeds=not post.notices,
                    allowed_mentions=allowed,
                    # A later part may have been deleted, and its nonce would then return the deleted post.
                    nonce=_cause(to) if part == 0 else None,
                )
            except discord.HTTPException as error:
                if not (post.notices and error.code in _MAY_NOT_EMBED):
                    raise
                return await self.post(to, writing.without_embed(post), part=part, draft=draft)
        # The nonce matched the post of an earlier attempt, or the embed was dropped.
        if sent.content != content.strip() or (post.notices and not sent.embeds):
            await self.edit(to, str(sent.id), post, draft=draft)
        return str(sent.id)

    async def edit(self, to: Address, post_id: str, post: Post, *, draft: bool) -> None:
        content, _ = writing.notifying(post.text, to.notify_id, is_role=to.notifies_role)
        target, flags = await self._target(to), discord.MessageFlags(suppress_embeds=not post.notices)
        # The library sets flags only on a message that it has fetched.
        changes = handle_message_parameters(
            content, embeds=writing.embeds_of(post), flags=flags, allowed_mentions=discord.AllowedMentions.none()
        )
        with translated(), changes as parameters:
            try:
                edited = await self.client.http.edit_message(target.id, int(post_id), params=parameters)
                if edited.get("embeds") or not post.notices:
                    return
            except discord.HTTPException as error:
                if not (post.notices and error.code in _MAY_NOT_EMBED):
                    raise
        await self.edit(to, post_id, writing.without_embed(post), draft=draft)

    async def add_buttons(self, to: Address, post_id: str, post: Post, buttons: Sequence[Button]) -> None:
        with translated():
            message = (await self._target(to)).get_partial_message(int(post_id))
            await message.edit(view=writing.view_of(buttons, writing.ANYBODY))

    async def delete(self, to: Address, post_id: str) -> None:
        with translated(), suppress(discord.NotFound):
            await (await self._target(to)).get_partial_message(int(post_id)).delete()

    async def upload(self, to: Address, file: File) -> str:
        with translated():
            return str((await self._reply(to, file=discord.File(io.BytesIO(file.content), file.name))).id)

    async def download(self, to: Address, file_id: str) -> bytes:
        """Download an attachment. Its URL expires, so the message is fetched for a fresh one."""
        with translated():
            message = await (await self._target(to)).fetch_message(int(to.message_id or 0))
            if attachment := discord.utils.get(reading.files_of(message), id=int(file_id)):
                return await attachment.read()
        raise PlatformError("Discord no longer has the file", permanent=True)

    async def find_posts(self, to: Address) -> Sequence[str]:
        asked = int(to.message_id or 0)
        after = datetime.fromtimestamp(to.scheduled_run.since, UTC) if to.scheduled_run else discord.Object(asked)
        with translated():
            later = [message async for message in (await self._target(to)).history(after=after, limit=500)]
        own = (message for message in later if message.author.id == self.own_id and not message.flags.silent)
        return [str(message.id) for message in own if message.reference and message.reference.message_id == asked]

    async def has_posted(self, channel: Channel, words: str, since: float) -> bool:
        with translated():
            later = (await self._target(Address(channel))).history(after=datetime.fromtimestamp(since, UTC), limit=500)
            return any([each.author.id == self.own_id and words in each.content async for each in later])

    async def respond(self, to: Address, reply: CommandReply) -> None:
        """Reply to a typed command, by DM if confidential: only slash commands have private replies."""
        target, person_id = await self._target(to), to.person_id or ""
        is_unasked = reply.unasked
        with translated():
            if reply.confidential and to.channel.kind != "direct":
                try:
                    direct = await self.client.create_dm(discord.Object(person_id))
                    for message in writing.messages_for(reply, f"{person_id}@{target.id}"):
                        await direct.send(**message)
                    reply = CommandReply(tr("I have answered in a direct message."))
                except discord.Forbidden:
                    reply = CommandReply(
                        tr(
                            "That reply is for you alone, and I cannot write to you directly. "
                            "Use the slash command instead."
                        )
                    )
                if is_unasked:
                    return
            for message in writing.messages_for(reply, person_id):
                await self._reply(to, **message)

    async def above(self, to: Address) -> Sequence[Incoming]:
        target, asked = await self._target(to), discord.Object(to.message_id) if to.message_id else None
        channel = await self.channel(target.id)
        found: list[tuple[discord.Message, reading.AnyChannel]] = []
        with translated():
            if isinstance(channel, discord.Thread):
                found += [(message, channel) async for message in target.history(before=asked, limit=_THREAD_LIMIT)]
                if not channel.is_private() and isinstance(channel.parent, discord.TextChannel):
                    with suppress(discord.NotFound):  # a thread has the id of the message that started it
                        found.append((await channel.parent.fetch_message(channel.id), channel.parent))
            else:
                with suppress(discord.NotFound):
                    parent = int(to.reply_to or 0)
                    while parent and len(found) < _CHAIN_LIMIT:
                        found.append((message := await target.fetch_message(parent), channel))
                        replies = message.reference and message.type == discord.MessageType.reply
                        parent = (message.reference.message_id or 0) if replies and message.reference else 0
        others = [(message, where) for message, where in reversed(found) if message.author.id != self.own_id]
        return [reading.incoming(message, where, self.own_id) for message, where in others if reading.is_talk(message)]

    async def history(self, place: Place, since: float, *, older_threads: bool = True) -> AsyncIterator[Incoming]:
        earliest = datetime.fromtimestamp(max(since, discord.utils.DISCORD_EPOCH / 1000), UTC)
        start = discord.utils.time_snowflake(earliest)
        channel = await self.channel(int(place.id))
        with translated():
            for where in [channel, *await _threads(channel, start)]:
                latest = getattr(where, "last_message_id", None)
                if isinstance(where, discord.abc.Messageable) and (latest is None or latest > start):
                    async for message in where.history(after=discord.Object(start), limit=None):
                        is_unreadable_edit = message.edited_at and reading.is_blank(message)
                        if reading.is_talk(message) and message.author.id != self.own_id and not is_unreadable_edit:
                            yield reading.incoming(message, where, self.own_id)

    async def changes(self, place: Place, stored: Sequence[StoredId], pace: Pace) -> AsyncIterator[Incoming | Deleted]:
        with translated():
            async for change in changes(self.servers, place, stored, pace, self.own_id):
                yield change

    async def describe(self, place: Place) -> Place:
        where = await self.channel(int(place.id))
        if not isinstance(where, discord.abc.PrivateChannel) and where.guild.unavailable:
            raise PlatformError("The Discord server is unavailable", permanent=False)
        return reading.locate(where)[0]

    async def places(self) -> Sequence[Place]:
        """List the channels on this process's shards. Discord does not list a bot's direct messages."""
        readable: list[Place] = []
        for guild in [each for each in self.servers.heard if await self.servers.serves(each.id)]:
            channels: list[discord.abc.GuildChannel | discord.Thread] = [*guild.channels, *guild.threads]
            for channel in channels:
                holds_talk = isinstance(channel, discord.abc.Messageable | discord.ForumChannel)
                if holds_talk and guild.me and channel.permissions_for(guild.me).read_message_history:
                    readable.append(reading.locate(channel)[0])
        return list(dict.fromkeys(readable))

    async def is_present(self, channel: Channel, person_id: str) -> bool:
        where = await self.channel(int(channel.external_id))
        if isinstance(where, discord.abc.PrivateChannel):
            return True
        if where.guild.unavailable:  # its roles are unknown, so nobody would seem to have any rights
            raise PlatformError("The Discord server is unavailable", permanent=False)
        if not where.permissions_for(where.guild.me).view_channel:
            raise PlatformError("The bot may no longer view the Discord channel", permanent=True)
        with translated(), suppress(discord.NotFound):
            rights = where.permissions_for(await where.guild.fetch_member(int(person_id)))
            if isinstance(where, discord.Thread) and where.is_private() and not rights.manage_threads:
                await where.fetch_member(int(person_id))
            return rights.view_channel
        return False

    async def roles(self, channel: Channel, person_id: str) -> dict[str, set[str]]:
        with translated():
            ids = await self.servers.joined() if channel.workspace == reading.DIRECT else [int(channel.workspace)]
            return await self.servers.roles(ids, int(person_id))

    async def readable(self, person_id: str, channels: Sequence[Channel], version: float) -> set[int]:
        return await self._rights.readable(int(person_id), channels, version)

    async def all_can_read(self, here: Channel, there: Channel, versions: Versions) -> bool:
        """Only a public channel counts, since without the members intent a channel's readers cannot be listed."""
        return there.kind == "public"

    def links_in(self, text: str) -> list[MessageLink]:
        """A link to a thread or a forum post stands for its first message, which has the same id."""
        return [MessageLink(message or thread) for thread, message in _LINK.findall(text)]

    async def guests_in(self, channel: Channel, versions: Versions) -> set[str]:
        return set()

    async def locale(self, channel: Channel, person_id: str) -> str | None:
        if known := self.locales.get(person_id):
            return known
        if ChannelSettings.of(channel).language:  # which says more than the server's
            return None
        server = self.client.get_guild(int(channel.workspace)) if channel.workspace.isdecimal() else None
        is_chosen = server and server.preferred_locale != discord.Locale.american_english  # which is the default
        return server.preferred_locale.value if server and is_chosen else None

    async def is_guest(self, person_id: str) -> bool:
        return False  # a channel is public only if every member of the server can read it

    async def moderates(self, channel: Channel, person_id: str) -> bool:
        where = await self.channel(int(channel.external_id))
        if isinstance(where, discord.abc.PrivateChannel):
            return False
        with translated(), suppress(discord.NotFound):
            # Without the members intent, a cached member's roles would be stale.
            return where.permissions_for(await where.guild.fetch_member(int(person_id))).manage_messages
        return False

    async def administers(self, workspace: str, person_id: str) -> bool:
        with translated(), suppress(discord.NotFound):
            server = await self.servers.server(int(workspace))
            return (await server.fetch_member(int(person_id))).guild_permissions.manage_guild
        return False

    async def _target(self, to: Address) -> discord.PartialMessageable:
        guild_id = None if to.channel.workspace == reading.DIRECT else int(to.channel.workspace)
        target = int(to.thread or to.channel.external_id)
        with translated():
            in_forum = guild_id and not to.thread and await self.servers.is_forum(target)
        if in_forum:  # it takes no messages itself. A message outside any thread opens a post, which has its id
            target = int(to.message_id or self._asked_in.get(target) or _liveliest(await self.channel(target)))
        return self.client.get_partial_messageable(target, guild_id=guild_id)

    async def _reply(self, to: Address, **message: Any) -> discord.Message:
        target = await self._target(to)
        reference = target.get_partial_message(int(to.message_id or 0)).to_reference(fail_if_not_exists=False)
        try:
            return await target.send(reference=reference, **message)
        except discord.HTTPException as error:
            if error.code != _MAY_NOT_REPLY:
                raise
        if file := message.get("file"):
            file.reset()
        return await target.send(**message)

    async def _type_in(self, target: discord.PartialMessageable) -> None:
        try:
            with suppress(PlatformError), translated():
                await target.typing()
        finally:
            del self._typing[target.id]


def _liveliest(forum: reading.AnyChannel) -> int:
    posts = forum.threads if isinstance(forum, discord.ForumChannel) else []
    return max(posts, key=lambda post: post.last_message_id or post.id, default=forum).id


async def _threads(channel: reading.AnyChannel, start: int) -> list[discord.Thread]:
    """List a channel's public threads that may have new messages since `start`."""
    if not isinstance(channel, discord.TextChannel | discord.ForumChannel):
        return []
    threads = {thread.id: thread for thread in channel.threads if not thread.is_private()}
    if discord.utils.utcnow() - discord.utils.snowflake_time(start) > _SHORTEST_THREAD_LIFE:
        with suppress(discord.NotFound):
            async for thread in channel.archived_threads(limit=None):  # the latest to be archived first
                if thread.archive_timestamp < discord.utils.snowflake_time(start):
                    break
                threads[thread.id] = thread
    return list(threads.values())
