"""Builds the Typer application. Only the command that was asked for is imported."""

import pkgutil
from collections.abc import Sequence
from typing import Annotated

import typer

from lorebot.cli.overview import COMMANDS, SUMMARY, VERSION_HELP


def app_for(arguments: Sequence[str]) -> typer.Typer:
    """Build the command line for these arguments. The commands that they do not name are listed, but not imported."""
    app = typer.Typer(
        help=SUMMARY,
        callback=_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    chosen = next((argument for argument in arguments if not argument.startswith("-")), None)
    for name, (location, summary) in COMMANDS.items():
        command = pkgutil.resolve_name(f"lorebot.{location}") if name == chosen else lambda: None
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
        bool, typer.Option("--version", help=VERSION_HELP, callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Declare the options that come before a command."""
