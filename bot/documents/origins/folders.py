"""Adding files and folders, and syncing a watched folder."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bot.documents import adding, reading
from bot.documents.origins.run import Run
from bot.errors import InputError
from bot.text.control_codes import printable
from memory_store.records import Item, LibraryScope

_NOT_DOCUMENTS = ("node_modules", "__pycache__")


@dataclass
class _Listing:
    files: list[tuple[str, Path]] = field(default_factory=list)  # each with its document's name
    errors: list[OSError] = field(default_factory=list)
    links: list[Path] = field(default_factory=list)
    named: set[Path] = field(default_factory=set)  # the files that were given themselves
    skipped: int = 0


def origin_name(path: Path) -> str:
    if not path.is_dir():
        raise InputError(f"{path} is no folder, and only folders can be watched.")
    return str(path.absolute())


async def add(run: Run, scope: LibraryScope, paths: Sequence[Path]) -> None:
    await _read(run, scope, await asyncio.to_thread(_list, paths), None)


async def sync(run: Run, origin: Item) -> None:
    """Read a watched folder and erase the documents whose files have gone. Raise InputError if it looks broken."""
    folder = Path(origin.name)
    if not await asyncio.to_thread(folder.is_dir):
        raise InputError("There is no such folder.")
    listing = await asyncio.to_thread(_list, [folder], watched=True)
    if not listing.files:
        raise InputError(f"There is no document there. lorebot reads {reading.KINDS}.")
    await _read(run, origin.scope, listing, origin.name)
    if listing.errors:
        raise InputError("A part of it cannot be read.")
    present, known = dict(listing.files), await run.documents_from(origin.scope, origin.name)
    await run.remove([item for name, item in known.items() if name not in present])


async def _read(run: Run, scope: LibraryScope, listing: _Listing, origin: str | None) -> None:
    run.counts["skipped"] += listing.skipped
    for problem in listing.errors:
        run.fail(f"{problem.filename} was not added. It cannot be read ({problem.strerror}).")
    for link in listing.links:
        run.tell(
            f"{link} is a link to {'a folder' if link.is_dir() else 'elsewhere'}, and was left out. Add it by name."
        )
    taken: dict[str, Path] = {}
    files = dict.fromkeys(listing.files)
    for done, (name, path) in enumerate(files):
        run.show_progress(done, len(files))
        try:
            if taken.setdefault(name, path) != path:
                raise InputError(f"{taken[name]} has the same name. Add the folder that holds both.")
            if run.store.files.is_own(path) or not path.is_file():
                raise InputError("It is lorebot's own store." if path.is_file() else "There is no such file.")
            added = await adding.add(
                run.store, run.settings, run.child, scope, name, path, origin=origin, is_named=path in listing.named
            )
        except InputError as error:
            run.fail(f"{path} was not added. {error}")
        else:
            run.counts[added.outcome] += 1
            for remark in added.remarks:
                run.tell(f"{path}: {remark}")


def _list(paths: Sequence[Path], *, watched: bool = False) -> _Listing:
    """List the files to read. In folders, hidden files and Office's lock files are skipped."""
    listing = _Listing()
    for given in paths:
        if not given.is_dir():
            listing.files.append((printable(given.name), given))
            listing.named.add(given)
            continue
        for folder, folders, names in os.walk(given, onerror=listing.errors.append):
            folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_DOCUMENTS)
            listing.links += filter(Path.is_symlink, (Path(folder, name) for name in folders))
            for path in (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))):
                if path.suffix.lower() not in reading.READERS or not (path.suffix or path.name.isupper()):
                    listing.skipped += 1
                elif watched and not Path(os.path.realpath(path)).is_relative_to(given.resolve()):
                    listing.links.append(path)  # whoever can commit to a checkout must not reach the host's files
                else:
                    listing.files.append((printable(path.relative_to(given).as_posix()), path))
    return listing
