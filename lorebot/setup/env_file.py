"""Changing values in `.env`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values, set_key

from bot.config.environment import inspect_env
from bot.errors import OperatorError
from memory_store.database.atomic_files import draft_of

_NEEDS_NO_QUOTES = re.compile(r"[\w.:/@+=,~%-]*")


def check_writable(path: Path) -> None:
    real = path.resolve()
    if real.exists() and not real.is_file():
        raise OperatorError(f"{real} is not a plain file. Move it away, or run this in another folder.")
    if not os.access(real.parent, os.W_OK):
        raise OperatorError(f"You may not write in {real.parent}. Run this in the folder where lorebot will run.")


def update(path: Path, values: Mapping[str, str]) -> None:
    """Write all of the values or none, in the file's own encoding. Afterwards only its owner may read it."""
    real = path.resolve()  # so that a symbolic link is not replaced
    try:
        with draft_of(real) as draft:
            encoding = "utf-8"
            if real.exists():
                encoding, _ = inspect_env(real)
                draft.write_bytes(real.read_bytes())
            for name, value in values.items():
                _set(draft, name, value, encoding)
            if real.exists() and (old := real.stat()).st_uid != draft.stat().st_uid:
                os.chown(draft, old.st_uid, old.st_gid)  # under sudo, the bot's user must still be able to read it
    except OSError as error:
        raise OperatorError(
            f"Cannot write {real}: {error.strerror}. It is as it was. Check its owner, and the disk's free space."
        ) from None
    except UnicodeError:
        raise OperatorError(f"{real} is as it was, since its encoding does not fit. Save it as UTF-8.") from None


def _set(path: Path, name: str, value: str, encoding: str) -> None:
    """Set a variable, in whatever case the file spells it. An empty value adds no line."""
    spellings = [key for key in dotenv_values(path, encoding=encoding) if key.upper() == name]
    for key in spellings or ([name] if value else []):
        exported = f"export {key}=" in path.read_text(encoding)
        set_key(path, key, value, "never" if _NEEDS_NO_QUOTES.fullmatch(value) else "always", exported, encoding)
