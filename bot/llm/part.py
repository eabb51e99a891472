"""Text for a model, together with the stored rows that it comes from. Nothing else can enter a request."""

import base64
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

from bot.llm import tokens
from memory_store.evidence import Evidence
from memory_store.records import Message, Passage
from memory_store.secrets.masking import mask

Citable = Message | Passage


@dataclass(eq=False)
class Picture:
    label: str
    jpeg: bytes
    text: str | None = None  # what a model that cannot see gets in its place, once that has been worked out

    @cached_property
    def url(self) -> str:
        return f"data:image/jpeg;base64,{base64.b64encode(self.jpeg).decode()}"


@dataclass(frozen=True)
class Part:
    text: str
    evidence: Evidence
    citable: Mapping[str, Citable] = field(default_factory=dict)  # by the marks that the text holds
    shown: Set[Citable] = frozenset()  # those whose own words it holds, which need not be shown again
    pictures: tuple[Picture, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.text or self.pictures)

    @cached_property
    def tokens(self) -> int:
        return tokens.count(self.text)

    def saying(self, text: str) -> "Part":
        """Return other text that rests on the same rows."""
        return replace(self, text=text)

    def masked(self) -> "Part":
        return self if (text := mask(self.text)) == self.text else self.saying(text)

    def clipped(self, limit: int) -> "Part":
        """Cut the text to `limit` tokens. All the evidence stays, since it is not known which was cut off."""
        if (text := tokens.clip(self.text, limit)) == self.text:
            return self
        citable = {mark: source for mark, source in self.citable.items() if f"[{mark}]" in text}
        return Part(text, self.evidence, citable, pictures=self.pictures)


def unsourced(text: str) -> Part:
    """Return a part for text that comes from no stored row: our own words, the model's, or an outside service's."""
    return Part(text, Evidence())


NOTHING = unsourced("")


def joined(parts: Iterable[Part], separator: str = "\n") -> Part:
    """Join parts into one, with no separator for those that have no text."""
    parts = [part for part in parts if part is not NOTHING]
    if len(parts) == 1:
        return parts[0]
    with_text = [part for part in parts if part.text]
    whole = Part(
        separator.join(part.text for part in with_text),
        Evidence.union(part.evidence for part in parts),
        {mark: source for part in parts for mark, source in part.citable.items()},
        frozenset[Citable]().union(*(part.shown for part in parts)),
        tuple(picture for part in parts for picture in part.pictures),
    )
    # Most parts have been counted by now, so the whole need not be.
    vars(whole)["tokens"] = sum(part.tokens for part in with_text) + tokens.count(separator) * len(with_text[1:])
    return whole
