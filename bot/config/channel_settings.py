"""What a channel's moderators can set. The listing and the forms of `/lore settings` are derived from this model."""

import re
from typing import Literal

from pydantic import BaseModel, Field, field_validator
from pydantic_core import PydanticCustomError

from bot.config.forms import ADVANCED
from bot.config.modes import Mode
from bot.translation import tr, tr_later
from memory_store.records import Channel
from memory_store.secrets.masking import mask

MemoryKind = Literal["combined", "buffer", "window", "summary", "summary-buffer", "entity", "knowledge-graph"]

_PERSON = re.compile(r"person:([\w.-]+)|<@!?(\w+)(?:\|[^<>]*)?>", re.ASCII)
_ROLE = re.compile(r"role:([\w.-]+)|<(?:@&|!subteam\^)(\w+)(?:\|[^<>]*)?>", re.ASCII)

OWN_RULE = "own_rule"  # the type of an error whose message is translated, as pydantic's own are not
NEVER_INHERITED = {  # and why
    "shared": "It opens a channel's memory to others, so each channel decides.",
    "retention_days": "It erases messages, so each channel confirms it.",
    "mask_secrets": "It sends a channel's keys and passwords to the model, so each channel decides.",
}


def kept_from(channel: Channel) -> dict[str, str]:
    """Return the defaults that do not reach a channel, each with what kind of place it is."""
    where = {
        # Translators: fills "The default for `{name}` does not reach {place}".
        "private": tr("a private channel"),
        "direct": tr("a direct message"),
        "external": tr("a channel with outsiders"),
    }
    kept = {}
    if channel.kind != "public" and channel.defaults.get("web") == "on":
        kept["web"] = where[channel.kind]
    if channel.has_guests:
        # Translators: fills "The default for `{name}` does not reach {place}".
        kept["instructions"] = tr("a place that a guest may read")
    if channel.kind == "external":
        kept |= dict.fromkeys(["instructions", "auto_answer", "escalate_to"], where["external"])
    return {name: place for name, place in kept.items() if channel.defaults.get(name)}


def defaults_for(channel: Channel) -> dict[str, object]:
    """Return the defaults that reach a channel."""
    excluded = kept_from(channel).keys() | NEVER_INHERITED.keys()
    return {name: value for name, value in channel.defaults.items() if name not in excluded}


def inherited_by(channel: Channel) -> dict[str, object]:
    """Return the defaults that apply to a channel, since it has no value of its own."""
    return {name: value for name, value in defaults_for(channel).items() if name not in channel.settings}


def why_not_inherited(channel: Channel) -> dict[str, str]:
    """Explain each setting that keeps its built-in value in a channel, though there is a default."""
    return {
        name: tr(
            "The default for `{name}` does not reach {place}, which takes its own setting.", name=name, place=place
        )
        for name, place in kept_from(channel).items()
        if name not in channel.settings
    }


