"""Fitting parts to a budget of tokens. What does not fit is left out, and stays in the store."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass

from bot.context.markup import section
from bot.llm.part import Citable, Part

_TAGS = 10  # tokens around a section

Lines = Callable[[int, Set[Citable]], Sequence[Part]]


@dataclass(frozen=True, kw_only=True)
class Section:
    """Something that a prompt can hold more or less of, such as recalled talk, passages or a schema."""

    name: str
    lines: Lines  # within a number of tokens, and without what is shown elsewhere
    share: float = 1  # of the room that the sections before it have left
    most: int | None = None  # tokens
    instructions: str = ""
    is_background: bool = False  # it was not chosen for this question, so it gives way to a long conversation


def fit(sections: Iterable[Section], room: int, shown: Set[Citable] = frozenset()) -> dict[str, Part]:
    """Give each section in turn its share of the room, and return them by name, between their tags."""
    fitted = {}
    for each in sections:
        own = min(int(room * each.share), each.most or room) - _TAGS
        fitted[each.name] = part = section(each.name, each.lines(max(own, 0), shown))
        room, shown = room - part.tokens - 2, shown | part.shown
    return fitted


def those_that_fit(lines: Iterable[Part], room: int) -> list[Part]:
    """Take each line in turn, if there is still room for it."""
    taken = []
    for line in lines:
        if line.tokens < room:
            room -= line.tokens + 1
            taken.append(line)
    return taken


def in_equal_shares(lines: Sequence[Part], room: int) -> list[Part]:
    """Clip lines so that all of them fit. What the short ones leave of their share goes to the long ones."""
    clipped = list(lines)
    for done, n in enumerate(sorted(range(len(lines)), key=lambda n: lines[n].tokens)):
        clipped[n] = lines[n].clipped(room // (len(lines) - done) - 1)
        room -= clipped[n].tokens + 1
    return clipped
