"""Sorting facts into communities, by Louvain's method, in every component of their graph."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from bot.llm import tokens
from bot.memory import entities
from memory_store.records import Fact, Relation

F = TypeVar("F", Fact, Relation)

_SMALL = 8  # facts; such communities share a report


def communities(facts: Sequence[F], room: int) -> list[list[F]]:
    """Group facts into communities, largest first. One that takes more than `room` tokens is split."""
    import networkx

    merged = entities.merged(facts)
    graph: networkx.Graph[str] = networkx.Graph()
    for fact in facts:
        a, b = merged[fact.subject.key].key, merged[fact.object.key].key
        graph.add_edge(a, b, weight=graph.get_edge_data(a, b, {"weight": 0})["weight"] + 1)
    found = networkx.community.louvain_communities(graph, seed=1)
    number = {key: n for n, community in enumerate(found) for key in community}
    groups: defaultdict[int, list[F]] = defaultdict(list)
    for fact in sorted(facts, key=lambda fact: (merged[fact.subject.key].key, fact.id)):
        groups[number[merged[fact.subject.key].key]].append(fact)
    largest_first = sorted(groups.values(), key=lambda group: (-len(group), group[0].id))
    return [part for group in largest_first for part in packed([[fact] for fact in group], room)]


def bundled(groups: Sequence[list[F]], room: int) -> list[list[F]]:
    """Merge the small communities, which saves a model call for each."""
    return [group for group in groups if len(group) > _SMALL] + packed([g for g in groups if len(g) <= _SMALL], room)


def packed(groups: Sequence[list[F]], room: int) -> list[list[F]]:
    parts: list[list[F]] = []
    left = 0
    for group in groups:
        size = sum(tokens.count(fact.sentence) + 2 for fact in group)
        if size > left:
            parts.append([])
            left = room
        parts[-1] += group
        left -= size
    return parts
