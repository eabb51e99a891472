"""Covering a period within a number of tokens: what mentions the asker, and then each channel in its share.

A channel is given by its messages if they fit, and else by its summaries and its main conversations.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bot.context.attribution import listing, place
from bot.context.markup import as_data, section
from bot.context.query import Span
from bot.context.render import Renderer, summary_line
from bot.llm.part import Part, joined, unsourced
from bot.memory.activity import conversations_in, mentions_of, messages_per_channel, subject
from bot.text.markdown import counted
from memory_store.chat.periods import Activity, Tree
from memory_store.reader import Reader
from memory_store.records import Channel, Member, Message, Summary

_LINE_TOKENS = 120
_NODE_TOKENS = 260  # for a summary, with a message to link to
_CHANNEL_TOKENS = 200  # the least that is worth giving to a busy channel
_FRAME_TOKENS = 20  # for a channel's heading and delimiters
_SUMMARY_SHARE, _MENTION_SHARE = 0.7, 0.3
_LAST_LINES = 3  # of a main conversation, where its outcome is
_MOST_GAPS = 3  # that are given with their times


@dataclass
class Coverage:
    """What the model is shown of a period, and what the asker must be told that it lacks."""

    parts: list[Part] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Markdown


async def cover(
    reader: Reader, render: Renderer, channels: Sequence[Channel], asker: Member | None, period: Span, room: int
) -> Coverage:
    """Return what was said in some channels within `room` tokens."""
    access, coverage = render.access, Coverage(notes=await _gaps(reader, render, channels, period))
    active = await reader.activity([channel.id for channel in channels], period)
    writer = _Writer(reader, render, period)
    mentions = await mentions_of(reader, asker, active, period)
    if lines := writer.lines(mentions, int(room * _MENTION_SHARE)):
        coverage.parts.append(joined([unsourced("These mention the asker:"), section("messages", lines)]))
        room -= coverage.parts[0].tokens

    mentioned = {message.channel_id for message in mentions}
    ranked = sorted(active, key=lambda id_: (id_ not in mentioned, -active[id_].messages, id_))
    chosen = _affordable(ranked, active, room)
    limit = messages_per_channel(len(chosen))
    latest = await reader.latest_in(chosen, period, limit)
    trees = await reader.trees({each.id for each in (access.home, *access.own)} & {*chosen}, period)
    waiting = await reader.latest_in(trees, period, limit, unsummarised=True)
    texts, omitted = dict[int, Part](), dict[int, int]()
    # The quietest go first, so that what they leave of their share goes to the busy ones.
    for n, id_ in enumerate(sorted(chosen, key=lambda id_: active[id_].messages)):
        share, count, messages = room // (len(chosen) - n) - _FRAME_TOKENS, active[id_].messages, latest[id_]
        summaries = []
        if id_ in trees and not (len(messages) == count and writer.fit(messages, share)):
            count, messages = active[id_].unsummarised, waiting[id_]
            summaries = await writer.summaries(id_, trees[id_], int(share * _SUMMARY_SHARE) if count else share)
        lines = writer.lines(_main_first(messages), share - joined(summaries).tokens)
        if missing := count - len(writer.shown.intersection(messages)):
            omitted[id_] = missing
        if body := joined([section("summary", summaries), section("messages", lines)]):
            texts[id_] = joined([unsourced(f"In {as_data(access.by_id[id_].label)}:"), body])
            room -= texts[id_].tokens
    coverage.parts += [texts[id_] for id_ in chosen if id_ in texts]

    if omitted:
        coverage.notes.append(
            f"This has the main conversations of {_named(render, omitted)}, and leaves out "
            f"{counted(sum(omitted.values()), 'message')}. Ask about one channel or a shorter period for more."
        )
    if left_out := [id_ for id_ in ranked if id_ not in chosen]:
        coverage.notes.append(f"I had no room for {_named(render, left_out)}. Ask about one of them by name.")
    return coverage


def _affordable(ranked: Sequence[int], active: dict[int, Activity], room: int) -> list[int]:
    """Return the channels that can each have a useful share of the room, and at least the first."""
    chosen: list[int] = []
    for id_ in ranked:
        least = min(_CHANNEL_TOKENS, _FRAME_TOKENS + active[id_].messages * _LINE_TOKENS // 2)
        if least <= room or not chosen:
            chosen.append(id_)
            room -= least
    return chosen


def _named(render: Renderer, channel_ids: Iterable[int]) -> str:
    return listing([place(render.access.by_id[id_]) for id_ in channel_ids])


async def _gaps(reader: Reader, render: Renderer, channels: Sequence[Channel], period: Span) -> list[str]:
    """Say when channels were not remembered. Nobody missed anything in their own direct messages."""
    gaps = await reader.gaps([channel for channel in channels if channel.kind != "direct"], period)
    if sum(map(len, gaps.values())) > _MOST_GAPS:
        return [f"Part of that period is missing from my memory of {_named(render, gaps)}."]
    return [
        f"I kept nothing from {render.when(since)} to {render.when(until)} in {_named(render, [id_])}."
        for id_, spans in gaps.items()
        for since, until in spans
    ]


def _main_first(oldest_first: Sequence[Message]) -> list[Message]:
    """Order messages by need: each conversation's subject and end, the most discussed first, and then the latest."""
    main = [m for each in conversations_in(oldest_first) for m in (subject(each), *each[: -_LAST_LINES - 1 : -1])]
    return list(dict.fromkeys([*main, *reversed(oldest_first)]))


class _Writer:
    """Writes out messages and summaries, each once."""

    def __init__(self, reader: Reader, render: Renderer, period: Span) -> None:
        self._reader = reader
        self._render = render
        self._period = period
        self.shown: set[Message] = set()

    def fit(self, messages: Sequence[Message], room: int) -> bool:
        return len(self._within(messages, room)) == len(set(messages) - self.shown)

    def lines(self, by_need: Sequence[Message], room: int) -> list[Part]:
        """Return the lines of as many messages as fit, oldest first."""
        lines = self._within(by_need, room)
        self.shown.update(lines)
        return [lines[message] for message in sorted(lines, key=lambda message: (message.time, message.id))]

    async def summaries(self, channel_id: int, tree: Tree, room: int) -> list[Part]:
        """Return summaries that span the period, each with a message to cite if there is room for one."""
        start, end = self._period
        nodes = _finest(tree, start, end, room // _NODE_TOKENS)
        share, lines = room // (len(nodes) or 1), []
        for node in nodes:
            example = []
            if share >= _NODE_TOKENS // 2:
                span = max(node.start, start), min(node.end, end)
                example = await self._reader.representative(channel_id, *span)
            self.shown.update(example)
            lines.append(summary_line(node, share * 3 // 4 if example else share))
            lines += [self._render.line(message).clipped(share // 4) for message in example]
        return lines

    def _within(self, messages: Sequence[Message], room: int) -> dict[Message, Part]:
        lines: dict[Message, Part] = {}
        for message in (each for each in messages if each not in self.shown):
            line = self._render.line(message, min(_LINE_TOKENS, max(room, 0) // 2) if not lines else _LINE_TOKENS)
            if (room := room - line.tokens - 1) < 0:
                break
            lines[message] = line
        return lines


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
