"""The engine's commands as application commands, and the buttons and forms on their replies."""

import asyncio
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import discord
from discord import app_commands

from adapters.discord import forms, reading, writing
from adapters.discord.platform import DiscordPlatform, translated
from adapters.discord.strangers import Strangers
from bot.access import NOT_A_MEMBER, NOT_HERE
from bot.commands import COMMANDS, GROUPS, parse
from bot.commands.command import Command
from bot.config.forms import submission
from bot.ingest.inbox import Inbox
from bot.messages import CommandReply, Invocation
from bot.platform import PlatformError
from bot.text.markdown import plain
from bot.translation import ENGLISH, current_language, language_named, speaking, tr, tr_later
from memory_store.records import Place

_TIMEOUT_SECONDS = 2.0  # the first response to an interaction is due in three seconds
_MOST_MENTIONS = 10
_MOST_CHOICES = 25
_LONGEST_CHOICE = 100
_EXPIRED = (10015, 50027)  # Discord's codes for an interaction's token, which lasts 15 minutes


class Commands:
    def __init__(self, client: discord.Client, platform: DiscordPlatform, inbox: Inbox, strangers: Strangers) -> None:
        self._platform = platform
        self._inbox = inbox
        self._strangers = strangers
        self.tree = app_commands.CommandTree(client)
        for name, description in GROUPS.items():
            group = app_commands.Group(name=name, description=description)
            for command in COMMANDS:
                if command.group == name:
                    callback = self._callback(command)
                    group.add_command(
                        app_commands.Command(name=command.name, description=command.description, callback=callback)
                    )
            self.tree.add_command(group)

    async def admits(self, interaction: discord.Interaction) -> bool:
        """Whether an interaction is no stranger's. A stranger is told so."""
        if await self._strangers.admits(interaction.guild_id, interaction.channel_id or 0, interaction.user.id):
            self._platform.locales[str(interaction.user.id)] = interaction.locale.value
            return True
        if interaction.type != discord.InteractionType.autocomplete:
            with speaking(_language_of(interaction)):
                refusal = tr(NOT_HERE) if interaction.guild_id else tr(NOT_A_MEMBER)
            await interaction.response.send_message(refusal, ephemeral=True)
        return False

    async def pressed(self, interaction: discord.Interaction, custom_id: str) -> None:
        """Handle a component. Its id holds its owner, "@" and a channel if not this one, then a command or control."""
        with speaking(_language_of(interaction)):  # until a command runs, which knows the person's own setting
            await self._pressed(interaction, custom_id)

    async def _pressed(self, interaction: discord.Interaction, custom_id: str) -> None:
        owner, _, line = custom_id.partition(" ")
        person_id, _, channel_id = owner.partition("@")
        if is_public := owner == writing.ANYBODY:
            owner = str(interaction.user.id)
        elif person_id != str(interaction.user.id):
            await interaction.response.send_message(tr("That button is somebody else's."), ephemeral=True)
            return
        where = int(channel_id or interaction.channel_id or 0)
        if control := forms.Control.of(custom_id):
            await self._use(interaction, control, await self._invocation(interaction, where, control.command))
            return
        await interaction.response.defer()

        async def respond(reply: CommandReply) -> None:
            await self._follow_up(interaction, reply, owner)
            if not (is_public or reply.keeps_buttons):
                with translated():
                    await interaction.edit_original_response(view=None)

        try:
            self._inbox.commands.start(self._platform, await self._invocation(interaction, where, line), respond)
        except PlatformError:
            unreached = CommandReply(tr("I cannot reach that channel, so I did nothing."))
            await self._follow_up(interaction, unreached, owner)

    async def _use(self, interaction: discord.Interaction, control: forms.Control, showing: Invocation) -> None:
        """Submit a field, open its modal, or turn the page. The command runs again to get the current form."""
        answers = forms.answers_in(interaction.data or {}, control)
        if control.field and not answers:
            await self._open(interaction, control, showing)
            return
        await interaction.response.defer()

        async def report(reply: CommandReply) -> None:
            if reply.failed and interaction.type == discord.InteractionType.modal_submit:
                typed = "\n".join(plain(line, len(line)) for each in answers.values() for line in each.splitlines())
                heading = tr("You wrote:")
                reply = replace(reply, text=f"{reply.text}\n\n{heading}\n{typed}")  # the modal has closed
            await self._follow_up(interaction, reply, control.owner)
            if (current := await self._inbox.commands.run(self._platform, showing)).failed:
                return
            if len(writing.layout(current.text)) == 1:
                await self._redraw(interaction, control, current)
                return
            # Only the last of its messages can be edited, and the changed value may stand in another.
            with translated():
                await interaction.edit_original_response(view=None)
            await self._follow_up(interaction, current, control.owner)

        if answers:
            self._inbox.commands.start(self._platform, replace(showing, argument=submission(answers)), report)
        else:
            self._inbox.commands.start(self._platform, showing, partial(self._redraw, interaction, control))

    async def _open(self, interaction: discord.Interaction, control: forms.Control, showing: Invocation) -> None:
        """Open a field's modal. It must be the first response, so the press cannot be deferred."""
        language, reply = current_language(), None
        with suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                language = await self._inbox.commands.language(self._platform, showing)
                reply = await self._inbox.commands.run(self._platform, showing)
        with speaking(language):
            if reply is None:
                slow = tr("I could not check your rights in time to open that. Press the button again.")
                reply = CommandReply(slow, failed=True)
            if field := discord.utils.get(reply.form.fields if reply.form else (), name=control.field):
                await interaction.response.send_modal(forms.modal(field, control))
            else:
                await interaction.response.defer()
                await self._redraw(interaction, control, reply)

    async def _redraw(self, interaction: discord.Interaction, control: forms.Control, reply: CommandReply) -> None:
        """Redraw the form, without controls if the person may no longer edit it. A failure leaves it unchanged."""
        if reply.failed:
            await self._follow_up(interaction, reply, control.owner)
            return
        view = forms.view(reply.form, control.owner, control.page) if reply.form else None
        with translated():
            await interaction.edit_original_response(content=writing.layout(reply.text)[-1], view=view)

    def _callback(self, command: Command) -> Callable[..., Any]:
        async def callback(interaction: discord.Interaction, **options: Any) -> None:
            if not await self.admits(interaction):
                return
            await interaction.response.defer(ephemeral=True, thinking=True)
            value = options.get(command.argument.name) if command.argument else None
            text = value.mention if isinstance(value, discord.User | discord.Member) else value or ""
            users = [value] if isinstance(value, discord.User | discord.Member) else await _mentioned(interaction, text)
            argument = reading.readable(text, interaction.guild, users)
            if command.argument and (prefix := command.argument.prefix):
                argument = f"{options.get(prefix.name) or ''} {argument}"

            async def respond(reply: CommandReply) -> None:
                await self._follow_up(interaction, reply, str(interaction.user.id))

            place, thread = await self._locate(interaction, interaction.channel_id or 0)
            invocation = Invocation(
                place=place,
                thread=thread,
                person=reading.person_of(interaction.user),
                command=command.full_name,
                argument=" ".join(argument.split()),
                confirmed=bool(options.get("confirm")),
                mentions=tuple(map(reading.person_of, users)),
            )
            self._inbox.commands.start(self._platform, invocation, respond)

        # The library reads a command's options off its callback's signature.
        parameters = [_parameter("interaction", discord.Interaction)]
        descriptions = {}
        if argument := command.argument:
            default = inspect.Parameter.empty if argument.required else None
            parameters.append(_parameter(argument.name, discord.User if argument.is_person else str, default))
            descriptions[argument.name] = argument.description
            if argument.suggest:
                app_commands.autocomplete(**{argument.name: self._autocomplete(command)})(callback)
            if prefix := argument.prefix:
                parameters.append(_parameter(prefix.name, str, None))
                descriptions[prefix.name] = prefix.description
                choices = [app_commands.Choice(name=choice, value=choice) for choice in prefix.choices]
                app_commands.choices(**{prefix.name: choices})(callback)
        if command.confirms:
            parameters.append(_parameter("confirm", bool, False))
            # Translators: describes an option of a Discord command, in at most 100 characters.
            descriptions["confirm"] = tr_later("Go ahead without asking")
        callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return app_commands.describe(**descriptions)(callback)

    def _autocomplete(self, command: Command) -> Callable[..., Any]:
        async def autocomplete(interaction: discord.Interaction, typed: str) -> list[app_commands.Choice[str]]:
            try:
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    if not await self.admits(interaction):
                        return []
                    named = await self._invocation(interaction, interaction.channel_id or 0, command.full_name)
                    found = await self._inbox.commands.suggest(
                        self._platform, replace(named, argument=" ".join(typed.split()))
                    )
            except (TimeoutError, PlatformError):
                return []
            fitting = [each for each in found if 0 < len(each.value) <= _LONGEST_CHOICE][:_MOST_CHOICES]
            return [app_commands.Choice(name=each.label[:_LONGEST_CHOICE], value=each.value) for each in fitting]

        return autocomplete

    async def _invocation(self, interaction: discord.Interaction, channel_id: int, line: str) -> Invocation:
        place, thread = await self._locate(interaction, channel_id)
        return replace(parse(place, reading.person_of(interaction.user), line), thread=thread)

    async def _locate(self, interaction: discord.Interaction, channel_id: int) -> tuple[Place, str | None]:
        here = interaction.channel if channel_id == interaction.channel_id else None
        channel = here or await self._platform.channel(channel_id)
        self._platform.addressed_in(channel)
        return reading.locate(channel)

    @staticmethod
    async def _follow_up(interaction: discord.Interaction, reply: CommandReply, owner: str) -> None:
        """Reply privately, by direct message if the interaction has expired."""
        with translated():
            try:
                for message in writing.messages_for(reply, owner):
                    await interaction.followup.send(ephemeral=True, **message)
            except discord.HTTPException as error:
                if error.code not in _EXPIRED:
                    raise
                direct = await interaction.client.create_dm(interaction.user)
                owner = owner if "@" in owner else f"{owner}@{interaction.channel_id}"
                for message in writing.messages_for(reply, owner):
                    await direct.send(**message)


def _language_of(interaction: discord.Interaction) -> str:
    """Return the language of a person's Discord, which takes no store to learn."""
    return language_named(interaction.locale.value) or ENGLISH


async def _mentioned(interaction: discord.Interaction, text: str) -> list[discord.User | discord.Member]:
    """Fetch the people whom a text option mentions. Without the members intent, the cache lacks them."""
    fetch = interaction.guild.fetch_member if interaction.guild else interaction.client.fetch_user
    found: list[discord.User | discord.Member] = []
    for id_ in reading.mentioned(text)[:_MOST_MENTIONS]:
        with suppress(PlatformError), translated():
            found.append(await fetch(id_))
    return found


def _parameter(name: str, kind: type, default: object = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=kind, default=default)
