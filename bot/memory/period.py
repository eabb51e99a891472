"""Covering a period within a number of tokens: what mentions the asker, and then the most important messages.

If not all messages fit, facts come before them, and a share of the remaining room goes to summaries.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bot.context.attribution import listing, place
from bot.context.fit import those_that_fit
from bot.context.markup import as_data, section
from bot.context.query import Span
from bot.context.render import Renderer, summary_line
from bot.embedding.embedder import Embedder
from bot.llm.part import Part, joined, unsourced
from bot.memory.activity import mentions_of
from bot.memory.fact_lines import labelled_for_model
from bot.memory.importance import rank
from bot.translation import moment, tr, tr_n
from memory_store.chat.periods import Tree
from memory_store.evidence import Evidence
from memory_store.reader import Reader
from memory_store.records import Channel, Fact, Member, Message, Summary

_LINE_TOKENS = 120
_NODE_TOKENS = 200  # for a summary
_FRAME_TOKENS = 20  # for a channel's heading and delimiters
_FACT_TOKENS = 15  # at least
_FACT_SHARE, _SUMMARY_SHARE, _MENTION_SHARE = 0.8, 0.35, 0.3
_MOST_GAPS = 3  # that are given with their times


@dataclass
class Coverage:
    """What the model is shown of a period, and what the asker must be told that it lacks."""

    parts: list[Part] = field(default_factory=list)
    gaps: Mapping[int, Sequence[Span]] = field(default_factory=dict)  # by channel: when it was not remembered
    omitted: dict[int, int] = field(default_factory=dict)  # by channel: how many messages had no room
    left_out: list[int] = field(default_factory=list)  # the channels that had none at all

    def notes(self, render: Renderer) -> list[str]:
        """Say what is lacking, in Markdown."""
        notes = _gap_notes(render, self.gaps)
        if self.omitted:
            notes.append(
                tr_n(
                    "This has the main conversations of {channels}, and leaves out {n} message. "
                    "Ask about one channel or a shorter period for more.",
                    "This has the main conversations of {channels}, and leaves out {n} messages. "
                    "Ask about one channel or a shorter period for more.",
                    sum(self.omitted.values()),
                    channels=_named(render, self.omitted),
                )
            )
        if self.left_out:
            named = _named(render, sorted(self.left_out))
            notes.append(tr("I had no room for {channels}. Ask about one of them by name.", channels=named))
        return notes


async def cover(
    reader: Reader,
    render: Renderer,
    embedder: Embedder | None,
    channels: Sequence[Channel],
    asker: Member | None,
    period: Span,
    room: int,
) -> Coverage:
    """Return what was said in some channels within `room` tokens."""
    # Nobody missed anything in their own direct messages.
    coverage = Coverage(gaps=await reader.gaps([channel for channel in channels if channel.kind != "direct"], period))
    active = await reader.activity([channel.id for channel in channels], period)
    mentions = await mentions_of(reader, asker, active, period)
    if mentioning := _within(render, mentions, int(room * _MENTION_SHARE)):
        coverage.parts.append(joined([unsourced("These mention the asker:"), _messages(mentioning)]))
        room -= coverage.parts[0].tokens

    ranking = await rank(reader, embedder, active, period)
    ranked = [each for each in ranking.scores if each not in mentioning]
    order = list(dict.fromkeys([*(message.channel_id for message in ranked), *active]))
    lines, summaries = _within(render, ranked, room), dict[int, Part]()
    if len(lines) < len(ranked):
        if facts := await _facts(reader, render, active, period, int(room * _FACT_SHARE)):
            coverage.parts.append(facts)
            room -= facts.tokens
            ranked = [m for m in ranking.beside_facts if m not in mentioning and m.id not in facts.evidence.messages]
        summaries = await _summaries(reader, order, period, int(room * _SUMMARY_SHARE))
        lines = _within(render, ranked, room - sum(each.tokens + _FRAME_TOKENS for each in summaries.values()))

    for id_ in order:
        own = {message: line for message, line in lines.items() if message.channel_id == id_}
        if body := joined([summaries.get(id_, joined([])), _messages(own)]):
            coverage.parts.append(joined([unsourced(f"In {as_data(render.access.by_id[id_].label)}:"), body]))
        shown = [m for m in (*own, *mentioning) if m.channel_id == id_ and not (id_ in summaries and m.summarised)]
        if missing := (active[id_].unsummarised if id_ in summaries else active[id_].messages) - len(shown):
            if any(id_ in part.evidence.channels for part in coverage.parts):
                coverage.omitted[id_] = missing
            else:
                coverage.left_out.append(id_)
    return coverage


def _within(render: Renderer, by_need: Sequence[Message], room: int) -> dict[Message, Part]:
    """Return the lines of as many messages as fit, with a heading for each of their channels."""
    lines, headed = dict[Message, Part](), set[int]()
    for message in by_need:
        line = render.line(message, _LINE_TOKENS if lines else min(_LINE_TOKENS, max(room, 0) // 2))
        if (room := room - line.tokens - 1 - (0 if message.channel_id in headed else _FRAME_TOKENS)) < 0:
            break
        lines[message] = line
        headed.add(message.channel_id)
    return lines


def _messages(lines: dict[Message, Part]) -> Part:
    return section("messages", [lines[each] for each in sorted(lines, key=lambda message: (message.time, message.id))])


async def _facts(reader: Reader, render: Renderer, channel_ids: Collection[int], period: Span, room: int) -> Part:
    """Return the most important of a period's facts, oldest first."""
    facts = await reader.facts_in(channel_ids, period, max(room, 0) // _FACT_TOKENS)
    lines = {fact: _fact_line(render, fact) for fact in facts}
    fitting = {line.text for line in those_that_fit(lines.values(), room)}
    facts.sort(key=lambda fact: (fact.statement.time, fact.id))
    return section("facts", [lines[fact] for fact in facts if lines[fact].text in fitting])


def _fact_line(render: Renderer, fact: Fact) -> Part:
    """Leave out the speaker, channel and hour, which would take as much room as the fact."""
    mark, day = render.mark(fact.statement), datetime.fromtimestamp(fact.statement.time, render.zone).date()
    sentence = as_data(fact.sentence)
    text = labelled_for_model(fact, sentence) if fact.current else f"Since replaced: {sentence}"
    return Part(f"{mark.text} {day} {text}", Evidence.of(fact), mark.citable)


async def _summaries(reader: Reader, by_need: Sequence[int], period: Span, room: int) -> dict[int, Part]:
    """Return summaries that span the period, for as many channels as can have a useful share."""
    trees = await reader.trees(by_need, period)
    chosen, found = [id_ for id_ in by_need if id_ in trees][: max(1, room // _NODE_TOKENS)], {}
    for id_ in chosen:
        share = room // len(chosen)
        nodes = _finest(trees[id_], *period, share // _NODE_TOKENS)
        found[id_] = section("summary", [summary_line(node, share // len(nodes)) for node in nodes])
    return {id_: part for id_, part in found.items() if part}


def _named(render: Renderer, channel_ids: Iterable[int]) -> str:
    return listing([place(render.access.by_id[id_]) for id_ in channel_ids])


def _gap_notes(render: Renderer, gaps: Mapping[int, Sequence[Span]]) -> list[str]:
    def note(id_: int, span: Span) -> str:
        start, end = (moment(datetime.fromtimestamp(time, render.zone)) for time in span)
        channel = _named(render, [id_])
        return tr("I kept nothing from {start} to {end} in {channel}.", start=start, end=end, channel=channel)

    if sum(map(len, gaps.values())) > _MOST_GAPS:
        return [tr("Part of that period is missing from my memory of {channels}.", channels=_named(render, gaps))]
    return [note(id_, span) for id_, spans in gaps.items() for span in spans]


def _finest(tree: Tree, start: float, end: float, most: int) -> list[Summary]:
    """Choose summaries for a period. Split those that extend beyond it, and then others while there is room."""

    def children(node: Summary) -> list[Summary]:
        return [child for child, parent in tree.items() if parent == node.id]

    nodes = [node for node, parent in tree.items() if parent is None]
    while True:
        parents = sorted((node for node in nodes if node.level), key=lambda node: node.level, reverse=True)
        beyond = (node for node in parents if node.start < start or node.end > end)
        affordable = (node for node in parents if len(nodes) + len(children(node)) - 1 <= most)
        if (parent := next(beyond, None) or next(affordable, None)) is None:
            return sorted(nodes, key=lambda node: node.start)
        nodes = [*(node for node in nodes if node != parent), *children(parent)]
