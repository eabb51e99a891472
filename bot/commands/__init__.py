"""The chat commands. Adapters register them from `COMMANDS`, and hand their lines to `run`."""

import difflib
import logging
from dataclasses import replace

from bot.commands.ask import ASK, STOP, WHY
from bot.commands.backfill import BACKFILL
from bot.commands.command import Call, Command
from bot.commands.erasing import FORGET_ME, FORGET_USER, RESET
from bot.commands.export import EXPORT
from bot.commands.forget import FORGET
from bot.commands.graph import GRAPH
from bot.commands.help import help_text
from bot.commands.library import DATA, DOCS
from bot.commands.schedules import SCHEDULE_COMMANDS
from bot.commands.search import SEARCH
from bot.commands.settings import SETTINGS
from bot.commands.show import SHOW
from bot.commands.summarise import SUMMARISE
from bot.commands.usage import USAGE
from bot.commands.withholding import OPT_IN, OPT_OUT, PAUSE, RESUME
from bot.errors import ChatError
from bot.messages import CommandReply
from bot.text.markdown import plain

log = logging.getLogger(__name__)

GROUPS = {"memory": "See or erase what I remember", "lore": "Ask, documents, data, schedules, settings and help"}
_LONGEST_LINE = 1000


async def _help(call: Call) -> CommandReply:
    return CommandReply(help_text(COMMANDS))


HELP = Command("lore", "help", "What I can do", _help)

COMMANDS = (
    *(SHOW, SEARCH, GRAPH),
    *(FORGET, FORGET_ME, OPT_OUT, OPT_IN),
    *(FORGET_USER, RESET, PAUSE, RESUME, BACKFILL, SUMMARISE, EXPORT),
    *(ASK, STOP, WHY),
    *(DOCS, DATA, *SCHEDULE_COMMANDS, USAGE, SETTINGS, HELP),
)
_EVERYBODYS = (FORGET, FORGET_ME, OPT_OUT, OPT_IN, FORGET_USER, RESET)  # no list stands in the way of erasure


async def run(call: Call, line: str) -> CommandReply:
    """The one place where a command's errors become replies."""
    try:
        command, call = _parse(call, line)
        if command not in _EVERYBODYS and (refusal := await call.refusal()):
            raise ChatError(refusal)
        if command.for_moderators and not await call.moderates():
            raise ChatError(f"Only a moderator of this channel can use `/{command.group} {command.name}`.")
        return await command.run(call)
    except ChatError as error:
        return CommandReply(str(error), failed=True)
    except Exception:
        log.exception("A command failed")
        return CommandReply(
            "Sorry, that failed on my side. Whoever runs me will find the cause in my log.", failed=True
        )


def _parse(call: Call, line: str) -> tuple[Command, Call]:
    # A form's answers come as JSON, in which one character can take six.
    longest = _LONGEST_LINE * (6 if line.startswith("/lore settings {") else 1)
    if len(line) > longest:
        raise ChatError(f"A command can have at most {longest:,} characters.")
    group, name, *words = line.split() if len(line.split()) > 1 else ("/lore", "help")
    known = {f"/{command.group} {command.name}": command for command in COMMANDS}
    typed = "/lore help" if name.lower() == "help" else f"{group} {name}".lower().replace("summarize", "summarise")
    if typed not in known:
        near = [each for each in known if each.endswith(f" {name.lower()}")] or difflib.get_close_matches(
            typed, known, 1, 0.8
        )
        hint = f"Did you mean `{near[0]}`?" if near else "`/lore help` lists my commands."
        raise ChatError(f"I have no command {plain(typed, 40)}. {hint}")
    command = known[typed]
    confirmed = command.confirms and [word.lower() for word in words[-1:]] == ["confirm"]
    argument = " ".join(words[:-1] if confirmed else words)
    if (argument and not command.argument) or (not argument and command.argument and command.argument.required):
        raise ChatError(f"Write it as `{command.usage}`.")
    return command, replace(call, argument=argument, confirmed=confirmed)
