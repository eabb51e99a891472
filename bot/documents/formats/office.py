"""Word documents and slides."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bot.documents.blocks import Block, Reading, superscript, table
from bot.errors import InputError

_OLE = b"\xd0\xcf\x11\xe0"
_FIGURE_SHARE = 0.04  # of a slide's area; a logo has less


def word(path: Path) -> Reading:
    import docx
    from docx.table import Table

    _check_package(path)
    document, blocks = docx.Document(str(path)), []
    # Templates and forms put paragraphs, rows and cells within these, where the library does not look.
    for wrapper in document.element.xpath("//w:sdtContent | //w:sdt | //w:customXml"):
        for child in list(wrapper):
            wrapper.addprevious(child)
    for part in document.iter_inner_content():
        if isinstance(part, Table):
            rows = ([""] * row.grid_cols_before + [_words(cell._tc) for cell in row.cells] for row in part.rows)
            blocks.append(table(rows))
        elif heading := re.fullmatch(r"Title|Heading (\d)", (part.style and part.style.name) or ""):
            blocks.append(Block(_words(part._p), "heading", level=int(heading[1] or 0)))
        else:
            blocks.append(Block(_words(part._p)))
    return Reading(blocks)


def slides(path: Path) -> Reading:
    import pptx

    _check_package(path)
    deck, reading = pptx.Presentation(str(path)), Reading()
    for page, slide in enumerate(deck.slides, 1):
        title = slide.shapes.title
        reading.blocks.append(Block(title.text if title is not None else "", "heading", page))
        for shape in _shapes(slide):
            if getattr(shape, "has_table", False):
                reading.blocks.append(table(([cell.text for cell in row.cells] for row in shape.table.rows), page))
            elif getattr(shape, "has_chart", False):
                for plot in shape.chart.plots:
                    header = ["", *(plot.categories or _x_values(plot))]
                    rows = [[series.name, *series.values] for series in plot.series]
                    reading.blocks.append(table([header, *rows], page))
            elif shape.has_text_frame and shape != title:
                reading.blocks.append(Block(shape.text_frame.text, page=page))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            reading.blocks.append(Block(notes.text, page=page))
        if _picture_on(deck, slide):
            reading.figures.add(page)
    return reading


def slide_picture(path: Path, page: int) -> bytes:
    import pptx

    deck = pptx.Presentation(str(path))
    return _picture_on(deck, deck.slides[page - 1]) or b""


def _check_package(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(4) == _OLE:
            raise InputError("It is protected by a password, or in Office's old format. Save a plain, new copy.")
    if not zipfile.is_zipfile(path):
        raise InputError("It is damaged, or not what its name says. Save a new copy.")


def _words(element: Any) -> str:
    """Return an element's text, with the insertions, text boxes, formulas and nested tables that `.text` omits."""
    shown = "self::w:t or self::m:t or self::w:noBreakHyphen or self::w:tab or self::w:br or self::w:cr or self::w:p"
    unseen = "ancestor::w:pPr or ancestor::w:moveFrom or ancestor::*[local-name() = 'Fallback']"
    high = set(element.xpath(".//w:r[w:rPr/w:vertAlign/@w:val = 'superscript']/w:t | .//m:sup//m:t"))
    texts = []
    for part in element.xpath(f".//*[{shown}][not({unseen})]"):
        text = {"t": part.text or "", "noBreakHyphen": "-"}.get(part.tag.partition("}")[2], " ")
        texts.append(superscript(text) if part in high else text)
    return "".join(texts).strip()


def _x_values(plot: Any) -> list[str]:
    """Return a scatter chart's x values, if all its series have the same."""
    first, *others = [[v.text for v in each._element.xpath("c:xVal//c:v")] for each in plot.series] or [[]]
    return first if all(other == first for other in others) else []


def _shapes(holder: Any) -> Iterator[Any]:
    for shape in sorted(holder.shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        yield from _shapes(shape) if hasattr(shape, "shapes") else [shape]


def _picture_on(deck: Any, slide: Any) -> bytes | None:
    """Return a slide's largest picture, unless it is as small as a logo."""
    embedded = (shape for shape in _shapes(slide) if getattr(shape._element, "blip_rId", None))
    pictures = {shape.image.blob: (shape.width or 0) * (shape.height or 0) for shape in embedded}
    largest: bytes | None = max(pictures, key=pictures.__getitem__, default=None)
    return largest if largest and pictures[largest] > _FIGURE_SHARE * deck.slide_width * deck.slide_height else None
