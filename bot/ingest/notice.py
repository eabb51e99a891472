"""What a channel is told when the bot starts to remember it, and telling it once."""

import re

from bot.answer.delivery.reply import announce
from bot.config.settings import Settings
from bot.platform import Address, Platform, PlatformError
from bot.services import Services
from bot.translation import tr
from memory_store.records import Channel

_CLOCK_MARGIN = 120  # seconds by which the platform's clock may be behind
_SETTING = re.compile(r"/lore settings ([^`]+)")  # by which a notice is recognised, in whichever language


def notice(settings: Settings, of_history: str = "") -> str:
    if settings.has_model:
        sent = tr(
            "Messages are sent to {provider} for answers and summaries, and whoever runs me can read what I keep.",
            provider=settings.provider,
        )
    else:
        sent = tr("No message is sent to a language model, and whoever runs me can read what I keep.")
    parts = (
        tr("From now on I remember what is said in this channel, so that you can ask me about it."),
        sent,
        tr("Members can also ask me about it in private, unless a moderator sets `/lore settings member_search off`."),
        tr("`/memory opt-out` keeps your messages out, and `/memory forget-me` erases them."),
        of_history or tr("A moderator can have me read the earlier history with `/memory backfill`."),
        tr("`/lore help` tells more."),
    )
    return " ".join(parts)


async def post_once(services: Services, platform: Platform, channel: Channel, text: str, key: str = "notice") -> None:
    """Post a text, unless an attempt that was cut short had posted it. The caller holds the lease `announcing`."""
    counters, intent = services.store.counters, f"posting {key} in {channel.id}"
    if not (began := await counters.get(intent)):
        await counters.put(intent, services.clock())
    else:
        try:
            if await platform.has_posted(channel, _SETTING.findall(text)[0], began - _CLOCK_MARGIN):
                return
        except PlatformError as error:
            if not error.permanent:  # where the history is closed, a second notice is better than none
                raise
    await announce(platform, Address(channel), text)
