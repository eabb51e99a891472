"""Reading the files that people post, into their channel's documents, data sources and meetings."""

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from weakref import WeakValueDictionary

from bot import language_choice
from bot.config.settings import Settings
from bot.datasets import grids, loading
from bot.datasets.catalogue import Added, Catalogue
from bot.datasets.conventions import open_choices
from bot.documents import adding, reading
from bot.documents.formats import captions, images
from bot.documents.pointing import files_meant
from bot.documents.vision import MOST_PICTURES
from bot.errors import InputError
from bot.execution.child_process import ChildProcess
from bot.execution.slots import Slots
from bot.llm.part import Picture
from bot.messages import Button
from bot.platform import Address, Platform, PlatformError
from bot.secret_notice import tell_author
from bot.text.file_marks import is_recording
from bot.text.markdown import plain
from bot.translation import number, speaking, tr, tr_later, tr_n
from memory_store.chat import transcripts
from memory_store.records import Attachment, Channel, Item, ItemKind, LibraryScope, Message, Question, Waiting
from memory_store.secrets.masking import kinds_in
from memory_store.secrets.setting import masks_secrets
from memory_store.secrets.stored import MASKED
from memory_store.store import Store

log = logging.getLogger(__name__)

_AT_ONCE = 2
_SMALL_FILE, _SPARE_SECONDS = 500_000, 10  # a file of so many bytes is tried for so long beside those
_ATTEMPTS = 3
_REMARKS = 10
_MOST_TURNS = 10_000
_MESSAGES_ABOVE, _FILES_ABOVE = 200, 5
_SMALL_WORKBOOK = 200_000  # bytes
_PICTURES_HELD = 32
_MOST_BUTTONS, _LONGEST_LABEL = 4, 75
_CHOICE_LABELS = {
    # Translators: this and the next three are buttons, of at most 75 characters. Keep the digits and marks as they are.
    "point": tr_later("1,234.5 (decimal point)"),
    "comma": tr_later("1.234,5 (decimal comma)"),
    "day-first": tr_later("31/12 (day first)"),
    "month-first": tr_later("12/31 (month first)"),
}


@dataclass(frozen=True, kw_only=True)
class Read:
    """The result of reading a question's own files, and those above it that it points at."""

    reports: Sequence[str] = ()  # for the asker
    buttons: Sequence[Button] = ()  # each lets a file replace an earlier one of its name, or be read another way
    own: Sequence[Attachment] = ()
    documents: Sequence[Item] = ()
    transcripts: Sequence[Attachment] = ()
    pictures: Mapping[int, Picture] = field(default_factory=dict)  # by the id of their attachment
    above: Sequence[Message] = ()  # the other messages that those came with

    @property
    def has_text(self) -> bool:
        return any("text" in item.files for item in self.documents)


def _suffix(attachment: Attachment) -> str:
    return PurePosixPath(attachment.file.name).suffix.lower()


def is_picture(attachment: Attachment) -> bool:
    return _suffix(attachment) in reading.IMAGES


def is_transcript(attachment: Attachment) -> bool:
    return _suffix(attachment) in captions.SUFFIXES


def _is_readable(attachment: Attachment) -> bool:
    return _suffix(attachment) in (*loading.SUFFIXES, *reading.READERS)


