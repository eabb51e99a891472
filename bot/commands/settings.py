"""`/lore settings`: anyone may read a channel's settings, and moderators change them, by typing or in a form."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

from bot import language_choice
from bot.commands.command import Argument, Call, Command, Suggestion, ask_first, itemised, suggested
from bot.config import forms, setting_values
from bot.config.channel_settings import ChannelSettings, defaults_for, inherited_by, why_not_inherited
from bot.config.forms import Field, Form
from bot.config.setting_values import Values
from bot.context.attribution import place
from bot.errors import ChatError
from bot.jobs import retention
from bot.messages import Button, CommandReply
from bot.platform import Address
from bot.text.markdown import plain
from bot.translation import language_named, sentence, speaking, tr, tr_later, tr_n

_LINE = "/lore settings"
_TYPED = re.compile(r"([\w-]+)(?: ?= ?| )(.+)")
_SHOWN = 200  # characters of a text, so that the listing stays short


async def _settings(call: Call) -> CommandReply:
    if call.channel.defaults.get("instructions"):  # whether they hold depends on who reads here
        call = replace(call, channel=(await call.access_for("room")).home)
    mine = await call.services.store.people.my_channels_choice(call.channel.platform, call.person.id)
    if mine is not None:
        call = replace(call, channel=replace(call.channel, settings={**call.channel.settings, "my_channels": mine}))
    fields = _fields_of(call, ChannelSettings.of(call.channel))
    if not call.argument:
        return await _show(call, _applicable(call, fields))
    answers = forms.answers_in(call.argument)
    values = _typed(call.argument) if answers is None else answers
    if list(values or ()) != ["my_channels"] and not await call.moderates():
        raise ChatError(tr("Only a moderator of this channel can change its settings."))
    if values is None or not values.keys() <= fields.keys():
        names = ", ".join(f"`{name}`" for name in fields)
        raise ChatError(
            tr("Give a setting and its value, as in `/lore settings language French`. There are {names}.", names=names)
        )
    if values.get("escalate_to") and len(named := _mentioned(call)) == 1:
        values = {**values, "escalate_to": named[0]}
    if problems := dict(setting_values.problems(fields, values, call.channel)):
        lines = [f"{_refused(name, values[name])} {plain(remedy, len(remedy))}" for name, remedy in problems.items()]
        return CommandReply("\n\n".join(lines), failed=True, problems=problems)
    return await _change(call, fields, values, is_typed=answers is None)


def _refused(name: str, value: str | None) -> str:
    if shown := plain(value or "", 40):
        return tr("`{name}` cannot be {value}.", name=name, value=shown)
    return tr("`{name}` cannot be empty.", name=name)


def _fields_of(call: Call, settings: ChannelSettings) -> dict[str, Field]:
    models = call.services.models
    return setting_values.fields_of(settings, models.main.name if models else "", models.others if models else ())


def _applicable(call: Call, fields: Mapping[str, Field]) -> dict[str, Field]:
    """Leave out the settings that mean nothing here."""
    hidden = {"member_search" if call.channel.kind == "direct" else "my_channels"}
    if call.services.models is None:
        hidden.add("model")
    return {name: field for name, field in fields.items() if name not in hidden}


def _mentioned(call: Call) -> list[str]:
    return [*(f"person:{person.id}" for person in call.mentions), *(f"role:{id_}" for id_ in call.roles)]


async def _show(call: Call, fields: Mapping[str, Field]) -> CommandReply:
    inherited = inherited_by(call.channel)
    everyday = [_listed(field, field.name in inherited) for field in fields.values() if not field.advanced]
    advanced = [_listed(field, field.name in inherited) for field in fields.values() if field.advanced]
    how = "".join(f"{why}\n\n" for why in why_not_inherited(call.channel).values())
    how += tr("A moderator changes one with `/lore settings NAME VALUE`.") + " "
    if call.channel.defaults:
        how += tr("Whoever runs me has set defaults, and `/lore settings NAME default` inherits one again.") + " "
    how += tr("Kinds of memory: {kinds}.", kinds=", ".join(fields["memory"].choices))
    heading = tr("Settings of {channel}:", channel=place(call.channel))
    text = "\n".join([heading, "", *everyday, "", tr("Advanced:"), "", *advanced, "", how])
    if not call.platform.is_chat_service or not await call.moderates():  # a terminal has no forms to open
        return CommandReply(text)
    # Translators: a form's title, of at most 24 characters.
    form = Form(tr("Channel settings"), _LINE, tuple(fields.values()))
    # Translators: a button, of at most 75 characters.
    return CommandReply(text, (Button(tr("Change settings"), form.command, dangerous=False),), form=form)


def _listed(field: Field, inherited: bool) -> str:
    if inherited:
        text = tr("`{name}` is **{value}** (inherited).", name=field.name, value=_shown(field))
    else:
        text = tr("`{name}` is **{value}**.", name=field.name, value=_shown(field))
    return f"- {text} {sentence(field.hint)}" if field.hint else f"- {text}"


def _shown(field: Field) -> str:
    # Translators: the value of an empty setting.
    return plain(field.value, _SHOWN) or tr("not set")


def _typed(argument: str) -> Values | None:
    found = _TYPED.fullmatch(argument)
    return setting_values.typed(found[1], found[2]) if found and found[2] != "=" else None


async def _change(call: Call, before: Mapping[str, Field], values: Values, *, is_typed: bool) -> CommandReply:
    """Apply the changes at once, except a shorter retention, which needs confirmation."""
    channel, inherited = call.channel, inherited_by(call.channel)
    wanted = setting_values.validated(before, values, defaults_for(channel))
    given = [field for field in _fields_of(call, wanted).values() if field.name in wanted.model_fields_set]
    changes = {field.name: field for field in given if field.value != before[field.name].value}
    restored = {name for name, value in values.items() if value is None and name in channel.settings}
    pinned = {name for name, value in values.items() if value is not None and name in inherited}
    # A value that is given is stored even if it was shown already, since it may have been a default or out of date.
    confirmed = {field.name for field in given if field.name not in changes and values[field.name] is not None}
    unchanged = [field for field in given if field.name not in changes]
    kept = int(before["retention_days"].value) or math.inf
    days = wanted.retention_days if "retention_days" in changes and wanted.retention_days < kept else 0
    if days and not call.confirmed:
        del changes["retention_days"]
    stored = wanted.model_dump(include=set(changes) | confirmed) | dict.fromkeys(restored)
    if "my_channels" in stored:
        await call.services.store.people.set_my_channels(channel.platform, call.person.id, stored.pop("my_channels"))
    if stored:
        await call.services.store.channels.configure(channel.id, stored)
    if "language" in stored:
        call = await _with_new_language(call)
    with call.in_public():
        news = "\n\n".join(filter(None, (_news(call, name, wanted) for name in changes))) or None
    to, store = Address(call.channel, person_id=call.person.id), call.services.store
    with speaking(await language_choice.for_response(store, call.platform, to, confidential=not call.message_id)):
        lines = [tr("`{name}` is already {value}.", name=field.name, value=_shown(field)) for field in unchanged]
        lines += [
            tr("`{name}` is now {value}.", name=field.name, value=_shown(field).removesuffix("."))
            for field in changes.values()
        ]
        lines += [tr("`{name}` is inherited again.", name=name) for name in restored if name in defaults_for(channel)]
        lines += [tr("`{name}` is no longer inherited.", name=name) for name in sorted(pinned)]
        if "language" in changes and wanted.language and not language_named(wanted.language):
            lines.append(tr("I will answer in it, but my own words are not translated into it."))
        if "my_channels" in changes and wanted.my_channels:
            lines.append(tr("When you ask me in private, I also read the channels that you can read. Ask again."))
        reply = await _with_retention(call, lines, days)
        if call.confirmed and is_typed and any(before[name].kind == "text" for name in values):
            note = tr("If `confirm` was the last word of your text, send it again with a full stop after it.")
            reply = replace(reply, text=f"{reply.text}\n\n{note}")
    return replace(reply, announcement=news)


async def _with_new_language(call: Call) -> Call:
    """Return the call with its channel's settings as stored. In a direct message, the language becomes the caller's."""
    store, channel = call.services.store, call.channel
    channel = replace(channel, settings=(await store.channels.get(channel.id)).settings)
    if channel.kind == "direct" and channel.settings.get("language") and not call.platform.is_operator:
        await store.people.enrol(channel, call.person)  # it is found by membership, and they may never write here
    return replace(call, channel=channel)


async def _with_retention(call: Call, lines: list[str], days: int) -> CommandReply:
    """Reply with some lines. If the retention is shortened to `days`, ask for confirmation, or with it erase."""
    if days and not call.confirmed:
        question = tr_n(
            "This erases all that I remember here from more than {n} day ago, now and from now on.",
            "This erases all that I remember here from more than {n} days ago, now and from now on.",
            days,
        )
        return ask_first("\n\n".join([*lines, question]), tr("Erase"), f"{_LINE} retention_days {days}")
    if days:
        erased = await retention.expire(call.services, call.channel, days)
        lines = [*lines, tr("Erased {items}.", items=itemised(erased))]
    return CommandReply("\n\n".join(lines) or tr("Nothing was changed."))


def _news(call: Call, name: str, settings: ChannelSettings) -> str | None:
    """Return the announcement for a change that concerns the whole channel, or None."""
    match name:
        case "instructions" if settings.instructions:
            instructions = plain(settings.instructions, len(settings.instructions))
            return tr(
                "{name} changed my instructions for this channel to: {instructions}",
                name=call.name,
                instructions=instructions,
            )
        case "instructions":
            return tr("{name} removed my instructions for this channel.", name=call.name)
        case "auto_answer" if settings.auto_answer:
            return tr(
                "{name} has me answer new questions here without a mention, when I have a source.", name=call.name
            )
        case "auto_answer":
            return tr("{name} has me answer here only when I am asked.", name=call.name)
        case "shared" if settings.shared:
            return tr(
                "{name} shares this channel's memory with the rest of the workspace, guests excepted.", name=call.name
            )
        case "shared":
            return tr("{name} has stopped sharing this channel's memory.", name=call.name)
        case "member_search" if settings.member_search:
            return tr("{name} lets this channel's members read its memory when they ask me in private.", name=call.name)
        case "member_search":
            return tr(
                "{name} keeps this channel's memory out of the questions that its members ask me elsewhere.",
                name=call.name,
            )
        case "mask_secrets" if settings.mask_secrets:
            return tr("{name} has me mask the keys and passwords that are pasted here.", name=call.name)
        case "mask_secrets":
            return tr(
                "{name} has me keep the keys and passwords that are pasted here, and send them to my model.",
                name=call.name,
            )
        case "retention_days" if settings.retention_days:
            return tr_n(
                "{name} has me forget what is said here after {n} day.",
                "{name} has me forget what is said here after {n} days.",
                settings.retention_days,
                name=call.name,
            )
        case "retention_days":
            return tr("{name} has me keep what is said here with no time limit.", name=call.name)
    return None


async def _suggest(call: Call) -> list[Suggestion]:
    """Suggest the settings that the caller may change, and once one is named, its choices."""
    fields = _fields_of(call, ChannelSettings.of(call.channel))
    fields = _applicable(call, fields) if await call.moderates() else {"my_channels": fields["my_channels"]}
    if not (field := fields.get(call.argument.partition(" ")[0].lower())):
        return suggested(fields)
    # Free text gets none, since Enter would send a suggestion in place of what was typed.
    return suggested(f"{field.name} {choice}" for choice in (*field.choices, "default") if field.choices)


_SETTING = Argument(
    "change",
    # Translators: at most 100 characters.
    tr_later("A setting and its value, such as: language French. Leave it out for the form"),
    required=False,
    suggest=_suggest,
)
SETTINGS = Command(
    "lore",
    "settings",
    # Translators: at most 100 characters.
    tr_later("See this channel's settings, or as a moderator change them"),
    _settings,
    _SETTING,
    confirms=True,
)
