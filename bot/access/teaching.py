"""Who may teach the bot about a data source, and who then sees the note."""

from bot.access.serving import moderates, served_roles
from bot.config.settings import Settings
from bot.context.attribution import place
from bot.platform import Platform
from bot.text.markdown import plain
from bot.translation import tr, tr_later
from memory_store.records import Channel, Item, ReadAccess
from memory_store.store import Store

NOT_KEPT = tr_later("I keep no note during a pause or an opt-out. `/memory resume` and `/memory opt-in` end those.")


def _channel_of(item: Item, access: ReadAccess) -> Channel | None:
    return access.by_id[item.scope.channel_id] if item.scope.channel_id else None


async def refusal(
    settings: Settings, store: Store, platform: Platform, access: ReadAccess, person_id: str, item: Item
) -> str | None:
    """Return who may change a source's notes if this person may not, or else None. Where they ask grants nothing."""
    if platform.is_operator:
        return None
    if channel := _channel_of(item, access):
        if item.posted_by == person_id or await moderates(settings, platform, channel, person_id):
            return None
        return tr(
            "Only a moderator of {channel}, or whoever posted {source}, can change its notes.",
            channel=place(channel),
            source=plain(item.name),
        )
    for workspace in await served_roles(settings, store, platform, access.home, person_id):
        if item.scope.workspace in (None, workspace) and await platform.administers(workspace, person_id):
            return None
    return tr(
        "{source} serves several channels, so only an admin of the workspace can change its notes.",
        source=plain(item.name),
    )


def audience(item: Item, access: ReadAccess) -> str:
    """Return who sees a source's notes, as plain text."""
    if channel := _channel_of(item, access):
        # Translators: these are the {readers} of a note, as in "Save for {readers}".
        return tr("you alone") if channel.kind == "direct" else tr("everybody in {channel}", channel=channel.label)
    # Translators: these are the {readers} of a note, as in "Save for {readers}".
    return tr("everybody in this workspace") if item.scope.workspace else tr("everybody in every channel that I serve")
