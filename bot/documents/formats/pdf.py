"""PDF: columns in reading order, tables as tables, and scanned pages by OCR."""

import gc
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pdfplumber
import pypdfium2
from pdfminer import settings
from pdfminer.pdfexceptions import PDFException
from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import PDFStream, resolve1
from PIL.Image import Image

from bot import translation
from bot.documents.blocks import Block, Reading
from bot.documents.formats import images
from bot.documents.formats.page_layout import Box, blocks_on
from bot.documents.formats.pdf_forms import filled_in
from bot.documents.formats.pdf_page import PdfPage
from bot.documents.formats.pdf_tables import with_tables
from bot.documents.formats.pdf_words import words_on
from bot.documents.passages import MOST_PASSAGES
from bot.errors import InputError, to_install
from bot.execution.failures import skipping
from bot.execution.limits import allow_more_time
from bot.translation import tr, tr_n

_SCAN_LETTERS = 40  # a page with fewer has at most a stamp or a number of its own
_FIGURE_SHARE = 0.04  # of the page's area; a logo has less
_FIGURE_CURVES = 15
_SCAN_SHARE, _MARGIN = 0.8, 0.08  # of the page's area, and of its height
_FRONT_PAGES = 30  # how far a printed page number may be from its place in the file
_PAGE_SECONDS = 2
_OCR_PIXELS, _MODEL_PIXELS = 2200, 1568

_Pattern = tuple[str, int | None]


def read(path: Path) -> Reading:
    with _opened(path) as rendered, path.open("rb") as file:
        if len(rendered) > MOST_PASSAGES:
            raise InputError(
                tr_n(
                    "It has {n} page, and one file may have {most}. Split it.",
                    "It has {n} pages, and one file may have {most}. Split it.",
                    len(rendered),
                    most=translation.number(MOST_PASSAGES),
                )
            )
        document, pages, number = pdfplumber.open(file), _Pages(rendered), 0
        reading = pages.reading
        for number, source in enumerate(PDFPage.create_pages(document.doc), 1):
            allow_more_time(_PAGE_SECONDS)
            with skipping(tr("Page {number} went unread.", number=number), reading.remarks), _collector_paused():
                if not _is_intact(source):
                    reading.remarks.append(
                        tr("Page {number} is damaged, so some or all of its text may be missing.", number=number)
                    )
                pages.add(_upright(PdfPage(document, source, number)), number)
        if number < len(rendered):
            found, total = translation.number(number), translation.number(len(rendered))
            reading.remarks.append(
                tr("It is damaged: only {found} of its {total} pages were found.", found=found, total=total)
            )
    reading.blocks = sorted(_without_running_heads(reading.blocks) + pages.aside, key=lambda block: block.page or 0)
    if pages.scans and not reading.blocks:
        raise InputError(tr("It is a scan, and reading one needs an extra.") + " " + to_install("ocr"))
    if pages.scans:
        unread = tr_n(
            "{n} scanned page went unread, since that needs an extra.",
            "{n} scanned pages went unread, since that needs an extra.",
            pages.scans,
        )
        reading.remarks.append(f"{unread} {to_install('ocr')}")
    return reading


class _Pages:
    """What the pages so far have yielded."""

    def __init__(self, rendered: Any) -> None:
        self.reading = Reading()
        self.aside: list[Block] = []  # lines that run up or down
        self.scans = 0  # that went unread
        self._rendered = rendered
        self._sizes: Counter[float] = Counter()

    def add(self, page: Any, number: int) -> None:
        boxes, sideways = words_on(page)
        self._sizes.update(box.size for box in boxes)
        drawn = len(page.curves) >= _FIGURE_CURVES
        covered = sum(each["width"] * each["height"] for each in page.images) / (page.width * page.height or 1)
        pictured = covered > _FIGURE_SHARE
        letters = sum(len(box.text) for box in boxes)
        unmapped = (not char.text or char.text.startswith("(cid:") for char in page.letters)
        stamped = covered > _SCAN_SHARE and all(_in_margin(box, page) for box in boxes)
        if not stamped and (letters >= _SCAN_LETTERS or not (pictured or drawn or sum(unmapped) > letters)):
            body_size = self._sizes.most_common(1)[0][0] if self._sizes else 0
            placed = boxes + filled_in(page) + sideways
            with suppress(Exception):  # a page whose tables cannot be found still has its words
                placed = with_tables(page, placed)
            turned = set(sideways)
            self.aside += [Block(box.text, page=number) for box in placed if box in turned]
            blocks = blocks_on([box for box in placed if box not in turned] + _rules(page), number, body_size)
        elif images.can_recognise():
            blocks = images.recognise(_image(self._rendered, number, _OCR_PIXELS), number)
            pictured = sum(len(block.text) for block in blocks) < 10 * _SCAN_LETTERS
        else:
            blocks = blocks_on(boxes, number)
            self.scans += 1
        self.reading.blocks += blocks
        self.reading.figures |= {number} if pictured or drawn else set()
        page.close()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which would scan a page's thousands of letters, though they go with the page."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _is_intact(page: PDFPage) -> bool:
    """Return whether a page's content can be decoded. Unless it is strict, pdfminer takes broken content for none."""
    streams = list(map(resolve1, page.contents))
    settings.STRICT = True
    try:
        for stream in streams:
            if isinstance(stream, PDFStream) and stream.rawdata:
                stream.decode()
    except PDFException:
        return False
    finally:
        settings.STRICT = False
    return all(isinstance(stream, PDFStream) for stream in streams)


