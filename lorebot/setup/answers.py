"""The answers to `lorebot init`, from a person at a terminal or from a pipe."""

import re
import sys

import typer

from adapters.terminal.platform import printable
from bot.errors import OperatorError

QUESTIONS = {  # in the order of piped lines
    "OPENAI_BASE_URL": "Address of the model service",
    "OPENAI_API_KEY": "Its API key",
    "LOREBOT_MODEL": "Model",
    "SLACK_BOT_TOKEN": "Slack bot token (xoxb-)",
    "SLACK_APP_TOKEN": "Slack app token (xapp-)",
    "DISCORD_TOKEN": "Discord token",
    "language": "The team's language",  # which is a channel setting, and so is kept in the database
}
_SECRET_PATTERNS = {
    "OPENAI_API_KEY": r"sk-\S{16}",
    "SLACK_BOT_TOKEN": r"(xoxe\.)?xoxb-",
    "SLACK_APP_TOKEN": r"xapp-",
    "DISCORD_TOKEN": r"[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27}",
}


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Answers:
    """Prompts for answers, or reads them from a pipe.

    Each piped line belongs to a fixed question, so that skipping one never sends a secret to the wrong service.
    """

    def __init__(self) -> None:
        self.at_terminal = sys.stdin.isatty()
        lines = [] if self.at_terminal else sys.stdin.buffer.read().decode("utf-8-sig", "replace").rstrip().splitlines()
        if len(lines) > len(QUESTIONS) or any(re.match(r"(export )?[A-Z]+_[A-Z_]+=", line) for line in lines):
            raise OperatorError(f"Nothing was done. Pipe in bare values, a line for each of {', '.join(QUESTIONS)}.")
        self._given = dict(zip(QUESTIONS, lines, strict=False))

    def to(self, name: str, default: str) -> str:
        if self.at_terminal:
            is_secret = name in _SECRET_PATTERNS
            shown = "set" if is_secret else printable(re.sub(r"//.*@", "//", default))
            question = f"{QUESTIONS[name]} [{shown if default else 'none'}]"
            self._given[name] = typer.prompt(question, "", hide_input=is_secret, show_default=False, err=True)
        answer = self._given.get(name, "").strip().strip("\"'“”‘’")
        for other, pattern in _SECRET_PATTERNS.items():
            if other != name and re.match(pattern, answer):  # it would be sent to the wrong service, or shown
                raise OperatorError(f"The answer for {name} looks like {other}. Check the order of your answers.")
        return "" if answer == "-" else answer or default

    def gave(self, name: str) -> bool:
        return bool(self._given.get(name, "").strip())

    def agrees(self, question: str, *, default: bool) -> bool:
        """Ask a yes-or-no question. With piped input the answer is no."""
        return self.at_terminal and typer.confirm(question, default, err=True)
