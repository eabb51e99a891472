"""Facts as lines of text, with their kind, their source and their history."""

from collections.abc import Sequence

from bot.context.markup import as_data
from bot.context.render import Renderer
from bot.llm.part import Part, joined
from bot.translation import ENGLISH, speaking, tr
from memory_store.evidence import Evidence
from memory_store.records import Fact


def labelled(fact: Fact, text: str) -> str:
    """Put a fact's kind and state before its text, unless that says it already."""
    if fact.kind == "decision":
        return tr("Decision: {text}", text=text)
    if fact.kind == "incident":
        return tr("Incident: {text}", text=text)
    if fact.kind == "question":
        return tr("Answered question: {text}", text=text) if fact.closed else tr("Open question: {text}", text=text)
    if fact.is_open:
        return (
            tr("Open task, due {date}: {text}", date=fact.due, text=text)
            if fact.due
            else tr("Open task: {text}", text=text)
        )
    # Translators: a task that is finished.
    return tr("Closed: {text}", text=text) if fact.closed else text


def labelled_for_model(fact: Fact, text: str) -> str:
    with speaking(ENGLISH):
        return labelled(fact, text)


def with_history(render: Renderer, fact: Fact, history: Sequence[Fact], *, as_triples: bool = False) -> Part:
    """Return a fact for a prompt, followed by those that it replaced."""
    return joined((_line(render, each, as_triples) for each in (fact, *history)), "\n  which replaced: ")


def _line(render: Renderer, fact: Fact, as_triple: bool) -> Part:
    if as_triple:
        claim = f"({fact.subject.name}, {fact.relation}, {fact.object.name})"
    else:  # the sentence may use a name that the person has since changed, or shares with another
        claim = fact.sentence if fact.subject.name in fact.sentence else f"{fact.subject.name}: {fact.sentence}"
    mark = render.mark(fact.statement)
    text = f"{labelled_for_model(fact, as_data(claim))} From {mark.text} {render.head(fact.statement)}"
    line = Part(text, Evidence.of(fact), mark.citable)
    if not fact.closed_by:
        return line
    closing = render.mark(fact.closed_by)
    return joined([line, closing.saying(f"closed by {closing.text} {render.head(fact.closed_by)}")], ", ")
