"""What a check of the installation found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """With a warning the bot works, though less well. Each warning and failure names its remedy."""

    status: Literal["ok", "warning", "failed"]
    text: str
