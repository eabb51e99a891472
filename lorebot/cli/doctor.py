"""`lorebot doctor`."""

import json

from bot.errors import OperatorError
from lorebot.cli.options import AsJson, blocking
from lorebot.setup.doctor import run_checks
from lorebot.setup.findings import line


@blocking
async def doctor(as_json: AsJson = False) -> None:
    found = []
    async for subject, finding in run_checks():
        found.append({"check": subject, "status": finding.status, "text": finding.text})
        if not as_json:
            print(line(subject, finding), flush=True)
    if as_json:
        print(json.dumps(found))
    if failed := dict.fromkeys(each["check"] for each in found if each["status"] == "failed"):
        raise OperatorError(f"These checks failed: {', '.join(failed)}.")
