"""`/lore help`. It leads with what most people want, and ends with what few need."""

from collections.abc import Sequence
from typing import get_args

from bot.commands.command import Command
from bot.config.modes import Mode

_LEAD = """\
**Ask.** Mention me, or write to me directly. I answer from what was said in this channel and the files that I was \
sent, and show my sources. Attach a document or a table to ask about it.

**Catch up.** Ask "what did I miss this week?", or have me post that every Friday.

**Forget.** Delete a message, and I forget it too."""

_FIRST = ("forget", "forget-me", "opt-out", "opt-in")
_TALKING = ("new", "retry", "stop")
_ADVANCED = ("ask", "why", "approve", "feedback", "graph")


def help_text(commands: Sequence[Command]) -> str:
    def listed(chosen: Sequence[Command]) -> str:
        return "\n".join(f"- `{command.usage}`: {command.description}" for command in chosen)

    rest = [command for command in commands if command.name not in _FIRST + _TALKING + _ADVANCED]
    parts = [
        f"{_LEAD}\n{listed([command for command in commands if command.name in _FIRST])}",
        f"**Talk on.** I keep the thread of a conversation.\n{listed([c for c in commands if c.name in _TALKING])}",
        f"**Look around**\n{listed([command for command in rest if not command.for_moderators])}",
        f"**For moderators**\n{listed([command for command in rest if command.for_moderators])}",
        f"**Advanced**\n{listed([command for command in commands if command.name in _ADVANCED])}",
        f"The modes are {', '.join(get_args(Mode))}. A channel's mode and kind of memory are in its settings.",
        "A command that erases asks first, unless you add `confirm`. In a thread, put a mention of me before it.",
    ]
    return "\n\n".join(parts)
