"""Checking the facts that a model extracted against the messages. A claim that fails is dropped."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from pydantic import Field, field_validator

from bot.llm.structured import Shape
from bot.memory import sentences, task_claims
from bot.memory.entities import ALIAS, FIRST_PERSON, key_of
from bot.text import dates
from memory_store.chat.conversations import PAUSE
from memory_store.records import Entity, Fact, FactKind, Member, Message, NewFact
from memory_store.search import analyser

_ISO_DATE = re.compile(r"\b\d{4}-\d\d(?:-\d\d)?\b")
_NAME_OR_NUMBER = re.compile(r"\b[A-Z\d]\w*")
_NUMERAL = re.compile(r"(?<=[a-z] )I(?= of\b|[,.)]|$)")
_LONGEST_SENTENCE = 400
_ORDINAL = re.compile(r"\b(\d+)(?:st|nd|rd|th)\b")
_MONTHS = {short: name.lower() for name in calendar.month_name[1:] for short in (name[:3].lower(), name[:4].lower())}
_TEAM = Entity("team", "the team")
_TEAM_KEYS = frozenset({"team", "we", "us"})
_LONGEST_LINE = 24_000  # characters, about a whole batch. A line is analysed again for each claim.
_LOOK_BACK = 8  # lines, outside threads
_LOOK_BACK_FROM_OK = 2


def states_something(text: str) -> bool:
    """Whether a text has a sentence that is not a question."""
    return bool(analyser.terms(sentences.statements(text)))


def leading_to(line: Message, earlier: Sequence[Message]) -> list[Message]:
    """Return the earlier lines of a line's chain of replies, and then of its thread or stretch, nearest first."""
    chain: list[Message] = []
    others: list[Message] = []
    parent, time = line.reply_to, line.time
    for other in reversed(earlier):
        if other.external_id == parent:
            chain.append(other)
            parent = other.reply_to
        elif line.thread:
            if line.thread in (other.thread, other.external_id):
                others.append(other)
        elif not (other.thread or line.reply_to) and time - other.time <= PAUSE and len(others) < _LOOK_BACK:
            others.append(other)
            time = other.time
    return chain + others


class Claim(Shape):
    line: int = 0
    subject: str = ""
    person: bool = False
    relation: str = ""
    object: str = ""
    sentence: str = ""
    corrects: str | None = None


class ChatClaim(Claim):
    """A claim from a conversation, which may rest on other lines besides the one that settles it."""

    lines: list[int] | None = Field(default_factory=list)
    kind: FactKind = "fact"
    due: str | None = None

    @field_validator("kind", mode="before")
    @classmethod
    def _known_kind(cls, kind: object) -> object:
        """Read a kind that was not offered as a plain fact, so that it does not cost the whole reply."""
        return name if (name := str(kind).strip().lower()) in get_args(FactKind) else "fact"


