"""Errors, sorted by who can act on them, and the findings of a check."""

from dataclasses import dataclass
from typing import Literal

from bot.translation import ENGLISH, speaking, tr


class ToolError(Exception):
    """For the model, which reads it as a tool's result and may try again."""


class ChatError(Exception):
    """For the person in chat: a plain sentence or two."""


class OperatorError(Exception):
    """For whoever runs the bot: the cause, the setting concerned, and the remedy."""


class InputError(Exception):
    """A file or query cannot be used. The text gives the cause and remedy to the model, person or operator."""


def needs_extra(what: str, extra: str) -> str:
    """Tell the operator or the model what is missing. People in chat get a sentence of their own with `to_install`."""
    with speaking(ENGLISH):
        return f"{what} needs an extra. {to_install(extra)}"


def to_install(extra: str) -> str:
    # Translators: follows a sentence such as "A chart needs an extra." An extra is an optional part of the program.
    return tr("Whoever runs lorebot can install it again, with `[{extra}]` or `[all]`.", extra=extra)


@dataclass(frozen=True)
class Finding:
    """The result of one check. With a warning the bot still works. Each warning and failure names its remedy."""

    status: Literal["ok", "warning", "failed"]
    text: str
