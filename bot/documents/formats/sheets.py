"""Workbooks as documents."""

from pathlib import Path

from bot.datasets.grids import grids_in
from bot.documents.blocks import Block, Reading, table


def sheets(path: Path) -> Reading:
    blocks = []
    for grid in grids_in(path, path.suffix.lower()):
        rows = [cells for _, cells in grid.rows() if any(cell != "" for cell in cells)]
        titles = next((n for n, cells in enumerate(rows) if sum(cell != "" for cell in cells) > 1), len(rows))
        if rows:
            blocks.append(Block(grid.name, "heading"))
            blocks += [Block("".join(map(str, cells))) for cells in rows[:titles]]
            blocks.append(table(rows[titles:]))
    return Reading(blocks)
