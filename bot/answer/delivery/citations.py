"""Turning a model's citation marks, such as [m3], into numbered sources that a reader can follow."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bot.answer.steps import Context
from bot.context.attribution import attribution
from bot.context.quotation import Quotation
from bot.context.recording import Record
from bot.llm.part import Citable
from bot.text.markdown import outside_code, plain
from bot.translation import tr
from memory_store.records import Member, Message
from memory_store.search import analyser

# A model writes a mark with the punctuation of its answer's language.
_MARKS = re.compile(
    r"( ?)[\[［【]([md]\d{1,6}(?: ?[,;，；、،] ?[md]?\d{1,6})*)"
    r"""(?: ?[:,：，]? ?["“«»„「『](.{0,400}?)["”»«“」』])?[\]］】](?:\([^)\s\[]*\))?"""
)
_UNFINISHED = re.compile(r" ?[\[［【][md]\d[^\]］】\n]{0,400}\Z")
_INFERRED = 3
_COMPARED = 4000  # characters of a source


@dataclass(frozen=True)
class Cited:
    text: str
    sources: tuple[Message | Quotation, ...]  # those listed, and then any others that a note quotes
    notices: tuple[str, ...]


def without_marks(text: str) -> str:
    return outside_code(text, lambda prose: _MARKS.sub("", prose))


def drafted(text: str, citable: Mapping[str, Citable]) -> str:
    """Number the citations of a draft, and hide a mark that is only half written."""
    return _numbered(_UNFINISHED.sub("", text), citable)[0]


def cited_in(text: str, citable: Mapping[str, Citable]) -> dict[Citable, str]:
    """Return the sources that a text names by their marks, with the words that it quotes. None is inferred."""
    return _numbered(text, citable)[1]


def with_sources(text: str, context: Context, record: Record) -> Cited:
    render, memory, question = context.render, context.memory, context.question.text or ""

    def shown(source: Message | Quotation) -> str:
        return source.shown if isinstance(source, Quotation) else attribution(source, render.access, render.zone)

    numbered, cited = _numbered(text, record.citable)
    answer = without_marks(text)
    novel = set(analyser.terms(answer)) - set(analyser.terms(question))
    own = {message for message in memory.dialogue.messages if message.author == context.question.asker}
    pasted = {file.passages[0].id for each in context.attached.files.values() for file in each.texts}
    others = (s for s in record.citable.values() if not (s in own if isinstance(s, Message) else s.id in pasted))
    used = cited or dict.fromkeys(_inferred_sources(novel, others), "")
    found = tuple(
        each if isinstance(each, Message) else Quotation.of(each, f"{answer} {question}", used[each]) for each in used
    )
    notes, noted = [], []
    # Show when one person's statement replaced another's, whether or not the model mentions it.
    for fact, history in (each for each in memory.facts.items() if each[0].id in record.evidence.facts):
        other = next((old for old in history if _voice(old.statement) != _voice(fact.statement)), None)
        said = set(analyser.terms(f"{fact.subject.name} {fact.object.name}"))
        changed = said - set(analyser.terms(f"{other.subject.name} {other.object.name}")) if other else set()
        if other and (fact.statement in used or changed & novel):
            latest, earlier = (f"{plain(each.sentence)} ({shown(each.statement)})" for each in (fact, other))
            notes.append(tr("The latest I heard: {latest} Before that: {earlier}", latest=latest, earlier=earlier))
            noted += [fact.statement, other.statement]
    if found:
        lines = [f"[{n}] {shown(source)}" if cited else shown(source) for n, source in enumerate(found, 1)]
        long = len(found) > 1 and any(isinstance(source, Quotation) for source in found)
        # Translators: these head the messages and documents that an answer cites, or that only seem to bear on it.
        label = tr("Sources:") if cited else tr("Related:")
        notes.append("\n- ".join([label, *lines]) if long else f"{label} {' · '.join(lines)}")
    return Cited(numbered, (*found, *dict.fromkeys(each for each in noted if each not in used)), tuple(notes))


def _voice(message: Message) -> tuple[Member | None, str]:
    """Return whose word a message is. A posted transcript is only its poster's word for what the speaker said."""
    return message.author, message.posted_by


def _numbered(text: str, citable: Mapping[str, Citable]) -> tuple[str, dict[Citable, str]]:
    """Renumber the marks as [1], [2] in order of use, and drop those that name nothing in the prompt.

    Each source comes with the words that the model claims to quote from it.
    """
    cited: dict[Citable, str] = {}

    def renumber(found: re.Match[str]) -> str:
        names = (name if name[0] in "md" else found[2][0] + name for name in re.findall(r"[md]?\d+", found[2]))
        named = dict.fromkeys(filter(None, map(citable.get, names)))
        for source in named:
            cited[source] = cited.get(source) or found[3] or ""
        marks = "".join(f"[{list(cited).index(source) + 1}]" for source in named)
        return found[1] + marks if marks else ""

    return outside_code(text, lambda prose: _MARKS.sub(renumber, prose)), cited


def _inferred_sources(novel: set[str], sources: Iterable[Citable]) -> tuple[Citable, ...]:
    """Guess the sources of an answer that cites none, from the terms that it adds to the question's."""
    found: list[Citable] = []
    terms = {source: novel.intersection(analyser.terms(source.text[:_COMPARED])) for source in sources}
    while terms and len(found) < _INFERRED:
        best = max(terms, key=lambda source: (len(terms[source]), source.time if isinstance(source, Message) else 0))
        taken = terms.pop(best)
        if not taken or len(taken) < min(len(novel) / 3, 4):
            break
        found.append(best)
        terms = {source: shared - taken for source, shared in terms.items()}
    return tuple(found)
