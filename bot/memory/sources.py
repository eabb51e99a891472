"""Messages as the model sees them: delimited, attributed, and numbered so that it can cite them."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime, tzinfo

from bot.llm import tokens
from bot.llm.model import Request
from bot.messages import rewrite_file_marks
from memory_store.records import Evidence, Fact, Message, Reach

MESSAGE_TOKENS = 300  # of one message that a search found
_OUR_MARKUP = re.compile(
    r"<(?=\s*/?\s*(?:summary|facts|recalled|recent|thread|messages|question|earlier|data|rows|guidance)\b)|\[(?=m\d)",
    re.I,
)
_MARK = re.compile(r"\[m(\d+)\]")


def as_data(text: str) -> str:
    """People's words, in which nothing can pass for one of our delimiters, marks or lines."""
    return "\n  ".join(_OUR_MARKUP.sub(lambda found: "‹" if found[0] == "<" else "(", text).strip().splitlines())


def section(name: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"<{name}>\n{body}\n</{name}>" if body else ""


class Sources:
    """All that one answer has read."""

    def __init__(self, reach: Reach, zone: tzinfo, evidence: Evidence, files_read: Collection[str] = ()) -> None:
        self._files_read = files_read
        self.reach = reach
        self.zone = zone
        self.evidence = evidence
        self.facts: dict[Fact, list[Fact]] = {}  # each with those that it replaced
        self.citable: dict[int, Message] = {}
        self._numbers: dict[int, int] = {}
        self._numbered: dict[int, Message] = {}

    @property
    def places(self) -> str:
        return ", ".join(channel.label for channel in self.reach.channels)

    def when(self, time: float) -> str:
        return f"{datetime.fromtimestamp(time, self.zone):%a %Y-%m-%d %H:%M}"

    def head(self, message: Message) -> str:
        """Who said it and when. The bot's own replies get no mark, since they are no source."""
        if message.author is None:
            return "You"
        number = self._numbers.setdefault(message.id, len(self._numbers) + 1)
        self._numbered[number] = message
        where = "".join(f" in {c.label}" for c in self.reach.shared if c.id == message.channel_id)
        return f"[m{number}] {as_data(message.speaker + where)}, {self.when(message.time)}"

    def line(self, message: Message, limit: int = MESSAGE_TOKENS) -> str:
        return f"{self.head(message)}: {tokens.clip(self.words(message.text), limit)}"

    def words(self, text: str) -> str:
        """A message's text, which says so of each file that has not been read."""
        read = self._files_read
        return as_data(rewrite_file_marks(text, lambda name: f"[file{', not read' * (name not in read)}: {name}]"))

    def block(self, name: str, messages: Iterable[Message]) -> str:
        messages = list(messages)
        self.evidence.messages.update(message.id for message in messages)
        return section(name, map(self.line, messages))

    def sending(self, request: Request) -> None:
        """Only what is in the request that the model answers can be cited."""
        text = "\n".join(turn.text for turn in request.turns if turn.role in ("user", "tool"))
        marks = map(int, _MARK.findall(text))
        self.citable = {number: self._numbered[number] for number in marks if number in self._numbered}
