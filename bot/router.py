"""Deciding what to do with a message. No model is asked.

A command is run at once. Anything else that is addressed to the bot is a question, in the mode that was asked for
or the channel's. That is usually the ReAct loop, whose first call decides between a direct answer and tools.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from bot.config.modes import Mode
from bot.messages import Incoming
from memory_store.records import NewMessage

# Exports and histories keep the mention that adapters take off a live message.
_COMMAND = re.compile(r"\s*+(?:@[^\n/]{1,40}\s)?\s*+(/(?:memory|lore)(?:\s.*)?)", re.IGNORECASE | re.DOTALL)
_HELP = re.compile(r"\s*help[\s.!?…。！？؟]*", re.IGNORECASE)


@dataclass(frozen=True)
class Decision:
    action: Literal["ignore", "command", "question", "remember"]
    text: str = ""  # the command line, or the question without its `/lore ask`
    mode: Mode | None = None


def decide(incoming: Incoming, *, served: bool) -> Decision:
    """Route a message. Where the bot does not serve, only commands get through, so that erasing always works."""
    text = incoming.message.text
    if not incoming.addressed or incoming.message.author.is_bot:
        return Decision("remember", text) if served and text and not command_in(text) else Decision("ignore")
    if not served:
        return Decision("command", line) if (line := addressed_command_in(text)) else Decision("ignore")
    mode, text = question_in(text) or (None, text)
    if line := addressed_command_in(text or "help"):
        return Decision("command", line)
    return Decision("question", text, mode)


def command_in(text: str) -> str | None:
    """Return the command line if the whole message is one, or else None."""
    found = _COMMAND.fullmatch(text)
    return found[1].strip() if found else None


def addressed_command_in(text: str) -> str | None:
    """Like `command_in`, for a message to the bot, where the bare word "help" is a command too."""
    return "/lore help" if _HELP.fullmatch(text) else command_in(text)


def question_in(text: str) -> tuple[Mode | None, str] | None:
    """Return the mode and the question of a `/lore ask` message, or None for any other."""
    asked = re.fullmatch(r"/lore\s+ask\s+(.*)", command_in(text) or "", re.IGNORECASE | re.DOTALL)
    return found if asked and (found := mode_and_question(asked[1]))[1] else None


def mode_and_question(text: str) -> tuple[Mode | None, str]:
    first, *rest = text.split(maxsplit=1) or [""]
    if first in ("React", "Auto"):  # as in "React or Vue?"
        return None, text
    for mode in get_args(Mode):
        if first.lower().removeprefix("mode:").removeprefix("mode=").rstrip(":") == mode:
            return mode, "".join(rest)
    return None, text


def is_talk(message: NewMessage) -> bool:
    """Whether a message is worth storing. Commands never are."""
    return bool(message.text) and not command_in(message.text)


def talk_in(history: Iterable[Incoming]) -> list[NewMessage]:
    talk = (each for each in history if is_talk(each.message) and decide(each, served=True).action != "command")
    return [each.as_fetched().message for each in talk]
