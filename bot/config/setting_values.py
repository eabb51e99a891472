"""Reading a channel setting's name and value as people type them, in chat or on the command line."""

import re
from collections.abc import Iterator, Mapping

from pydantic import ValidationError

from bot.config import forms
from bot.config.channel_settings import ChannelSettings
from bot.config.forms import Field
from memory_store.records import Channel

Values = Mapping[str, str | None]  # by name; None means the default


def typed(name: str, value: str) -> Values:
    return {name.lower().replace("-", "_"): None if value.lower() == "default" else value}


def validated(values: Values, defaults: Mapping[str, object]) -> ChannelSettings:
    """Validate the values, returning settings in which only they count as set."""
    base = ChannelSettings.model_validate(defaults)
    fields = forms.fields_of(base)
    given = {name: _spelt(fields[name], value) for name, value in values.items() if value is not None}
    return ChannelSettings.model_validate(base.model_dump(include=set(values)) | given)


def problems(fields: Mapping[str, Field], values: Values, channel: Channel | None) -> Iterator[tuple[str, str]]:
    """Yield the name and the remedy for each invalid value."""
    for name, value in values.items():
        try:
            settings = validated({name: value}, {})
        except ValidationError as error:
            first = error.errors()[0]
            own_rule = first["type"] in ("value_error", "string_pattern_mismatch")
            yield name, f"{first['msg']}." if own_rule else f"Give {fields[name].wanted}."
        else:
            if name == "shared" and settings.shared and channel and channel.kind != "public":
                yield name, "Only a public channel with no outsiders in it can share its memory. Leave this off."


def _spelt(field: Field, value: str) -> str:
    """Normalise a loosely written choice or number. Text is only stripped."""

    def folded(text: str) -> str:
        return re.sub("[ _]", "-", text.strip().lower()).replace(",", "")

    if field.kind == "text":
        return value.strip()
    return next((choice for choice in field.choices if folded(choice) == folded(value)), folded(value))
