"""PDF: columns in reading order, tables as tables, and scanned pages by OCR."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pdfplumber
import pypdfium2
from pdfplumber.utils.text import extract_words
from PIL.Image import Image

from bot.documents.blocks import Block, Reading
from bot.documents.formats import images
from bot.documents.formats.page_layout import Box, blocks_on
from bot.documents.formats.pdf_tables import with_tables
from bot.errors import InputError, needs_extra
from bot.markdown import counted

_SCAN_LETTERS = 40  # a page with fewer has at most a stamp or a number of its own
_FIGURE_SHARE = 0.04  # of the page's area; a logo has less
_FIGURE_CURVES = 15
_OCR_PIXELS, _MODEL_PIXELS = 2200, 1568
_UNMAPPED = re.compile(r"\(cid:\d+\)")


def read(path: Path) -> Reading:
    reading, unread = Reading(), 0
    with _opened(path) as rendered, pdfplumber.open(path) as document:
        sizes: Counter[float] = Counter()
        for number, page in enumerate(document.pages, 1):
            boxes = _words(page)
            sizes.update(box.size for box in boxes)
            drawn = len(page.curves) >= _FIGURE_CURVES
            pictured = (
                sum(each["width"] * each["height"] for each in page.images) > _FIGURE_SHARE * page.width * page.height
            )
            letters = sum(len(box.text) for box in boxes)
            if letters >= _SCAN_LETTERS or not (pictured or drawn or len(page.chars) > 2 * letters):
                blocks = blocks_on(
                    with_tables(page, boxes) + _rules(page), number, sizes.most_common(1)[0][0] if sizes else 0
                )
            elif images.can_recognise():
                blocks = images.recognise(_image(rendered, number, _OCR_PIXELS), number)
                pictured = sum(len(block.text) for block in blocks) < 10 * _SCAN_LETTERS
            else:
                blocks, unread = blocks_on(boxes, number), unread + 1
            reading.blocks += blocks
            reading.figures |= {number} if pictured or drawn else set()
            page.close()
    reading.blocks = _without_running_heads(reading.blocks)
    if unread and not reading.blocks:
        raise InputError(needs_extra("It is a scan, and reading one", "ocr"))
    reading.remarks += [needs_extra(f"{counted(unread, 'scanned page')} went unread, since that", "ocr")] * bool(unread)
    return reading


def page_image(path: Path, page: int) -> Image:
    with _opened(path) as document:
        return _image(document, page, _MODEL_PIXELS)


def _opened(path: Path) -> Any:
    try:
        return pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        cause = "It is encrypted. Save a copy without a password." if locked else "It is damaged, or not a PDF."
        raise InputError(cause) from None


def _image(document: Any, number: int, pixels: int) -> Image:
    page = document[number - 1]
    picture: Image = page.render(scale=pixels / max(page.get_size())).to_pil().copy()
    return picture


def _words(page: Any) -> list[Box]:
    """Text that runs up the margin is left out, and so is text in a font that does not say what its letters are."""
    letters = {
        (char["text"], round(char["x0"]), round(char["top"])): char for char in page.chars
    }  # bold may be drawn twice
    words = extract_words(list(letters.values()), x_tolerance_ratio=0.15, return_chars=True)
    return [
        Box(
            text,
            word["x0"],
            word["top"],
            word["x1"],
            word["bottom"],
            size=round(word["chars"][0]["size"], 1),
            bold="bold" in word["chars"][0]["fontname"].lower(),
        )
        for word in words
        if word["upright"] and (text := _UNMAPPED.sub("", word["text"]))
    ]


def _rules(page: Any) -> list[Box]:
    """A line across the page ends the columns above it."""
    wide = (edge for edge in page.horizontal_edges if edge["width"] > 0.7 * page.width)
    return [Box("", edge["x0"], edge["top"], edge["x1"], edge["top"]) for edge in wide]


def _without_running_heads(blocks: Sequence[Block]) -> list[Block]:
    """What opens or closes most pages, whatever its numbers, is kept once. A bare page number is not kept."""
    pages = [list(on_page) for _, on_page in itertools.groupby(blocks, lambda block: block.page)]
    edges = [{b: re.sub(r"[\d |]+", "", b.text) for b in (page[0], page[-1]) if len(b.text) < 200} for page in pages]
    counts = Counter(text for edge in edges for text in set(edge.values()))
    running = {text for text, count in counts.items() if count >= max(4, len(pages) / 2)}
    seen, dropped = {""}, set()
    for block, text in (pair for page, edge in zip(pages, edges, strict=True) if page[2:] for pair in edge.items()):
        if text in seen and block.kind == "text" and (text or len(block.text) < 6):
            dropped.add(block)
        seen |= running & {text}
    return [block for block in blocks if block not in dropped]
