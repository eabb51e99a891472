"""Adding data sources, keeping them fresh, and opening them for a question."""

import asyncio
import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bot.config.settings import Settings
from bot.datasets import loading
from bot.datasets.cache import PROFILE_JSON, Opened, SourceCache, masked_profile
from bot.datasets.conventions import UNSETTLED
from bot.datasets.masking import mask_copy
from bot.datasets.notes import Notes
from bot.datasets.profile import Profile
from bot.datasets.source import DataSource, address_of
from bot.errors import InputError
from bot.execution.child_process import ChildProcess
from bot.translation import tr, tr_n
from memory_store.records import MIGRATIONS_TABLE, Clock, Item, LibraryScope, NewItem, ReadAccess
from memory_store.secrets.masking import mask_values
from memory_store.secrets.setting import unmasked_for
from memory_store.secrets.stored import MASKED
from memory_store.store import Store

log = logging.getLogger(__name__)

_SERVER_SECONDS = 1800
_BYTES_PER_SECOND = 200_000  # the slowest loading that is waited for
_TABLES_NAMED = 8
_OWN_STORE = "It is lorebot's own store, which no query may reach."


@dataclass(frozen=True)
class Added:
    item: Item
    contents: str
    remarks: list[str]


def contents(details: Mapping[str, str]) -> str:
    """Describe a source by its details. An older store has only their `contents`, in English."""
    if "rows" not in details:
        return details["contents"]
    rows, tables = tr_n("{n} row", "{n} rows", int(details["rows"])), int(details["tables"])
    if tables == 1:
        # Translators: {rows} is such as "12 rows".
        return tr_n("{rows} in {n} column", "{rows} in {n} columns", int(details["columns"]), rows=rows)
    # Translators: {rows} is such as "12 rows".
    size = tr_n("{rows} in {n} table", "{rows} in {n} tables", tables, rows=rows)
    return f"{size} ({details['table_names']})"


def _size_details(profile: Profile) -> dict[str, str]:
    tables = profile.tables
    return {
        "rows": str(sum(table.rows or 0 for table in tables)),
        "columns": str(sum(len(table.columns) for table in tables)),
        "tables": str(len(tables)),
        "table_names": ", ".join(t.name for t in tables[:_TABLES_NAMED]) + (", …" if tables[_TABLES_NAMED:] else ""),
    }


