"""`lorebot manifest`."""

import json
from typing import Annotated

import typer

from adapters.slack import manifest as slack
from bot.errors import OperatorError


def manifest(
    url: Annotated[str | None, typer.Option(help="The public address of /slack/events, for HTTP events.")] = None,
) -> None:
    if url is not None and not url.startswith("https://"):
        raise OperatorError(
            "Slack sends events only by HTTPS. Give --url such as https://bot.example.com/slack/events."
        )
    print(json.dumps(slack.manifest(url), indent=2))
