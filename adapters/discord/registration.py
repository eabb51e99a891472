"""Registering the slash commands, with their descriptions in every language that the bot has."""

import asyncio
import logging
from contextlib import suppress

import discord
from discord import app_commands
from discord.app_commands import TranslationContextLocation as Location

from adapters.discord.platform import translated
from bot.platform import PlatformError
from bot.translation import ENGLISH, language_named, speaking, tr

log = logging.getLogger(__name__)

_DESCRIPTIONS = (Location.group_description, Location.command_description, Location.parameter_description)
_LONGEST_DESCRIPTION = 100
_PAUSE_SECONDS = 5.0  # compiling the catalogues would slow the answers that waited for the start


class Descriptions(app_commands.Translator):
    """Translates descriptions. Names and choices stay, since replies and the manual tell people to type them."""

    async def translate(
        self, string: app_commands.locale_str, locale: discord.Locale, context: app_commands.TranslationContextTypes
    ) -> str | None:
        language = language_named(locale.value) or ENGLISH
        if context.location not in _DESCRIPTIONS or language == ENGLISH:
            return None
        with speaking(language):
            return (await asyncio.to_thread(tr, string.message))[:_LONGEST_DESCRIPTION]  # it may compile a catalogue


async def register_if_new(tree: app_commands.CommandTree) -> None:
    """Register the commands in English if there are none yet. Doing so at each start would undo their translations."""
    with suppress(discord.HTTPException):
        if await tree.fetch_commands():
            return
    await _register(tree)


async def register_translated(tree: app_commands.CommandTree, online: asyncio.Event) -> None:
    """Register the commands with their translations, a little after the bot has come online."""
    await online.wait()
    await asyncio.sleep(_PAUSE_SECONDS)
    await tree.set_translator(Descriptions())
    try:
        with translated():
            await tree.sync()
    except PlatformError as error:
        log.warning("Slash commands are described in English only. %s", error)
        await tree.set_translator(None)
        await _register(tree)


async def _register(tree: app_commands.CommandTree) -> None:
    try:
        with translated():
            await tree.sync()
    except PlatformError as error:
        log.warning("Slash commands were not registered, but still work after a mention. %s", error)
