"""What a brief is made of."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from memory_store.records import Fact, Message

EVER = 0, 2.0**40
_PEOPLE = 3


@dataclass(frozen=True, kw_only=True)
class Line:
    source: Fact | Message
    replaced: Sequence[Fact] = ()
    details: Sequence[Fact | Message] = ()  # an incident's cause and fix, or the last replies in a thread
    subject: str = ""  # on the map
    people: Sequence[Message] = ()  # on the map, whom to ask

    @property
    def message(self) -> Message:
        """The message that it is dated by. For a closed task, that is the one that closed it."""
        return self.source if isinstance(self.source, Message) else self.source.closed_by or self.source.statement


@dataclass(frozen=True, kw_only=True)
class Section:
    heading: str  # marked with `tr_later`: the model reads it in English
    lines: Sequence[Line] = ()
    people: Sequence[Message] = ()  # a message by each of those who say most about the topic
    is_chronological: bool = False  # oldest first. In any other, the most telling line is first
    left_out: int = 0  # lines
    listed_by: str = ""  # the command that lists those too


def within(sections: Sequence[Section], room: int, size: Callable[[Section], int]) -> list[Section]:
    """Shorten the longest section, a line at a time, until all fit."""
    kept, sizes = list(sections), list(map(size, sections))
    while sum(sizes) > room and (able := [n for n, each in enumerate(kept) if each.lines]):
        n = max(able, key=lambda n: (len(kept[n].lines) > 1, sizes[n]))
        lines = kept[n].lines[1:] if kept[n].is_chronological else kept[n].lines[:-1]
        kept[n] = replace(kept[n], lines=lines, left_out=kept[n].left_out + 1)
        sizes[n] = size(kept[n])
    return kept


def person_of(message: Message) -> str | None:
    return message.author.person_id if message.author and not message.author.is_bot else None


def newest_first(messages: Iterable[Message]) -> list[Message]:
    return sorted({each.id: each for each in messages}.values(), key=lambda each: (-each.time, -each.id))


def most_heard(messages: Iterable[Message]) -> list[Message]:
    """Return the latest message of each of the people who wrote most of some messages."""
    by_person = defaultdict(list)
    for message in filter(person_of, newest_first(messages)):
        by_person[person_of(message)].append(message)
    return [each[0] for each in sorted(by_person.values(), key=len, reverse=True)[:_PEOPLE]]
