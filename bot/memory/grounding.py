"""Checking the facts that a model extracted against the messages. A claim that fails is dropped."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.llm.structured import Shape
from bot.memory.entities import ALIAS, FIRST_PERSON, key_of
from bot.text import dates
from memory_store import analyser
from memory_store.records import Entity, Fact, Member, Message, NewFact

_ISO_DATE = re.compile(r"\b\d{4}-\d\d(?:-\d\d)?\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
_NAME_OR_NUMBER = re.compile(r"\b[A-Z\d]\w*")


def states_something(text: str) -> bool:
    """Whether a text has a sentence that is not a question."""
    sentences = _SENTENCE_END.split(text)
    return any(analyser.terms(sentence) and not sentence.rstrip().endswith(("?", "？")) for sentence in sentences)


class Claim(Shape):
    line: int = 0
    subject: str = ""
    person: bool = False
    relation: str = ""
    object: str = ""
    sentence: str = ""
    corrects: str | None = None


class Grounding:
    """Checks claims against `lines` and `known`, which the model saw numbered from 1. Only `new` lines yield facts."""

    def __init__(
        self, lines: Sequence[Message], new: Sequence[Message], known: Sequence[Fact], members: Sequence[Member]
    ) -> None:
        self._lines = lines
        self._new = new
        self._known = known
        self._members = list({m.id: m for m in [*members, *(line.author for line in lines if line.author)]}.values())
        self._texts = {line.id: dates.annotate(line.text, dates.said_at(line).date()) for line in lines}
        self._terms = set(analyser.terms(" ".join([*self._texts.values(), *(m.label for m in self._members)])))

    def facts(self, claims: Sequence[Claim]) -> list[NewFact]:
        accepted: list[NewFact] = []
        for claim in sorted(claims, key=lambda claim: claim.line):
            if fact := self._fact(claim):
                accepted.append(replace(fact, replaces=self._corrected(claim, fact, accepted)))
        return accepted

    def _fact(self, claim: Claim) -> NewFact | None:
        if not (0 < claim.line <= len(self._lines) and claim.sentence and 0 < len(claim.relation) <= 60):
            return None
        line = self._lines[claim.line - 1]
        if line not in self._new or line.mined or not states_something(line.text):
            return None
        if len(claim.subject) > 80 or len(claim.object) > 160 or self._invents(claim.relation):
            return None
        today = dates.said_at(line).date()
        # Jordan the country is not Jordan in payroll.
        subject = self._entity(claim.subject, line) if claim.person else Entity(key_of(claim.subject), claim.subject)
        object_ = self._entity(dates.resolve(claim.object, today), line)
        subject_from = self._origin(subject, line)
        # An object may be paraphrased, or be a name from an earlier line; but the line must say something of it.
        object_from = line if self._says(line, object_) else self._origin(object_, line)
        if not subject_from or not object_from or subject.key == object_.key:
            return None
        if not (self._says(line, object_) or self._says(line, Entity("", claim.relation))):
            return None
        relation = " ".join(claim.relation.lower().split())
        sentence = dates.resolve(claim.sentence, today)
        if len(sentence) > 300 or self._invents(sentence) or not FIRST_PERSON.isdisjoint(analyser.words(sentence)):
            sentence = f"{subject.name} {relation} {object_.name}."
        support = tuple({subject_from.id, object_from.id} - {line.id})
        return NewFact(subject, relation, object_, sentence, line, support)

    def _entity(self, name: str, line: Message) -> Entity:
        """Resolve a name to a member if it fits just one. Among namesakes, prefer the speaker."""
        key, speaker = key_of(name), line.author
        if speaker and (key in FIRST_PERSON or key == key_of(speaker.name)):
            return Entity(speaker.key, speaker.label)
        exact = [member for member in self._members if key_of(member.label) == key]
        fitting = exact or [member for member in self._members if key_of(member.name.split()[0]) == key]
        return Entity(fitting[0].key, fitting[0].label) if len(fitting) == 1 else Entity(key, name)

    def _origin(self, entity: Entity, line: Message) -> Message | None:
        """Find the nearest message that names an entity, or that it wrote."""
        name = entity.name.split()[0] if entity.key.startswith("@") else entity.key
        if not entity.key.startswith("@") and not analyser.terms(name):
            return None
        position = self._lines.index(line)
        for other in [*reversed(self._lines[: position + 1]), *self._lines[position + 1 :]]:
            if (other.author and other.author.key == entity.key) or analyser.contains(other.text, name):
                return other
        return None

    def _says(self, line: Message, entity: Entity) -> bool:
        said, wanted = set(analyser.terms(self._texts[line.id])), analyser.terms(_ISO_DATE.sub("", entity.name))
        if not wanted:  # a date, which may have been said in any language
            return bool(_ISO_DATE.search(entity.name)) and (len(said) > 1 or any(map(str.isdigit, line.text)))
        return 2 * len(said.intersection(wanted)) >= len(wanted) and not self._invents(entity.name)

    def _invents(self, text: str) -> bool:
        """Whether a text has a name or a number that nobody wrote."""
        return not self._terms.issuperset(analyser.terms(" ".join(_NAME_OR_NUMBER.findall(_ISO_DATE.sub("", text)))))

    def _corrected(self, claim: Claim, fact: NewFact, earlier: Sequence[NewFact]) -> int | NewFact | None:
        """Return the fact that a claim corrects. An unrelated fact is never replaced, whatever the model says."""
        pointer = re.fullmatch(r"([KL])(\d{1,4})", (claim.corrects or "").upper().strip("[]"))
        if not pointer or fact.relation == ALIAS:
            return None
        index = int(pointer[2]) - 1
        targets: Sequence[Fact | NewFact] = self._known[index : index + 1]
        if pointer[1] == "L":
            targets = [other for other in earlier if other.statement in self._lines[index : index + 1]]
        best = max(targets, key=lambda target: _likeness(fact, target), default=None)
        if best is None or not _likeness(fact, best):
            return None
        return best.id if isinstance(best, Fact) else best


def _likeness(fact: NewFact, other: Fact | NewFact) -> int:
    """Score how alike two facts are: 0 unless they share a subject or an object, or the main word of one."""
    pairs = (
        (fact.subject, other.subject),
        (fact.object, other.object),
        (fact.subject, other.object),
        (fact.object, other.subject),
    )
    shared = sum(
        a.key == b.key
        or ("@" not in a.key + b.key and not set(analyser.terms(a.name)).isdisjoint(analyser.terms(b.name)))
        for a, b in pairs
    )
    return shared and shared + (fact.relation == other.relation)
