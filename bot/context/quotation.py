"""Quotations from passages, checked against the passage's text."""

import re
from dataclasses import dataclass

from bot.text.markdown import plain, without_links
from bot.translation import tr
from memory_store.records import Passage
from memory_store.search import analyser
from memory_store.search.sentences import split

SHORT = 160  # characters

_ANY_QUOTE = "['\"’‘“”]"


@dataclass(frozen=True)
class Quotation:
    passage: Passage
    words: str

    @classmethod
    def of(cls, passage: Passage, about: str, claimed: str = "", length: int = SHORT) -> "Quotation":
        """Quote the claimed words if the passage has them, or else its sentence that best matches `about`."""
        text, titled = without_links(passage.text), without_links(passage.titled)
        claimed = without_links(claimed)
        words = (re.sub(_ANY_QUOTE, _ANY_QUOTE, re.escape(word)) for word in claimed.strip(" .…").split())
        if len(claimed) > 3 and (found := re.search(r"\s+".join(words), titled, re.IGNORECASE)):
            return cls(passage, _window(found[0], set(), length))
        wanted = set(analyser.terms(about))
        sentences = [sentence for sentence in split(text) if analyser.words(sentence)]
        shared = [wanted.intersection(analyser.terms(sentence)) for sentence in sentences]

        def worth(n: int) -> float:
            return sum(1 / sum(term in other for other in shared) for term in shared[n])

        best = max(range(len(sentences)), key=worth, default=None)
        if best is None:
            return cls(passage, _window(titled, wanted, length))
        return cls(passage, _window(sentences[best], wanted, length))

    @property
    def shown(self) -> str:
        return f"{place_of(self.passage)}: “{plain(self.words)}”"


def place_of(passage: Passage) -> str:
    """Return a passage's document and page, as a link if it has one. A site's page goes by its headings."""
    is_address = passage.document.startswith(("http://", "https://"))
    name = (passage.title or passage.document.partition("://")[2]) if is_address else passage.document
    place = tr("{document}, page {page}", document=plain(name), page=passage.page) if passage.page else plain(name)
    return f"[{place}]({passage.link})" if passage.link else place


def _window(text: str, wanted: set[str], length: int) -> str:
    """Cut a text to the `length` characters that have most of the wanted terms."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    starts = [0, *(space.end() for space in re.finditer(r"[ ，、]", text) if space.end() < len(text) - length // 2)]
    start = max(starts, key=lambda at: len(wanted.intersection(analyser.terms(text[at : at + length]))))
    stretch = text[start : start + length]
    if start + length < len(text):
        stretch = (stretch.rpartition(" ")[0] if " " in stretch[length // 2 :] else stretch) + "…"
    return f"…{stretch}" if start else stretch
