"""PowerPoint decks. Each slide is a page."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bot.documents.blocks import Block, Reading, table
from bot.documents.formats.office_package import repaired
from bot.documents.formats.office_text import drawings_in, text_of

_FIGURE_SHARE = 0.04  # of a slide's area; a logo has less
_MALFORMED = (AttributeError, LookupError, NotImplementedError, TypeError, ValueError)


def read(path: Path) -> Reading:
    import pptx

    package, remarks = repaired(path)
    deck, reading = pptx.Presentation(package), Reading(remarks=remarks)
    for page, slide in enumerate(deck.slides, 1):
        # A shape with a formula stands within this, where the library does not look.
        for choice in slide.element.findall(".//{*}AlternateContent/{*}Choice[{*}sp]"):
            for shape in list(choice):
                choice.getparent().addprevious(shape)
        title = slide.shapes.title
        reading.blocks.append(Block(text_of(title.element) if title is not None else "", "heading", page))
        for shape in _shapes(slide):
            try:
                reading.blocks += _blocks(shape, page) if shape != title else ()
            except _MALFORMED:
                reading.remarks.append(f"A shape on slide {page} is damaged, and went unread.")
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
            reading.blocks += _blocks(notes, page)
        if _picture_on(deck, slide):
            reading.figures.add(page)
    return reading


def picture(path: Path, page: int) -> bytes:
    import pptx

    deck = pptx.Presentation(repaired(path)[0])
    return _picture_on(deck, deck.slides[page - 1]) or b""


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


def _picture_on(deck: Any, slide: Any) -> bytes | None:
    """Return a slide's largest picture, unless it is as small as a logo."""
    pictures = {}
    for shape in _shapes(slide):
        if (link := slide.part.rels.get(getattr(shape.element, "blip_rId", None))) and not link.is_external:
            pictures[link.target_part.blob] = (shape.width or 0) * (shape.height or 0)
    largest: bytes | None = max(pictures, key=pictures.__getitem__, default=None)
    return largest if largest and pictures[largest] > _FIGURE_SHARE * deck.slide_width * deck.slide_height else None
