"""What an XLSX file says of its cells beyond their values: number formats, and formulas that were never computed."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, iterparse

Position = tuple[int, int]  # row and column, from 0

# ECMA-376, 18.8.30. Those with the reader's own currency are given without it.
_BUILT_IN = {
    **dict.fromkeys((3, 5, 6, 37, 38, 41, 42), "#,##0"),
    **dict.fromkeys((4, 7, 8, 39, 40, 43, 44), "#,##0.00"),
    1: "0",
    2: "0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    48: "##0.0E+0",
}
_PADDED_CODE = re.compile(r"00[0 \\-]*")
_FORMULA = re.compile(rb"[<:]f[ >/]")


@dataclass
class SheetDetails:
    formats: dict[Position, str] = field(default_factory=dict)
    uncomputed: set[Position] = field(default_factory=set)


def details_of(path: Path, sheet: str, all_formats: bool) -> SheetDetails:
    """Return a sheet's details. Without `all_formats`, only formats that pad a code with zeros are listed."""
    with zipfile.ZipFile(path) as archive:
        book = fromstring(archive.read("xl/workbook.xml"))
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.get("Id"): posixpath.join("/xl", link.attrib["Target"])[1:] for link in links}
        entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
        content = archive.read(next(parts[value] for key, value in entry.items() if key.endswith("}id")))
        styles = [fromstring(archive.read(name)) for name in archive.namelist() if name == "xl/styles.xml"]
    formats = {n: code for each in styles for n, code in _formats(each) if all_formats or _PADDED_CODE.fullmatch(code)}
    details, formulas = SheetDetails(), dict[Position, str | None]()
    for position, cell in _cells(content) if formats or _FORMULA.search(content) else ():
        if code := formats.get(int(cell.get("s", 0))):
            details.formats[position] = code
        if cell.find("{*}f") is not None:
            formulas[position] = cell.findtext("{*}v")
            if not formulas[position] and cell.get("t", "n") == "n":
                details.uncomputed.add(position)
    # XlsxWriter saves 0 for every formula, and asks for all to be computed on opening.
    if set(formulas.values()) == {"0"} and book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None:
        details.uncomputed.update(formulas)
    return details


def _formats(styles: Element) -> Iterator[tuple[int, str]]:
    """Yield the number of each style that has a number format, with that format."""
    own = {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in styles.iterfind("{*}numFmts/*")}
    codes = _BUILT_IN | own
    for n, style in enumerate(styles.iterfind("{*}cellXfs/*")):
        if (code := codes.get(int(style.get("numFmtId", 0)), "General")).lower() not in ("general", "@"):
            yield n, code


def _cells(content: bytes) -> Iterator[tuple[Position, Element]]:
    """Yield a sheet's cells. A row or a cell that states no position follows the one before."""
    row = 0
    for _, element in iterparse(io.BytesIO(content)):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 1)), 0
            for cell in element:
                letters = reversed(cell.get("r", "").rstrip("0123456789"))
                column = sum((ord(letter) - 64) * 26**n for n, letter in enumerate(letters)) or column + 1
                yield (row - 1, column - 1), cell
            element.clear()
