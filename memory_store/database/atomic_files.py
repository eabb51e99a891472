"""Writing files atomically, and readable only by their owner."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "lorebot-unfinished-"
_ABANDONED_SECONDS = 86_400


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """Yield an empty private folder, and delete it afterwards."""
    clear_abandoned(parent)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def clear_abandoned(parent: Path) -> None:
    """Delete the scratch folders of processes that were killed."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """Yield an empty temporary file, which becomes `target` if the block ends without an error."""
    with scratch(target.parent) as folder:
        draft = folder / "draft"
        draft.touch(mode=0o600)
        yield draft
        publish(draft, target)


def publish(draft: Path, target: Path) -> None:
    """Rename a file, and sync it and its folder so that the change survives a power cut."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    draft.replace(target)
    with suppress(OSError):  # Windows and some network file systems cannot sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
