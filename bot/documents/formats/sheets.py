"""Workbooks as documents."""

from pathlib import Path

from bot.datasets.grids import grids_in
from bot.datasets.splitting import tables_in
from bot.documents.blocks import Block, Reading, table
from bot.execution.failures import skipping
from bot.translation import tr


def sheets(path: Path) -> Reading:
    reading = Reading()
    for sheet in grids_in(path, path.suffix.lower(), reading.remarks, as_shown=True):
        with skipping(tr("The sheet {name} went unread.", name=sheet.name), reading.remarks):
            for grid in tables_in(sheet):
                rows = [cells for _, cells in grid.rows() if any(cell != "" for cell in cells)]
                titles = next((n for n, cells in enumerate(rows) if sum(cell != "" for cell in cells) > 1), len(rows))
                if rows:
                    reading.blocks.append(Block(sheet.name, "heading"))
                    reading.blocks += [Block("".join(map(str, cells))) for cells in rows[:titles]]
                    reading.blocks.append(table(rows[titles:]))
    return reading
