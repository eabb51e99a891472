"""Whose language the bot's own words are in. Each function returns a code for `translation.speaking`."""

from contextlib import suppress

from bot.config.channel_settings import ChannelSettings
from bot.platform import Address, Platform
from bot.translation import ENGLISH, language_named
from memory_store.records import Channel, Question, StoreError
from memory_store.store import Store


def for_channel(platform: Platform, channel: Channel) -> str:
    """Return the language of a post that a whole channel sees."""
    return ENGLISH if platform.is_operator else language_named(ChannelSettings.of(channel).language) or ENGLISH


async def for_notice(platform: Platform, channel: Channel, inviter_id: str | None) -> str:
    """Return a channel's language, or if it has none, that of whoever brought the bot in."""
    if inviter_id and not ChannelSettings.of(channel).language:
        return language_named(await platform.locale(channel, inviter_id)) or ENGLISH
    return for_channel(platform, channel)


async def for_person(store: Store, platform: Platform, channel: Channel, person_id: str) -> str:
    """Return the language of what one person sees: their own setting, their locale, or else the channel's."""
    if platform.is_operator:
        return ENGLISH
    own = [channel] if channel.kind == "direct" and channel.id else []
    with suppress(StoreError):  # they are also told of an outage
        own = own or await store.channels.directs_of(platform.name, person_id)
    for each in own:
        if language := language_named(str(each.settings.get("language", ""))):
            return language
    return language_named(await platform.locale(channel, person_id)) or for_channel(platform, channel)


async def for_question(store: Store, platform: Platform, question: Question) -> str:
    if question.is_private and question.asker:
        return await for_person(store, platform, question.channel, question.asker.person_id)
    return for_channel(platform, question.channel)


async def for_response(store: Store, platform: Platform, to: Address, *, confidential: bool = False) -> str:
    """Return the language of what `Platform.respond` shows, which on some platforms the whole channel sees."""
    channel = to.channel
    with suppress(StoreError):
        channel = channel if channel.id else await store.channels.find(channel.place) or channel
    if to.person_id and (confidential or platform.replies_in_private or channel.kind == "direct"):
        return await for_person(store, platform, channel, to.person_id)
    return for_channel(platform, channel)
