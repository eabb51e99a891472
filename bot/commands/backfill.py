"""`/memory backfill`."""

from dataclasses import replace

from bot.commands.command import Argument, Call, Command
from bot.commands.summarise import summarise
from bot.errors import ChatError
from bot.jobs.backfill import backfill
from bot.messages import CommandReply
from bot.platform import PlatformError
from bot.text.markdown import counted, plain


async def _backfill(call: Call) -> CommandReply:
    services, days = call.services, call.argument.removesuffix("days").strip()
    if not call.platform.is_chat_service:
        raise ChatError("There is no history to read from the terminal. `lorebot import` reads exported files.")
    if days and not (days.isdecimal() and len(days) < 6):
        raise ChatError("Give a number of days, as in `/memory backfill 90`, or none for the whole history.")
    await services.store.channels.listen(call.channel.id, services.clock())
    try:
        since = max(services.clock() - int(days) * 86_400, 0) if days else 0
        added = await backfill(services, call.platform, call.channel, since)
    except PlatformError as error:
        raise ChatError(
            f"I could not read all of the history ({plain(str(error))}). What I read is kept. "
            "Check that I am in this channel and may read its history, and run this again."
        ) from error
    messages = counted(added, "earlier message")
    offer = await summarise(call) if added and services.models else CommandReply("")
    text = f"I read {messages}, and can search them. {offer.text}".strip()
    return replace(offer, text=text, announcement=f"{call.name} had me read {messages} of this channel.")


_DAYS = Argument("days", "How far back; all of it if left out", required=False)
BACKFILL = Command("memory", "backfill", "Read this channel's earlier history", _backfill, _DAYS, for_moderators=True)
