"""Markdown, plain text and code."""

import re
from collections.abc import Callable
from pathlib import Path

from bot.documents.blocks import Block, Reading
from bot.text.decoding import text_of, tidy

_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n)(?:.*\n){0,40}?---\n")
_EMBEDDED = re.compile(r"data:[\w/+.-]+;base64,[\w+/=]{200,}")
_CONTAINERS = ("bullet_list_open", "ordered_list_open", "blockquote_open")
_KINDS = {"table_open": "table", "fence": "code", "code_block": "code"}


def markdown(path: Path) -> Reading:
    def blocks_in(text: str) -> list[Block]:
        front = _FRONT_MATTER.match(text := without_embedded(text))
        return [Block(front[0].strip("-\n")), *markdown_blocks(text[front.end() :])] if front else markdown_blocks(text)

    return read_with(blocks_in, path)


def plain(path: Path) -> Reading:
    return read_with(paragraphs, path)


def paragraphs(text: str) -> list[Block]:
    return [Block(paragraph) for paragraph in re.split(r"\n\s*\n", text)]


def without_embedded(text: str) -> str:
    """Remove the pictures and other files that are written into a text as addresses."""
    return _EMBEDDED.sub("", text)


def code(path: Path) -> Reading:
    """Split code before each unindented line that follows an empty one, which is mostly a definition."""
    return read_with(lambda text: [Block(piece, "code") for piece in re.split(r"\n[^\S\n]*\n(?=\S)", text)], path)


def read_with(blocks_in: Callable[[str], list[Block]], path: Path) -> Reading:
    reading = Reading()
    reading.blocks = blocks_in(tidy(text_of(path, reading.cautions)))
    return reading


def markdown_blocks(text: str) -> list[Block]:
    """Split Markdown into blocks of its source, keeping lines that the parser skips, such as link definitions."""
    from markdown_it import MarkdownIt

    lines, tokens = text.split("\n"), MarkdownIt("commonmark").enable("table").disable("inline").parse(text)
    blocks, end = [], 0
    for n, token in enumerate(tokens):
        # A list or a quotation is text between blocks, so that a table within it is a block of its own.
        if token.map and token.level == 0 and token.type in _CONTAINERS:
            blocks.append(Block("\n".join(lines[end : token.map[0]])))
            end = token.map[0]
        elif token.map and (token.level == 0 or token.type == "table_open"):
            blocks.append(Block("\n".join(lines[end : token.map[0]])))
            source, end = "\n".join(lines[slice(*token.map)]), token.map[1]
            if token.type == "heading_open":
                blocks.append(Block(tokens[n + 1].content, "heading", level=int(token.tag[1])))
            elif token.type != "hr":
                blocks.append(Block(source, _KINDS.get(token.type, "text")))  # type: ignore[arg-type]
    return [*blocks, Block("\n".join(lines[end:]))]
