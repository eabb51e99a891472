"""`lorebot run` and `worker`."""

import asyncio
import sys
from pathlib import Path

from bot.errors import OperatorError
from lorebot import logs
from lorebot.cli.options import start
from lorebot.server import serve


def run() -> None:
    settings = start()
    if serve.platforms_in(settings):
        logs.set_up(settings, serving=True)
        asyncio.run(serve.serve(settings))
    else:
        from lorebot.cli.talk import chat_in  # a server has no use for the terminal's libraries

        print("No Slack or Discord token is set, so this is the terminal chat.", file=sys.stderr)
        asyncio.run(chat_in(settings, "terminal", None))


def worker() -> None:
    settings = start()
    if isinstance(settings.database, Path):
        raise OperatorError(
            "A worker needs PostgreSQL in LOREBOT_DATABASE. On SQLite, `lorebot run` does all the work."
        )
    if not serve.platforms_in(settings) or not settings.questions_at_once:
        raise OperatorError("A worker needs SLACK_BOT_TOKEN or DISCORD_TOKEN, and LOREBOT_QUESTIONS_AT_ONCE above 0.")
    logs.set_up(settings, serving=True)
    asyncio.run(serve.serve(settings, events=False))
