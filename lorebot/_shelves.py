"""Shelves as the command line names them."""

import sys
from collections.abc import Mapping

from adapters.terminal.platform import printable
from lorebot._channels import channel_named, in_workspace
from lorebot._options import ScopeOptions
from memory_store.records import Channel, Shelf
from memory_store.store import Store


async def shelf_for(store: Store, scope: ScopeOptions) -> Shelf:
    if scope.channel is not None:
        return await store.library.shelf_of(await channel_named(store, scope.channel))
    if scope.workspace is not None:
        channel = in_workspace(await store.channels.all(), scope.workspace)[0]
        return await store.library.shelf(channel.platform, channel.workspace)
    return await store.library.shelf()


async def shelf_to_add_to(store: Store, scope: ScopeOptions) -> Shelf:
    """Several workspaces may be several organisations, so they are named."""
    shelf = await shelf_for(store, scope)
    served = (c for c in await store.channels.all() if c.platform != "terminal" and c.kind != "direct")
    workspaces = sorted({f"{channel.workspace_name} ({channel.platform})" for channel in served})
    if scope.all_channels and len(workspaces) > 1:
        warning = (
            f"This can be read in {len(workspaces)} workspaces: {', '.join(workspaces)}. For one, use --workspace."
        )
        print(printable(warning), file=sys.stderr)
    return shelf


def scope_of(shelf: Shelf, channels: Mapping[int, Channel]) -> str:
    if shelf.channel_id:
        return f"channel {channels[shelf.channel_id].name}"
    within = (c for c in channels.values() if (c.platform, c.workspace) == (shelf.platform, shelf.workspace))
    return next((f"workspace {channel.workspace_name}" for channel in within), "all channels")


async def channels_by_id(store: Store) -> dict[int, Channel]:
    return {channel.id: channel for channel in await store.channels.all()}
