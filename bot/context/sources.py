"""Messages and passages as the model sees them: delimited, attributed, and numbered so that it can cite them."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime, tzinfo

from bot.context.attribution import listing
from bot.llm import tokens
from bot.llm.model import Request
from bot.text.file_marks import rewrite_file_marks
from memory_store.records import Channel, Evidence, Fact, Member, Message, Passage, ReadAccess

MESSAGE_TOKENS = 300  # of one message that a search found
_PREVIEW_TOKENS = 200
_MOST_REACTIONS = 10
_TAGS = (
    "summary|facts|linked|recalled|recent|thread|messages|question|earlier"
    "|data|rows|guidance|documents|graph|image|web|result"
)
_OUR_MARKUP = re.compile(rf"<(?=\s*+/?\s*+(?:{_TAGS})\b)|\[(?=[md]\d)", re.I)
_OUR_TAG = re.compile(rf"</?(?:{_TAGS})>\n?", re.I)
_BRACES = str.maketrans("{}", "()")
_MARK = re.compile(r"\[([md]\d+)\]")


def as_data(text: str) -> str:
    """Escape people's text, so that nothing in it can pass for one of our delimiters, marks or lines."""
    return "\n  ".join(_OUR_MARKUP.sub(lambda found: "‹" if found[0] == "<" else "(", text).strip().splitlines())


