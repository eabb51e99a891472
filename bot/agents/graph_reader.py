"""GraphReader (Li et al., 2024): plan, pick start nodes, explore the graph from each with a notebook, and answer.

Its atomic facts are the documents' facts, their two ends are its key elements, and a chunk is a passage.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Literal, TypeVar

from pydantic import field_validator

from bot.agents.task import JSON_REPLY, UNFINISHED, Result, Task
from bot.context.fit import those_that_fit
from bot.context.markup import as_data, section
from bot.documents.graph import extraction
from bot.documents.graph.support import FactIndex, distinct, marks_of, stated
from bot.execution.cancellation import together
from bot.llm import tokens
from bot.llm.model import ContextOverflow, UnusableReply
from bot.llm.part import NOTHING, Part, joined, unsourced
from bot.llm.structured import Shape, ask_for
from bot.memory import entities
from bot.tools.tool import ToolContext
from bot.translation import tr, tr_later
from memory_store.evidence import Evidence
from memory_store.records import Passage, Relation
from memory_store.search import analyser

START_NODES = 5
STEPS = 10

PLAN = f"""\
Write a short plan for answering the <question> from a team's documents: which facts are needed, and in what order. \
Do not answer it. {JSON_REPLY}{{"plan": "..."}}."""
START = f"""\
The <graph> lists the nodes of a graph of facts. Choose up to {START_NODES} from which to start on the <question>, the \
most promising first. {JSON_REPLY}{{"nodes": ["a node's name"]}}."""
EXPLORE = f"""\
You explore a graph of facts to answer the <question>. The <graph> has your plan, your notebook, and where you are. \
Write the notebook again with what you learn here, and choose one action:
- read_chunk: read the chunk behind a fact; the target is its number
- read_previous or read_next: read the chunk before or after the one that you are in
- go_to_neighbour: read another node's facts; the target is its name
- stop: the notebook is enough, or this leads nowhere
{JSON_REPLY}{{"notebook": "...", "action": "read_chunk", "target": "12"}}."""
NOTES = """\
These are your notebooks from exploring the documents, then the facts and chunks that they rest on. Weigh them against \
each other. After each claim, put the mark of its fact or chunk, like [d2]."""
NO_GRAPH = tr_later("I have no graph to explore here yet. `/lore docs graph` builds one from the documents.")

_CHUNKS_TO_READ = 24  # for facts, of those that have not been read yet
_CANDIDATES, _FACTS, _NEIGHBOURS = 60, 25, 30
_NOTEBOOK_TOKENS = 250
_NOTED = 8  # facts, for one notebook

S = TypeVar("S", bound=Shape)


class _Plan(Shape):
    plan: str


class _Start(Shape):
    nodes: list[str]


class _Move(Shape):
    notebook: str
    action: Literal["read_chunk", "read_previous", "read_next", "go_to_neighbour", "stop"]
    target: str = ""

    @field_validator("notebook", "target", mode="before")
    @classmethod
    def _as_text(cls, given: object) -> object:
        """Accept null and lists, which models write where the service does not enforce the schema."""
        return " ".join(map(str, given)) if isinstance(given, list) else "" if given is None else given

    @field_validator("action", mode="before")
    @classmethod
    def _as_named(cls, given: object) -> str:
        return "_".join(str(given).lower().split()).replace("neighbor", "neighbour")


class Graph:
    """A node is a key element with its facts. Two are linked when they share a fact."""

    def __init__(self, relations: Sequence[Relation], question: str) -> None:
        merged, words = entities.merged(relations), set(analyser.terms(question))
        self.facts: defaultdict[str, list[Relation]] = defaultdict(list)
        self.neighbours: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for fact in sorted(relations, key=lambda fact: -len(words.intersection(analyser.terms(fact.sentence)))):
            ends = [merged[end.key].name for end in entities.ends(fact)]
            for name, other in (ends, ends[::-1]):
                self.facts[name].append(fact)
                self.neighbours[name][other] = None
        self.facts.update({name: distinct(facts) for name, facts in self.facts.items()})
        self._names = {entities.key_of(name): name for name in reversed(self.facts)}

    def named(self, node: str) -> Part:
        """Return a node's name, which rests on any of its facts."""
        return Part(as_data(node), Evidence.of(*self.facts[node]))

    def node(self, name: str) -> str | None:
        return name if name in self.facts else self._names.get(entities.key_of(name))


@dataclass
class Exploration:
    node: str
    chunk: Passage | None = None
    notebook: str = ""
    visited: set[str | int] = field(default_factory=set)
    read: list[Passage] = field(default_factory=list)
    seen: list[Relation] = field(default_factory=list)

    @property
    def noted(self) -> list[Relation]:
        """The facts that its notebook rests on, or with no notebook the first that it saw."""
        return FactIndex(self.seen).supporting(self.notebook, _NOTED) or self.seen[:_NOTED]


