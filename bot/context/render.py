"""Stored rows as the model sees them: delimited, attributed, and marked so that it can cite them."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime, tzinfo

from bot.context.attribution import listing_for_model
from bot.context.markup import as_data
from bot.context.shortening import where_it_matches
from bot.llm import tokens
from bot.llm.part import Citable, Part
from bot.text.file_marks import rewrite_file_marks
from memory_store.chat.turn_ids import turn_id
from memory_store.evidence import Evidence
from memory_store.records import Member, Message, Passage, ReadAccess, Summary

MESSAGE_TOKENS = 300  # of one message that a search found
_PREVIEW_TOKENS = 200
_MOST_REACTIONS = 10
_BRACES = str.maketrans("{}", "()")


def summary_line(summary: Summary, limit: int) -> Part:
    days = dict.fromkeys(f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d}" for time in (summary.start, summary.end))
    return Part(f"{' to '.join(days)}: {as_data(summary.text)}", Evidence.of(summary)).clipped(limit)


def turn_line(message: Message) -> Part:
    """Return a message after its speaker's name, for a call that cites nothing."""
    return Part(as_data(f"{message.speaker}: {message.text}"), Evidence.of(message))


def _name(label: str) -> str:
    return as_data(label).translate(_BRACES)


class Renderer:
    """Turns the messages and passages of one answer into parts. Each keeps the mark that it is first given."""

    def __init__(
        self, access: ReadAccess, zone: tzinfo, files_read: Collection[str] = (), moderator_ids: Collection[str] = ()
    ) -> None:
        self._moderator_ids = moderator_ids
        self.files_read = files_read
        self.access = access
        self.zone = zone
        self._marks: dict[str, dict[int, str]] = {"m": {}, "d": {}}
        self._marked: dict[str, Citable] = {}

    @property
    def places(self) -> str:
        return listing_for_model(self.access.channels)

    def when(self, time: float) -> str:
        return f"{datetime.fromtimestamp(time, self.zone):%a %Y-%m-%d %H:%M}"

    def name_of(self, source: Citable) -> str:
        """Return a source's mark without its brackets, such as m3."""
        kind = "m" if isinstance(source, Message) else "d"
        marks = self._marks[kind]
        name = marks.setdefault(source.id, f"{kind}{len(marks) + 1}")
        self._marked[name] = source
        return name

    def marked(self, name: str) -> Citable | None:
        return self._marked.get(name)

    def mark(self, source: Citable) -> Part:
        name = self.name_of(source)
        return Part(f"[{name}]", Evidence.of(source), {name: source})

    def showing(self, source: Citable, text: str) -> Part:
        """Return a source's words after its mark. The bot's own replies get no mark, since they cannot be cited."""
        if isinstance(source, Message) and source.author is None:
            return Part(text, Evidence.of(source), shown={source})
        name = self.name_of(source)
        return Part(f"[{name}] {text}", Evidence.of(source), {name: source}, {source})

    def passage(self, passage: Passage) -> Part:
        where = [passage.document, *([f"page {passage.page}"] if passage.page else []), passage.title]
        heading = as_data(", ".join(filter(None, where)))
        if posting := passage.posting:
            newer = ", who has since posted a newer file of that name" if posting.is_superseded else ""
            heading += f" {{posted in chat on {self.when(posting.time)} by {_name(posting.name)}{newer}}}"
        return self.showing(passage, f"{heading}:\n  {as_data(passage.text)}")

    def place(self, message: Message) -> str:
        return as_data(self.access.by_id[message.channel_id].label)

    def speaker(self, message: Message, parent: Message | None = None, notes: Iterable[str] = ()) -> str:
        """Return an author's name, then in braces their role, whom they reply to and any notes. No name has braces."""
        author = message.author
        role = ["bot"] if author and author.is_bot else ["moderator"] if self._moderates(author) else []
        if turn := turn_id(message.external_id):  # anybody can write a name into a transcript
            whose = f"{_name(message.posted_by)}'s" if message.posted_by else "meeting"
            role = [f"{whose} transcript, {turn.second // 60} min in"]
        to = [f"replying to {_name(parent.speaker) if parent.author else 'you'}"] if parent else []
        remarks = ", ".join([*role, *to, *notes])
        return f"{_name(message.speaker)} {{{remarks}}}" if remarks else _name(message.speaker)

    def repeated(self, count: int, first: float, last: float) -> str:
        days = dict.fromkeys(f"{datetime.fromtimestamp(time, self.zone):%Y-%m-%d}" for time in (first, last))
        return f"{count:,} like this, {' to '.join(days)}"

    def head(self, message: Message, parent: Message | None = None, notes: Iterable[str] = ()) -> str:
        """Return a message's author and time."""
        if message.author is None:
            return "You"
        where = "" if message.channel_id == self.access.home.id else f" in {self.place(message)}"
        return f"{self.speaker(message, parent, notes)}{where}, {self.when(message.time)}"

    def line(
        self,
        message: Message,
        limit: int = MESSAGE_TOKENS,
        parent: Message | None = None,
        notes: Iterable[str] = (),
        about: Collection[str] = (),
    ) -> Part:
        return self.headed(message, f"{self.head(message, parent, notes)}: ", limit, about)

    def headed(self, message: Message, head: str, limit: int, about: Collection[str] = ()) -> Part:
        """Return a message as data. One of over `limit` tokens is shown where it has most of the terms `about`."""
        stretch = where_it_matches(message.text, about, limit)
        text = tokens.clip(words := self.words(stretch), limit)
        is_cut = stretch != message.text or text != words
        lines = [head + text, *([self.read_on(message)] if is_cut else []), *self.extras(message, limit)]
        part = self.showing(message, "\n".join(lines))
        return replace(part, shown=frozenset()) if is_cut else part

    def read_on(self, message: Message) -> str:
        return f"(shortened; read_message {self.name_of(message)} has all of it)"

    def extras(self, message: Message, limit: int = _PREVIEW_TOKENS) -> list[str]:
        """Return the lines for a message's reactions and previews. Text that is data cannot forge them."""
        lines = []
        if reactions := message.reactions[:_MOST_REACTIONS]:
            lines.append(f"(reactions: {', '.join(f'{_name(each.emoji)} ×{each.count}' for each in reactions)})")
        if message.preview:
            preview = tokens.clip(as_data(message.preview), min(limit, _PREVIEW_TOKENS))
            lines.append(f"(link preview, not the author's words: {preview})")
        return lines

    def words(self, text: str) -> str:
        return as_data(self.with_files_labelled(text))

    def with_files_labelled(self, text: str) -> str:
        """Label each file in a message's text that has not been read."""
        read = self.files_read
        return rewrite_file_marks(text, lambda n: f"[file: {n}]" if n in read else f"[file, not read: {n}]")

    def _moderates(self, member: Member | None) -> bool:
        return bool(member and (member.is_moderator or member.person_id in self._moderator_ids))
