"""Markdown tables as aligned code blocks, for the places that show no tables."""

from contextlib import suppress

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from rich.cells import cell_len

_MOST_CELLS = 5000  # the parser fills up short rows, so a short text can make very many
_WIDEST_COLUMN = 80  # or one long cell would lengthen every row
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")


def without_tables(text: str) -> str:
    with suppress(RecursionError):  # from emphasis that is nested hundreds deep
        return _aligned(text)
    return text


def _aligned(text: str) -> str:
    if "|" not in text:
        return text
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if len(lines) * max(line.count("|") for line in lines) > _MOST_CELLS:
        return text
    for table in reversed([node for node in SyntaxTreeNode(_PARSER.parse(text)).walk() if node.type == "table"]):
        if table.map:
            rows = [[_cell(cell) for cell in row.children] for row in table.walk() if row.type == "tr"]
            widths = [min(max(map(cell_len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
            rows.insert(1, ["-" * width for width in widths])
            aligned = ("  ".join(map(_padded, row, widths)).rstrip() for row in rows)
            lines[slice(*table.map)] = ["```", *aligned, "```"]
    return "\n".join(lines)


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - cell_len(cell))


def _cell(cell: SyntaxTreeNode) -> str:
    def shown(node: SyntaxTreeNode) -> str:
        inner = "".join(map(shown, node.children)) if node.children else node.content
        return f"{inner} ({node.attrs['href']})" if node.type == "link" and inner != node.attrs["href"] else inner

    return shown(cell).replace("```", "'''")
