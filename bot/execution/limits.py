"""The limits of the job that a child process is running. Outside a child process there are none."""

import math
import zipfile
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from bot.errors import InputError
from bot.translation import number, tr


@dataclass(frozen=True)
class Limits:
    megabytes: float = math.inf
    extend: Callable[[int], None] = lambda seconds: None


CURRENT = ContextVar("limits", default=Limits())  # noqa: B039 (it is frozen)


def allow_more_time(seconds: int) -> None:
    CURRENT.get().extend(seconds)


def check_unpacked_size(path: Path) -> None:
    """Refuse a ZIP archive, such as an Office file, that could not be held both unpacked and parsed."""
    with zipfile.ZipFile(path) as archive:
        megabytes = sum(member.file_size for member in archive.infolist()) / 1e6
    if megabytes > (most := CURRENT.get().megabytes / 2):
        raise InputError(
            tr(
                "It expands to {size} MB, and the limit is {most} MB, half of LOREBOT_FILE_MEMORY_MB. Split it.",
                size=number(round(megabytes)),
                most=number(round(most)),
            )
        )
