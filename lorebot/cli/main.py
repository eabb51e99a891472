"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.config.modes import Mode
from bot.errors import OperatorError
from lorebot.cli import backup_cli, data_cli, docs_cli, eval_cli, setup_cli
from lorebot.cli.options import AsJson, ChannelName, Limit, Query, Yes, queries, start
from memory_store.records import StoreError

app = typer.Typer(
    help="A Slack and Discord bot that remembers per channel, shows its sources and forgets on request.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

app.add_typer(setup_cli.app)
app.add_typer(backup_cli.app)
app.add_typer(eval_cli.app)
app.add_typer(docs_cli.app, name="docs")
app.add_typer(data_cli.app, name="data")

User = Annotated[str | None, typer.Option(help="The name to speak under.", show_default="your login")]


@app.command()
def run() -> None:
    """Serve every configured platform. With none configured, open the terminal chat."""
    from lorebot import logs
    from lorebot.cli import talk
    from lorebot.server import serve

    settings = start()
    if serve.platforms_in(settings):
        logs.set_up(settings, serving=True)
        asyncio.run(serve.serve(settings))
    else:
        print("No Slack or Discord token is set, so this is the terminal chat.", file=sys.stderr)
        asyncio.run(talk.chat(settings, "terminal", None))


@app.command()
def worker() -> None:
    """Take questions and background work from the bots that share a PostgreSQL database."""
    from lorebot import logs
    from lorebot.server import serve

    settings = start()
    if isinstance(settings.database, Path):
        raise OperatorError(
            "A worker needs PostgreSQL in LOREBOT_DATABASE. On SQLite, `lorebot run` does all the work."
        )
    if not serve.platforms_in(settings) or not settings.questions_at_once:
        raise OperatorError("A worker needs SLACK_BOT_TOKEN or DISCORD_TOKEN, and LOREBOT_QUESTIONS_AT_ONCE above 0.")
    logs.set_up(settings, serving=True)
    asyncio.run(serve.serve(settings, events=False))


@app.command()
def chat(channel: ChannelName = "terminal", user: User = None) -> None:
    """Chat in the terminal. Also reads piped lines."""
    from lorebot.cli import talk

    asyncio.run(talk.chat(start(), channel, user))


@app.command()
def demo() -> None:
    """Chat about an invented team's history, in a throwaway database."""
    from lorebot.cli import talk

    asyncio.run(talk.demo(start()))


@app.command()
def ask(
    text: Annotated[str, typer.Argument(help="A question, a statement or a chat command.")],
    channel: ChannelName = "terminal",
    user: User = None,
    mode: Annotated[Mode | None, typer.Option(help="How to answer.", show_default="the channel's")] = None,
    as_json: AsJson = False,
) -> None:
    """Send one message to the bot."""
    from lorebot.cli import talk

    asyncio.run(talk.ask(start(), text, channel, user, mode, as_json))


@app.command("import")
def import_(
    path: Annotated[Path, typer.Argument(help="A Slack export, DiscordChatExporter JSON, or JSON Lines.")],
    channel: Annotated[
        str | None, typer.Option(help="The channel for JSON Lines, or the one to take from a Slack export.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Read history from a file. Safe to repeat, and to interrupt."""
    from lorebot.cli import importing

    asyncio.run(importing.import_history(start(), path, channel, as_json))


@app.command()
def search(query: Query, channel: ChannelName = "terminal", limit: Limit = 10, as_json: AsJson = False) -> None:
    """Find messages, ranked as for an answer."""
    from lorebot.cli import memory

    asyncio.run(memory.search(start(), queries(query), channel, limit, as_json))


@app.command()
def summarise(channel: Annotated[str, typer.Option(help="A channel's name or id.")], yes: Yes = False) -> None:
    """Draw summaries and facts from imported history, after showing the number of model calls."""
    from lorebot.cli import memory

    asyncio.run(memory.summarise(start(), channel, yes))


@app.command()
def forget(
    person: Annotated[str | None, typer.Option("--person", "--user", help="A person's name or id.")] = None,
    channel: Annotated[str | None, typer.Option(help="A channel's name or id.")] = None,
    workspace: Annotated[str | None, typer.Option(help="A Slack workspace or Discord server, by name or id.")] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase a person, a channel or a workspace, for good."""
    from lorebot.cli import memory

    asyncio.run(memory.forget(start(), person, channel, workspace, yes, as_json))


@app.command()
def channels(as_json: AsJson = False) -> None:
    """List the channels that the bot knows."""
    from lorebot.cli import channels

    asyncio.run(channels.list_channels(start(), as_json))


@app.command()
def usage(
    days: Annotated[int, typer.Option(min=1, max=100_000, help="How many days, today included.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Show the tokens that were used, by channel and purpose."""
    from lorebot.cli import usage

    asyncio.run(usage.show_usage(start(), days, as_json))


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
