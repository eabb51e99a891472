"""`/memory reset`: erasing all that was said in a channel, or in one of its threads."""

import logging
import re
from dataclasses import replace

from bot.commands.command import Argument, Call, Command, Suggestion, ask_first, itemised, suggested
from bot.context.attribution import place
from bot.errors import ChatError
from bot.messages import Button, CommandReply
from bot.platform import Address, PlatformError
from bot.translation import tr, tr_later
from memory_store.chat.admission import Scope

log = logging.getLogger(__name__)

_LINE = "/memory reset"
# A button names its thread, so that it erases what was counted wherever its press seems to come from.
_THREAD = re.compile(r"thread(?::([\w.-]{1,40}))?", re.IGNORECASE | re.ASCII)


async def _reset(call: Call) -> CommandReply:
    if not call.argument:
        return await _reset_channel(call)
    if not (given := _THREAD.fullmatch(call.argument)):
        raise ChatError(tr("Write it as `/memory reset`, or in a thread as `/memory reset thread`."))
    if not (thread := given[1] or call.thread):
        raise ChatError(tr("This is not a thread. Give that command in the thread that I should forget."))
    return await (_reset_channel(call) if thread == call.channel.external_id else _reset_thread(call, thread))


def _thread_within_channel(call: Call) -> str | None:
    """Return the caller's thread, unless it has a memory of its own, as a private one does on Discord."""
    return None if call.thread == call.channel.external_id else call.thread


async def _reset_channel(call: Call) -> CommandReply:
    erasure, scope = call.services.store.erasure, Scope.of(call.channel)
    if call.confirmed:
        erased = itemised(await erasure.conversation(scope))
        with call.in_public():
            news = tr("{name} erased my memory of this channel.", name=call.name)
        return CommandReply(tr("Erased {items}.", items=erased), announcement=news)
    extent = itemised(replace(await erasure.extent(scope), files=0))
    if not (thread := _thread_within_channel(call)):
        question = tr(
            "This erases my memory of {channel} for good: {items}.", channel=place(call.channel), items=extent
        )
        return ask_first(_with_consequences(question), tr("Erase"), _LINE)
    question = tr(
        "This erases my memory of the whole of {channel} for good, and not only this thread: {items}.",
        channel=place(call.channel),
        items=extent,
    )
    alone = tr(
        "Or I can erase this thread alone: {items}, and all that I drew from it.",
        items=await _thread_extent(call, thread),
    )
    question = f"{_with_consequences(question)}\n\n{alone}"
    # Translators: a button, of at most 75 characters.
    whole = Button(tr("Erase the whole channel"), f"{_LINE} confirm")
    # Translators: a button, of at most 75 characters.
    return CommandReply(question, (whole, Button(tr("Erase this thread"), f"{_LINE} thread:{thread} confirm")))


async def _reset_thread(call: Call, thread: str) -> CommandReply:
    if not call.confirmed:
        question = tr(
            "This erases my memory of this thread for good: {items}, and all that I drew from it.",
            items=await _thread_extent(call, thread),
        )
        return ask_first(_with_consequences(question), tr("Erase this thread"), f"{_LINE} thread:{thread}")
    erasure = call.services.store.erasure
    # An id can be typed, and must not have me read a thread of another channel.
    is_here = thread == call.thread or (await erasure.thread_extent(call.channel.id, thread)).messages
    receipt = await erasure.forget_thread(call.channel.id, thread, await _on_platform(call, thread) if is_here else ())
    with call.in_public():
        news = tr("{name} erased my memory of a thread in this channel.", name=call.name) if receipt.messages else None
    return CommandReply(tr("Erased {items}.", items=itemised(receipt)), announcement=news)


async def _thread_extent(call: Call, thread: str) -> str:
    return itemised(await call.services.store.erasure.thread_extent(call.channel.id, thread))


def _with_consequences(question: str) -> str:
    return f"{question} " + tr("Its past cannot be backfilled or imported again. Documents, data and schedules stay.")


async def _on_platform(call: Call, thread: str) -> list[str]:
    """Return the ids of a thread's messages. The next question there would otherwise bring in the unstored ones."""
    try:
        return [each.message.id for each in await call.platform.above(Address(call.channel, thread=thread))]
    except PlatformError as error:
        log.warning("A thread of channel %d could not be read, so only what is stored goes. %s", call.channel.id, error)
        return []


async def _suggest(call: Call) -> list[Suggestion]:
    return suggested(["thread"] if _thread_within_channel(call) else [])


_ONLY = Argument(
    # Translators: at most 100 characters.
    "thread",
    tr_later("To erase only the thread that you are in, write: thread"),
    required=False,
    suggest=_suggest,
)
RESET = Command(
    "memory",
    "reset",
    # Translators: at most 100 characters.
    tr_later("Erase all that I remember of this channel, or of this thread"),
    _reset,
    _ONLY,
    for_moderators=True,
    confirms=True,
)
