"""`lorebot doctor`."""

import json
from typing import Annotated

import typer

from bot.errors import OperatorError
from lorebot.cli.options import AsJson, blocking
from lorebot.setup.doctor import run_checks
from lorebot.setup.findings import line

Live = Annotated[
    str | None,
    typer.Option(metavar="CHANNEL", help="Also post, stream, edit, upload and read in this channel, then clean up."),
]


@blocking
async def doctor(as_json: AsJson = False, live: Live = None) -> None:
    found = []
    async for subject, finding in run_checks(live):
        found.append({"check": subject, "status": finding.status, "text": finding.text})
        if not as_json:
            print(line(subject, finding), flush=True)
    if as_json:
        print(json.dumps(found))
    if failed := dict.fromkeys(each["check"] for each in found if each["status"] == "failed"):
        raise OperatorError(f"These checks failed: {', '.join(failed)}.")
