"""Telling somebody that they have posted a secret."""

import logging
import math
from collections.abc import Sequence
from typing import Literal

from bot import language_choice
from bot.context.attribution import channel_label
from bot.messages import CommandReply
from bot.platform import Address, Platform, PlatformError
from bot.translation import speaking, tr
from memory_store.records import Channel
from memory_store.store import Store

log = logging.getLogger(__name__)


def notice(kinds: Sequence[str], where: Literal["your command", "your message"] | Channel) -> str:
    named = ", ".join(kinds)
    if isinstance(where, Channel):
        masked = tr(
            "I masked a secret in what you posted in {channel} ({kinds}), so I neither keep it nor send it to a model.",
            channel=channel_label(where),
            kinds=named,
        )
    elif where == "your command":
        masked = tr(
            "I masked a secret in your command ({kinds}), so I neither keep it nor send it to a model.", kinds=named
        )
    else:
        masked = tr(
            "I masked a secret in your message ({kinds}), so I neither keep it nor send it to a model.", kinds=named
        )
    return " ".join([masked, tr("It has been exposed all the same, so rotate it: revoke it, and make a new one.")])


async def tell_author(store: Store, platform: Platform, to: Address, kinds: Sequence[str]) -> None:
    """Tell a message's author in private, once for that message however often it is delivered or edited."""
    if kinds and await store.notices.claim(f"secret {to.message_id} in {to.channel.id}", math.inf):
        try:
            with speaking(await language_choice.for_response(store, platform, to, confidential=True)):
                await platform.respond(to, CommandReply(notice(kinds, to.channel), confidential=True, unasked=True))
        except PlatformError as error:
            log.warning("The author of a masked secret was not told: %s", error)
