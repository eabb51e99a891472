"""Adding a document to a library scope."""

import asyncio
import hashlib
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from bot.config.settings import Settings
from bot.documents import reading, terms
from bot.errors import InputError
from bot.execution.child_process import ChildProcess
from bot.text.markdown import without_links
from bot.translation import tr, tr_n
from memory_store.records import Item, LibraryScope, NewItem, NewPassage
from memory_store.secrets.masking import kinds_in, kinds_marked, mask, mask_pieces
from memory_store.secrets.stored import MASKED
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
    origin: str | None = None,
    *,
    is_named: bool = True,
) -> Added:
    """Read a file and store its passages, unless it is unchanged. A failure changes nothing.

    `origin` is the watched folder that holds it. Unless the file `is_named` itself, and not just its folder, it does
    not replace another file that still exists.
    """
    fingerprint = await asyncio.to_thread(fingerprint_of, settings, path)
    known = await store.library.items("document", [scope], name)
    watched = known[0].details.get("origin") if known and not attachment_id else None
    if origin and watched and origin != watched:
        raise InputError(f"A file in {watched} has the same name. Watch the folder that holds both.")
    is_same = bool(known) and (known[0].fingerprint, known[0].attachment_id) == (fingerprint, attachment_id)
    if is_same and origin in (None, watched):
        return Added("unchanged", contents(known[0].details), [])
    here = os.fsencode(await asyncio.to_thread(path.resolve)).decode(errors="replace")
    other = known[0].details.get("path", here) if known else here
    if not (is_named or is_same or other == here) and await asyncio.to_thread(os.path.isfile, other):
        raise InputError(f"{other} has the same name. Add the folder that holds both, or name this file to replace it.")
    read = await child.run(partial(reading.read, path, name, with_text=bool(attachment_id)), settings.file_seconds)
    details = {"origin": folder} if (folder := origin or watched) else {}
    details |= {} if attachment_id else {"path": here}
    kept = await keep(store, NewItem("document", scope, name, fingerprint, details, {}, attachment_id), path, read)
    return Added("unchanged" if is_same else "updated" if known else "added", kept, read.remarks)


async def keep(store: Store, item: NewItem, path: Path, read: reading.Contents) -> str:
    """Store a document with the passages that were read from `path`, and return a description of them."""
    if await store.secrets.are_masked_in(item.scope):
        read, kinds = await asyncio.to_thread(masked, read, item.name)
        item = replace(item, details={**item.details, MASKED: ",".join(kinds)}) if kinds else item
    pages = max(passage.page or 0 for passage in read.passages)
    size = {"passages": str(len(read.passages)), "pages": str(pages)}
    details = {**item.details, **size}
    async with store.files.scratch_folder() as scratch:
        files = {}
        if any(passage.figure for passage in read.passages):  # only then is the file itself needed again
            files["content"] = await asyncio.to_thread(shutil.copyfile, path, scratch / "content")
        if read.text:  # a paste stays with its turn
            files["text"] = scratch / "text"
            await asyncio.to_thread(files["text"].write_text, read.text, "utf-8")
        # With pages left unread, the same file is worth reading again.
        fingerprint = item.fingerprint if read.is_whole else ""
        item = replace(item, fingerprint=fingerprint, details=details, files=files)
        if not await store.passages.put(item, read.passages):
            raise InputError(tr("It was removed while it was being read."))
    return contents(size)


def contents(details: Mapping[str, str]) -> str:
    """Describe a document by its details. An older store has only their `contents`, in English."""
    if "passages" not in details:
        return details["contents"]
    # Translators: a passage is one of the pieces that a document is cut into.
    passages = tr_n("{n} passage", "{n} passages", int(details["passages"]))
    if not (pages := int(details["pages"])):
        return passages
    # Translators: {passages} is such as "12 passages".
    return tr_n("{passages} on {n} page", "{passages} on {n} pages", pages, passages=passages)


def masked(read: reading.Contents, name: str) -> tuple[reading.Contents, list[str]]:
    """Mask a document, and return the kinds of its secrets. If it had any, the file is not kept for its figures."""
    texts, found = mask_pieces([each.text for each in read.passages]), list[NewPassage]()
    kinds = kinds_in(read.text, "\n".join(each.title for each in read.passages))
    for old, text in zip(read.passages, texts, strict=True):
        new = replace(old, title=mask(old.title), text=text)
        if new != old:
            kinds += kinds_marked(text)
            before = found[-1].title if found else None
            new = replace(new, terms=terms.of_passage(name, new.title, without_links(text), before))
        found.append(new)
    if not kinds:
        return read, []
    passages = [replace(each, figure=False) for each in found]
    return replace(read, passages=passages, text=read.text and mask(read.text)), list(dict.fromkeys(kinds))


async def mask_stored(store: Store, item: Item) -> None:
    """Store a document again, masked."""
    stored = await store.passages.as_stored(item.id)
    passages = [
        NewPassage(
            p.title,
            p.page,
            p.text,
            False,
            terms.of_passage(item.name, p.title, without_links(p.text), before),
            None if item.attachment_id else p.link,
        )
        for p, before in zip(stored, [None, *(each.title for each in stored)], strict=False)
    ]
    await store.files.fetch(item)
    text = None
    with suppress(KeyError, FileNotFoundError):
        text = await asyncio.to_thread(item.files["text"].read_text, "utf-8")
    new = NewItem("document", item.scope, item.name, item.fingerprint, item.details, {}, item.attachment_id)
    await keep(store, new, Path(), reading.Contents(passages, [], text))


def is_read_as_now(item: Item) -> bool:
    """Whether a document was read whole, and by today's readers."""
    return item.fingerprint.startswith(f"{reading.VERSION}:")


def fingerprint_of(settings: Settings, path: Path) -> str:
    try:
        settings.check_file_size(path.stat().st_size)
        with path.open("rb") as file:
            return f"{reading.VERSION}:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    except OSError as error:
        raise InputError(tr("It cannot be read ({reason}).", reason=error.strerror)) from None
