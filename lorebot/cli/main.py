"""The table of commands. Only the one that was asked for is imported, so that `lorebot --help` is instant."""

import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from bot.errors import OperatorError
from memory_store.records import StoreError

COMMANDS = {  # each one's function, or its Typer if it has subcommands, and its help
    "run": ("lorebot.cli.serve:run", "Serve every configured platform. With none configured, open the terminal chat."),
    "worker": (
        "lorebot.cli.serve:worker",
        "Take questions and background work from the bots that share a PostgreSQL database.",
    ),
    "chat": ("lorebot.cli.talk:chat", "Chat in the terminal. Also reads piped lines."),
    "demo": ("lorebot.cli.talk:demo", "Chat about an invented team's history, in a throwaway database."),
    "ask": ("lorebot.cli.talk:ask", "Send one message to the bot."),
    "import": ("lorebot.cli.importing:import_", "Read history from a file. Safe to repeat, and to interrupt."),
    "search": ("lorebot.cli.memory:search", "Find messages, ranked as for an answer."),
    "summarise": (
        "lorebot.cli.memory:summarise",
        "Draw summaries and facts from imported history, after showing the number of model calls.",
    ),
    "forget": ("lorebot.cli.memory:forget", "Erase a person, a channel or a workspace, for good."),
    "channels": ("lorebot.cli.channels:channels", "List the channels that the bot knows."),
    "usage": ("lorebot.cli.usage:usage", "Show the tokens that were used, by channel and purpose."),
    "manifest": ("lorebot.cli.manifest:manifest", "Print the manifest from which Slack makes the app."),
    "init": (
        "lorebot.setup.init:init",
        "Ask for a model and tokens, check each, and write them to .env. Also reads piped lines.",
    ),
    "doctor": (
        "lorebot.cli.doctor:doctor",
        "Check the settings, database, model and platforms, and name the remedy for each fault.",
    ),
    "backup": (
        "lorebot.cli.backup:backup",
        "Save the database and its stored files in one ZIP file. The bot may keep running.",
    ),
    "restore": (
        "lorebot.cli.backup:restore",
        "Put a backup in the place of the database, which is set aside for a week. Stop the bot first.",
    ),
    "copy": (
        "lorebot.cli.backup:copy",
        "Copy a SQLite store into the empty PostgreSQL database in LOREBOT_DATABASE. Stop the bot first.",
    ),
    "export": (
        "lorebot.cli.backup:export",
        "Write a channel's messages, facts and summaries as JSON Lines, which `lorebot import` reads.",
    ),
    "eval": (
        "lorebot.cli.evaluate:eval_",
        "Ask questions whose answers are known, and report accuracy, calls, tokens and time for each mode.",
    ),
    "docs": ("lorebot.cli.docs:app", "Documents that the bot may answer from."),
    "data": ("lorebot.cli.data:app", "Tables and databases that the bot may query."),
}


def app_for(arguments: Sequence[str]) -> typer.Typer:
    """Build the command line for these arguments. The commands that they do not name are listed, but not imported."""
    app = typer.Typer(
        help="A Slack and Discord bot that remembers per channel, shows its sources and forgets on request.",
        callback=_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    chosen = next((argument for argument in arguments if not argument.startswith("-")), None)
    for name, (location, summary) in COMMANDS.items():
        command = pkgutil.resolve_name(location) if name == chosen else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name, help=summary)(command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lorebot {version('lorebot')}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Declare the options that come before a command."""


def main() -> None:
    try:
        app_for(sys.argv[1:])()
    except (OperatorError, StoreError) as error:
        sys.exit(f"lorebot: {error}")
