"""Channels as the command line names them."""

import difflib
import json
import sys
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from adapters.terminal.conversation import terminal_place
from adapters.terminal.platform import printable
from bot.errors import OperatorError
from bot.memory.dates import iso
from bot.settings import Settings
from memory_store.records import Channel
from memory_store.store import Store, open_store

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
    """A known channel, or else a new terminal channel."""
    channels, bare = await store.channels.all(), name.strip().removeprefix("#")
    if not bare:
        raise OperatorError("The channel's name is empty. `lorebot channels` lists the known ones.")
    if found := _find(channels, bare):
        return found
    if bare != DEFAULT_CHANNEL:
        print(printable(f"Made the new terminal channel {bare}.{_near(channels, bare)}"), file=sys.stderr)
    return await store.channels.ensure(terminal_place(bare))


async def list_channels(settings: Settings, as_json: bool) -> None:
    async with open_store(settings.database) as store:
        rows = [_row(channel, *await store.messages.tally(channel.id)) for channel in await store.channels.all()]
    if as_json:
        print(json.dumps(rows))
    elif not rows:
        print("No channels yet. Talk to the bot, or try `lorebot demo`.", file=sys.stderr)
    else:
        columns = ("name", "workspace", "kind", "messages", "last", "id")
        table = Table(*map(str.capitalize, columns), box=None, pad_edge=False)
        for row in rows:
            shown = row | {"last": str(row["last"] or "")[:10]}
            table.add_row(*(Text(printable(str(shown[column]))) for column in columns))
        Console(width=500).print(table)  # an id that was cut to fit could not be copied


def _row(channel: Channel, messages: int, last: float | None) -> dict[str, object]:
    return {
        "id": full_id(channel),
        "name": channel.name,
        "platform": channel.platform,
        "workspace": channel.workspace_name,
        "kind": channel.kind,
        "messages": messages,
        "last": None if last is None else iso(last),
    }