class Catalogue:
    """Manages data sources. An item's details hold a `url` or a `path`, and any of `notes`, `decimal` and `dates`."""

    def __init__(self, store: Store, settings: Settings, clock: Clock) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._cache = SourceCache()
        self._failed_at: dict[int, float] = {}

    async def add(
        self,
        scope: LibraryScope,
        name: str,
        details: Mapping[str, str],
        *,
        posted: tuple[int, Path] | None = None,
        updating: Item | None = None,
    ) -> Added:
        """Load, profile and store a source. `posted` is an attachment's id and file. A failure changes nothing."""
        fingerprint = await asyncio.to_thread(_fingerprint, details)
        on_notes: list[str] = []
        notes = await asyncio.to_thread(Notes.read, Path(details["notes"]), on_notes) if "notes" in details else Notes()
        async with self._store.files.scratch_folder() as scratch, ChildProcess(self._settings.file_memory_mb) as child:
            files, masks = {"profile": scratch / "profile"}, await self._store.secrets.are_masked_in(scope)
            if "url" in details:
                from bot.datasets import profiling, servers  # SQLAlchemy is slow to import

                job = partial(profiling.of_server, address_of(details), servers.parse(details["url"])[0])
                profile, remarks = await child.run(job, _SERVER_SECONDS)
                if any(table.name.rpartition(".")[2] == MIGRATIONS_TABLE for table in profile.tables):
                    raise InputError(_OWN_STORE)
            else:
                path, files["content"] = posted[1] if posted else Path(details["path"]), scratch / "content"
                if not posted and self._store.files.is_own(path):
                    raise InputError(_OWN_STORE)
                seconds = self._settings.file_seconds + (0 if posted else _size(path) / _BYTES_PER_SECOND)
                conventions = loading.Conventions(details.get("decimal"), details.get("dates"))
                load = partial(loading.load, path, path.suffix.lower(), files["content"], name, conventions)
                loaded = await child.run(load, seconds)
                remarks, details = loaded.remarks, {**details, UNSETTLED: " ".join(loaded.unsettled)}
                to_mask = masks and loaded.may_hold_secret
                if to_mask and (kinds := await child.run(partial(mask_copy, files["content"]), seconds)):
                    details = {**details, MASKED: ",".join(kinds)}
                profile = await child.run(partial(loading.profile, files["content"]), seconds)
            remarks += on_notes + notes.apply(profile)
            await asyncio.to_thread(
                lambda: files["profile"].write_bytes(
                    PROFILE_JSON.dump_json(masked_profile(profile) if masks else profile)
                )
            )
            details = {**details, **_size_details(profile)}
            new = NewItem("data", scope, name, fingerprint, details, files, posted[0] if posted else None)
            if (item := await self._store.library.put(new, updating=updating)) is None:
                raise InputError(tr("It was removed while it was being read."))
        return Added(item, contents(details), mask_values(remarks) if masks else remarks)

    async def refresh(self, item: Item) -> Added:
        return await self.add(item.scope, item.name, item.details, updating=item)

    async def mask_stored(self, item: Item) -> bool:
        """Mask a source's stored files, and erase what was written from it. Return whether they held a secret."""
        if not await self._store.secrets.are_masked_in(item.scope):
            return False
        await self._store.files.fetch(item)
        async with self._store.files.scratch_folder() as scratch, ChildProcess(self._settings.file_memory_mb) as child:
            files, kinds = {role: scratch / role for role in item.files}, []
            try:
                for role, path in files.items():
                    await asyncio.to_thread(shutil.copyfile, item.files[role], path)
            except OSError as error:
                raise InputError(f"Its stored files cannot be copied ({error.strerror}).") from None
            if content := files.get("content"):
                seconds = self._settings.file_seconds + _size(content) / _BYTES_PER_SECOND
                kinds = await child.run(partial(mask_copy, content), seconds)
            profile = PROFILE_JSON.validate_json(await asyncio.to_thread(files["profile"].read_bytes))
            if (masked := masked_profile(profile)) == profile and not kinds:
                return False
            await asyncio.to_thread(files["profile"].write_bytes, PROFILE_JSON.dump_json(masked))
            await self._store.secrets.forget_written_from(item.id)
            new = NewItem("data", item.scope, item.name, item.fingerprint, item.details, files, item.attachment_id)
            return await self._store.library.put(new, updating=item) is not None

    async def drop_removed(self) -> None:
        self._cache.keep_only({item.files["profile"] for item in await self._store.library.every("data")})

    async def keep_fresh(self) -> None:
        """Load the files that have changed, and profile servers again when it is time."""
        interval, items = self._settings.data_refresh_hours * 3600, await self._store.library.every("data")
        for item in items:
            if item.attachment_id or not interval or self._clock() - self._failed_at.get(item.id, 0) < interval:
                continue
            stale = "url" in item.details and self._clock() - item.time >= interval
            try:
                if stale or await asyncio.to_thread(_fingerprint, item.details) != item.fingerprint:
                    await self.refresh(item)
            except InputError as error:
                self._failed_at[item.id] = self._clock()
                log.warning("The data source %s stays as it was, since it could not be refreshed. %s", item.name, error)

    async def within(self, access: ReadAccess) -> list[DataSource]:
        """Open the sources that an asker may read. A posted file never takes the name of an operator's source."""
        items = await self._store.library.items("data", access.data_scopes) if access.scopes else []
        taken = {item.name for item in items if not item.attachment_id}
        names = [f"{i.name}_posted" if i.attachment_id and i.name in taken else i.name for i in items]
        sources = await self._open_all(items, names, unmasked_for(access))
        notes = await self._store.reader(access).notes() if items else []
        return [
            replace(source, lexicon=source.lexicon.with_notes([n for n in notes if n.item_id == source.item.id]))
            for source in sources
            if source
        ]

    async def open(self, item: Item, name: str, unmasked: int | None = None) -> DataSource | None:
        """Open a source. Return None if its files are missing, as after restoring the database without them."""
        return (await self._open_all([item], [name], unmasked))[0]

    async def _open_all(
        self, items: Sequence[Item], names: Sequence[str], unmasked: int | None
    ) -> list[DataSource | None]:
        masking = [not unmasked or item.scope.channel_id != unmasked for item in items]
        # All that are cached are taken first, so that reading one cannot evict another before its turn.
        cached = list(map(self._cache.get, items, masking))
        return [await self._open(*each) for each in zip(items, names, masking, cached, strict=True)]

    async def _open(self, item: Item, name: str, masks: bool, cached: Opened | None) -> DataSource | None:
        await self._store.files.fetch(item)
        try:
            opened = cached or await self._cache.read(item, masks)
        except OSError as error:
            log.warning("Data source %d cannot be used: %s. Add it again.", item.id, error)
            return None
        return DataSource(item, name, opened.profile, opened.lexicon, masks)


def _size(path: Path) -> int:
    return path.stat().st_size


def _fingerprint(details: Mapping[str, str]) -> str:
    paths = [Path(details[key]) for key in ("path", "notes") if key in details]
    paths += [wal for path in paths[:1] if (wal := Path(f"{path}-wal")).exists() and _size(wal)]
    try:
        return " ".join(f"{loading.VERSION}:{stat.st_size}:{stat.st_mtime_ns}" for stat in map(Path.stat, paths))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
