"""A web page as Markdown."""

import copy
import re
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from bot.documents.blocks import superscript
from bot.text.decoding import encoding_of, tidy

_NOT_CONTENT = ("script", "style", "template", "noscript", "nav", "svg")
# The converter takes these for parts of a line, and would join their words.
_BLOCKS = "address aside center details fieldset figure footer form header legend main option summary"
_MARKUP = re.compile(r"^[^\S\n]*(?=#+\s|```|~~~)", re.MULTILINE)


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: set[str]) -> str:
        """Escape only what would be read as a heading, as code or as the end of a cell."""
        if parent_tags & {"td", "th"}:
            return text.replace("|", "\\|")
        return _MARKUP.sub(r"\g<0>\\", text)


def title_and_text(path: Path) -> tuple[str, str]:
    """Return a page's title and its Markdown. The title is empty if the page has an <h1>."""
    data = path.read_bytes()
    # Left to itself, BeautifulSoup believes a declaration that an editor kept when it saved the page as UTF-8.
    page = BeautifulSoup(data, "lxml", from_encoding=encoding_of(data, among=None))
    for element in page.find_all(_NOT_CONTENT):
        element.extract()
    title = tidy(page.title.get_text(" ", strip=True)) if page.title and not page.h1 else ""
    for element in page.find_all("head"):
        element.extract()
    for element in page.find_all(_BLOCKS.split()):
        element.name = "div"
    for element in page.find_all("sup"):
        element.string = superscript(element.get_text())
    for row in page.find_all("tr"):
        _repeat_spanning_cells(row)
    converter = _Converter(heading_style="ATX", strip=["a", "img", "b", "strong", "i", "em"], table_infer_header=True)
    try:
        return title, tidy(converter.convert_soup(page))
    except RecursionError:  # hundreds of tags that were never closed
        return title, tidy(converter.escape(page.get_text(" "), set()))


def _repeat_spanning_cells(row: Tag) -> None:
    """Copy cells with a rowspan into the next row, whose cells would otherwise shift to the wrong columns."""
    column = 0
    for cell in _cells(row):
        if _span(cell, "rowspan") > 1 and (below := row.find_next_sibling("tr")):
            again = copy.copy(cell)
            again["rowspan"] = str(_span(cell, "rowspan") - 1)
            others, passed = _cells(below), 0
            while others and passed < column:
                passed += _span(others.pop(0), "colspan")
            below.insert(below.index(others[0]) if others else len(below), again)
        column += _span(cell, "colspan")


def _cells(row: Tag) -> list[Tag]:
    return list(row.find_all(("td", "th"), recursive=False))


def _span(cell: Tag, attribute: str) -> int:
    written = str(cell.get(attribute, "")).strip()
    return int(written) if written.isdecimal() else 1
