"""Decoding text files, and normalising their text."""

import re
from collections.abc import Iterable
from pathlib import Path

from bot.errors import InputError
from bot.translation import tr
from memory_store.search.analyser import normalise

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16")
# With all of chardet's encodings to choose from, a file with few accents is often read as a rare one.
_COMMON = (
    *UNICODE, "utf-16-le", "utf-16-be", "utf-32",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "iso8859-2", "mac-roman", "cp850", "koi8-r",
    "cp932", "cp949", "cp950", "gb18030", "euc_jis_2004",
)  # fmt: skip
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\ufeff\ud800-\udfff]")


def encoding_of(data: bytes, among: Iterable[str] | None = _COMMON) -> str:
    """Return the name of the likeliest codec, reporting ASCII as UTF-8. `among=None` allows every encoding."""
    import chardet

    encoding = chardet.detect(
        data, max_bytes=len(data) or 1, include_encodings=among, no_match_encoding="utf-8", compat_names=False
    )["encoding"]
    # chardet also names no encoding for text that starts like a magic number ("BMI,age"), or has many colour codes.
    if encoding is None and b"\0" in data:
        raise InputError(tr("It is not a text file."))
    return encoding if encoding and encoding != "ascii" else "utf-8"


def decoded(data: bytes, cautions: list[str], among: Iterable[str] | None = _COMMON) -> tuple[str, str]:
    """Return a file's text and encoding. Unless it is valid Unicode, add to `cautions` what was assumed."""
    text = data.decode(encoding := encoding_of(data, among), "replace")
    caution = tr("It was read as {encoding}. If its letters look wrong, save it as UTF-8.", encoding=encoding)
    if (not encoding.startswith("utf") or "\N{REPLACEMENT CHARACTER}" in text) and caution not in cautions:
        cautions.append(caution)
    return text, encoding


def text_of(path: Path, cautions: list[str]) -> str:
    return decoded(path.read_bytes(), cautions)[0]


def tidy(text: str) -> str:
    """Normalise accents, spaces and line ends, and remove control codes."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\v", "\n").replace("\xa0", " ")
    return normalise("NFC", _CONTROL.sub("", text))
