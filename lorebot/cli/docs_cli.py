"""The arguments of `lorebot docs`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from lorebot.cli.options import (
    AsJson,
    ChannelName,
    Everywhere,
    InChannel,
    InWorkspace,
    Limit,
    Query,
    ScopeOptions,
    Yes,
    queries,
    start,
)

app = typer.Typer(help="Documents that the bot may answer from.", no_args_is_help=True)


@app.command()
def add(
    paths: Annotated[list[Path], typer.Argument(help="Files and folders.")],
    channel: InChannel = None,
    workspace: InWorkspace = None,
    all_channels: Everywhere = False,
    as_json: AsJson = False,
) -> None:
    """Add documents, or update those that have changed."""
    from lorebot.cli import docs

    asyncio.run(docs.add(start(), paths, ScopeOptions(channel, workspace, all_channels), as_json))


@app.command("list")
def list_(
    channel: InChannel = None, workspace: InWorkspace = None, all_channels: Everywhere = False, as_json: AsJson = False
) -> None:
    """List all documents, or those that can be read within a scope."""
    from lorebot.cli import docs

    asyncio.run(docs.list_documents(start(), ScopeOptions(channel, workspace, all_channels, required=False), as_json))


@app.command()
def search(query: Query, channel: ChannelName = "terminal", limit: Limit = 10, as_json: AsJson = False) -> None:
    """Find passages, ranked as for an answer."""
    from lorebot.cli import docs

    asyncio.run(docs.search(start(), queries(query), channel, limit, as_json))


@app.command()
def remove(
    name: Annotated[str, typer.Argument(help="As `lorebot docs list` shows it, or a folder with a / at its end.")],
    channel: InChannel = None,
    workspace: InWorkspace = None,
    all_channels: Everywhere = False,
) -> None:
    """Erase a document and all that was drawn from it. The original stays."""
    from lorebot.cli import docs

    asyncio.run(docs.remove(start(), name, ScopeOptions(channel, workspace, all_channels)))


@app.command()
def graph(
    channel: InChannel = None, workspace: InWorkspace = None, all_channels: Everywhere = False, yes: Yes = False
) -> None:
    """Build the graph for the modes graph-local and graph-global, after showing the number of model calls."""
    from lorebot.cli import docs

    asyncio.run(docs.build_graph(start(), ScopeOptions(channel, workspace, all_channels), yes))
