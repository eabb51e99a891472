"""Finding the channel or workspace that a command-line option names."""

import difflib
import importlib
import sys
from collections.abc import Sequence

from adapters.terminal.platform import printable
from bot.access import serves
from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.platform import PlatformError
from memory_store.records import Channel, Place
from memory_store.store import Store

DEFAULT_CHANNEL = "terminal"


def full_id(channel: Channel) -> str:
    return f"{channel.platform}/{channel.workspace}/{channel.external_id}"


def _find(channels: Sequence[Channel], name: str) -> Channel | None:
    wanted = name.removeprefix("#").casefold()
    found = [c for c in channels if wanted in (c.name.casefold(), c.external_id.casefold(), full_id(c).casefold())]
    if len(found) > 1:
        choices = ", ".join(f"{full_id(channel)} (in {channel.workspace_name})" for channel in found)
        raise OperatorError(f"Several channels are called {name}. Give --channel one of these ids: {choices}.")
    return found[0] if found else None


def _near(channels: Sequence[Channel], name: str) -> str:
    near = difflib.get_close_matches(name.casefold(), {channel.name for channel in channels})
    return f" Did you mean {' or '.join(near)}?" if near else ""


async def known_channel(store: Store, name: str) -> Channel:
    channels = await store.channels.all()
    if found := _find(channels, name):
        return found
    raise OperatorError(f"There is no channel {name}.{_near(channels, name)} `lorebot channels` lists the known ones.")


async def channel_named(store: Store, name: str) -> Channel:
    """Return the channel of that name, creating a terminal channel if there is none."""
    channels, bare = await store.channels.all(), name.strip().removeprefix("#")
    if not bare:
        raise OperatorError("The channel's name is empty. `lorebot channels` lists the known ones.")
    if found := _find(channels, bare):
        return found
    if bare != DEFAULT_CHANNEL:
        print(printable(f"Made the new terminal channel {bare}.{_near(channels, bare)}"), file=sys.stderr)
    from adapters.terminal.conversation import terminal_place  # which imports the engine

    return await store.channels.ensure(terminal_place(bare))


async def look_up(store: Store, settings: Settings, name: str) -> None:
    """Ask the platforms for a channel that the bot has not seen yet, so that no terminal channel takes its name."""
    wanted = name.strip().removeprefix("#").casefold()
    if wanted == DEFAULT_CHANNEL or _find(await store.channels.all(), wanted):
        return
    from lorebot.server.serve import platforms_in  # which imports the whole application

    for platform in platforms_in(settings):
        adapter = importlib.import_module(f"adapters.{platform}.live")  # only its SDK is loaded
        try:
            async with adapter.open_target(settings) as target:
                places: Sequence[Place] = target.places
        except (OperatorError, PlatformError) as error:
            print(printable(f"The channels on {platform} could not be listed. {error}"), file=sys.stderr)
            continue
        for place in places:
            if wanted in ((place.name or "").casefold(), place.id.casefold()) and serves(settings, place):
                await store.channels.ensure(place)


def in_workspace(channels: Sequence[Channel], name: str) -> list[Channel]:
    def workspace_id(channel: Channel) -> str:
        return f"{channel.platform}/{channel.workspace}"

    spellings = ((c, each) for c in channels for each in (c.workspace, c.workspace_name, workspace_id(c)))
    names = {workspace_id(c) for c, spelling in spellings if spelling.casefold() == name.casefold()}
    if len(names) != 1:
        known = {f"{workspace_id(c)} ({c.workspace_name})" for c in channels}
        choices = ", ".join(sorted(names or known)) or "there is none"
        raise OperatorError(f"{name} does not name one workspace. Give --workspace one of: {choices}.")
    return [channel for channel in channels if workspace_id(channel) in names]


async def channels_by_id(store: Store) -> dict[int, Channel]:
    return {channel.id: channel for channel in await store.channels.all()}
