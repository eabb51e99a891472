"""Records and row checks shared by the export formats."""

import io
import math
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from adapters.exports.limits import LONGEST_FIELD, LONGEST_TEXT
from bot.text.decoding import UNICODE, encoding_of
from memory_store.records import NewMessage, Place

Folder = Path | zipfile.Path

INVALID_UTF8 = re.compile("[\udc80-\udcff]")  # as `as_text` decodes it
_DIGITS_OF_A_DATE = re.compile(r"20\d{10}(\d\d)?")
_LONGEST_REASON = 200  # it may quote a value
YEAR_3000 = 32_503_680_000


@dataclass(frozen=True)
class BadRow:
    file: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.reason}"


@dataclass(frozen=True)
class Skipped:
    """A valid row that is no message, such as a notice of joining."""


Row = NewMessage | BadRow | Skipped


@dataclass(frozen=True)
class History:
    """One channel of an export. `place` is None if the format does not say which."""

    place: Place | None
    rows: Callable[[], Iterator[Row]]


def json_files(folder: Folder) -> list[Folder]:
    names = sorted(child.name for child in folder.iterdir())
    return [folder / name for name in names if name.endswith(".json") and not name.startswith(".")]


def as_text(raw: IO[bytes]) -> IO[str]:
    """Decode UTF-8, or UTF-16 as PowerShell writes it. Invalid UTF-8 is kept, for `checked` to report by line."""
    encoding = encoding_of(raw.read(4096), among=UNICODE)
    raw.seek(0)
    return io.TextIOWrapper(raw, encoding, errors="replace" if encoding == "utf-16" else "surrogateescape")


def checked(file: str, line: int, value: Any, convert: Callable[[Any], NewMessage | None]) -> Iterator[Row]:
    """Yield a row's message, a `BadRow` if it is invalid, or `Skipped` if `convert` skips it."""
    try:
        if isinstance(value, ValueError):
            raise value
        if not isinstance(value, dict):
            raise ValueError("it is not a JSON object")
        if (message := convert(value)) is None:
            yield Skipped()
            return
        if not 0 <= message.time < YEAR_3000:
            raise ValueError("its time is not between 1970 and 2999")
        if len(message.text) > LONGEST_TEXT:
            raise ValueError(f"its text is over {LONGEST_TEXT:,} characters")
        fields = [message.id, message.author.id, message.author.name, message.thread, message.reply_to, message.link]
        if message.reactions or message.files:
            fields += _ids_of_extras(message)
        written = "".join(map(str, fields))
        if len(written) > LONGEST_FIELD and any(len(str(field)) > LONGEST_FIELD for field in fields):
            raise ValueError(f"one of its ids, names or links is over {LONGEST_FIELD:,} characters")
        written.encode()
        if not message.text.isascii() and INVALID_UTF8.search(message.text):
            raise UnicodeError
        yield message
    except UnicodeError:
        yield BadRow(file, line, "it is not UTF-8; save the file as UTF-8")
    except KeyError as error:
        yield BadRow(file, line, f'it has no "{error.args[0]}"')
    except ValueError as error:
        yield BadRow(file, line, str(error)[:_LONGEST_REASON])
    except RecursionError:
        yield BadRow(file, line, "it is nested too deeply")
    except (AttributeError, TypeError, OverflowError):
        yield BadRow(file, line, "one of its fields has the wrong type")


def _ids_of_extras(message: NewMessage) -> list[str]:
    """Check a message's reactions and files, and return the ids in them."""
    if not all(0 <= each.count < 2**31 for each in message.reactions):
        raise ValueError("one of its reactions has an impossible count")
    if not all(isinstance(file.size, int) and 0 <= file.size < 2**63 for file in message.files):
        raise ValueError("one of its files has an impossible size")
    ids = [*(file.id for file in message.files), *(id_ for each in message.reactions for id_ in each.people)]
    "".join(ids).encode()
    return ids


def timestamp(value: object) -> float:
    """Parse ISO 8601, in UTC unless it says otherwise, or Unix time in seconds or milliseconds."""
    written = str(value).strip()
    try:
        if _DIGITS_OF_A_DATE.fullmatch(written):  # 202603010930 is not Unix time
            raise ValueError
        if written.replace(".", "", 1).isdecimal() and len(written) > 8 and math.isfinite(number := float(written)):
            return number / 1000 if number > YEAR_3000 else number
        time = datetime.fromisoformat(written.upper().replace(" UTC", "Z"))
    except ValueError:
        raise ValueError(f"its time {written[:40]!r} is not like 2026-03-01T09:30:00Z") from None
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
