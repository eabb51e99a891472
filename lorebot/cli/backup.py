"""Taking memory out of the database, and putting a backup back."""

import gzip
import json
import os
import sys
import time
from dataclasses import asdict
from pathlib import Path

from adapters.terminal.platform import printable
from bot.commands.export import file_name, lines
from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.text.markdown import counted
from lorebot.cli.channels import known_channel
from lorebot.cli.printing import confirm
from memory_store import atomic_files
from memory_store.opening import open_store
from memory_store.sqlite import backup as sqlite_backup
from memory_store.sqlite import expiry, files
from memory_store.sqlite import restore as sqlite_restore
from memory_store.sqlite.backup import Contents


def back_up(settings: Settings, path: Path, as_json: bool) -> None:
    target = _new_file(settings, path, time.strftime("lorebot-%Y%m%dT%H%M%SZ.zip", time.gmtime()))
    contents = sqlite_backup.back_up(_file(settings), target)
    if as_json:
        print(json.dumps({"path": str(target), **asdict(contents)}))
    else:
        print(f"Saved {_described(contents)} in {target}.")
    _warn_of_missing(contents)


def restore(settings: Settings, path: Path, yes: bool, as_json: bool) -> None:
    def ask(contents: Contents) -> None:
        confirm(
            f"This replaces {settings.database} with a backup of {_described(contents)}. "
            "What was erased since the backup comes back, and later opt-outs and pauses are undone.",
            yes,
        )

    contents, kept = sqlite_restore.restore(path, _file(settings), time.time(), ask)
    if as_json:
        print(json.dumps({"replaced": kept and str(kept), **asdict(contents)}))
    else:
        print(f"Restored {_described(contents)} to {settings.database}.")
    if kept:
        print(f"What it replaced stays for {expiry.KEPT_DAYS} days in {kept}", file=sys.stderr)
    _warn_of_missing(contents)


async def export(settings: Settings, name: str, path: Path) -> None:
    async with open_store(settings.database) as store:
        channel = await known_channel(store, name)
        count, _ = await store.messages.tally(channel.id)
        if not count:
            raise OperatorError(f"{name} has no messages to export. `lorebot channels` shows which have some.")
        if path == Path("-"):
            async for line in lines(store, channel.id):
                sys.stdout.buffer.write(line)
            return
        target = _new_file(settings, path, file_name(channel))
        try:
            with (
                atomic_files.draft_of(target) as draft,
                (gzip.open if target.suffix == ".gz" else open)(draft, "wb") as file,
            ):
                async for line in lines(store, channel.id):
                    file.write(line)
        except OSError as error:
            raise OperatorError(f"Cannot write {target}: {error.strerror}. Check its folder and free space.") from error
    print(printable(f"Saved {counted(count, 'message')}, with the current facts and summaries, in {target}."))


def _file(settings: Settings) -> Path:
    if not isinstance(settings.database, Path):
        raise OperatorError("On PostgreSQL, use pg_dump and pg_restore. All state is there, stored files included.")
    return settings.database


def _new_file(settings: Settings, path: Path, default_name: str) -> Path:
    target = path / default_name if os.path.isdir(path) else path  # noqa: PTH112 - Path's own can raise
    if os.path.lexists(target):
        raise OperatorError(f"{target} exists, and is left as it is. Name a new file.")
    if isinstance(settings.database, Path) and files.is_own(target, settings.database):
        raise OperatorError(f"{target} is among lorebot's own files, which it may delete. Name another place.")
    if not os.path.isdir(target.parent):  # noqa: PTH112
        raise OperatorError(f"There is no folder {target.parent}. Make it, or name another place.")
    return target


def _described(contents: Contents) -> str:
    return f"{counted(contents.messages, 'message')} and {counted(contents.files, 'stored file')}"


def _warn_of_missing(contents: Contents) -> None:
    if contents.missing_files:
        print(
            f"The backup lacks {counted(contents.missing_files, 'stored file')} that the database names. "
            "Remove the documents or data sources that no longer work, and add them again.",
            file=sys.stderr,
        )
