"""Reading the latest talk before a list of decisions or tasks is shown, and saying what the list lacks."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from bot.answer.delivery.my_channels import OFFER, SWITCH
from bot.commands.command import Call
from bot.context.attribution import listing, place
from bot.jobs.lease import rolling_out
from bot.messages import CommandReply
from bot.translation import tr, tr_later, tr_n
from memory_store.records import Channel, ReadAccess

NO_MODEL = tr_later(
    "Finding decisions and action items takes a language model, and none is set up. `/memory search` works."
)
_TIMEOUT_SECONDS = 30
_READ_AT_ONCE = 5  # channels; each costs a model call


async def summarise_waiting(call: Call, channel_id: int) -> bool:
    """Summarise what waits in a channel, unless a rollout is at it. Return whether all is summarised."""
    if not call.services.models or await call.services.store.notices.is_claimed(rolling_out(channel_id)):
        return False
    return await call.services.models.summariser.bring_up_to_date(channel_id)


async def read_latest_talk(call: Call, access: ReadAccess) -> list[str]:
    """Summarise what waits here and in the channels that spoke last, and return notes on what is still unread."""
    summaries = call.services.store.summaries
    if call.services.models is None:
        return [tr(NO_MODEL)]
    channels = {channel.id: channel for channel in access.channels}
    waiting = [each for each in await summaries.backlogs(["batch", "now"]) if each.channel_id in channels]
    waiting.sort(key=lambda each: (each.channel_id != access.home.id, -each.latest))
    first = list(dict.fromkeys(each.channel_id for each in waiting if each.from_people))[:_READ_AT_ONCE]
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(*(summarise_waiting(call, id_) for id_ in first)), _TIMEOUT_SECONDS)
    left = [b for b in await summaries.backlogs(["batch", "now", "request"]) if b.channel_id in channels]
    notes = []
    if late := [channels[each.channel_id] for each in left if each.waiting != "request" and each.from_people]:
        notes.append(
            tr("I have not read the latest talk in {channels} yet. Try again in a while.", channels=_named(late))
        )
    if old := [each for each in left if each.waiting == "request" and each.messages]:
        earlier = sum(each.messages for each in old)
        where = _named([channels[each.channel_id] for each in old])
        notes.append(
            tr_n(
                "This leaves out {n} earlier message in {channels}. A moderator can add them there with `/memory "
                "summarise`.",
                "This leaves out {n} earlier messages in {channels}. A moderator can add them there with `/memory "
                "summarise`.",
                earlier,
                channels=where,
            )
        )
    return notes


async def empty_list(call: Call, text: str, notes: list[str]) -> CommandReply:
    """Say that nothing was found, and offer `my_channels` to somebody who has it off."""
    could_help = call.platform.is_chat_service and call.services.models is not None
    if could_help and not await call.services.store.people.wants_my_channels(call.channel, call.person.id):
        switch = replace(SWITCH, label=tr(SWITCH.label))
        return CommandReply("\n\n".join([text, *notes, tr(OFFER)]), (switch,), confidential=True)
    return CommandReply("\n\n".join([text, *notes]), confidential=True)


def _named(channels: list[Channel]) -> str:
    return listing(list(dict.fromkeys(map(place, channels))))
