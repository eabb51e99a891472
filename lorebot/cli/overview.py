"""The table of commands, and `lorebot --help`. Importing Typer and Rich to print it would take most of its time."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping

SUMMARY = "A Slack and Discord bot that remembers per channel, shows its sources and forgets on request."
VERSION_HELP = "Show the version and exit."
COMMANDS = {  # each one's function within `lorebot`, or its Typer if it has subcommands, and its help
    "run": ("cli.serve:run", "Serve every configured platform. With none configured, open the terminal chat."),
    "worker": ("cli.serve:worker", "Take questions and background work from bots that share a PostgreSQL database."),
    "chat": ("cli.talk:chat", "Chat in the terminal. Also reads piped lines."),
    "demo": ("cli.talk:demo", "Chat about an invented team's history, in a throwaway database."),
    "ask": ("cli.talk:ask", "Send one message to the bot."),
    "rollout": ("cli.rollout:rollout", "Bring in all of a workspace's public channels. Shows the cost first."),
    "import": ("cli.importing:import_", "Read history from a file. Safe to repeat, and to interrupt."),
    "search": ("cli.memory:search", "Find messages, ranked as for an answer."),
    "mcp": ("cli.mcp:mcp", "Let an agent on this machine read the memory, over MCP on standard input and output."),
    "summarise": ("cli.memory:summarise", "Draw summaries and facts from imported history. Shows the cost first."),
    "forget": ("cli.memory:forget", "Erase a person, a channel or a workspace, for good."),
    "mask": ("cli.mask:mask", "Mask the secrets that are stored already, for good."),
    "channels": ("cli.channels:channels", "List the channels that the bot knows."),
    "settings": (
        "cli.settings:settings",
        "Show or change a channel's settings, or the defaults that channels inherit.",
    ),
    "usage": ("cli.usage:usage", "Show the tokens that were used, by channel and purpose."),
    "gaps": ("cli.gaps:gaps", "List the questions that got no good answer, by topic, each with its trace."),
    "manifest": ("cli.manifest:manifest", "Print the manifest from which Slack makes the app."),
    "init": ("setup.init:init", "Ask for a model, tokens and a language, and write .env. Also reads piped lines."),
    "doctor": ("cli.doctor:doctor", "Check the settings, database, model and platforms, and name each fault's remedy."),
    "backup": ("cli.backup:backup", "Save the database and its files in one ZIP file. The bot may keep running."),
    "restore": ("cli.backup:restore", "Restore a backup, keeping the old database for a week. Stop the bot first."),
    "copy": (
        "cli.backup:copy",
        "Copy SQLite into the empty PostgreSQL database in LOREBOT_DATABASE. Stop the bot first.",
    ),
    "export": ("cli.backup:export", "Write a channel's memory, or all that is held on a person, as JSON Lines."),
    "eval": ("cli.evaluate:eval_", "Ask questions with known answers, and report each mode's accuracy, cost and time."),
    "docs": ("cli.docs:app", "Documents that the bot may answer from."),
    "data": ("cli.data:app", "Tables and databases that the bot may query."),
}
_OPTIONS = {"--version        <bool>": VERSION_HELP, "--help           <bool>": "Show this message and exit."}
_NARROWEST = 60  # columns
_BOLD, _DIM, _NAME = "1", "2", "1;36"


def print_help() -> bool:
    """Print the help as Typer lays it out. Return False, and print nothing, on a screen that needs another layout."""
    width = shutil.get_terminal_size().columns
    if width < _NARROWEST or sys.platform == "win32" or sys.stdout.encoding != "utf-8":
        return False
    usage = _styled(" Usage: lorebot [OPTIONS] COMMAND [ARGS]...".ljust(width), _BOLD)
    summary = [f" {line}".ljust(width) for line in textwrap.wrap(SUMMARY, width - 2)]
    commands = {name: text for name, (_, text) in COMMANDS.items()}
    panels = [*_panel("Options", _OPTIONS, width), *_panel("Commands", commands, width)]
    print(blank := " " * width, usage, blank, *summary, blank, *panels, "", sep="\n")
    return True


def _panel(title: str, rows: Mapping[str, str], width: int) -> Iterator[str]:
    left, side = max(map(len, rows)) + 2, _styled("│", _DIM)
    right = width - left - 4
    yield _styled(f"╭─ {title} ".ljust(width - 1, "─") + "╮", _DIM)
    for name, text in rows.items():
        for number, line in enumerate(textwrap.wrap(text, right, break_on_hyphens=False)):
            yield f"{side} {_styled(('' if number else name).ljust(left), _NAME)}{line.ljust(right)} {side}"
    yield _styled("╰".ljust(width - 1, "─") + "╯", _DIM)


def _styled(text: str, style: str) -> str:
    has_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{style}m{text}\x1b[0m" if has_colour else text
