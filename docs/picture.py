"""Draw the README's picture from a real run of `lorebot demo`. Run `.venv/bin/python docs/picture.py`."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.terminal_theme import DEFAULT_TERMINAL_THEME
from rich.text import Text

from adapters.terminal.display import rendered

TYPED = (
    "Who owns billing?",
    "Woher kommen die Kartenkacheln?",
    "/memory forget-user Priya confirm",
)


def demo(lines: tuple[str, ...]) -> str:
    """Return what the demo prints for some lines, with default settings."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("LOREBOT_", "OPENAI_"))}
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "lorebot", "demo"]
        return subprocess.check_output(command, input="\n".join(lines), env=env, cwd=folder, encoding="utf-8")


def main() -> None:
    console, before = Console(record=True, width=100, file=io.StringIO()), demo(())
    for n, line in enumerate(TYPED, 1):
        printed = demo(TYPED[:n])
        console.print(Text.assemble("\n" * (n > 1), ("you> ", "bold green"), (line, "bold")))
        console.print(rendered(printed.removeprefix(before)))
        before = printed
    svg = console.export_svg(title="lorebot demo", theme=DEFAULT_TERMINAL_THEME)
    without_web_fonts = re.sub(r"@font-face {.*?}", "", svg, flags=re.DOTALL)
    Path(__file__).with_name("conversation.svg").write_text(without_web_fonts, "utf-8")


if __name__ == "__main__":
    main()
