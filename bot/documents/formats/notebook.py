"""Jupyter notebooks: each cell's source, and those of its outputs that are text."""

import json
import re
from pathlib import Path
from typing import Any

from bot.datasets.grids import not_json
from bot.documents.blocks import Block, Reading
from bot.documents.formats.text import markdown_blocks, without_embedded
from bot.errors import InputError
from bot.execution.failures import skipping
from bot.text.decoding import text_of, tidy
from bot.translation import tr, tr_n

_OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)  # the earlier states of a progress bar


def read(path: Path) -> Reading:
    reading, pictures = Reading(), 0
    try:
        notebook = json.loads(text_of(path, reading.cautions))
    except json.JSONDecodeError as error:
        raise InputError(not_json(error.msg, error.lineno)) from None
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise InputError(tr("It is not a notebook of format 4. Open it in Jupyter, and save it again."))
    for number, cell in enumerate(notebook["cells"], 1):
        with skipping(tr("Cell {number} went unread.", number=number), reading.remarks):
            if not isinstance(cell, dict) or "source" not in cell:
                raise InputError(tr("It is damaged."))
            source = _text(cell["source"])
            is_markdown = cell.get("cell_type") == "markdown"
            reading.blocks += markdown_blocks(source) if is_markdown else [Block(source, "code")]
            for output in cell.get("outputs") or ():
                blocks = _output(output)
                reading.blocks += blocks
                pictures += _has_picture(output) or bool(output.get("data") and not blocks)  # or a script draws it
    if pictures:
        reading.remarks.append(
            tr_n("{n} picture among its outputs went unread.", "{n} pictures among its outputs went unread.", pictures)
        )
    return reading


def _has_picture(output: dict[str, Any]) -> bool:
    return any(kind.startswith("image/") for kind in output.get("data", ()))


def _output(output: dict[str, Any]) -> list[Block]:
    """Return the richest form of an output that has text."""
    data = output.get("data", {})
    if "ename" in output:
        return [Block(f"{output['ename']}: {output.get('evalue', '')}", "code")]
    if "text/markdown" in data:
        return markdown_blocks(_text(data["text/markdown"]))
    if "text/html" in data:
        from bot.documents.formats import html  # slow to import

        if blocks := html.blocks_in(_text(data["text/html"])):
            return blocks
    if "application/json" in data:
        return [Block(json.dumps(data["application/json"], ensure_ascii=False), "code")]
    plain = None if _has_picture(output) else data.get("text/plain")  # such as <Figure size 640x480>
    text = _text(_OVERWRITTEN.sub("", "".join(output.get("text") or data.get("text/latex") or plain or "")))
    return [Block(text, "code")] if text else []


def _text(lines: str | list[str] | None) -> str:
    return without_embedded(tidy("".join(lines or "")))
