"""Reading the files that people post, into their channel's data sources."""

import asyncio
import itertools
import logging
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from bot.datasets import loading
from bot.datasets.catalogue import Catalogue
from bot.errors import InputError
from bot.markdown import plain
from bot.platform import Address, Platform, PlatformError
from bot.settings import Settings
from memory_store.records import Attachment, Channel, ItemKind, Question, Shelf
from memory_store.store import Store

log = logging.getLogger(__name__)

_AT_ONCE = 2
_ATTEMPTS = 3
_REMARKS = 5


class Intake:
    def __init__(self, store: Store, settings: Settings, catalogue: Catalogue) -> None:
        self._store = store
        self._settings = settings
        self._catalogue = catalogue
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def read_attached(self, platform: Platform, question: Question, on_start: Callable[[str], None]) -> list[str]:
        """Read a question's files, once, and give a report on each."""
        reports = []
        for attachment in await self._store.attachments.of(question.channel.id, question.external_id):
            if attachment.report is None:
                on_start("reading the file")
            reports.append(attachment.report or await self._read(platform, question.channel, attachment))
        return reports

    async def _read(self, platform: Platform, channel: Channel, attachment: Attachment) -> str:
        async with self._slots, self._store.files.workbench() as bench:
            await self._store.attachments.attempt(attachment.id)
            try:
                path = await self._download(platform, channel, attachment, bench)
                report = await self._add_data(await self._store.library.shelf_of(channel), attachment, path)
            except InputError as error:
                report = f"I could not read {plain(attachment.file.name)}. {plain(str(error))}"
        await self._store.attachments.settle(attachment.id, report)
        return report

    async def _download(self, platform: Platform, channel: Channel, attachment: Attachment, bench: Path) -> Path:
        suffix = PurePosixPath(attachment.file.name).suffix.lower()
        if suffix not in loading.SUFFIXES:
            raise InputError("I read CSV, TSV, XLSX, JSON and SQLite files.")
        if attachment.attempts >= _ATTEMPTS:
            raise InputError("Reading it was interrupted too often. Please post it again.")
        self._settings.check_file_size(attachment.file.size)
        try:
            where = Address(channel, attachment.message_id, attachment.thread)
            content = await platform.download(where, attachment.file.id)
        except PlatformError as error:
            log.warning("Attachment %d was not downloaded. %s", attachment.id, error)
            raise InputError(f"It could not be downloaded ({error}). Please post it again.") from None
        self._settings.check_file_size(len(content))
        await asyncio.to_thread((path := bench / f"posted{suffix}").write_bytes, content)
        return path

    async def _add_data(self, shelf: Shelf, attachment: Attachment, path: Path) -> str:
        stem = loading.identifier(PurePosixPath(attachment.file.name).stem)
        name = await self._free_name("data", shelf, attachment, lambda n: f"{stem}_{n}" if n > 1 else stem)
        added = await self._catalogue.add(shelf, name, {}, posted=(attachment.id, path))
        remarks = [plain(remark.partition(". Add it with --")[0].rstrip(".")) + "." for remark in added.remarks]
        return " ".join([f"Added the data source `{name}`: {plain(added.contents)}.", *remarks[:_REMARKS]])

    async def _free_name(self, kind: ItemKind, shelf: Shelf, attachment: Attachment, nth: Callable[[int], str]) -> str:
        """A file replaces its poster's own of that name, and nobody else's."""
        items = await self._store.library.items(kind, [shelf])
        taken = {item.name for item in items if not attachment.kept or item.posted_by != attachment.person_id}
        return next(name for name in map(nth, itertools.count(1)) if name not in taken)
