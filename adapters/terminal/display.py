"""Showing replies: rendered at a terminal, and as Markdown in a pipe."""

import itertools
import sys
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown

from adapters.terminal.platform import printable
from bot.errors import OperatorError
from bot.markdown import plain
from bot.messages import Answer, Outcome


def show(markdown: str) -> None:
    if sys.stdout.isatty():
        Console().print(rendered(markdown))
    else:
        print(printable(markdown), flush=True)


def rendered(markdown: str) -> Markdown:
    return Markdown(printable(markdown))


def text_of(reply: Answer | Outcome) -> str:
    """A reply with no one to press its buttons. Its file is saved."""
    if isinstance(reply, Answer):
        return reply.text
    choices = [f"{button.label}: `{button.command}`" for button in reply.buttons]
    return "\n\n".join([saved(reply).text, *choices])


def saved(outcome: Outcome) -> Outcome:
    """Put a reply's file into the current folder, over no other."""
    if outcome.file is None:
        return outcome
    wanted = Path(outcome.file.name)
    names = itertools.chain([wanted], (wanted.with_stem(f"{wanted.stem}-{n}") for n in itertools.count(2)))
    path = next(name for name in names if not name.exists())
    try:
        path.write_bytes(outcome.file.content)
    except OSError as error:
        raise OperatorError(
            f"Cannot save {path}: {error.strerror}. Run lorebot in a folder that you may write to."
        ) from None
    return replace(outcome, text=f"{outcome.text}\n\nSaved as {plain(str(path))}.", file=None)
