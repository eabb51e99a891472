"""Adding a document to a library scope."""

import asyncio
import hashlib
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from bot.config.settings import Settings
from bot.documents import reading
from bot.errors import InputError
from bot.execution.child_process import ChildProcess
from bot.text.markdown import counted
from memory_store.records import LibraryScope, NewItem
from memory_store.store import Store


@dataclass(frozen=True)
class Added:
    outcome: Literal["added", "updated", "unchanged"]
    contents: str
    remarks: list[str]


async def add(
    store: Store,
    settings: Settings,
    child: ChildProcess,
    scope: LibraryScope,
    name: str,
    path: Path,
    attachment_id: int | None = None,
) -> Added:
    """Read a file and store its passages, unless it is unchanged. A failure changes nothing."""
    fingerprint = await asyncio.to_thread(_fingerprint, settings, path)
    known = await store.library.items("document", [scope], name)
    if known and (known[0].fingerprint, known[0].attachment_id) == (fingerprint, attachment_id):
        return Added("unchanged", known[0].details["contents"], [])
    read = await child.run(partial(reading.read, path, name), settings.file_seconds)
    pages = max(passage.page or 0 for passage in read.passages)
    contents = counted(len(read.passages), "passage") + (f" on {counted(pages, 'page')}" if pages else "")
    async with store.files.scratch_folder() as scratch:
        files = {}
        if any(passage.figure for passage in read.passages):  # only then is the file itself needed again
            files["content"] = await asyncio.to_thread(shutil.copyfile, path, scratch / "content")
        # With pages left unread, the same file is worth reading again.
        fingerprint = "" if read.remarks else fingerprint
        item = NewItem("document", scope, name, fingerprint, {"contents": contents}, files, attachment_id)
        if not await store.passages.put(item, read.passages):
            raise InputError("It was removed while it was being read.")
    return Added("updated" if known else "added", contents, read.remarks)


def _fingerprint(settings: Settings, path: Path) -> str:
    try:
        settings.check_file_size(path.stat().st_size)
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"It cannot be read ({error.strerror}).") from None
