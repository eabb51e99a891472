"""Limits on an export. They lie well above real ones, and keep a damaged or crafted file from using up the memory."""

import gzip
from pathlib import Path

LONGEST_ROW = 4_000_000  # characters of one message's JSON, which can hold its text twice and escaped
LONGEST_TEXT = 100_000
LONGEST_FIELD = 2_000  # an id, a name or a link
MOST_EXPANSION = 200  # times the packed size; chat packs to about a tenth
ALWAYS_UNPACKED = 20 << 20  # bytes, however well they were packed

EXPANDS = f"expands to over {MOST_EXPANSION} times its size"
UNPACK = "If you trust it, unpack it and import that."


class TooLarge(ValueError):
    """A file that passed a limit while it was read. What came before is good."""


def most_unpacked(packed: Path) -> int:
    """Return the number of bytes that a compressed file may expand to."""
    return max(packed.stat().st_size * MOST_EXPANSION, ALWAYS_UNPACKED)


class BoundedGzip(gzip.GzipFile):
    """A gzip file that raises `TooLarge` once it has expanded too far. Unlike ZIP, it states no size beforehand."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._most = most_unpacked(path)

    def read(self, size: int | None = -1) -> bytes:
        if self.tell() > self._most:
            raise TooLarge(f"the file {EXPANDS}, so the rest was skipped. {UNPACK}")
        return super().read(size)
