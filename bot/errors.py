"""Errors, sorted by who can act on them, and the findings of a check."""

from dataclasses import dataclass
from typing import Literal


class ToolError(Exception):
    """For the model, which reads it as a tool's result and may try again."""


class ChatError(Exception):
    """For the person in chat: a plain sentence or two."""


class OperatorError(Exception):
    """For whoever runs the bot: the cause, the setting concerned, and the remedy."""


class InputError(Exception):
    """A file or query cannot be used. The text gives the cause and remedy to the model, person or operator."""


def needs_extra(what: str, extra: str) -> str:
    return f"{what} needs an extra. Whoever runs lorebot can install it again, with `[{extra}]` or `[all]`."


@dataclass(frozen=True)
class Finding:
    """The result of one check. With a warning the bot still works. Each warning and failure names its remedy."""

    status: Literal["ok", "warning", "failed"]
    text: str
