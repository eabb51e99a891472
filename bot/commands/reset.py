"""`/memory reset`: erasing all that was said in a channel, or in one of its threads."""

import logging
import re
from dataclasses import replace

from bot.commands.command import Argument, Call, Command, Suggestion, ask_first, itemised, suggested
from bot.context.attribution import place
from bot.errors import ChatError
from bot.messages import Button, CommandReply
from bot.platform import Address, PlatformError
from memory_store.chat.admission import Scope

log = logging.getLogger(__name__)

_LINE = "/memory reset"
_AFTER_RESET = "Its past cannot be backfilled or imported again. Documents, data and schedules stay."
# A button names its thread, so that it erases what was counted wherever its press seems to come from.
_THREAD = re.compile(r"thread(?::([\w.-]{1,40}))?", re.IGNORECASE | re.ASCII)


async def _reset(call: Call) -> CommandReply:
    if not call.argument:
        return await _reset_channel(call)
    if not (given := _THREAD.fullmatch(call.argument)):
        raise ChatError(f"Write it as `{_LINE}`, or in a thread as `{_LINE} thread`.")
    if not (thread := given[1] or call.thread):
        raise ChatError("This is not a thread. Give that command in the thread that I should forget.")
    return await (_reset_channel(call) if thread == call.channel.external_id else _reset_thread(call, thread))


def _thread_within_channel(call: Call) -> str | None:
    """Return the caller's thread, unless it has a memory of its own, as a private one does on Discord."""
    return None if call.thread == call.channel.external_id else call.thread


async def _reset_channel(call: Call) -> CommandReply:
    erasure, scope = call.services.store.erasure, Scope.of(call.channel)
    if call.confirmed:
        erased = itemised(await erasure.conversation(scope))
        return CommandReply(f"Erased {erased}.", announcement=f"{call.name} erased my memory of this channel.")
    extent = itemised(replace(await erasure.extent(scope), files=0))
    if not (thread := _thread_within_channel(call)):
        question = f"This erases my memory of {place(call.channel)} for good: {extent}. {_AFTER_RESET}"
        return ask_first(question, "Erase", _LINE)
    question = (
        f"This erases my memory of the whole of {place(call.channel)} for good, and not only this thread: {extent}. "
        f"{_AFTER_RESET}\n\nOr I can erase this thread alone: {await _thread_extent(call, thread)}."
    )
    whole = Button("Erase the whole channel", f"{_LINE} confirm")
    return CommandReply(question, (whole, Button("Erase this thread", f"{_LINE} thread:{thread} confirm")))


async def _reset_thread(call: Call, thread: str) -> CommandReply:
    if not call.confirmed:
        question = f"This erases my memory of this thread for good: {await _thread_extent(call, thread)}. "
        return ask_first(question + _AFTER_RESET, "Erase this thread", f"{_LINE} thread:{thread}")
    erasure = call.services.store.erasure
    # An id can be typed, and must not have me read a thread of another channel.
    is_here = thread == call.thread or (await erasure.thread_extent(call.channel.id, thread)).messages
    receipt = await erasure.forget_thread(call.channel.id, thread, await _on_platform(call, thread) if is_here else ())
    news = f"{call.name} erased my memory of a thread in this channel." if receipt.messages else None
    return CommandReply(f"Erased {itemised(receipt)}.", announcement=news)


async def _thread_extent(call: Call, thread: str) -> str:
    extent = await call.services.store.erasure.thread_extent(call.channel.id, thread)
    return f"{itemised(extent)}, and all that I drew from it"


async def _on_platform(call: Call, thread: str) -> list[str]:
    """Return the ids of a thread's messages. The next question there would otherwise bring in the unstored ones."""
    try:
        return [each.message.id for each in await call.platform.above(Address(call.channel, thread=thread))]
    except PlatformError as error:
        log.warning("A thread of channel %d could not be read, so only what is stored goes. %s", call.channel.id, error)
        return []


async def _suggest(call: Call) -> list[Suggestion]:
    return suggested(["thread"] if _thread_within_channel(call) else [])


_ONLY = Argument("thread", "To erase only the thread that you are in, write: thread", required=False, suggest=_suggest)
RESET = Command(
    "memory",
    "reset",
    "Erase all that I remember of this channel, or of this thread",
    _reset,
    _ONLY,
    for_moderators=True,
    confirms=True,
)
