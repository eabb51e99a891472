"""The options and helpers that the commands share."""

import asyncio
import functools
import sys
from collections.abc import Callable, Coroutine, Iterable
from typing import Annotated, Any, ParamSpec

import typer

from bot.config.environment import load_settings
from bot.config.settings import Settings
from lorebot import logs

P = ParamSpec("P")

ChannelName = Annotated[
    str, typer.Option("--channel", help="A channel's name or id. A new name makes a terminal channel.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Query = Annotated[str, typer.Argument(help="What to look for, or - to read a query from each line of input.")]
Limit = Annotated[int, typer.Option(min=1, max=500, help="Results for each query.")]


def blocking(command: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """Wrap an async command in `asyncio.run`, since Typer calls only plain functions."""

    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        asyncio.run(command(*args, **kwargs))

    return run


def start() -> Settings:
    """Read the settings, and set up the log."""
    settings = load_settings()
    logs.set_up(settings, serving=False)
    return settings


def queries(query: str) -> Iterable[str]:
    piped = (line.decode("utf-8-sig", errors="replace").strip() for line in sys.stdin.buffer)
    return piped if query == "-" else [query]
