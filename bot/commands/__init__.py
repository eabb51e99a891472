"""The chat commands. Adapters register them from `COMMANDS`, and pass each invocation to `run`."""

import difflib
import logging
from dataclasses import replace

from bot.commands.approve import APPROVE
from bot.commands.ask import ASK, STOP, WHY
from bot.commands.backfill import BACKFILL
from bot.commands.brief import BRIEF
from bot.commands.command import Call, Command, Suggestion
from bot.commands.conversation import NEW, RETRY
from bot.commands.decisions import DECISIONS
from bot.commands.export import EXPORT
from bot.commands.export_person import EXPORT_ME
from bot.commands.feedback import FEEDBACK
from bot.commands.forget_person import FORGET_ME, FORGET_USER
from bot.commands.forget_text import FORGET
from bot.commands.gaps import GAPS
from bot.commands.graph import GRAPH
from bot.commands.help import help_text
from bot.commands.library import DATA, DOCS
from bot.commands.reset import RESET
from bot.commands.schedules import SCHEDULES
from bot.commands.search import SEARCH
from bot.commands.settings import SETTINGS
from bot.commands.show import SHOW
from bot.commands.summarise import SUMMARISE
from bot.commands.todo import DONE, TODO
from bot.commands.token import TOKEN
from bot.commands.usage import USAGE
from bot.commands.withholding import OPT_IN, OPT_OUT, PAUSE, RESUME
from bot.errors import ChatError
from bot.messages import CommandReply, Invocation
from bot.outage import cause_of
from bot.platform import PlatformError
from bot.text.markdown import plain
from bot.translation import tr, tr_later, tr_n
from memory_store.records import Person, Place, StoreError

log = logging.getLogger(__name__)

GROUPS = {
    # Translators: at most 100 characters.
    "memory": tr_later("See or erase what I remember"),
    # Translators: at most 100 characters.
    "lore": tr_later("Ask, documents, data, schedules, settings and help"),
}
_LONGEST_LINE = 1000


async def _help(call: Call) -> CommandReply:
    return CommandReply(help_text(COMMANDS))


# Translators: at most 100 characters.
HELP = Command("lore", "help", tr_later("What I can do"), _help)

COMMANDS = (
    *(SHOW, SEARCH, BRIEF, DECISIONS, TODO, DONE, GRAPH),
    *(FORGET, FORGET_ME, EXPORT_ME, OPT_OUT, OPT_IN),
    *(FORGET_USER, RESET, PAUSE, RESUME, BACKFILL, SUMMARISE, EXPORT),
    *(NEW, RETRY, ASK, STOP, WHY, APPROVE, FEEDBACK),
    *(DOCS, DATA, SCHEDULES, GAPS, USAGE, TOKEN, SETTINGS, HELP),
)
_BY_NAME = {command.full_name: command for command in COMMANDS}
# Access lists never block erasure, or a person's own data.
_ALWAYS_ALLOWED = (FORGET, FORGET_ME, EXPORT_ME, OPT_OUT, OPT_IN, FORGET_USER, RESET)
# Their replies are for the caller alone, wherever they are given.
CONFIDENTIAL = {each.full_name for each in (BRIEF, DECISIONS, TODO, DONE, FORGET, EXPORT_ME, EXPORT, ASK, TOKEN)}


def parse(
    place: Place, person: Person, line: str, mentions: tuple[Person, ...] = (), roles: tuple[str, ...] = ()
) -> Invocation:
    """Parse a command line that was typed, or that a button carries. `run` reports what is wrong with it."""
    group, name, *words = line.split() if len(line.split()) > 1 else ("/lore", "help")
    command = "/lore help" if name.lower() == "help" else f"{group} {name}".lower().replace("summarize", "summarise")
    confirmed = command in _BY_NAME and _BY_NAME[command].confirms and bool(words) and words[-1].lower() == "confirm"
    argument = " ".join(words[:-1] if confirmed else words)
    return Invocation(
        place=place,
        person=person,
        command=command,
        argument=argument,
        confirmed=confirmed,
        mentions=mentions,
        roles=roles,
    )


