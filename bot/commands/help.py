"""`/lore help`. It leads with what most people want, and ends with what few need."""

from collections.abc import Sequence
from typing import get_args

from bot.commands.command import Command
from bot.config.modes import Mode
from bot.text.markdown import bold
from bot.translation import tr

_FIRST = ("forget", "forget-me", "opt-out", "opt-in")
_TALKING = ("new", "retry", "stop")
_ADVANCED = ("ask", "why", "approve", "feedback", "graph")


def help_text(commands: Sequence[Command]) -> str:
    def section(heading: str, chosen: Sequence[Command]) -> str:
        return "\n".join([heading, *(f"- `{command.usage}`: " + tr(command.description) for command in chosen)])

    rest = [command for command in commands if command.name not in _FIRST + _TALKING + _ADVANCED]
    parts = [
        tr(
            "**Ask.** Mention me, or write to me directly. I answer from what was said in this channel and the "
            "files that I was sent, and show my sources. Attach a document or a table to ask about it."
        ),
        tr('**Catch up.** Ask "what did I miss this week?", or have me post that every Friday.'),
        section(tr("**Forget.** Delete a message, and I forget it too."), [c for c in commands if c.name in _FIRST]),
        section(tr("**Talk on.** I keep the thread of a conversation."), [c for c in commands if c.name in _TALKING]),
        # Translators: a heading, above commands that show what the bot knows.
        section(bold(tr("Look around")), [command for command in rest if not command.for_moderators]),
        section(bold(tr("For moderators")), [command for command in rest if command.for_moderators]),
        section(bold(tr("Advanced")), [command for command in commands if command.name in _ADVANCED]),
        tr(
            "The modes are {modes}. A channel's mode and kind of memory are in its settings.",
            modes=", ".join(get_args(Mode)),
        ),
        tr("A command that erases asks first, unless you add `confirm`. In a thread, put a mention of me before it."),
    ]
    return "\n\n".join(parts)
