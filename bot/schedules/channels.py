"""Checking that a scheduled question can read the channels that it is about."""

import re
from collections.abc import Sequence

from bot.context.attribution import listing
from bot.text.markdown import plain
from bot.translation import tr
from memory_store.records import ReadAccess

ALL = "*"

# Not a number such as #12, part of a link, or a "#tag" in quotes. Looking names up would betray private channels.
_CHANNEL = re.compile(r"""(?<![\w/&#"“„«「'‘])#([\d_-]*[^\W\d_][\w-]*)""")


def names_in(text: str, given: Sequence[str], access: ReadAccess) -> tuple[str, ...]:
    """Return the channels that a question names, and those that are given with it."""
    for channel in sorted(access.channels, key=lambda each: -len(each.name)):  # whose names may hold any character
        if (found := re.subn(rf"#{re.escape(channel.name)}(?![a-z0-9_-])", " ", text, flags=re.IGNORECASE))[1]:
            text, given = found[0], [*given, channel.name]
    names = (name.strip().removeprefix("#").casefold() for name in (*given, *_CHANNEL.findall(text)))
    return tuple(dict.fromkeys(filter(None, names)))


def refusal(names: Sequence[str], access: ReadAccess) -> str | None:
    """Say why some channels cannot be read, and what to do. It never tells whether a private channel exists."""
    readable = {name.casefold() for channel in access.channels for name in (channel.name, channel.label)}
    if len(access.channels) > 1:
        readable.add(ALL)
    if not (closed := [name for name in names if name not in readable]):
        return None
    which = listing([tr("other channels") if name == ALL else f"#{plain(name)}" for name in closed])
    if access.in_doubt:
        why = tr("I could not check who may read what just now. Try again in a minute.")
    elif access.for_guests:
        why = tr(
            "Guests or outsiders would see its posts. Schedule it in a channel without them, or ask me in a direct "
            "message, with `/lore settings my_channels on`."
        )
    elif access.home.kind == "direct":
        why = tr(
            "Here I read the shared channels, and those that we are both in once you give "
            "`/lore settings my_channels on`. Check the name, and that I have been added there."
        )
    else:
        why = tr(
            "Here I read only this channel and the shared ones. A moderator can share a public channel with "
            "`/lore settings shared on` there. For a private one, schedule it in that channel, or ask me in a direct "
            "message, with `/lore settings my_channels on`."
        )
    tag = [] if closed == [ALL] else [tr("If you meant a hashtag, put it in quotes.")]
    return " ".join([tr("Nothing was scheduled, since it could not read {channels}.", channels=which), why, *tag])


def reach(access: ReadAccess) -> str:
    """Say what a question that is scheduled here will read."""
    if access.own:
        return tr("Each run reads the shared channels and those that you are in then.")
    return (
        tr("Each run reads all channels that are shared then.")
        if access.shared
        else tr("As of now it reads no other channel.")
    )
