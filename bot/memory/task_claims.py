"""The checks that a claim must also pass to be a task, or to close or replace one."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from bot.memory import sentences
from bot.text import dates
from memory_store.records import Fact, FactKind, Member, Message, NewFact
from memory_store.search import analyser

_EARLIEST_DUE, _LATEST_DUE = timedelta(-1), timedelta(730)  # from the day on which it was said


def with_kind(fact: NewFact, kind: FactKind, due: str | None, members: Sequence[Member]) -> NewFact:
    """Give a fact its kind and date. A task whose owner is not one of the channel's people stays a plain fact."""
    if kind != "task":
        return replace(fact, kind=kind)
    if not any(member.key == fact.subject.key and not member.is_bot for member in members):
        return fact
    return replace(fact, kind=kind, due=_due_date(due or "", dates.said_at(fact.statement).date()))


def may_replace(fact: NewFact, old: Fact | NewFact) -> bool:
    """Whether their kinds let one fact replace another. A task is replaced only by a task for the same work."""
    if {fact.kind, old.kind}.isdisjoint({"task", "done"}):
        return True
    return fact.kind == "task" and old.kind in ("task", "done") and not _work(fact).isdisjoint(_work(old))


def replacing(fact: NewFact, old: Fact | NewFact | None) -> NewFact:
    """Let a fact replace another. What changes a decision is one too, or that would drop out of the list."""
    kind = "decision" if old and old.kind == "decision" else fact.kind
    return replace(fact, kind=kind, replaces=old.id if isinstance(old, Fact) else old)


def may_close(line: Message, task: Fact | NewFact) -> bool:
    """Whether a line can say that a task is done: it is its owner's, or names the work, or answers the task's line."""
    said, stated = task.statement, sentences.statements(line.text)
    if not line.author or line.author.is_bot or not stated.strip() or (line.time, line.id) <= (said.time, said.id):
        return False
    answers = not {line.thread, line.reply_to}.isdisjoint({said.external_id, said.thread} - {None})
    return line.author.key == task.subject.key or answers or not _work(task).isdisjoint(analyser.terms(stated))


def closing(line: Message, task: Fact | NewFact) -> NewFact:
    """Return the fact that a task was done or dropped."""
    fact = NewFact(task.subject, "no longer has to", task.object, f"Closed: {task.sentence}", line, kind="done")
    return replacing(fact, task)


def _work(task: Fact | NewFact) -> set[str]:
    return set(analyser.terms(task.object.name))


def _due_date(written: str, said: date) -> date | None:
    try:
        due = date.fromisoformat(dates.resolve(written, said)[:10])
    except ValueError:
        return None
    return due if _EARLIEST_DUE <= due - said <= _LATEST_DUE else None
