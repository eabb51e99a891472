"""Opening a DOCX or PPTX file, whose libraries refuse all of it for one bad part."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from bot.errors import InputError
from bot.execution.limits import check_unpacked_size
from bot.translation import tr, tr_later

_OLE = b"\xd0\xcf\x11\xe0"
_STRICT = re.compile(rb"""(=["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_BLANK_SLIDE = '<sld xmlns="http://schemas.openxmlformats.org/presentationml/2006/main"><cSld><spTree/></cSld></sld>'
_UNSUPPORTED = {
    "chartEx": tr_later("The part {name} is a chart of a kind that is not read."),
    "control": tr_later("The part {name} is a form control of a kind that is not read."),
    **dict.fromkeys(
        ("oleObject", "package", "aFChunk"), tr_later("The part {name} is an embedded file of a kind that is not read.")
    ),
}
_TYPES = "[Content_Types].xml"
_DAMAGED = tr_later("It is damaged, or not what its name says. Save a new copy.")


def opened(path: Path, library: Callable[[io.BytesIO], Any]) -> tuple[Any, list[str]]:
    """Return a file as its library opens it, and remarks that name the parts that are unread."""
    try:
        package, remarks = _repaired(path)
    except zipfile.BadZipFile:
        raise InputError(tr(_DAMAGED)) from None
    try:
        return library(package), remarks
    except (KeyError, ValueError):  # its main part is missing, or of another kind
        raise InputError(tr(_DAMAGED)) from None


def _repaired(path: Path) -> tuple[io.BytesIO, list[str]]:
    """Return a copy with Strict namespaces converted and without broken parts, and remarks that name what is unread."""
    from lxml import etree

    with path.open("rb") as file:
        if file.read(4) == _OLE:
            raise InputError(tr("It is protected by a password, or in Office's old format. Save a plain, new copy."))
    check_unpacked_size(path)
    copy, unread = io.BytesIO(), {}
    with zipfile.ZipFile(path) as source:
        parts = {name: data for name in source.namelist() if (data := _part(source, name)) is not None}
    if _TYPES not in parts:
        raise InputError(tr(_DAMAGED))
    types = parsed(parts[_TYPES])
    known = {each.get("Extension", "").lower() for each in types}
    for extension in {name.rpartition(".")[2].lower() if "." in name else "" for name in parts} - known:
        default = types.tag.replace("Types", "Default")
        etree.SubElement(types, default, Extension=extension, ContentType="application/octet-stream")
    parts[_TYPES] = etree.tostring(types)
    for name in [name for name in parts if name.endswith(".rels")]:
        links = parsed(parts[name])
        for link in links.xpath("*[@Target][not(@TargetMode = 'External')]"):
            target = posixpath.normpath(posixpath.join("/", name, "../..", link.get("Target"))).lstrip("/")
            kind = link.get("Type", "").rpartition("/")[2]
            if target not in parts and unquote(target) not in parts:
                unread[target] = tr("The part {name} is damaged or missing, and went unread.", name=target)
                if kind == "slide":  # the others keep their numbers
                    parts[target] = _BLANK_SLIDE.encode()
                else:
                    links.remove(link)
            elif kind in _UNSUPPORTED and "/charts/" not in name:  # a chart repeats the values of its workbook
                unread[target] = tr(_UNSUPPORTED[kind], name=target)
        parts[name] = etree.tostring(links)
    with zipfile.ZipFile(copy, "w") as archive:
        while parts:
            archive.writestr(*parts.popitem())
    return copy, list(unread.values())


def parsed(xml: bytes) -> Any:
    from lxml import etree

    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def _part(source: zipfile.ZipFile, name: str) -> bytes | None:
    from lxml import etree

    try:
        data = source.read(name)
        if name.endswith((".xml", ".rels")):
            data = _STRICT.sub(rb"\1http://schemas.openxmlformats.org/\2/2006/", data)
            parsed(data)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from None
        if error.code == etree.ErrorTypes.ERR_RESOURCE_LIMIT:
            raise InputError(
                tr(
                    "Its part {name} is past a limit: 10 MB of text in one run, or 256 levels of nesting. Split it.",
                    name=name,
                )
            ) from None
        return None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
        return None
    return data
