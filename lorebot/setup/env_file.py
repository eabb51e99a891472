"""Changing some values in `.env`, and nothing else in it."""

import codecs
import io
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from bot.config.environment import inspect_env
from bot.errors import OperatorError

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_VALUE = re.compile(
    r"""=(?:[ \t]*(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|[^\r\n]*?(?=[ \t]+\#|[\r\n]|\Z))""", re.DOTALL
)


def check_writable(path: Path) -> None:
    real = path.resolve()
    if real.exists() and not real.is_file():
        raise OperatorError(f"{real} is not a plain file. Move it away, or run this in another folder.")
    if not os.access(real.parent, os.W_OK):
        raise OperatorError(f"You may not write in {real.parent}. Run this in the folder where lorebot will run.")


def update(path: Path, values: Mapping[str, str]) -> None:
    """Comments, order, line endings and the encoding stay. Afterwards only the file's owner may read it."""
    real = path.resolve()  # a link stays a link
    try:
        raw = real.read_bytes() if real.exists() else b""
        mark = next((mark for mark in _MARKS if raw.startswith(mark)), b"")
        encoding = "latin-1" if raw and inspect_env(real)[0] == "iso8859-1" else _MARKS.get(mark, "utf-8")
        _replace(real, mark + _with_values(raw.removeprefix(mark).decode(encoding), values).encode(encoding))
    except OSError as error:
        raise OperatorError(
            f"Cannot write {real}: {error.strerror}. It is as it was. Check its owner, and the disk's free space."
        ) from None
    except UnicodeError:
        raise OperatorError(f"{real} is as it was, since its encoding does not fit. Save it as UTF-8.") from None


def _with_values(text: str, values: Mapping[str, str]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    written, seen = "", set()
    for binding in parse_stream(io.StringIO(text, newline="")):
        source, name = binding.original.string, (binding.key or "").upper()
        if name in values and (old := _VALUE.search(source)):
            source = f"{source[: old.start()]}={_quoted(values[name])}{source[old.end() :]}"
            seen.add(name)
        written += source
    added = "".join(f"{name}={_quoted(value)}{newline}" for name, value in values.items() if value and name not in seen)
    return written + (newline if added and written and not written.endswith(("\n", "\r")) else "") + added


def _quoted(value: str) -> str:
    return value if re.fullmatch(r"[\w.:/@+=,~%-]*", value) else "'" + re.sub(r"(['\\])", r"\\\1", value) + "'"


def _replace(path: Path, content: bytes) -> None:
    """All at once, so that a full disk or a crash leaves the old file whole."""
    descriptor, name = tempfile.mkstemp(prefix=f"{path.name}.", dir=path.parent)  # with mode 600
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if path.exists() and (old := path.stat()).st_uid != Path(name).stat().st_uid:
            os.chown(name, old.st_uid, old.st_gid)  # under sudo, the bot's user must still be able to read it
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
