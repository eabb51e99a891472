"""Real text, from IRC logs with lines such as `[15:01] <nick> text`."""

import random
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

_LINE = re.compile(r"\[\d\d:\d\d\] <([^>\s]+)> +(\S.*)")
_FEWEST_QUESTIONS = 20


@dataclass(frozen=True)
class Line:
    nick: str
    text: str

    @property
    def user_id(self) -> str:
        return f"U{zlib.crc32(self.nick.encode()):08X}"


class Talk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        logs = [path.read_text("utf-8", "replace") for path in sorted(folder.iterdir()) if path.is_file()]
        matches = [_LINE.fullmatch(line.strip()) for log in logs for line in log.splitlines()]
        self.lines = [Line(*found.groups()) for found in matches if found and not found[2].startswith("/")]
        self._questions = [line for line in self.lines if line.text.endswith("?") and len(line.text.split()) >= 5]
        if len(self._questions) < _FEWEST_QUESTIONS:
            raise SystemExit(
                f"{folder} has {len(self._questions)} questions in lines such as `[15:01] <nick> text`, and the "
                f"benchmark needs {_FEWEST_QUESTIONS}. docs/benchmarks.md says where to get logs."
            )
        random.Random(0).shuffle(self._questions)
        self.fingerprint = f"{zlib.crc32(repr(self.lines).encode()):08x}"

    def line(self, number: int) -> Line:
        """Return a line of the logs, wrapping round at the end."""
        return self.lines[number % len(self.lines)]

    def question(self, number: int) -> Line:
        """Return a question from the logs, in an order that is the same in every run."""
        return self._questions[number % len(self._questions)]


def longest_word(text: str) -> str:
    """Return a text's longest word, which a scripted model uses as its topic."""
    return max(re.findall(r"[A-Za-z]{3,20}", text), key=len, default="nothing")
