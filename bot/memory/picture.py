"""The knowledge graph as a picture.

It is drawn as trees from left to right, with a row for each branch, so that no label ever covers another. An entity
that is reached a second time is repeated in a dashed box instead of being joined by a line across the others.
"""

import textwrap
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from bot.memory import entities
from bot.text import plotting
from memory_store.records import Entity, Fact
from memory_store.search import analyser

MOST_FACTS = 30
_DEEPEST = 2
_COLUMN, _ROW, _BOX = 4.0, 0.62, 1.9  # inches
_INK, _LINE, _PERSON, _THING = "#1d2430", "#7b8798", "#d7e7fb", "#f6eedb"


@dataclass
class _Node:
    entity: Entity
    depth: int
    relation: str = ""
    towards_parent: bool = False
    repeat: bool = False
    children: list["_Node"] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return sum(child.rows for child in self.children) or 1

    @property
    def columns(self) -> int:
        return max((child.columns for child in self.children), default=self.depth)


def draw(facts: Sequence[Fact], start: str) -> tuple[bytes, int]:
    """Draw facts as a PNG, and return it with the number of facts that fitted."""
    trees, drawn = _trees(facts, start)
    width = max(tree.columns for tree in trees) * _COLUMN + _BOX + 0.5
    height = (sum(tree.rows + 0.4 for tree in trees) + 0.2) * _ROW

    def paint(figure: Figure) -> None:
        axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.25, width - 0.25), ylim=(height, 0))
        axes.set_axis_off()
        top = 0.3
        for tree in trees:
            _draw(axes, tree, top)
            top += tree.rows + 0.4

    return plotting.png((width, height), paint), drawn


def _trees(facts: Sequence[Fact], start: str) -> tuple[list[_Node], int]:
    """Arrange facts as trees, breadth first from the entity that was asked for or else the best connected."""
    merged = entities.merged(facts)
    pairs = ((merged[fact.subject.key], merged[fact.object.key], fact) for fact in facts)
    edges = [(a, fact.relation, fact.object if a == b else b) for a, b, fact in pairs]  # an alias keeps its own name
    trees: list[_Node] = []
    seen: set[Entity] = set()
    drawn = 0
    while edges and drawn < MOST_FACTS:
        degree = Counter(end for a, _, b in edges for end in (a, a, b))
        root = max(degree, key=lambda e: (analyser.contains(e.name, start), degree[e]))
        trees.append(_Node(root, 0, repeat=root in seen))
        seen.add(root)
        queue = deque(trees[-1:])
        while queue:
            node = queue.popleft()
            for edge in [edge for edge in edges if node.entity in (edge[0], edge[2])][: MOST_FACTS - drawn]:
                edges.remove(edge)
                drawn += 1
                inwards = edge[0] != node.entity
                other = edge[0] if inwards else edge[2]
                node.children.append(child := _Node(other, node.depth + 1, edge[1], inwards, other in seen))
                if other not in seen and child.depth < _DEEPEST:
                    queue.append(child)
                seen.add(other)
    return trees, drawn


def _draw(axes: Axes, node: _Node, top: float) -> None:
    def write(x: float, y: float, text: str, width: int, size: float, va: str) -> None:
        wrapped = textwrap.fill(text, width if text.isascii() else width * 2 // 3, max_lines=2, placeholder="…")
        axes.text(x, y, wrapped, ha="center", va=va, size=size, color=_INK, linespacing=1)

    x, y = node.depth * _COLUMN, (top + node.rows / 2) * _ROW
    colour, outline = _PERSON if node.entity.key.startswith("@") else _THING, "--" if node.repeat else "-"
    axes.add_patch(
        FancyBboxPatch((x + 0.06, y - 0.17), _BOX - 0.12, 0.34, "round,pad=0.06", fc=colour, ec=_LINE, ls=outline)
    )
    write(x + _BOX / 2, y, node.entity.name, 22, 10, "center")
    for n, child in enumerate(node.children):
        row, fork, end = (top + child.rows / 2) * _ROW, x + _BOX + 0.2, x + _COLUMN
        axes.plot([fork, fork, end], [y, row, row], color=_LINE, linewidth=1)
        if n == 0:
            axes.plot([x + _BOX, fork], [y, y], color=_LINE, linewidth=1)
        tip, marker = (fork + 0.1, "<") if child.towards_parent else (end - 0.05, ">")
        axes.plot([tip], [row], marker=marker, color=_LINE, markersize=7)
        write((fork + end) / 2, row - 0.04, child.relation, 24, 9, "bottom")
        _draw(axes, child, top)
        top += child.rows