class Grounding:
    """Checks claims against `lines` and `known`, which the model saw numbered from 1. Only `new` lines yield facts."""

    def __init__(
        self, lines: Sequence[Message], new: Sequence[Message], known: Sequence[Fact], members: Sequence[Member]
    ) -> None:
        lines, new = ([replace(m, text=m.text[:_LONGEST_LINE]) for m in each] for each in (lines, new))
        self._lines = lines
        self._new = new
        self._known = known
        self._members = list({m.id: m for m in [*members, *(line.author for line in lines if line.author)]}.values())
        self._texts = {line.id: dates.annotate(line.text, dates.said_at(line).date()) for line in lines}
        self._said = {id_: _terms_said(text) for id_, text in self._texts.items()}
        names = " ".join([_TEAM.name, *(member.label for member in self._members)])
        self._terms = set(analyser.terms(names)).union(*self._said.values())

    def facts(self, claims: Sequence[Claim]) -> list[NewFact]:
        accepted: list[NewFact] = []
        for claim in sorted(claims, key=lambda claim: max(_numbers(claim))):
            if isinstance(claim, ChatClaim) and claim.kind == "done":
                accepted += self._closing(claim, accepted)
            elif fact := self._fact(claim):
                if isinstance(claim, ChatClaim):
                    fact = task_claims.with_kind(fact, claim.kind, claim.due, self._members)
                accepted.append(task_claims.replacing(fact, self._corrected(claim, fact, accepted)))
        return accepted

    def _closing(self, claim: ChatClaim, earlier: Sequence[NewFact]) -> list[NewFact]:
        """Return the fact that closes the task which a claim points at, if a new line may say that it is done."""
        tasks = [each for each in self._pointed_at(claim, earlier) if each.kind == "task"]
        words = set(analyser.terms(f"{claim.subject} {claim.object} {claim.sentence}"))
        task = max(tasks, key=lambda t: len(words & {*analyser.terms(t.sentence)}), default=None)
        lines = [self._lines[n - 1] for n in sorted(_numbers(claim)) if max(claim.line, 1) <= n <= len(self._lines)]
        for line in lines:
            if task and line in self._new and not line.mined and task_claims.may_close(line, task):
                return [task_claims.closing(line, task)]
        return []

    def _fact(self, claim: Claim) -> NewFact | None:
        cited = [self._lines[n - 1] for n in sorted(_numbers(claim)) if 0 < n <= len(self._lines)]
        if not (claim.sentence and 0 < len(claim.relation) <= 60):
            return None
        if len(claim.subject) > 80 or len(claim.object) > 160 or self._invents(claim.relation):
            return None
        # Models give the proposal as "line" about as readily as its answer, so later cited lines are tried too.
        for line in (each for each in cited if self._lines.index(each) + 1 >= claim.line):
            if line in self._new and not line.mined and (fact := self._settled_by(line, cited, claim)):
                return fact
        return None

    def _settled_by(self, line: Message, cited: Sequence[Message], claim: Claim) -> NewFact | None:
        """Return a claim's fact if the line states it, or answers earlier lines that do."""
        if not (states_something(line.text) or (line.author and analyser.words(sentences.statements(line.text)))):
            return None
        today = dates.said_at(line).date()
        subject = self._subject(claim, line)
        object_ = self._entity(dates.resolve(claim.object, today), line)
        subject_from = line if subject is _TEAM else self._origin(subject, line)
        if not subject_from or subject.key == object_.key:
            return None
        answered = self._answered(line, cited, claim, subject, object_)
        object_from = line if self._says([line, *answered], object_.name) else self._origin(object_, line)
        if not object_from or not (answered or self._states(line, claim, subject, object_)):
            return None
        relation = " ".join(claim.relation.lower().split())
        sentence = dates.resolve(claim.sentence, today)
        # A document has no speaker, and "I" in a name such as "Hermann I" is none either.
        is_personal = line.author and not FIRST_PERSON.isdisjoint(analyser.words(_NUMERAL.sub("", sentence)))
        if len(sentence) > _LONGEST_SENTENCE or self._invents(sentence) or is_personal:
            triple = f"{subject.name} {relation} {object_.name}."
            sentence = triple if line.author else _in_own_words(line.text, claim, subject) or triple
        support = {source.id for source in (subject_from, object_from, *cited, *answered)} - {line.id}
        return NewFact(subject, relation, object_, sentence, line, tuple(sorted(support)))

    def _states(self, line: Message, claim: Claim, subject: Entity, object_: Entity) -> bool:
        """Whether a line states a claim by itself. Its object may be paraphrased, or be a name from another line."""
        if subject is _TEAM and not _touches(line, f"{claim.relation} {claim.object}"):
            return False
        return states_something(line.text) and (self._says([line], object_.name) or self._says([line], claim.relation))

    def _answered(
        self, line: Message, cited: Sequence[Message], claim: Claim, subject: Entity, object_: Entity
    ) -> list[Message]:
        """Return the earlier lines that give a claim its object, if the line agrees with them or answers them."""
        if not line.author or line.author.is_bot:
            return []
        earlier = self._lines[: self._lines.index(line)]
        above = leading_to(line, earlier)
        bare = not sentences.substance(line.text)
        named = [other for other in earlier if other in cited and (other in above or not other.thread)]
        missing = set(analyser.terms(object_.name)).difference(*(self._said[each.id] for each in (line, *named)))
        nearby = above[:_LOOK_BACK_FROM_OK] if bare and not line.thread else above
        best = max(nearby, key=lambda other: len(missing & self._said[other.id]), default=None)
        found = [best] if best and missing & self._said[best.id] else []
        if self._says([line], object_.name) and not sentences.agrees(line.text):
            found = []  # it needs no other line
        basis = named if named and self._says([line, *named], object_.name) else [*named, *found]
        if not basis or not self._says([line, *basis], object_.name):
            return []
        if _touches(line, f"{claim.subject} {claim.relation} {claim.object}"):
            return basis
        if all(other.author == line.author for other in earlier[min(map(earlier.index, basis)) :]):
            return []  # nobody else has spoken, so the proposal is unanswered
        if bare and not any(sentences.proposes(other.text) or _addresses(other, line.author) for other in basis):
            return []
        asked = any(self._says([other], line.author.name) and sentences.proposes(other.text) for other in named)
        first_person = not FIRST_PERSON.isdisjoint(analyser.words(line.text))
        volunteers = subject.key == line.author.key and (first_person or (asked and not bare))
        # Words of agreement cannot be listed for every language, so in a reply the model's reading is accepted.
        replies = not bare and bool(line.thread or line.reply_to) and any(other in above for other in named)
        return basis if sentences.agrees(line.text) or volunteers or replies else []

    def _subject(self, claim: Claim, line: Message) -> Entity:
        key = key_of(claim.subject)
        if line.author and not line.author.is_bot and key in _TEAM_KEYS and claim.subject.split()[-1] != "US":
            return _TEAM
        # Jordan the country is not Jordan in payroll.
        return self._entity(claim.subject, line) if claim.person else Entity(key, claim.subject)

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
        nearest = [*reversed(self._lines[: position + 1]), *self._lines[position + 1 :]]
        for other in nearest:
            if (other.author and other.author.key == entity.key) or analyser.contains(other.text, name):
                return other
        if not line.author or entity.key.startswith("@") or self._invents(entity.name):
            return None
        # Chat seldom names a thing in full: "get postgres to 17" is enough for "the Postgres 17 upgrade".
        terms = set(analyser.terms(name))
        return next((other for other in nearest if 2 * len(terms & self._said[other.id]) > len(terms)), None)

    def _says(self, lines: Sequence[Message], text: str) -> bool:
        """Whether some lines hold at least half of a text's terms, and it invents nothing."""
        said = {term for line in lines for term in self._said[line.id]}
        wanted = analyser.terms(_ISO_DATE.sub("", text))
        if not wanted:  # a date, which may have been said in any language
            return bool(_ISO_DATE.search(text)) and (len(said) > 1 or any(map(str.isdigit, "".join(said))))
        return 2 * len(said.intersection(wanted)) >= len(wanted) and not self._invents(text)

    def _invents(self, text: str) -> bool:
        """Whether a text has a name or a number that nobody wrote."""
        return not self._terms.issuperset(analyser.terms(" ".join(_NAME_OR_NUMBER.findall(_ISO_DATE.sub("", text)))))

    def _corrected(self, claim: Claim, fact: NewFact, earlier: Sequence[NewFact]) -> Fact | NewFact | None:
        """Return the fact that a claim corrects. An unrelated fact is never replaced, whatever the model says."""
        targets = [each for each in self._pointed_at(claim, earlier) if task_claims.may_replace(fact, each)]
        best = max(targets, key=lambda target: _likeness(fact, target), default=None)
        return best if best and fact.relation != ALIAS and _likeness(fact, best) else None

    def _pointed_at(self, claim: Claim, earlier: Sequence[NewFact]) -> Sequence[Fact | NewFact]:
        """Return the known fact that a claim's "corrects" names, or the facts of the line that it names."""
        pointer = re.fullmatch(r"([KL])(\d{1,4})", (claim.corrects or "").upper().strip("[]"))
        if not pointer:
            return []
        index = int(pointer[2]) - 1
        if pointer[1] == "K":
            return self._known[index : index + 1]
        ids = {line.id for line in self._lines[index : index + 1]}
        facts: list[Fact | NewFact] = [*earlier, *self._known]
        stated = [other for other in facts if other.statement.id in ids]
        return stated or [other for other in earlier if ids.intersection(other.support)]


