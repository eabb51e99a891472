"""What the command line's commands share. It imports little, so that `--help` is instant."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from bot.errors import OperatorError

if TYPE_CHECKING:
    from bot.config.settings import Settings

ChannelName = Annotated[
    str, typer.Option("--channel", help="A channel's name or id. A new name makes a terminal channel.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Query = Annotated[str, typer.Argument(help="What to look for, or - to read a query from each line of input.")]
Limit = Annotated[int, typer.Option(min=1, max=500, help="Results for each query.")]

InChannel = Annotated[str | None, typer.Option("--channel", help="Scope: one channel, by name or id.")]
InWorkspace = Annotated[str | None, typer.Option("--workspace", help="Scope: a Slack workspace or Discord server.")]
Everywhere = Annotated[bool, typer.Option("--all-channels", help="Scope: every channel of every workspace.")]


@dataclass(frozen=True)
class ScopeOptions:
    """Which channels may read a document or a data source."""

    channel: str | None
    workspace: str | None
    all_channels: bool
    required: bool = True

    @property
    def given(self) -> int:
        return (self.channel is not None) + (self.workspace is not None) + self.all_channels

    def __post_init__(self) -> None:
        if self.given > 1 or (self.required and not self.given):
            raise OperatorError("Give one scope: --channel NAME, --workspace NAME or --all-channels.")


def start() -> "Settings":
    """Read the settings, and set up the log."""
    from bot.config.environment import load_settings
    from lorebot import logs

    settings = load_settings()
    logs.set_up(settings, serving=False)
    return settings


def queries(query: str) -> Iterable[str]:
    piped = (line.decode("utf-8-sig", errors="replace").strip() for line in sys.stdin.buffer)
    return piped if query == "-" else [query]
