"""Where a message that is addressed to the bot goes. No model is asked.

A command is run at once. Anything else is a question, in the mode that was asked for or the channel's. That is
usually the ReAct loop, whose first call decides between a direct answer and tools.
"""

import re
from typing import get_args

from bot.config.modes import Mode

# Exports and histories keep the mention that adapters take off a live message.
_COMMAND = re.compile(r"\s*(?:@[^\n/]{1,40}\s)?\s*(/(?:memory|lore)(?:\s.*)?)", re.IGNORECASE | re.DOTALL)


def command_in(text: str) -> str | None:
    """The command line that a message consists of, if it does."""
    found = _COMMAND.fullmatch(text)
    return found[1].strip() if found else None


def question_in(text: str) -> tuple[Mode | None, str] | None:
    """The mode and the question of a message that is `/lore ask` with a question."""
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