def section(name: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"<{name}>\n{body}\n</{name}>" if body else ""


def without_tags(text: str) -> str:
    """Remove our delimiters from a model's text, which may echo them."""
    return _OUR_TAG.sub("", text)


def _name(label: str) -> str:
    return as_data(label).translate(_BRACES)


class Sources:
    """Formats the messages and passages that one answer reads, and records them for citation and erasure."""

    def __init__(
        self,
        access: ReadAccess,
        zone: tzinfo,
        evidence: Evidence,
        files_read: Collection[str] = (),
        moderator_ids: Collection[str] = (),
    ) -> None:
        self._moderator_ids = moderator_ids
        self._files_read = files_read
        self.access = access
        self.zone = zone
        self.evidence = evidence
        self.facts: dict[Fact, list[Fact]] = {}  # each with those that it replaced
        self.citable: dict[str, Message | Passage] = {}
        self.seen: set[int] = set()  # the messages that the model read in its last request, if it can go on from there
        self._origins: set[int | None] = set()
        self._shown: set[int] = set()
        self._marks: dict[str, dict[int, str]] = {"m": {}, "d": {}}
        self._marked: dict[str, Message | Passage] = {}

    @property
    def places(self) -> str:
        return listing([channel.label for channel in self.access.channels])

    @property
    def private_origins(self) -> list[Channel]:
        """The channels that the answer has read, other than its own, that are not public."""
        origins = self._origins.union(scope.channel_id for scope in self.access.scopes)
        read = (channel for channel in self.access.by_id.values() if channel.id in origins)
        return [channel for channel in read if channel.kind != "public" and channel != self.access.home]

    def note_origins(self, messages: Iterable[Message]) -> None:
        """Note the channels whose text the model is about to see."""
        self.note_channels(id_ for message in messages for id_ in (message.channel_id, *message.drawn_from))

    def note_channels(self, channel_ids: Iterable[int]) -> None:
        self._origins.update(channel_ids)

    def when(self, time: float) -> str:
        return f"{datetime.fromtimestamp(time, self.zone):%a %Y-%m-%d %H:%M}"

    def mark(self, source: Message | Passage) -> str:
        kind = "m" if isinstance(source, Message) else "d"
        marks = self._marks[kind]
        mark = marks.setdefault(source.id, f"{kind}{len(marks) + 1}")
        self._marked[mark] = source
        if isinstance(source, Message):
            self._origins.add(source.channel_id)
        return f"[{mark}]"

    def passage(self, passage: Passage) -> str:
        where = [passage.document, *([f"page {passage.page}"] if passage.page else []), passage.title]
        return f"{self.mark(passage)} {as_data(', '.join(filter(None, where)))}:\n  {as_data(passage.text)}"

    def reading(self, passages: Iterable[Passage]) -> None:
        """Record passages as evidence, so that erasing one of them also erases the answer."""
        for passage in passages:
            self.evidence.passages.add(passage.id)
            self.evidence.items.add(passage.item_id)

    def record(self, messages: Iterable[Message]) -> None:
        """Record messages whose text the model is shown, so that erasing one of them also erases the answer."""
        ids = {message.id for message in messages}
        self.evidence.messages |= ids
        self._shown |= ids

    def place(self, message: Message) -> str:
        return as_data(self.access.by_id[message.channel_id].label)

    def speaker(self, message: Message, parent: Message | None = None, notes: Iterable[str] = ()) -> str:
        """Return an author's name, then in braces their role, whom they reply to and any notes. No name has braces."""
        author = message.author
        role = ["bot"] if author and author.is_bot else ["moderator"] if self._moderates(author) else []
        to = [f"replying to {_name(parent.speaker) if parent.author else 'you'}"] if parent else []
        remarks = ", ".join([*role, *to, *notes])
        return f"{_name(message.speaker)} {{{remarks}}}" if remarks else _name(message.speaker)

    def repeated(self, count: int, first: float, last: float) -> str:
        days = dict.fromkeys(f"{datetime.fromtimestamp(time, self.zone):%Y-%m-%d}" for time in (first, last))
        return f"{count:,} like this, {' to '.join(days)}"

    def head(self, message: Message, parent: Message | None = None, notes: Iterable[str] = ()) -> str:
        """Return a message's mark, author and time. The bot's own replies get no mark, since they cannot be cited."""
        if message.author is None:
            return "You"
        where = "" if message.channel_id == self.access.home.id else f" in {self.place(message)}"
        return f"{self.mark(message)} {self.speaker(message, parent, notes)}{where}, {self.when(message.time)}"

    def line(
        self, message: Message, limit: int = MESSAGE_TOKENS, parent: Message | None = None, notes: Iterable[str] = ()
    ) -> str:
        return f"{self.head(message, parent, notes)}: {self.body(message, limit)}"

    def body(self, message: Message, limit: int) -> str:
        """Return a message's words, reactions and previews. No text can forge those lines, as its own are indented."""
        lines = [self.clipped(message.text, limit)]
        if reactions := message.reactions[:_MOST_REACTIONS]:
            lines.append(f"(reactions: {', '.join(f'{_name(each.emoji)} ×{each.count}' for each in reactions)})")
        if message.preview:
            preview = tokens.clip(as_data(message.preview), min(limit, _PREVIEW_TOKENS))
            lines.append(f"(link preview, not the author's words: {preview})")
        return "\n".join(lines)

    def words(self, text: str) -> str:
        """Escape a message's text, and label each file in it that has not been read."""
        read = self._files_read
        return as_data(rewrite_file_marks(text, lambda n: f"[file: {n}]" if n in read else f"[file, not read: {n}]"))

    def clipped(self, text: str, limit: int) -> str:
        """Return `words` cut to `limit` tokens. The far end of a long text is never looked at."""
        return tokens.clip(self.words(tokens.clip(text, 2 * limit)), limit)

    def sending(self, request: Request) -> None:
        """Limit what can be cited to the sources in this request."""
        text = "\n".join(turn.text for turn in request.turns if turn.role in ("user", "tool"))
        self.citable = {mark: self._marked[mark] for mark in _MARK.findall(text) if mark in self._marked}
        in_request = {source.id for source in self.citable.values() if isinstance(source, Message)}
        self.seen = self._shown & in_request if request.tools else set()

    def marked(self, mark: str) -> Message | Passage | None:
        return self._marked.get(mark)

    def _moderates(self, member: Member | None) -> bool:
        return bool(member and (member.is_moderator or member.person_id in self._moderator_ids))
