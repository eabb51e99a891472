"""Covering a whole period within a number of tokens: by its messages if they fit, and else by the summary tree."""

from collections.abc import Sequence

from bot.context.sources import Sources, section
from bot.llm import tokens
from bot.memory.digest import summary_line
from bot.text.markdown import counted
from memory_store.records import Message, Summary
from memory_store.store import Store

_MOST_MESSAGES = 400
_LINE_TOKENS = 120
_NODE_TOKENS = 260  # for a summary, with a message to link to
_SUMMARY_SHARE = 0.7


async def cover(store: Store, sources: Sources, start: float, end: float, room: int) -> tuple[str, list[str]]:
    """Return a period's messages or summaries within `room` tokens, and a sentence for each gap in them."""
    channel = sources.access.home
    gaps = [
        f"I kept nothing from {sources.when(max(since, start))} to {sources.when(min(until, end))}."
        for since, until in await store.admission.gaps(channel, start, end)
    ]
    count, messages = await store.summaries.said(channel.id, start, end, _MOST_MESSAGES)
    lines = _lines(messages, sources, room)
    if len(lines) == count:
        return section("messages", reversed(lines)), gaps

    tree = await store.summaries.overlapping(channel.id, start, end)
    nodes = _finest(tree, start, end, int(room * _SUMMARY_SHARE) // _NODE_TOKENS)
    sources.evidence.summaries.update(node.id for node in nodes)
    share, summaries = int(room * _SUMMARY_SHARE) // (len(nodes) or 1), []
    for node in nodes:
        example = await store.summaries.representative(channel.id, max(node.start, start), min(node.end, end))
        sources.evidence.messages.update(message.id for message in example)
        summaries += [summary_line(node, share * 3 // 4), *(tokens.clip(sources.line(m), share // 4) for m in example)]
    count, messages = await store.summaries.said(channel.id, start, end, _MOST_MESSAGES, unsummarised=True)
    lines = _lines(messages, sources, room - tokens.count("\n".join(summaries)))
    if count > len(lines):
        gaps.append(
            f"This leaves out {counted(count - len(lines), 'message')} with no summary yet, the earliest of the period."
        )
    return "\n".join(filter(None, [section("summary", summaries), section("messages", reversed(lines))])), gaps


def _lines(newest_first: Sequence[Message], sources: Sources, room: int) -> list[str]:
    lines = []
    for message in newest_first:
        line = sources.line(message, _LINE_TOKENS)
        if (room := room - tokens.count(line) - 1) < 0:
            break
        sources.evidence.messages.add(message.id)
        lines.append(line)
    return lines


def _finest(tree: dict[Summary, int | None], start: float, end: float, most: int) -> list[Summary]:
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
