"""`/lore settings`: anyone may read a channel's settings, and moderators change them."""

from typing import get_args

from pydantic import ValidationError

from bot import retention
from bot.channel_settings import ChannelSettings, MemoryKind
from bot.commands.command import Argument, Call, Command, ask_first, itemised
from bot.errors import ChatError
from bot.markdown import counted, plain
from bot.memory.quoting import place
from bot.messages import Outcome


async def _settings(call: Call) -> Outcome:
    if not call.argument:
        return Outcome(_listing(call))
    if not await call.moderates():
        raise ChatError("Only a moderator of this channel can change its settings.")
    name, settings = _changed(call.argument)
    outcome = Outcome(f"`{name}` is now {_written(getattr(settings, name))}.")
    if name == "shared":
        outcome = _sharing(call, outcome, settings.shared)
    days = settings.retention_days
    if days and not call.confirmed:
        question = (
            f"This erases all that I remember here from more than {counted(days, 'day')} ago, now and from now on."
        )
        return ask_first(question, "Erase", f"/lore settings {name} {days}")
    await call.services.store.channels.configure(call.channel.id, settings.model_dump(include={name}))
    if days:
        erased = itemised(await retention.expire(call.services, call.channel, days))
        return Outcome(
            f"{outcome.text} Erased {erased}.",
            announcement=f"{call.name} has me forget what is said here after {counted(days, 'day')}.",
        )
    return outcome


def _changed(argument: str) -> tuple[str, ChannelSettings]:
    """The name of one setting, and the defaults with that one changed."""
    name, _, value = " ".join(argument.lower().replace("=", " ").split()).partition(" ")
    name = name.replace("-", "_")
    if name not in ChannelSettings.model_fields or not value:
        names = ", ".join(f"`{each}`" for each in ChannelSettings.model_fields)
        raise ChatError(f"Give a setting and its value, as in `/lore settings window 8`. There are {names}.")
    try:
        spelt = value.replace(" ", "-").replace("_", "-").replace(",", "")
        return name, ChannelSettings.model_validate({} if value == "default" else {name: spelt})
    except ValidationError as error:
        raise ChatError(f"`{name}` cannot be {plain(value, 40)}. {plain(error.errors()[0]['msg'])}.") from None


def _sharing(call: Call, outcome: Outcome, shared: bool) -> Outcome:
    if shared and call.channel.kind != "public":
        raise ChatError("Only a public channel with no outsiders in it can share its memory.")
    news = (
        "shares this channel's memory with the rest of the workspace, guests excepted"
        if shared
        else "has stopped sharing this channel's memory"
    )
    return Outcome(outcome.text, announcement=f"{call.name} {news}.")


def _listing(call: Call) -> str:
    settings = ChannelSettings.of(call.channel)
    lines = [
        f"- `{name}` is **{_written(getattr(settings, name))}**. {field.description}."
        for name, field in ChannelSettings.model_fields.items()
    ]
    kinds = ", ".join(get_args(MemoryKind))
    how = f"A moderator changes one with `/lore settings NAME VALUE`. The kinds of memory are {kinds}."
    return "\n".join([f"Settings of {place(call.channel)}:", "", *lines, "", how])


def _written(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else str(value)


SETTINGS = Command(
    "lore",
    "settings",
    "See this channel's settings, or as a moderator change one",
    _settings,
    Argument("change", "A setting and its value, such as: memory window", required=False),
    confirms=True,
)
