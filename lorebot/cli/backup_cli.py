"""`lorebot backup`, `restore`, `copy` and `export`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from lorebot.cli.options import AsJson, Yes, start

app = typer.Typer()


@app.command()
def backup(
    path: Annotated[Path, typer.Argument(help="A new file, or a folder in which to make a dated one.")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Save the database and its stored files in one ZIP file. The bot may keep running."""
    from lorebot.cli import backup

    backup.back_up(start(), path, as_json)


@app.command()
def restore(
    path: Annotated[Path, typer.Argument(help="A file that `lorebot backup` made.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Put a backup in the place of the database, which is set aside for a week. Stop the bot first."""
    from lorebot.cli import backup

    backup.restore(start(), path, yes, as_json)


@app.command()
def copy(
    sqlite_file: Annotated[Path, typer.Argument(help="The database that the bot has used so far.")],
    as_json: AsJson = False,
) -> None:
    """Copy a SQLite store into the empty PostgreSQL database in LOREBOT_DATABASE. Stop the bot first."""
    from lorebot.cli import copying

    copying.copy(start(), sqlite_file, as_json)


@app.command()
def export(
    channel: Annotated[str, typer.Option(help="A channel's name or id.")],
    path: Annotated[
        Path, typer.Argument(help="A new file, compressed if it ends in .gz; a folder; or - for standard output.")
    ] = Path(),
) -> None:
    """Write a channel's messages, facts and summaries as JSON Lines, which `lorebot import` reads."""
    from lorebot.cli import backup

    asyncio.run(backup.export(start(), channel, path))
