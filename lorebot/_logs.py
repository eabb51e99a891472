"""Logs go to standard error, with no secret in them."""

import logging
import sys

from bot.settings import Settings

_OURS = ("lorebot", "adapters", "bot", "memory_store")


class _Redacting(logging.Formatter):
    def __init__(self, settings: Settings, layout: str) -> None:
        super().__init__(layout)
        self._settings = settings

    def format(self, record: logging.LogRecord) -> str:
        return self._settings.redact(super().format(record))


class _StandardError(logging.Handler):
    """Looks the stream up for each line, since the terminal chat swaps it while it draws."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def set_up(settings: Settings, *, serving: bool) -> None:
    """The libraries stay at warnings whatever the level, since their debug lines hold people's messages."""
    handler = _StandardError()
    handler.setFormatter(
        _Redacting(settings, "%(asctime)s %(levelname)s %(name)s: %(message)s" if serving else "%(message)s")
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    level = "warning" if settings.log_level == "info" and not serving else settings.log_level
    for name in _OURS:
        logging.getLogger(name).setLevel(level.upper())