def page_image(path: Path, page: int) -> Image:
    with _opened(path) as document:
        return _image(document, page, _MODEL_PIXELS)


def _opened(path: Path) -> Any:
    try:
        return pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise InputError(tr("It is encrypted. Save a copy without a password.")) from None
        raise InputError(tr("It is damaged, or not a PDF.")) from None


def _image(document: Any, number: int, pixels: int) -> Image:
    page = document[number - 1]
    picture: Image = page.render(scale=pixels / max(page.get_size())).to_pil().copy()
    return picture


def _upright(page: Any) -> Any:
    """Rotate a page so that most of its text runs from left to right."""
    turns = Counter[int]()
    for (x, y), count in Counter([char.direction for char in page.letters if char.advance > 0]).items():
        turns[round(math.degrees(math.atan2(y, x))) % 360] += count
    turn = next((turn for turn in (90, 180, 270) if 2 * turns[turn] > len(page.letters)), 0)
    # A scan may have nothing but a stamp up its margin.
    if not turn or (page.images and turns[turn] < 5 * _SCAN_LETTERS):
        return page
    page.close()
    page.page_obj.rotate = page.page_obj.attrs["Rotate"] = (page.rotation + turn) % 360
    return PdfPage(page.pdf, page.page_obj, page.page_number)


def _in_margin(box: Box, page: Any) -> bool:
    return bool(min(box.bottom - page.bbox[1], page.bbox[3] - box.top) < _MARGIN * page.height)


def _rules(page: Any) -> list[Box]:
    """Return the lines drawn across the page, which end the columns above them."""
    wide = (edge for edge in page.horizontal_edges if edge["width"] > 0.7 * page.width)
    return [Box("", edge["x0"], edge["top"], edge["x1"], edge["top"]) for edge in wide]


def _without_running_heads(blocks: Sequence[Block]) -> list[Block]:
    """Drop bare page numbers, and keep only the first of a header or footer that most pages repeat."""
    pages = [list(on_page) for _, on_page in itertools.groupby(blocks, lambda block: block.page)]
    edges = {b: _patterns(b) for page in pages for b in (page[0], page[-1]) if len(b.text) < 200}
    counts = Counter(pattern for patterns in edges.values() for pattern in patterns)
    removable = {block for page in pages if page[2:] for block in page if block.kind == "text"}
    seen, dropped = set[_Pattern](), set()
    for block, patterns in edges.items():
        is_number = any(not text and (offset == 0 or counts[text, offset] > 1) for text, offset in patterns)
        if block in removable and (is_number or patterns & seen):
            dropped.add(block)
        seen |= {pattern for pattern in patterns if counts[pattern] >= max(4, len(pages) / 2)}
    return [block for block in blocks if block not in dropped]


def _patterns(block: Block) -> set[_Pattern]:
    """Return a block's text, and its text without each possible page number, paired with that number's offset."""
    found: set[_Pattern] = {(block.text, None)}
    for number in re.finditer(r"\d+", block.text):
        offset = int(number[0]) - (block.page or 0)
        # A journal's page 47700 is what people cite, and 00002 is a serial number.
        if (abs(offset) <= _FRONT_PAGES and not number[0].startswith("00")) or number[0] == block.text:
            found.add((re.sub(r"[ |]", "", block.text[: number.start()] + block.text[number.end() :]), offset))
    return found
