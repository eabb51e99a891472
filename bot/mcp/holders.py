"""Who may hold a token, and what it reads: the same as its holder's private question with `my_channels` on."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace

from bot.access import read_access, refusal, serves
from bot.access.reading import CHECK_SECONDS
from bot.errors import ChatError
from bot.mcp.calls import Caller
from bot.platform import Connection, Platform, PlatformError
from bot.services import Services
from bot.text.dates import zone_of
from bot.translation import tr
from memory_store.chat.tokens import Token
from memory_store.records import Channel, Member, Place

log = logging.getLogger(__name__)


class NotAMember(ChatError):
    """Somebody is a guest, or has left."""


def empty_conversation(platform: str, workspace: str) -> Channel:
    """Return a stand-in for the direct conversation of somebody who has none."""
    return Channel.unstored(Place(platform, workspace, "", kind="direct"))


async def admit(services: Services, platform: Platform, workspace: str, person_id: str) -> Channel:
    """Return the conversation from which a person's token reads.

    Raise ChatError if they may not use one, and PlatformError if that cannot be checked.
    """
    settings, store = services.settings, services.store
    home = await store.tokens.direct_conversation(platform.name, person_id)
    if not (home and serves(settings, home)):
        home = empty_conversation(platform.name, workspace)
    for_members = settings.model_copy(update={"direct_messages": "members"})  # whoever else may write directly
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            if await platform.is_guest(person_id) or not await platform.roles(home, person_id):
                raise NotAMember(tr("Tokens are only for full members of a workspace or server, and not for guests."))
            if why := await refusal(for_members, store, platform, home, person_id):
                raise ChatError(why)
    except TimeoutError:
        raise PlatformError("The platform did not say in time who somebody is", permanent=False) from None
    return home


async def check(services: Services, connection: Connection, token: Token) -> Channel:
    """Like `admit`, for a token's holder. The token ends if they are no longer a member."""
    if not await connection.is_ready():  # what is cached of its members may be outdated, or empty
        raise PlatformError("The platform is not connected", permanent=False)
    try:
        return await admit(services, connection.platform, token.workspace, token.person_id)
    except NotAMember:
        await services.store.tokens.revoke(token)
        log.info("Token %s has ended, since %s is no longer a full member", token.id, token.person_id)
        raise


async def check_all(services: Services, connection: Connection) -> None:
    """Check all tokens, so that an unused one does not work again when its holder comes back."""
    for token in await services.store.tokens.valid(connection.platform.name):
        with suppress(ChatError, PlatformError):
            await check(services, connection, token)


async def caller_for(services: Services, platform: Platform, token: Token, home: Channel) -> Caller:
    settings, store, person_id = services.settings, services.store, token.person_id
    access = await read_access(settings, store, platform, home, person_id, with_my_channels=True)
    known = await store.channels.memberships(access.channels, person_id)
    asker = known[-1] if known else Member(0, person_id, person_id, person_id, None)
    asker = replace(asker, timezone=next((each.timezone for each in reversed(known) if each.timezone), None))
    return Caller(f"{platform.name}/{person_id} with token {token.id}", access, zone_of(asker), asker)
