"""Where a message that is addressed to the bot goes. No model is asked.

A command is run at once. Anything else is a question for the ReAct loop, whose first call decides
between a direct answer and tools.
"""

import re

# Exports and histories keep the mention that adapters take off a live message.
_COMMAND = re.compile(r"\s*(?:@[^\n/]{1,40}\s)?\s*(/(?:memory|lore)(?:\s.*)?)", re.IGNORECASE | re.DOTALL)


def command_in(text: str) -> str | None:
    """The command line that a message consists of, if it does."""
    found = _COMMAND.fullmatch(text)
    return found[1].strip() if found else None
