"""Showing replies: rendered at a terminal, and as Markdown in a pipe."""

import itertools
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.panel import Panel
from rich.segment import SegmentLines

from adapters.terminal.platform import printable
from bot.errors import OperatorError
from bot.messages import Answer, CommandReply, File
from bot.text.markdown import plain

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


def show(markdown: str) -> None:
    if sys.stdout.isatty():
        Console().print(rendered(markdown))
    else:
        print(printable(markdown), flush=True)


def show_reply(reply: Answer | CommandReply) -> None:
    """Show a reply at a terminal, and save its files. An answer's notices are set off in a dim frame."""
    body, notices = (reply.body, reply.notices) if isinstance(reply, Answer) else (reply.text, ())
    if body:
        show(body)
    if notices:
        Console().print(Panel(rendered("\n\n".join(notices)), style="dim"))
    for line in _saved(reply):
        show(line)


def rendered(markdown: str) -> Markdown:
    document = Markdown("")
    document.parsed = _PARSER.parse(printable(markdown))  # rich's own parser takes List<int> for HTML, and drops it
    return document


@dataclass(frozen=True)
class Draft:
    """Renders as much of the end of a growing answer as fits the screen."""

    markdown: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(rendered(self.markdown), options.update(height=None), pad=False)
        yield SegmentLines(lines[-max(console.height - 2, 1) :], new_lines=True)


def text_of(reply: Answer | CommandReply) -> str:
    """Save a reply's files, and return it as text for non-interactive output, where buttons cannot be pressed."""
    if isinstance(reply, Answer):
        return "\n\n".join([reply.text, *_saved(reply), *map(text_of, reply.offers)])
    return "\n\n".join([reply.text, *_saved(reply), *(f"{each.label}: `{each.command}`" for each in reply.buttons)])


def _saved(reply: Answer | CommandReply) -> list[str]:
    """Save a reply's files in the current folder, and return a line on each."""
    files = reply.files if isinstance(reply, Answer) else filter(None, [reply.file])
    return [f"Saved as {plain(str(_save(file)))}." for file in files]


def _save(file: File) -> Path:
    """Save a file in the current folder without overwriting another."""
    wanted = Path(file.name)
    names = itertools.chain([wanted], (wanted.with_stem(f"{wanted.stem}-{n}") for n in itertools.count(2)))
    path = next(name for name in names if not name.exists())
    try:
        path.write_bytes(file.content)
    except OSError as error:
        raise OperatorError(
            f"Cannot save {path}: {error.strerror}. Run lorebot in a folder that you may write to."
        ) from None
    return path
