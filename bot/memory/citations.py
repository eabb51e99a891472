"""From the marks that a model writes to sources that a reader can follow."""

import re
from dataclasses import dataclass

from bot.markdown import outside_code, plain
from bot.memory.quoting import attribution
from bot.memory.sources import Sources
from memory_store import analyser
from memory_store.records import Message

_MARKS = re.compile(r"( ?)\[(m\d{1,6}(?: ?[,;] ?m?\d{1,6})*)\](?:\([^)\s]*\))?")
_INFERRED = 3


@dataclass(frozen=True)
class Cited:
    text: str
    messages: tuple[Message, ...]


def without_marks(text: str) -> str:
    return outside_code(text, lambda prose: _MARKS.sub("", prose))


def numbered(text: str, sources: Sources) -> Cited:
    """Marks become [1], [2] in order of use. One that names no message of the prompt is dropped."""
    cited: dict[Message, int] = {}

    def renumber(found: re.Match[str]) -> str:
        named = filter(None, (sources.citable.get(int(number)) for number in re.findall(r"\d+", found[2])))
        marks = "".join(f"[{cited.setdefault(message, len(cited) + 1)}]" for message in dict.fromkeys(named))
        return found[1] + marks if marks else ""

    return Cited(outside_code(text, lambda prose: _MARKS.sub(renumber, prose)), tuple(cited))


def with_sources(text: str, question: str, sources: Sources) -> Cited:
    def who(message: Message) -> str:
        return attribution(message, sources.reach, sources.zone)

    cited = numbered(text, sources)
    novel = set(analyser.terms(without_marks(text))) - set(analyser.terms(question))
    messages = cited.messages or _echoed(novel, sources)
    notes = []
    # Whether or not the model said so: nobody gets to change another's statement unseen.
    for fact, history in sources.facts.items():
        other = next((old for old in history if old.statement.author != fact.statement.author), None)
        said = set(analyser.terms(f"{fact.subject.name} {fact.object.name}"))
        changed = said - set(analyser.terms(f"{other.subject.name} {other.object.name}")) if other else set()
        if other and (fact.statement in messages or changed & novel):
            claims = (f"{plain(each.sentence)} ({who(each.statement)})" for each in (fact, other))
            notes.append("Note: {} This replaced: {}".format(*claims))
    if cited.messages:
        notes.append("Sources: " + " · ".join(f"[{n}] {who(message)}" for n, message in enumerate(messages, 1)))
    elif messages:
        notes.append("Related: " + " · ".join(map(who, messages)))
    return Cited("\n\n".join([cited.text, *notes]), messages)


def _echoed(novel: set[str], sources: Sources) -> tuple[Message, ...]:
    """For a model that cites nothing: the messages from which its answer takes much of what it adds."""
    found: list[Message] = []
    terms = {message: novel.intersection(analyser.terms(message.text)) for message in sources.citable.values()}
    while terms and len(found) < _INFERRED:
        best = max(terms, key=lambda message: (len(terms[message]), message.time))
        taken = terms.pop(best)
        if not taken or len(taken) < min(len(novel) / 3, 4):
            break
        found.append(best)
        terms = {message: shared - taken for message, shared in terms.items()}
    return tuple(found)
