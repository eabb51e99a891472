"""Finding facts by other forms of a name or topic, such as Глеба for Глеб, or Prognose for Ankunftsprognose.

Facts in English are left out. Their terms are stems already, and "rate" must not find "migrate".
"""

from collections.abc import Collection, Sequence
from functools import cache

from bot.context.query import keywords_in
from bot.memory.message_index import MessageIndex
from bot.text.vocabulary import ALIKE, FORM, UNSURE
from memory_store.reader import Reader
from memory_store.records import Entity, Fact
from memory_store.search import analyser, languages

_RELATED = ALIKE * UNSURE  # the least weight of a compound that has a term
_TELLING = 200  # characters of a question


class OtherForms:
    """The subjects and objects of some facts, against the forms of a text's words."""

    def __init__(self, index: MessageIndex, text: str, facts: Sequence[Fact]) -> None:
        self._facts, self._text = facts, text
        self._terms = keywords_in(text) if facts else []
        self._forms = index.forms(self._terms, text) if self._terms else {}
        self._terms_of = cache(_terms_of)

    def inflected(self, named: Collection[str]) -> list[Entity]:
        """Return those that the text names in full."""
        said = self._those(FORM, named).union(self._terms)

        def in_full(fact: Fact) -> list[Entity]:
            return [end for end in (fact.subject, fact.object) if set() < self._terms_of(end) <= said]

        facts = _not_english(list(filter(in_full, self._facts)), self._text)
        return [end for fact in facts for end in in_full(fact)]

    def partly_named(self, named: Collection[str]) -> list[Fact]:
        forms = self._those(_RELATED, named)
        facts = [f for f in self._facts if forms and forms & (self._terms_of(f.subject) | self._terms_of(f.object))]
        return _not_english(facts, self._text)

    def _those(self, least: float, named: Collection[str]) -> set[str]:
        """Return the forms of the words that are not among the keys `named`, so that Anna does not find Anne."""
        taken = set(analyser.terms(" ".join(named))) if self._forms else set()
        weighted = (each for term, forms in self._forms.items() if term not in taken for each in forms.items())
        return {form for form, weight in weighted if weight >= least}


async def decisions_about(reader: Reader, index: MessageIndex, topic: str, limit: int) -> list[Fact]:
    """Return the current decisions that have most of a topic's words, newest first. No topic gives all."""
    terms = keywords_in(topic)
    found = await reader.decisions([[term] for term in terms], limit) if terms or not topic.strip() else []
    groups = forms_of(index, terms, topic)
    if all(len(group) == 1 for group in groups):
        return found
    found += _not_english(await reader.decisions(groups, limit), topic)
    return sorted(dict.fromkeys(found), key=lambda fact: -fact.statement.time)[:limit]


def forms_of(index: MessageIndex, terms: Sequence[str], text: str) -> list[list[str]]:
    """Return each of a text's terms with its other forms."""
    forms = index.forms(terms, text)
    return [[term, *(form for form, weight in forms.get(term, {}).items() if weight >= _RELATED)] for term in terms]


def _not_english(facts: Sequence[Fact], asked: str) -> list[Fact]:
    """Return the facts that are clearly in another language. What was asked helps to tell that of a short one."""
    texts = {fact: f"{fact.sentence} {asked[:_TELLING]}" for fact in facts}
    return [fact for fact, text in texts.items() if languages.other_than_english(text, analyser.words(text))]


def _terms_of(entity: Entity) -> set[str]:
    """Return the terms of an entity's name. A member goes by their first name."""
    return set(analyser.terms(entity.name.partition(" ")[0] if entity.key[0] == "@" else entity.name))
