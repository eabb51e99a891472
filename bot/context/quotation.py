"""Quotations from passages, checked against the passage's text."""

import re
from dataclasses import dataclass

from bot.text.markdown import plain, without_links
from bot.translation import quoted, tr, with_label
from memory_store.records import Passage
from memory_store.search import analyser
from memory_store.search.sentences import split

SHORT, _LONG = 160, 500  # characters

_ANY_QUOTE = "['\"’‘“”]"


@dataclass(frozen=True)
class Quotation:
    passage: Passage
    words: str

    @classmethod
    def of(cls, passage: Passage, about: str, claimed: str = "") -> "Quotation":
        """Quote the claimed words if the passage has them, or else its sentence that best matches `about`."""
        claimed = without_links(claimed)
        words = (re.sub(_ANY_QUOTE, _ANY_QUOTE, re.escape(word)) for word in claimed.strip(" .…").split())
        if len(claimed) > 3 and (found := re.search(r"\s+".join(words), without_links(passage.titled), re.IGNORECASE)):
            return cls(passage, _window(found[0], set(), SHORT))
        wanted = set(analyser.terms(about))
        return cls(passage, _window(_from_best_sentence(passage, wanted)[0], wanted, SHORT))

    @classmethod
    def answering(cls, passage: Passage, question: str) -> "Quotation":
        """Quote the sentence that best matches a question, and the next, which often holds the answer, if it fits."""
        wanted = set(analyser.terms(question))
        sentences = _from_best_sentence(passage, wanted)
        both = " ".join(sentences[:2])
        return cls(passage, _window(both if len(both) <= _LONG else sentences[0], wanted, _LONG))

    @property
    def shown(self) -> str:
        return with_label(place_of(self.passage), quoted(plain(self.words)))


def place_of(passage: Passage) -> str:
    """Return a passage's document and page, as a link if it has one. A site's page goes by its headings."""
    is_address = passage.document.startswith(("http://", "https://"))
    name = (passage.title or passage.document.partition("://")[2]) if is_address else passage.document
    place = tr("{document}, page {page}", document=plain(name), page=passage.page) if passage.page else plain(name)
    return f"[{place}]({passage.link})" if passage.link else place


def _from_best_sentence(passage: Passage, wanted: set[str]) -> list[str]:
    """Return a passage's sentences, starting with the one that has the rarest of the wanted terms."""
    sentences = [sentence for sentence in split(without_links(passage.text)) if analyser.words(sentence)]
    shared = [wanted.intersection(analyser.terms(sentence)) for sentence in sentences]

    def worth(n: int) -> float:
        return sum(1 / sum(term in other for other in shared) for term in shared[n])

    return sentences[max(range(len(sentences)), key=worth, default=0) :] or [without_links(passage.titled)]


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
