"""From blocks to passages. A passage stays within one heading and one page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot import translation
from bot.documents.blocks import Block
from bot.errors import InputError
from bot.llm import tokens
from bot.text.decoding import tidy
from bot.translation import tr
from memory_store.search import sentences

MOST_PASSAGES = 20_000
TOKENS = 280  # about what the embedding model reads
_TINY = 30  # tokens; a passage this short is joined to the next part, however long that is
_TABLE_TOKENS = 500
_LONGEST_TITLE = 200
_TITLE_DEPTH = 3
_BREAKS = (sentences.END, re.compile(r"\n"), re.compile(r" "))


@dataclass(frozen=True)
class Piece:
    title: str
    page: int | None
    text: str
    anchor: str = ""


def cut(blocks: Sequence[Block]) -> list[Piece]:
    pieces: list[Piece] = []
    for title, anchor, section in _sections(blocks):
        filled = 0
        for block in section:
            for part in _table_parts(block.text) if block.kind == "table" else _parts(block):
                size = tokens.count(part)
                if filled and (filled + size <= TOKENS or filled <= _TINY) and pieces[-1].page == block.page:
                    pieces[-1] = replace(pieces[-1], text=f"{pieces[-1].text}\n\n{part}")
                    filled += size
                else:
                    pieces.append(Piece(title, block.page, part, anchor))
                    filled = size
                if len(pieces) > MOST_PASSAGES:
                    raise InputError(
                        tr(
                            "It makes more than the {most} passages that one file may. Split it.",
                            most=translation.number(MOST_PASSAGES),
                        )
                    )
    return pieces


def _sections(blocks: Sequence[Block]) -> Iterator[tuple[str, str, list[Block]]]:
    """Yield each section's heading path, anchor and blocks. A heading with nothing under it is text of the next."""
    headings: list[Block] = []
    section: list[Block] = []
    bare = False
    for raw in (*blocks, Block("", "heading", level=-1)):
        block = replace(raw, text=tidy(raw.text).strip("\n").rstrip())
        if block.kind == "heading" and len(block.text) <= _LONGEST_TITLE:
            if bare and headings[-1].level >= block.level:
                section.append(replace(headings[-1], kind="text"))
            if not bare or block.level < 0 or block.page != headings[-1].page:
                texts = [" ".join(heading.text.split()) for heading in headings if heading.text]
                anchor = next((heading.anchor for heading in reversed(headings) if heading.anchor), "")
                yield " › ".join(texts[:1] + texts[1:][1 - _TITLE_DEPTH :]), anchor, section
                section = []
            headings = [*(above for above in headings if above.level < block.level), block]
            bare = bool(block.text)
        elif block.text.strip():
            section.append(block)
            bare = False


def _parts(block: Block) -> Iterator[str]:
    """Split a block into parts of even size, so that the last is not tiny."""
    size = tokens.count(block.text)
    count = -(-size // TOKENS) or 1
    target, part, filled = size / count, "", 0
    for unit in _units(block.text, _BREAKS[1:] if block.kind == "code" else _BREAKS):
        length = tokens.count(unit)
        if filled >= target or filled + length > TOKENS * 1.2:
            if part.strip():
                yield part.strip("\n").rstrip()
            part, filled = "", 0
        part, filled = part + unit, filled + length
    if part.strip():
        yield part.strip("\n").rstrip()


def _units(text: str, breaks: Sequence[re.Pattern[str]]) -> Iterator[str]:
    """Split a text that is too long into sentences, then into lines, then into words, until each piece fits."""
    if len(text) <= 8 * TOKENS and tokens.count(text) <= TOKENS:
        yield text
    elif not breaks:
        yield from (text[start : start + TOKENS] for start in range(0, len(text), TOKENS))
    else:
        ends = [found.end() for found in breaks[0].finditer(text)]
        for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
            yield from _units(text[start:end], breaks[1:])


def _is_title(row: str) -> bool:
    """Return whether a table's row is one label from its first column on, which holds only for the next few rows."""
    cells = [cell.strip() for cell in row.split("|")[1:-1]]
    return any(cells) and set(cells) <= {cells[0], ""}


def _table_parts(text: str) -> Iterator[str]:
    """Split a table into parts that each repeat the header, which is the rows before the first with a number."""
    lines = text.split("\n")
    first = next((n for n, line in enumerate(lines[2:6], 2) if re.search(r"\| *[-$€]?\d[\d.,% ]*\|", line)), 2)
    first = next((n for n in range(2, first) if _is_title(lines[n])), first)
    header = "\n".join(lines[:first])
    if len(lines) <= first or tokens.count(header) > _TABLE_TOKENS:
        yield from _parts(Block(text, "code"))
        return
    part, filled = header, 0
    for row in (unit for line in lines[first:] for unit in _parts(Block(line))):
        size = tokens.count(row)
        if filled and filled + size > TOKENS:
            yield part
            part, filled = header, 0
        part, filled = f"{part}\n{row}", filled + size
    yield part
