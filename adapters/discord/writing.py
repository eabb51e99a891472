"""Markdown as Discord messages."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import discord
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from rich.cells import cell_len

from adapters.discord import forms
from bot.messages import Button, CommandReply
from bot.text import markdown

PART_LIMIT = 2000
ANYBODY = "*"  # as a button's owner
_LONGEST_ID = 100
_MOST_CELLS = 5000  # the parser fills up short rows, so a short text can make very many
_WIDEST_COLUMN = 80  # or one long cell would lengthen every row
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")


def layout(text: str) -> list[str]:
    with suppress(RecursionError):  # from emphasis that is nested hundreds deep
        text = _without_tables(text)
    return markdown.split(text, PART_LIMIT)


def notifying(text: str, id_: str | None, *, is_role: bool = False) -> tuple[str, discord.AllowedMentions]:
    """Return a post's content with a mention of one person or role, and the rule that lets it ping nobody else."""
    allowed = discord.AllowedMentions.none()
    if id_ is None:
        return text, allowed
    if is_role:
        allowed.roles = [discord.Object(id_)]
        return f"{text}\nFor <@&{id_}>", allowed
    allowed.users = [discord.Object(id_)]
    return f"{text}\nFor <@{id_}>", allowed


def _without_tables(text: str) -> str:
    """Turn each table into an aligned code block, since Discord shows no tables."""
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


def messages_for(reply: CommandReply, person_id: str) -> Iterator[dict[str, Any]]:
    """Yield the `send` arguments for each message of a command's reply. Its buttons work only for that person."""
    offered = () if reply.form else reply.buttons  # a form shows at once, and needs no button to bring it
    buttons = [button for button in offered if len(f"{person_id} {button.command}") <= _LONGEST_ID]
    written = [f"{b.label}: mention me with `{b.command}`" for b in offered if b not in buttons]
    parts = layout("\n\n".join([reply.text, *written]))
    for n, part in enumerate(parts, 1):
        message: dict[str, Any] = {"content": part, "suppress_embeds": True}
        if n == len(parts) and reply.file:
            message["file"] = discord.File(io.BytesIO(reply.file.content), reply.file.name)
        if n == len(parts) and reply.form:
            message["view"] = forms.view(reply.form, person_id)
        if n == len(parts) and buttons:
            message["view"] = view_of(buttons, person_id)
        yield message


def view_of(buttons: Sequence[Button], owner: str) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for button in buttons:
        style = discord.ButtonStyle.danger if button.dangerous else discord.ButtonStyle.primary
        view.add_item(discord.ui.Button(label=button.label, style=style, custom_id=f"{owner} {button.command}"))
    view.stop()  # a press is handled by its id alone, so the library need not keep the view
    return view
