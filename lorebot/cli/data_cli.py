"""The arguments of `lorebot data`."""

import asyncio
from pathlib import Path
from typing import Annotated, Literal

import typer

from lorebot.cli.options import AsJson, Everywhere, InChannel, InWorkspace, ScopeOptions, start

app = typer.Typer(help="Tables and databases that the bot may query.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="As `lorebot data list` shows it.")]


@app.command()
def add(
    source: Annotated[
        str, typer.Argument(help="A CSV, TSV, XLSX, JSON or SQLite file, or a postgresql:// or mysql:// URL.")
    ],
    name: Annotated[str | None, typer.Option(help="What to call it.", show_default="the file's or database's")] = None,
    channel: InChannel = None,
    workspace: InWorkspace = None,
    all_channels: Everywhere = False,
    notes: Annotated[
        Path | None,
        typer.Option(help="Descriptions, guidance and examples, in TOML.", show_default="FILE.toml, if it is there"),
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, typer.Option(help="For numbers such as 1,234.")] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="For dates such as 01/02/2024.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a data source, or replace the one of that name and scope."""
    from lorebot.cli import data

    scope = ScopeOptions(channel, workspace, all_channels)
    details = data.details_of(source, notes) | {k: v for k, v in (("decimal", decimal), ("dates", dates)) if v}
    asyncio.run(data.add(start(), details, name, scope, as_json))


@app.command("list")
def list_(
    channel: InChannel = None, workspace: InWorkspace = None, all_channels: Everywhere = False, as_json: AsJson = False
) -> None:
    """List all data sources, or those that can be read within a scope."""
    from lorebot.cli import data

    asyncio.run(data.list_sources(start(), ScopeOptions(channel, workspace, all_channels, required=False), as_json))


@app.command(context_settings={"ignore_unknown_options": True})  # SQL may start with -- and a comment
def query(
    name: Name, sql: Annotated[str, typer.Argument(help="One SELECT statement.")], as_json: AsJson = False
) -> None:
    """Run SQL under the same guards as the bot's own queries."""
    from lorebot.cli import data

    asyncio.run(data.query(start(), name, sql, as_json))


@app.command()
def refresh(name: Name) -> None:
    """Load or profile a source again now."""
    from lorebot.cli import data

    asyncio.run(data.refresh(start(), name))


@app.command()
def remove(
    name: Name, channel: InChannel = None, workspace: InWorkspace = None, all_channels: Everywhere = False
) -> None:
    """Erase the bot's copy of a source, and what it knows of it. The original stays."""
    from lorebot.cli import data

    asyncio.run(data.remove(start(), name, ScopeOptions(channel, workspace, all_channels, required=False)))