def _in_own_words(passage: str, claim: Claim, subject: Entity) -> str | None:
    """Return the passage's sentence that states a claim, which keeps the dates and amounts that a triple would lose."""
    wanted, needed = set(analyser.terms(claim.sentence)), set(analyser.terms(claim.object))
    stating = [each.strip() for each in sentences.split(passage) if needed <= set(analyser.terms(each))]
    best = max(stating, key=lambda each: len(wanted.intersection(analyser.terms(each))), default=None)
    if not best or len(best) > _LONGEST_SENTENCE:
        return None
    return best if analyser.contains(best, subject.name) else f"{subject.name}: {best}"


def _terms_said(text: str) -> set[str]:
    """Return a text's terms, with "18" for "18th" and "September" for "sept"."""
    months = " ".join(_MONTHS[word] for word in analyser.words(text) if word in _MONTHS)
    return {*analyser.terms(f"{text} {months}"), *_ORDINAL.findall(text)}


def _numbers(claim: Claim) -> set[int]:
    """Return the numbers of the lines that a claim cites."""
    return {claim.line, *((claim.lines or ()) if isinstance(claim, ChatClaim) else ())}


def _addresses(line: Message, member: Member) -> bool:
    """Whether a line mentions a member, as "@Ingrid I need a slide" does, which an "ok" of theirs can answer."""
    return f"@{analyser.fold(member.name.split()[0])}" in analyser.fold(line.text)


def _touches(line: Message, text: str) -> bool:
    """Whether a line's statements share a term with a text, other than agreement and small talk."""
    return not sentences.substance(line.text).isdisjoint(analyser.terms(text))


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