class ChannelSettings(BaseModel):
    instructions: str = Field(
        "",
        max_length=800,
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Instructions"),
        # Translators: at most 100 characters.
        description=tr_later("What I should know or do in this channel"),
    )
    language: str = Field(
        "",
        max_length=40,
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Language"),
        # Translators: at most 100 characters.
        description=tr_later("The language of my answers and of my own words"),
    )
    follow_threads: Literal["asker"] | bool = Field(
        "asker",
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Follow threads"),
        # Translators: at most 100 characters.
        description=tr_later("Answer in my threads without a mention; asker, until others join"),
    )
    web: Literal["auto", "on", "off"] = Field(
        "auto",
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Web tools"),
        # Translators: at most 100 characters.
        description=tr_later("Use the web; auto means only in a public channel"),
    )
    index_files: bool = Field(
        False,
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Read all files"),
        # Translators: at most 100 characters.
        description=tr_later("Read every file that is posted here, and not only those sent to me"),
    )
    shared: bool = Field(
        False,
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Share memory"),
        # Translators: at most 100 characters.
        description=tr_later("Let the rest of the workspace read this channel's memory"),
    )
    my_channels: bool = Field(  # a person's own choice is stored apart from any channel, and goes before a default
        False,
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("My channels"),
        # Translators: at most 100 characters.
        description=tr_later("Let your private questions also read the channels that you can read"),
    )
    retention_days: int = Field(
        0,
        ge=0,
        le=10_000,
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Days to keep"),
        # Translators: at most 100 characters.
        description=tr_later("Erase what is older than this; 0 keeps everything"),
    )

    member_search: bool = Field(
        True,
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Members' search"),
        # Translators: at most 100 characters.
        description=tr_later("Let members read this channel's memory when they ask me in private"),
        json_schema_extra=ADVANCED,
    )
    mask_secrets: bool = Field(
        True,
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Mask secrets"),
        # Translators: at most 100 characters.
        description=tr_later("Mask pasted keys"),
        json_schema_extra=ADVANCED,
    )
    model: str = Field(
        "",
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Model"),
        # Translators: at most 100 characters.
        description=tr_later("The model that answers"),
        json_schema_extra=ADVANCED,
    )
    mode: Mode = Field(
        "auto",
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Mode"),
        # Translators: at most 100 characters.
        description=tr_later("How questions are answered"),
        json_schema_extra=ADVANCED,
    )
    memory: MemoryKind = Field(
        "combined",
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Kind of memory"),
        # Translators: at most 100 characters.
        description=tr_later("What the model is shown of this channel's past"),
        json_schema_extra=ADVANCED,
    )
    window: int = Field(
        5,
        ge=1,
        le=100,
        # Translators: a setting's label, of at most 45 characters: how many recent exchanges the model sees.
        title=tr_later("Window"),
        # Translators: at most 100 characters.
        description=tr_later("Exchanges shown by the window kind of memory"),
        json_schema_extra=ADVANCED,
    )
    token_limit: int = Field(
        2000,
        ge=40,
        le=100_000,
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Token limit"),
        # Translators: at most 100 characters.
        description=tr_later("Tokens of recent talk shown beside the summary"),
        json_schema_extra=ADVANCED,
    )
    recall: bool = Field(
        True,
        # Translators: a setting's label, of at most 45 characters: searching the memory.
        title=tr_later("Recall"),
        # Translators: at most 100 characters.
        description=tr_later("Show the model the messages found for each question"),
        json_schema_extra=ADVANCED,
    )
    rerank: bool = Field(
        False,
        # Translators: a setting's label, of at most 45 characters: sorting search results again.
        title=tr_later("Rerank"),
        # Translators: at most 100 characters.
        description=tr_later("Have the model check the passages first, in one more call"),
        json_schema_extra=ADVANCED,
    )
    auto_answer: bool = Field(
        False,
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Answer unasked"),
        # Translators: at most 100 characters.
        description=tr_later("Answer new questions without a mention, when I have a source"),
        json_schema_extra=ADVANCED,
    )
    escalate_to: str = Field(
        "",
        max_length=120,
        # Translators: a setting's label, of at most 45 characters.
        title=tr_later("Ask a person"),
        # Translators: at most 100 characters.
        description=tr_later("Whom that button notifies: person:ID or role:ID"),
        json_schema_extra=ADVANCED,
    )

    @field_validator("escalate_to")
    @classmethod
    def _as_id(cls, value: str) -> str:
        for kind, pattern in (("person", _PERSON), ("role", _ROLE)):
            if found := pattern.fullmatch(value):
                return f"{kind}:{found[1] or found[2]}"
        if value.lower() in ("", "none", "nobody", "off"):
            return ""
        raise PydanticCustomError(OWN_RULE, tr("Mention one person, role or user group, or write person:ID or role:ID"))

    @classmethod
    def of(cls, channel: Channel) -> "ChannelSettings":
        settings = cls.model_validate({**inherited_by(channel), **channel.settings})
        if settings.mask_secrets:  # an earlier release stored them whole
            settings.instructions = mask(settings.instructions)
        return settings