class AttachmentReader:
    def __init__(self, store: Store, settings: Settings, catalogue: Catalogue, waiting: Waiting) -> None:
        self._waiting = waiting
        self._store = store
        self._settings = settings
        self._catalogue = catalogue
        self._slots = Slots(_AT_ONCE, _SPARE_SECONDS)
        self._naming = asyncio.Lock()
        self._reading: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._pictures: dict[int, Picture | str] = {}  # or why not; by their attachment's id, the last used last
        self._arriving: set[tuple[ItemKind, int, str]] = set()

    async def read_attached(self, platform: Platform, question: Question, on_start: Callable[[str], None]) -> Read:
        """Read a question's files and those that it points at, once. An image is only looked at, and read later."""
        own = await self._store.attachments.of(question.channel.id, [question.external_id])
        own = [each for each in own if each.file.name not in transcripts.transcribed(question.text or "")]
        pointed, above = await self._pointed_at(question, has_own=bool(own))
        if not (attachments := [*own, *pointed]):
            return Read()
        reports, pictures = [], dict[int, Picture]()
        for attachment in attachments:
            if attachment.report and attachment not in own and not is_picture(attachment):
                continue
            on_start(tr("reading the file"))
            if not is_picture(attachment):
                reports.append(attachment.report or await self._read(platform, question.channel, attachment))
                continue
            try:
                if len(pictures) == MOST_PICTURES:
                    raise InputError(tr("I look at {most} images at a time.", most=MOST_PICTURES))
                pictures[attachment.id] = await self.picture(platform, question.channel, attachment)
                if not attachment.wanted:
                    await self._store.attachments.want(attachment.id)
            except InputError as error:
                reports.append(_failure(attachment, error))
        items = await self._store.library.brought_by([each.id for each in attachments])
        buttons = []
        for item in (item for item in items if item.attachment_id in {each.id for each in own} - pictures.keys()):
            if old := await self._store.library.namesake(item):
                command = f"/lore {'docs' if item.kind == 'document' else 'data'} replace item:{old.id} item:{item.id}"
                reports.append(tr("I have kept your earlier {name} too, and prefer the newer.", name=plain(old.name)))
                # Translators: a button, of at most 75 characters. {name} is a file's.
                buttons.append(Button(tr("Replace {name}", name=old.name)[:_LONGEST_LABEL], command))
        buttons += [button for item in items if reports for button in _choice_buttons(item, named=len(items) > 1)]
        with_pictures = {each.message_id for each in pointed if each.id in pictures}
        return Read(
            reports=reports,
            buttons=buttons[:_MOST_BUTTONS],
            own=own,
            documents=[item for item in items if item.kind == "document"],
            transcripts=list(filter(is_transcript, attachments)),
            pictures=pictures,
            above=[message for message in above if message.external_id in with_pictures],
        )

    async def picture(self, platform: Platform, channel: Channel, attachment: Attachment) -> Picture:
        """Return a posted image as a model takes it. The latest are held in memory, since each turn needs them."""
        if not (picture := self._pictures.pop(attachment.id, None)):
            content = await self._download(platform, channel, attachment)
            async with ChildProcess(self._settings.file_memory_mb) as child:
                try:
                    jpeg = await child.run(partial(images.for_model, content), self._settings.file_seconds)
                    picture = Picture(attachment.file.name, jpeg)
                except InputError as error:
                    picture = str(error)
        self._pictures[attachment.id] = picture
        if len(self._pictures) > _PICTURES_HELD:
            del self._pictures[next(iter(self._pictures))]
        if isinstance(picture, str):
            raise InputError(picture)
        return picture

    async def read_waiting(self, platform: Platform) -> None:
        """Read the unread files in the background, and post nothing. One that fails stays marked as unread."""
        for attachment in await self._store.attachments.unread(platform.name):
            channel = await self._store.channels.get(attachment.channel_id)
            with speaking(await self._language(platform, channel, attachment)):
                await self._read(platform, channel, attachment)

    async def _language(self, platform: Platform, channel: Channel, attachment: Attachment) -> str:
        """Return the language of a file's report, which is stored to be shown where the file was posted."""
        if channel.kind == "direct" and attachment.person_id:
            return await language_choice.for_person(self._store, platform, channel, attachment.person_id)
        return language_choice.for_channel(platform, channel)

    async def load_again(
        self, platform: Platform, channel: Channel, attachment: Attachment, item: Item, stated: Mapping[str, str]
    ) -> str:
        """Load a posted table again with any stated convention, and return the report. A failure changes nothing."""
        async with self._slots.regular, self._store.files.scratch_folder() as scratch:
            posted = attachment.id, await self._saved(platform, channel, attachment, scratch)
            details = {**item.details, **stated}
            added = await self._catalogue.add(item.scope, item.name, details, posted=posted, updating=item)
        values = {"name": item.name, "contents": plain(added.contents)}
        if how := ", ".join(tr(_CHOICE_LABELS[choice]) for choice in stated.values()):
            # Translators: "Read" is in the past. {format} is such as "31/12 (day first)".
            report = _data_receipt(tr("Read `{name}` again as {format}: {contents}.", format=how, **values), added)
        else:
            # Translators: "Read" is in the past. {contents} is such as "12 rows in 3 columns".
            report = _data_receipt(tr("Read `{name}` again: {contents}.", **values), added)
        await self._store.attachments.settle(attachment.id, report)
        return report

    async def _pointed_at(self, question: Question, *, has_own: bool) -> tuple[list[Attachment], list[Message]]:
        """Return the files that a question asks about further up its thread or chain of replies, and all above it."""
        if question.origin != "message" or not (question.thread or question.reply_to):
            return [], []
        channel_id, reply_to = question.channel.id, question.reply_to
        thread = await self._store.messages.thread(channel_id, question.thread, reply_to, _MESSAGES_ABOVE)
        above = [m for m in thread if m.time <= question.time and m.external_id != question.external_id]
        posted = await self._store.attachments.of(channel_id, [message.external_id for message in above])
        files = list(filter(_is_readable, posted))
        return files_meant(question.text or "", above, files, reply_to=reply_to, has_own=has_own)[-_FILES_ABOVE:], above

    async def _read(self, platform: Platform, channel: Channel, attachment: Attachment) -> str:
        """Read a file and return the report, unless a question or the background job has just done so."""
        async with self._reading.setdefault(attachment.id, asyncio.Lock()):
            current = await self._store.attachments.of(channel.id, [attachment.message_id])
            report = next((each.report for each in current if each.id == attachment.id), None)
            return report or await self._read_now(platform, channel, attachment)

    async def _read_now(self, platform: Platform, channel: Channel, attachment: Attachment) -> str:
        starts = itertools.count()

        async def read() -> str:
            if not next(starts):  # moving from the spare slot to a regular one is no interruption
                await self._store.attachments.attempt(attachment.id)
            if attachment.attempts >= _ATTEMPTS:
                raise InputError(tr("Reading it was interrupted too often. Please post it again."))
            async with self._store.files.scratch_folder() as scratch:
                path = await self._saved(platform, channel, attachment, scratch)
                report = await self._add_meeting(platform, channel, attachment, path)
                return report or await self._add(await self._store.library.scope_of(channel), attachment, path)

        try:
            report = await self._slots.run(read, may_be_quick=attachment.file.size <= _SMALL_FILE)
        except InputError as error:
            report = _failure(attachment, error)
        await self._store.attachments.settle(attachment.id, report)
        items = await self._store.library.brought_by([attachment.id])
        kinds = {kind for item in items if MASKED in item.details for kind in item.details[MASKED].split(",")}
        await self._tell_of_secrets(platform, channel, attachment, sorted(kinds))
        return report

    async def _tell_of_secrets(
        self, platform: Platform, channel: Channel, attachment: Attachment, kinds: list[str]
    ) -> None:
        to = Address(channel, attachment.message_id, attachment.thread, person_id=attachment.person_id)
        await tell_author(self._store, platform, to, kinds)

    async def _add_meeting(self, platform: Platform, channel: Channel, attachment: Attachment, path: Path) -> str:
        """Add a transcript as a conversation, and return the report. Empty if it is none, or may not be kept."""
        if not (is_transcript(attachment) and attachment.kept):
            return ""
        async with ChildProcess(self._settings.file_memory_mb) as child:
            turns, remarks = await child.run(partial(captions.meeting, path), self._settings.file_seconds)
        if not any(turn.speaker for turn in turns):  # the subtitles of a film or a talk are a document
            return ""
        if len(turns) > _MOST_TURNS:
            most = number(_MOST_TURNS)
            # Translators: a turn is what one speaker says before the next one speaks.
            raise InputError(tr("It has more than the {most} turns that one transcript may. Split it.", most=most))
        results = await self._store.meetings.add_posted(channel, attachment, turns, self._waiting)
        kept = sum(result in ("added", "known") for result in results)
        if kept < len(turns):
            remarks.append(
                tr_n(
                    "An erasure or an opt-out keeps out {n} turn.",
                    "An erasure or an opt-out keeps out {n} turns.",
                    len(turns) - kept,
                )
            )
        if masks_secrets(channel):
            kinds = await asyncio.to_thread(kinds_in, "\n".join(turn.text for turn in turns))
            await self._tell_of_secrets(platform, channel, attachment, kinds)
        outcome = tr_n(
            "Remembered {name} as a meeting: {n} turn.",
            "Remembered {name} as a meeting: {n} turns.",
            kept,
            name=plain(attachment.file.name),
        )
        return _receipt(outcome, remarks)

    async def _saved(self, platform: Platform, channel: Channel, attachment: Attachment, folder: Path) -> Path:
        path = folder / f"posted{_suffix(attachment)}"
        await asyncio.to_thread(path.write_bytes, await self._download(platform, channel, attachment))
        return path

    async def _download(self, platform: Platform, channel: Channel, attachment: Attachment) -> bytes:
        if not _is_readable(attachment):
            raise InputError(tr("I read {kinds}, and CSV, JSON and SQLite data.", kinds=tr(reading.KINDS)))
        self._settings.check_file_size(attachment.file.size)
        try:
            where = Address(channel, attachment.message_id, attachment.thread)
            content = await platform.download(where, attachment.file.id)
        except PlatformError as error:
            log.warning("Attachment %d was not downloaded. %s", attachment.id, error)
            raise InputError(tr("It could not be downloaded ({error}). Please post it again.", error=error)) from None
        self._settings.check_file_size(len(content))
        return content

    async def _add(self, scope: LibraryScope, attachment: Attachment, path: Path) -> str:
        """Add a file as data or as a document, and return the report. A small workbook is added as both."""
        if path.suffix not in loading.SUFFIXES or path.suffix == ".txt":
            return await self._add_document(scope, attachment, path)
        try:
            report = await self._add_data(scope, attachment, path)
        except InputError as error:
            if path.suffix not in (*grids.WORKBOOKS, *grids.JSON):
                raise
            report = await self._add_document(scope, attachment, path)
            return " ".join([report, tr("It is no data source."), plain(str(error))])
        if path.suffix in grids.WORKBOOKS and attachment.file.size <= _SMALL_WORKBOOK:
            with suppress(InputError):
                await self._add_document(scope, attachment, path)
        return report

    async def _add_document(self, scope: LibraryScope, attachment: Attachment, path: Path) -> str:
        own = PurePosixPath(attachment.file.name.replace("/", "_"))
        naming = self._free_name(
            "document", scope, attachment, lambda n: f"{own.stem} ({n}){own.suffix}" if n > 1 else own.name
        )
        async with naming as name, ChildProcess(self._settings.file_memory_mb) as child:
            added = await adding.add(self._store, self._settings, child, scope, name, path, attachment.id)
        # Translators: {contents} is such as "12 passages on 3 pages".
        outcome = tr("Added {name} to this channel's documents: {contents}.", name=plain(name), contents=added.contents)
        return _receipt(outcome, added.remarks)

    async def _add_data(self, scope: LibraryScope, attachment: Attachment, path: Path) -> str:
        stem = loading.identifier(PurePosixPath(attachment.file.name).stem)
        async with self._free_name("data", scope, attachment, lambda n: f"{stem}_{n}" if n > 1 else stem) as name:
            added = await self._catalogue.add(scope, name, {}, posted=(attachment.id, path))
        outcome = tr("Added the data source `{name}`: {contents}.", name=name, contents=plain(added.contents))
        return _data_receipt(outcome, added)

    @asynccontextmanager
    async def _free_name(
        self,
        kind: ItemKind,
        scope: LibraryScope,
        attachment: Attachment,
        nth: Callable[[int], str],
    ) -> AsyncIterator[str]:
        """Reserve a name for a file while it is read. It replaces none, since pastes and screenshots share a name."""
        async with self._naming:
            taken = {name for *where, name in self._arriving if where == [kind, scope.id]}
            items = await self._store.library.items(kind, [scope])
            taken |= {item.name for item in items if item.attachment_id != attachment.id}
            name = next(name for name in map(nth, itertools.count(1)) if name not in taken)
            self._arriving.add((kind, scope.id, name))
        try:
            yield name
        finally:
            self._arriving.remove((kind, scope.id, name))


