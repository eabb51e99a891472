"""Email, with the documents that are attached to it."""

import codecs
import email
import email.policy
import mailbox
import mimetypes
import re
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from email.headerregistry import HeaderRegistry, UnstructuredHeader
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from bot.documents.blocks import Block, Reading
from bot.documents.formats.text import paragraphs
from bot.errors import InputError
from bot.execution.failures import skipping
from bot.text.decoding import decoded, text_of, tidy
from bot.translation import tr

Readers = Mapping[str, Callable[[Path], Reading]]  # by suffix

_HEADERS = ("From", "To", "Cc", "Bcc", "Date")
_BODIES = ("text/plain", "text/html")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# The library then knows neither the encoding nor a soft line break.
_PADDED = re.compile(rb"(^content-transfer-encoding: *\S+|=)[ \t]+(?=\r?$)", re.IGNORECASE | re.MULTILINE)
_START = re.compile(rb"(?:\d+ *\n|From .*\n)?(?:[\w-]+:.*\n|[ \t].*\n)*?MIME-Version:", re.IGNORECASE)
_LENGTH = re.compile(rb"(\d{1,10}) *\n")  # with which Apple Mail begins a file
# Mail programs name a small charset, and write the larger one that extends it.
_EXTENDED = {
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("ks_c_5601-1987", "euc-kr"), "cp949"),
    "iso-8859-1": "cp1252",
    "shift_jis": "cp932",
    "big5": "cp950",
    "windows-874": "cp874",
}
_CHARSET = re.compile(r'(=\?|charset="?)([\w-]+)', re.IGNORECASE)


def is_mail(path: Path) -> bool:
    """Return whether a file begins with a message's headers, whatever its name."""
    with path.open("rb") as file:
        return bool(_START.match(file.read(1 << 16)))


def read(path: Path, readers: Readers) -> Reading:
    """Return each message's headers and text, and the text of the attachments for which there is a reader."""
    data, reading = path.read_bytes(), Reading()
    if data.startswith(b"From ") and path.suffix.lower() != ".eml":
        with closing(mailbox.mbox(path, create=False)) as box:
            for number, key in enumerate(box.keys(), 1):
                with skipping(tr("Message {number} went unread.", number=number), reading.remarks):
                    sent = box.get_bytes(key).replace(b"\n>From ", b"\nFrom ")
                    reading.blocks += _message(_parsed(sent), readers, reading.remarks)
        return reading
    if data.startswith(_MARKS):
        data = text_of(path, reading.cautions).removeprefix("\ufeff").encode()
    elif length := _LENGTH.match(data):
        data = data[length.end() :][: int(length[1])]
    reading.blocks = _message(_parsed(data), readers, reading.remarks)
    return reading


def _parsed(data: bytes) -> Any:
    """Parse a message, whatever saving did to it: other line ends, and spaces that pad its lines."""
    registry = HeaderRegistry()
    for name in _HEADERS:  # as they were written, since parsing drops what it takes for malformed
        registry.map_to_type(name, UnstructuredHeader)  # type: ignore[arg-type]

    def header(name: str, value: str) -> Any:
        return registry(name, _CHARSET.sub(lambda found: found[1] + _EXTENDED.get(found[2].lower(), found[2]), value))

    data = _PADDED.sub(rb"\1", data if b"\n" in data else data.replace(b"\r", b"\n")).lstrip()
    return email.message_from_bytes(data, policy=email.policy.default.clone(header_factory=header))


def _message(message: Any, readers: Readers, remarks: list[str]) -> list[Block]:
    headers = "\n".join(f"{name}: {value}" for name in _HEADERS for value in message.get_all(name, ()))
    return _under(str(message.get("Subject", "")), [Block(headers), *_part(message, readers, remarks)])


def _part(part: Any, readers: Readers, remarks: list[str]) -> list[Block]:
    kind, name = part.get_content_type(), part.get_filename()
    if name:
        unread = tr("The attachment {name} went unread.", name=name)
    else:
        unread = tr("A part of type {kind} went unread.", kind=kind)
    with skipping(unread, remarks):
        if part.is_multipart():
            inner = part.get_payload()
            if kind == "multipart/alternative":  # the last is the richest, and the one that people are shown
                bodies = [each for each in inner if each.is_multipart() or each.get_content_type() in _BODIES]
                found = (_part(each, readers, remarks) for each in reversed(bodies or inner))
                # An invitation's time and place are often in no other part.
                events = [each for each in inner if bodies and each.get_content_type() == "text/calendar"]
                return next(filter(None, found), []) + [b for each in events for b in _part(each, readers, remarks)]
            reader = _message if part.get_content_maintype() == "message" else _part
            return [block for each in inner for block in reader(each, readers, remarks)]
        data = part.get_payload(decode=True)
        if any(isinstance(defect, email.errors.InvalidBase64LengthDefect) for defect in part.defects):
            raise InputError(tr("It is damaged."))
        if kind in _BODIES and not name:
            return _body(part, _decoded(data, part.get_content_charset(), remarks))
        suffix = PurePosixPath(name or "").suffix.lower() or mimetypes.guess_extension(kind) or "."
        is_text = part.get_content_maintype() == "text"
        if suffix not in readers and not is_text:
            raise InputError(tr("Its kind is not read within an email."))
        with TemporaryDirectory(prefix="lorebot-") as folder:
            path = Path(folder, f"attached{suffix if suffix in readers else '.txt'}")
            charset = part.get_content_charset() if is_text else None
            path.write_bytes(_decoded(data, charset, remarks).encode() if charset else data)
            attached = readers[path.suffix](path)
        for remark in (*attached.cautions, *attached.remarks):
            # Translators: {name} is an email's attachment, and {remark} a whole sentence.
            remarks.append(tr("In {name}: {remark}", name=name or kind, remark=remark))
        return _under(name or kind, attached.blocks)
    return []


def _body(part: Any, text: str) -> list[Block]:
    if part.get_content_subtype() == "html":
        from bot.documents.formats import html  # slow to import

        return html.blocks_in(text)
    if str(part.get_param("format")).lower() == "flowed":  # RFC 3676
        text = re.sub(r"(?<!^--) \n", "" if str(part.get_param("delsp")).lower() == "yes" else " ", text, flags=re.M)
    return paragraphs(text) if text.strip() else []


def _decoded(data: bytes, charset: str | None, remarks: list[str]) -> str:
    """Decode text by its charset, unless that is missing or wrong."""
    with suppress(LookupError, ValueError):
        return tidy(data.decode(charset or "utf-8"))
    return tidy(decoded(data, remarks)[0])


def _under(heading: str, blocks: list[Block]) -> list[Block]:
    """Put blocks under a heading. An attachment's pages are not the message's."""
    return [Block(heading, "heading", level=0), *(replace(each, level=each.level + 1, page=None) for each in blocks)]
