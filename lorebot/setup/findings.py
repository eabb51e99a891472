"""Running checks and showing what they find, for `lorebot doctor` and `lorebot init`."""

import importlib
import logging
from collections.abc import AsyncIterator

from adapters.terminal.platform import printable
from bot.config.settings import Settings
from bot.errors import Finding, OperatorError
from memory_store.records import StoreError

Check = AsyncIterator[Finding]


def platform_check(name: str, settings: Settings) -> Check:
    check: Check = importlib.import_module(f"adapters.{name}.checkup").check(settings)  # only its SDK is loaded
    return check


async def results(check: Check, settings: Settings) -> AsyncIterator[Finding]:
    """Yield a check's findings with secrets redacted. An error becomes a failed finding."""
    try:
        async for finding in check:
            yield Finding(finding.status, settings.redact(finding.text))
    except (OperatorError, StoreError) as error:
        yield Finding("failed", settings.redact(str(error)))


def line(subject: str, finding: Finding) -> str:
    status = "FAILED" if finding.status == "failed" else finding.status
    return f"{status:8} {subject:10} {printable(' '.join(finding.text.split()))}"


def quieten() -> None:
    """Silence the warnings that would repeat a finding."""
    for name in ("bot.llm.connect", "bot.tools.own.server", "discord.client"):
        logging.getLogger(name).setLevel(logging.ERROR)