def _data_receipt(outcome: str, added: Added) -> str:
    parts = [_receipt(outcome, added.remarks)]
    for option, (one, other) in open_choices(added.item).items():
        parts += [
            tr("How are its dates written?") if option == "dates" else tr("How are its numbers written?"),
            tr("Tell me with `/lore data read {name} {one}` or `{other}`.", name=added.item.name, one=one, other=other),
        ]
    return " ".join(parts)


def _choice_buttons(item: Item, *, named: bool) -> Iterator[Button]:
    for choice in itertools.chain(*open_choices(item).values()):
        how = tr(_CHOICE_LABELS[choice])
        # Translators: a button, of at most 75 characters, such as "31/12 (day first) in sales".
        label = tr("{format} in {source}", format=how, source=item.name) if named else how
        yield Button(label[:_LONGEST_LABEL], f"/lore data read item:{item.id} {choice}", dangerous=False)


def _receipt(outcome: str, remarks: Sequence[str]) -> str:
    rest = len(remarks[_REMARKS:])
    more = [tr_n("({n} more remark.)", "({n} more remarks.)", rest)] if rest else []
    return " ".join([outcome, *map(plain, remarks[:_REMARKS]), *more])


def _failure(attachment: Attachment, error: InputError) -> str:
    name = plain(attachment.file.name)
    if is_recording(attachment.file.name):
        return tr("I did not listen to {name}, and have no transcript of it. Please type it.", name=name)
    return tr("I could not read {name}.", name=name) + " " + plain(str(error))
