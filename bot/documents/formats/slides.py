"""PowerPoint decks. Each slide is a page."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bot.documents.blocks import Block, Reading, table
from bot.documents.formats import images
from bot.documents.formats.office_package import opened
from bot.documents.formats.office_text import attribute, drawings_in, text_of
from bot.execution.failures import skipping
from bot.translation import tr

_FIGURE_SHARE = 0.04  # of a slide's area; a logo has less
_RASTER = ("image/png", "image/jpeg", "image/jpg", "image/gif", "image/bmp", "image/tiff")
_MALFORMED = (AttributeError, LookupError, NotImplementedError, TypeError, ValueError)


def read(path: Path) -> Reading:
    import pptx

    deck, remarks = opened(path, pptx.Presentation)
    reading = Reading(remarks=remarks)
    for page in range(1, len(deck.slides) + 1):
        with skipping(tr("Slide {number} went unread.", number=page), remarks):
            _read_slide(deck, page, reading)
    return reading


def _read_slide(deck: Any, page: int, reading: Reading) -> None:
    slide = deck.slides[page - 1]
    # A shape with a formula stands within this, where the library does not look.
    for choice in slide.element.findall(".//{*}AlternateContent/{*}Choice[{*}sp]"):
        for shape in list(choice):
            choice.getparent().addprevious(shape)
    title = slide.shapes.title
    reading.blocks.append(Block(text_of(title.element) if title is not None else "", "heading", page))
    for shape in _shapes(slide):
        with skipping(tr("A shape on slide {number} went unread.", number=page), reading.remarks):
            reading.blocks += _blocks(shape, page) if shape != title else ()
    with skipping(tr("The notes of slide {number} went unread.", number=page), reading.remarks):
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
            reading.blocks += _blocks(notes, page)
    if _picture_on(deck, page, reading.remarks):
        reading.figures.add(page)


def picture(path: Path, page: int) -> bytes:
    import pptx

    return _picture_on(opened(path, pptx.Presentation)[0], page, []) or b""


def _blocks(shape: Any, page: int) -> Iterator[Block]:
    if getattr(shape, "has_table", False):
        yield table(([text_of(cell._tc) for cell in row.cells] for row in shape.table.rows), page)
    else:
        yield Block("\n".join(map(text_of, shape.element.iterfind("{*}txBody/{*}p"))), page=page)
        yield from drawings_in(shape.element, shape.part, page)


def _shapes(holder: Any) -> Iterator[Any]:
    for shape in sorted(holder.shapes, key=_place):
        yield from _shapes(shape) if hasattr(shape, "shapes") else [shape]


def _place(shape: Any) -> tuple[int, int]:
    try:
        return shape.top or 0, shape.left or 0
    except _MALFORMED:  # the layout that places it is missing
        return 0, 0


def _picture_on(deck: Any, page: int, remarks: list[str]) -> bytes | None:
    """Return a slide's largest sound picture, unless it is as small as a logo."""
    slide, pictures = deck.slides[page - 1], {}
    for shape in (shape for shape in _shapes(slide) if shape.element.tag.endswith("}pic")):
        with skipping(tr("A picture on slide {number} went unread.", number=page), remarks):
            link = slide.part.rels.get(attribute(shape.element.find(".//{*}blip"), "embed"))
            if link and not link.is_external:
                if link.target_part.content_type in _RASTER:
                    images.check(link.target_part.blob)
                area = (shape.width or 0) * (shape.height or 0)
                if area > _FIGURE_SHARE * (deck.slide_width or 0) * (deck.slide_height or 0):
                    pictures[link.target_part.blob] = area
    return max(pictures, key=pictures.__getitem__, default=None)
