"""Decisions and open tasks: finding those that a question calls for, and labelling them for the model."""

import re

from bot.context.query import terms_in
from bot.memory.entities import FIRST_PERSON
from memory_store.reader import Reader
from memory_store.records import Fact, Member
from memory_store.search import analyser

_TASKS, _DECISIONS = 12, 8  # for one prompt
_ASKS_FOR_TASKS = re.compile(
    r"\b(?:plate|to-?dos?|to do|(?:action|open) items?|tasks?|owes?|outstanding|overdue|due|assigned|promised?"
    r"|supposed to|committed to|signed up|t[ao]ke on|took on|aufgaben|taches|tareas|tarefas)\b|задач|タスク|任务|할 일"
)
_ASKS_FOR_DECISIONS = re.compile(
    r"\b(?:decid|decis|agree|settle|entsch|beschlo|решил|решени)\w*|決定|決め|决定|결정", re.IGNORECASE
)
_NO_TOPIC = frozenset(analyser.terms("made make recent recently latest lately last week month far team list key main"))


async def called_for(reader: Reader, text: str, asker: Member | None) -> list[Fact]:
    """Return the open tasks and the decisions that a question asks about. Most questions ask about neither."""
    folded = analyser.fold(text)
    found: list[Fact] = []
    if _ASKS_FOR_TASKS.search(folded):
        people = await reader.members_named(text)
        if asker and not (people and FIRST_PERSON.isdisjoint(analyser.words(text))):
            people.append(asker)
        found += (await reader.open_tasks({each.person_id for each in people}))[:_TASKS]
    if _ASKS_FOR_DECISIONS.search(folded):
        topic = [term for term in terms_in(_ASKS_FOR_DECISIONS.sub(" ", text)) if term not in _NO_TOPIC]
        found += await reader.decisions(topic[:12], _DECISIONS)
    return found


def labelled(fact: Fact, text: str) -> str:
    """Put a fact's kind and state before its text, unless that says it already."""
    if fact.kind == "decision":
        return f"Decision: {text}"
    if fact.is_open:
        return f"Open task, due {fact.due}: {text}" if fact.due else f"Open task: {text}"
    return f"Closed: {text}" if fact.closed else text
