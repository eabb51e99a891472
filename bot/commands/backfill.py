"""`/memory backfill`."""

from dataclasses import replace

from bot.commands.command import Argument, Call, Command
from bot.commands.summarise import summarise
from bot.errors import ChatError
from bot.jobs.backfill import backfill
from bot.messages import CommandReply
from bot.platform import PlatformError
from bot.text.markdown import plain
from bot.translation import tr, tr_later, tr_n


async def _backfill(call: Call) -> CommandReply:
    services, days = call.services, call.argument.removesuffix("days").strip()
    if not call.platform.is_chat_service:
        raise ChatError(tr("There is no history to read from the terminal. `lorebot import` reads exported files."))
    if days and not (days.isdecimal() and len(days) < 6):
        raise ChatError(tr("Give a number of days, as in `/memory backfill 90`, or none for the whole history."))
    await services.store.channels.listen(call.channel.id, services.clock())
    try:
        since = max(services.clock() - int(days) * 86_400, 0) if days else 0
        added = await backfill(services, call.platform, call.channel, since)
    except PlatformError as error:
        raise ChatError(
            tr(
                "I could not read all of the history ({error}). What I read is kept. Check that I am in this channel "
                "and may read its history, and run this again.",
                error=plain(str(error)),
            )
        ) from error
    offer = await summarise(call) if added and services.models else CommandReply("")
    read = tr_n(
        "I read {n} earlier message, and can search them.", "I read {n} earlier messages, and can search them.", added
    )
    with call.in_public():
        news = tr_n(
            "{name} had me read {n} earlier message of this channel.",
            "{name} had me read {n} earlier messages of this channel.",
            added,
            name=call.name,
        )
    return replace(offer, text=f"{read} {offer.text}".strip(), announcement=news)


# Translators: at most 100 characters.
_DAYS = Argument("days", tr_later("How far back; all of it if left out"), required=False)
BACKFILL = Command(
    # Translators: at most 100 characters.
    "memory",
    "backfill",
    tr_later("Read this channel's earlier history"),
    _backfill,
    _DAYS,
    for_moderators=True,
)
