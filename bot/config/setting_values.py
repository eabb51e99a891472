"""Reading a channel setting's name and value as people type them, in chat or on the command line."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from pydantic import ValidationError

from bot.config import forms
from bot.config.channel_settings import OWN_RULE, ChannelSettings
from bot.config.forms import Field
from bot.translation import tr
from memory_store.records import Channel

Values = Mapping[str, str | None]  # by name; None means the default


def typed(name: str, value: str) -> Values:
    return {name.lower().replace("-", "_"): None if value.lower() == "default" else value}


def fields_of(settings: ChannelSettings, main_model: str, other_models: Iterable[str]) -> dict[str, Field]:
    """Return the settings as fields. That of `model` offers the operator's models, and shows the one that answers."""
    fields = forms.fields_of(settings)
    choices = tuple(dict.fromkeys(filter(None, [main_model, *other_models])))
    answering = settings.model if settings.model in choices else main_model
    return fields | {"model": replace(fields["model"], kind="choice", choices=choices, value=answering)}


def validated(fields: Mapping[str, Field], values: Values, defaults: Mapping[str, object]) -> ChannelSettings:
    """Validate the values, returning settings in which only they count as set."""
    base = ChannelSettings.model_validate(defaults)
    given = {name: _spelt(fields[name], value) for name, value in values.items() if value is not None}
    return ChannelSettings.model_validate(base.model_dump(include=set(values)) | given)


def problems(fields: Mapping[str, Field], values: Values, channel: Channel | None) -> Iterator[tuple[str, str]]:
    """Yield the name and the remedy for each invalid value."""
    for name, value in values.items():
        try:
            settings = validated(fields, {name: value}, {})
        except ValidationError as error:
            first = error.errors()[0]
            yield name, f"{first['msg']}." if first["type"] == OWN_RULE else _give(fields[name])
        else:
            if name == "model" and value is not None and settings.model not in fields[name].choices:
                yield name, _give(fields[name]) if fields[name].choices else tr("There is no model to choose.")
            if name == "shared" and settings.shared and channel and channel.kind != "public":
                yield name, tr("Only a public channel with no outsiders in it can share its memory. Leave this off.")


def _give(field: Field) -> str:
    # Translators: {wanted} is such as "a whole number from 1 to 9" or "one of on, off".
    return tr("Give {wanted}.", wanted=field.wanted)


def _spelt(field: Field, value: str) -> str:
    """Normalise a loosely written choice or number. Text is only stripped."""

    def folded(text: str) -> str:
        return re.sub("[ _]", "-", text.strip().lower()).replace(",", "")

    if field.kind == "text" or value in field.choices:
        return value.strip()
    return next((choice for choice in field.choices if folded(choice) == folded(value)), folded(value))