async def graph_reader(task: Task) -> Result:
    context, asked = task.context, task.asked
    graph = await _graph(context, task.text)
    if not graph.facts:
        return await task.conclude(lambda _: NOTHING, [tr(NO_GRAPH)])

    context.progress.work_on(tr("planning"), long=True)
    planned = await _ask(context, _Plan, PLAN, [], asked)
    plan = unsourced(as_data(f"Plan: {planned.plan}")).clipped(_NOTEBOOK_TOKENS) if planned else NOTHING

    candidates = list(graph.facts)[:_CANDIDATES]
    chosen = await _ask(context, _Start, START, [plan, *map(graph.named, candidates)], asked)
    starts = list(dict.fromkeys(filter(None, map(graph.node, chosen.nodes if chosen else [])))) or candidates[:2]

    explorations = [Exploration(node) for node in starts[:START_NODES]]
    await together(_explore(context, graph, plan, asked, each) for each in explorations)
    noted = distinct(filter(None, chain.from_iterable(zip_longest(*(each.noted for each in explorations)))))
    marks = await marks_of(context.reader, context.render, noted)

    def findings(room: int) -> Part:
        notes, share = [each.notebook for each in explorations if each.notebook], room // (3 * len(explorations))
        lines = [unsourced(as_data(f"Notebook {n}: {text}")).clipped(share) for n, text in enumerate(notes, 1)]
        lines += those_that_fit((joined([mark, stated(fact)], " ") for fact, mark in marks.items()), room // 3)
        written = joined([unsourced(NOTES), *lines])
        chunks = list(dict.fromkeys(chunk for each in explorations for chunk in reversed(each.read)))
        return section("result", [written, *context.documents.fitted(chunks, room - written.tokens)])

    return await task.conclude(findings, [] if context.budget.affords() else [tr(UNFINISHED)])


async def _graph(context: ToolContext, question: str) -> Graph:
    """Extract and store the facts of the chunks nearest to the question, then build a graph of all stored facts."""
    reader, model = context.reader, context.utility
    nearest = await context.documents.nearest_passages(question, _CHUNKS_TO_READ)
    unread = await reader.without_relations(nearest)
    for batch in extraction.batches(unread, model):
        context.progress.work_on(tr("drawing facts from the documents"), long=True)
        if context.budget.affords(STEPS):
            with suppress(UnusableReply, ContextOverflow):
                await extraction.read(context.keep_relations, model, batch)
    relations = await reader.relations()
    return await asyncio.to_thread(Graph, relations, question)


async def _explore(context: ToolContext, graph: Graph, plan: Part, asked: Part, at: Exploration) -> None:
    """Walk the graph from one node, until the model stops, makes an impossible move or revisits a place."""
    for step in range(1, STEPS + 1):
        context.progress.work_on(tr("exploring the documents (step {step})", step=step), long=True)
        at.visited.add(at.chunk.id if at.chunk else at.node)
        neighbours = [name for name in graph.neighbours[at.node] if name not in at.visited][:_NEIGHBOURS]
        at.seen += (facts := graph.facts[at.node][:_FACTS])
        here = [joined([unsourced("Node:"), graph.named(at.node)], " ")]
        here += [joined([unsourced(f"(chunk {fact.passage_id})"), stated(fact)], " ") for fact in facts]
        here = [Part(as_data(f"Chunk {at.chunk.id}: {at.chunk.titled}"), Evidence.of(at.chunk))] if at.chunk else here
        around = joined([unsourced("Neighbours:"), joined(map(graph.named, neighbours), "; ")], " ")
        lines = [plan, unsourced(as_data(f"Notebook: {at.notebook}")), around, *here]
        if (move := await _ask(context, _Move, EXPLORE, lines, asked)) is None:
            return
        at.notebook = tokens.clip(move.notebook, _NOTEBOOK_TOKENS) or at.notebook
        if move.action == "go_to_neighbour" and (node := graph.node(move.target)) and node not in at.visited:
            at.node, at.chunk = node, None
        elif (chunk := await _chunk(context, at, move)) and chunk.id not in at.visited:
            at.chunk = chunk
            at.read.append(chunk)
        else:
            return


async def _chunk(context: ToolContext, at: Exploration, move: _Move) -> Passage | None:
    reader, number = context.reader, "".join(filter(str.isdecimal, move.target))[:15]
    if move.action == "read_chunk" and number:
        return next(iter(await reader.passages([int(number)])), None)
    if move.action in ("read_previous", "read_next") and at.chunk:
        position = at.chunk.position + (1 if move.action == "read_next" else -1)
        return next(iter(await reader.passages_of(at.chunk.item_id, 1, position)), None)
    return None


async def _ask(context: ToolContext, shape: type[S], prompt: str, lines: Sequence[Part], asked: Part) -> S | None:
    """Ask the model for a structured reply. Return None if it is unusable or the budget allows no call."""
    body = joined(lines).clipped(context.reading_tokens - tokens.count(prompt) - asked.tokens)
    if context.budget.affords():
        with suppress(UnusableReply, ContextOverflow):
            return await ask_for(shape, context.model, prompt, joined([section("graph", [body]), asked], "\n\n"))
    return None
