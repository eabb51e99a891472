"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import asyncio
import json
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from bot.errors import OperatorError
from memory_store.records import StoreError

if TYPE_CHECKING:
    from bot.settings import Settings

app = typer.Typer(
    help="A Slack and Discord bot that remembers per channel, shows its sources and forgets on request.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

ChannelName = Annotated[
    str, typer.Option("--channel", help="A channel's name or id. A new name makes a terminal channel.")
]
User = Annotated[str | None, typer.Option(help="The name to speak under.", show_default="your login")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Mode(StrEnum):
    AUTO = "auto"
    REACT = "react"


def _settings() -> "Settings":
    from bot.settings import load_settings
    from lorebot import _logs

    settings = load_settings()
    _logs.set_up(settings, serving=False)
    return settings


@app.command()
def run() -> None:
    """Serve every configured platform. With none configured, open the terminal chat."""
    from lorebot import _logs, _serve, _talk

    settings = _settings()
    if _serve.platforms_in(settings):
        _logs.set_up(settings, serving=True)
        asyncio.run(_serve.serve(settings))
    else:
        print("No Slack or Discord token is set, so this is the terminal chat.", file=sys.stderr)
        asyncio.run(_talk.chat(settings, "terminal", None))


@app.command()
def chat(channel: ChannelName = "terminal", user: User = None) -> None:
    """Chat in the terminal. Also reads piped lines."""
    from lorebot import _talk

    asyncio.run(_talk.chat(_settings(), channel, user))


@app.command()
def demo() -> None:
    """Chat about an invented team's history, in a throwaway database."""
    from lorebot import _talk

    asyncio.run(_talk.demo(_settings()))


@app.command()
def ask(
    text: Annotated[str, typer.Argument(help="A question, a statement or a chat command.")],
    channel: ChannelName = "terminal",
    user: User = None,
    mode: Annotated[Mode, typer.Option(help="How to answer. Both use the ReAct loop.")] = Mode.AUTO,
    as_json: AsJson = False,
) -> None:
    """Send one message to the bot."""
    from lorebot import _talk

    asyncio.run(_talk.ask(_settings(), text, channel, user, as_json))


@app.command()
def channels(as_json: AsJson = False) -> None:
    """List the channels that the bot knows."""
    from lorebot import _channels

    asyncio.run(_channels.list_channels(_settings(), as_json))


@app.command()
def manifest(
    url: Annotated[str | None, typer.Option(help="The public address of /slack/events, for HTTP events.")] = None,
) -> None:
    """Print the manifest from which Slack makes the app."""
    from adapters.slack.manifest import manifest

    if url is not None and not url.startswith("https://"):
        raise OperatorError(
            "Slack sends events only by HTTPS. Give --url such as https://bot.example.com/slack/events."
        )
    print(json.dumps(manifest(url), indent=2))


def main() -> None:
    try:
        app()
    except (OperatorError, StoreError) as error:
        sys.exit(f"lorebot: {error}")