async def run(call: Call, invocation: Invocation) -> CommandReply:
    """Check the caller's rights and run a command, turning any error into a reply."""
    reply = await _run(call, invocation)
    return replace(reply, text="\n\n".join([reply.text, *sorted(call.notes)]))


async def _run(call: Call, invocation: Invocation) -> CommandReply:
    try:
        invocation = _without_needless_confirm(invocation)
        command = _command_for(invocation)
        await _check_rights(call, command)
        return await command.run(replace(call, argument=invocation.argument, confirmed=invocation.confirmed))
    except ChatError as error:
        return CommandReply(str(error), failed=True)
    except StoreError as error:
        return unstored(error)
    except Exception:
        log.exception("A command failed")
        return CommandReply(
            tr("Sorry, that failed on my side. Whoever runs me will find the cause in my log."), failed=True
        )


def unstored(error: StoreError) -> CommandReply:
    """Return the reply to a command that failed for want of the database."""
    log.error("A command failed. %s", error)
    return CommandReply(" ".join([cause_of(error), tr("Give this command again once that is mended.")]), failed=True)


async def suggest(call: Call, invocation: Invocation) -> list[Suggestion]:
    """Return the suggestions that hold each word typed so far. Whoever may not run the command gets none."""
    command = _BY_NAME[invocation.command]
    if not (command.argument and command.argument.suggest):
        return []
    try:
        await _check_rights(call, command)
        found = await command.argument.suggest(replace(call, argument=invocation.argument))
    except (ChatError, PlatformError):
        return []
    words = invocation.argument.casefold().split()
    return [each for each in found if all(word in each.label.casefold() for word in words)]


def _without_needless_confirm(invocation: Invocation) -> Invocation:
    """Drop a closing "confirm" from a command that asks nothing, unless it ends a question or a search."""
    command, (rest, _, last) = _BY_NAME.get(invocation.command), invocation.argument.rpartition(" ")
    if not command or command.confirms or (command.argument and command.argument.is_prose):
        return invocation
    return replace(invocation, argument=rest) if last.lower() == "confirm" else invocation


async def _check_rights(call: Call, command: Command) -> None:
    if command not in _ALWAYS_ALLOWED and (refusal := await call.refusal()):
        raise ChatError(refusal)
    if command.for_moderators and not await call.moderates():
        raise ChatError(tr("Only a moderator of this channel can use `{command}`.", command=command.full_name))


def _command_for(invocation: Invocation) -> Command:
    """Return the command that is named, after checking its argument."""
    name, argument = invocation.command, invocation.argument
    # A form's answers come as JSON, in which one character can take six.
    longest = _LONGEST_LINE * (6 if name == SETTINGS.full_name and argument.startswith("{") else 1)
    if len(f"{name} {argument}") > longest:
        raise ChatError(
            tr_n("A command can have at most {n} character.", "A command can have at most {n} characters.", longest)
        )
    if not (command := _BY_NAME.get(name)):
        in_other_group = [each for each in _BY_NAME if each.split()[1] == name.split()[1]]
        near = in_other_group or difflib.get_close_matches(name, _BY_NAME, 1, 0.8)
        if argument and not (near and _BY_NAME[near[0]].argument) and (" " in argument or argument.endswith("?")):
            near = [f"/lore ask {name.split()[1]} {argument}".replace("`", "'")]  # a sentence, so likely a question
        hint = tr("Did you mean `{command}`?", command=near[0]) if near else tr("`/lore help` lists my commands.")
        raise ChatError(" ".join([tr("I have no command {name}.", name=plain(name, 40)), hint]))
    if (argument and not command.argument) or (not argument and command.argument and command.argument.required):
        raise ChatError(tr("Write it as `{command}`.", command=command.usage))
    return command
