"""Shelves as the command line names them."""

from collections.abc import Mapping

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


def scope_of(shelf: Shelf, channels: Mapping[int, Channel]) -> str:
    if shelf.channel_id:
        return f"channel {channels[shelf.channel_id].name}"
    within = (c for c in channels.values() if (c.platform, c.workspace) == (shelf.platform, shelf.workspace))
    return next((f"workspace {channel.workspace_name}" for channel in within), "all channels")


async def channels_by_id(store: Store) -> dict[int, Channel]:
    return {channel.id: channel for channel in await store.channels.all()}
