"""Shelves as the command line names them."""

import sys
from collections.abc import Mapping

from adapters.terminal.platform import printable
from lorebot.cli.channels import channel_named, in_workspace
from lorebot.cli.options import ScopeOptions
from memory_store.records import Channel, LibraryScope
from memory_store.store import Store


async def shelf_for(store: Store, options: ScopeOptions) -> LibraryScope:
    if options.channel is not None:
        return await store.library.scope_of(await channel_named(store, options.channel))
    if options.workspace is not None:
        channel = in_workspace(await store.channels.all(), options.workspace)[0]
        return await store.library.scope(channel.platform, channel.workspace)
    return await store.library.scope()


async def shelf_to_add_to(store: Store, options: ScopeOptions) -> LibraryScope:
    """Several workspaces may be several organisations, so they are named."""
    scope = await shelf_for(store, options)
    served = (c for c in await store.channels.all() if c.platform != "terminal" and c.kind != "direct")
    workspaces = sorted({f"{channel.workspace_name} ({channel.platform})" for channel in served})
    if options.all_channels and len(workspaces) > 1:
        warning = (
            f"This can be read in {len(workspaces)} workspaces: {', '.join(workspaces)}. For one, use --workspace."
        )
        print(printable(warning), file=sys.stderr)
    return scope


def scope_of(scope: LibraryScope, channels: Mapping[int, Channel]) -> str:
    if scope.channel_id:
        return f"channel {channels[scope.channel_id].name}"
    within = (c for c in channels.values() if (c.platform, c.workspace) == (scope.platform, scope.workspace))
    return next((f"workspace {channel.workspace_name}" for channel in within), "all channels")


async def channels_by_id(store: Store) -> dict[int, Channel]:
    return {channel.id: channel for channel in await store.channels.all()}
