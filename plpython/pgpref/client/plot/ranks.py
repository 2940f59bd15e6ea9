"""A rankogram: each item's chance of each rank."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from pgpref.client.plot.canvas import Canvas, Cells, cell_inches, heat_map, rank_axis
from pgpref.client.plot.picture import Picture, Row, number, numbered, require_distinct

MAX_RANK = 10_000


def _draw(canvas: Canvas, rows: Sequence[Row]) -> Axes:
    require_distinct(row[:2] for row in rows)
    index = numbered(row[0] for row in rows)
    width = int(max(row[1] for row in rows))
    table = np.zeros((len(index), width))
    for name, rank, probability in rows:
        table[index[name], int(rank) - 1] = probability
    order = _best_first(table)
    axes = canvas.panel([[*index][row] for row in order], min(max(width, 4) * cell_inches(len(index)), 10))
    heat_map(axes, table[order], "Blues", PowerNorm(0.5, 0, table.max() or 1), "probability")
    rank_axis(axes, 1, width)
    return axes


def _best_first(table: Cells) -> list[int]:
    """By expected rank. That is unknown once ranks are cut off, but no cut moves a median that it shows."""
    within = table.cumsum(axis=1)
    if within[:, -1].min() > 0.999:
        return sorted(range(len(table)), key=lambda row: -within[row].sum() / within[row, -1])
    last = table.shape[1] - 1
    median = (within < 0.5).sum(axis=1)
    return sorted(range(len(table)), key=lambda row: (median[row], -within[row, min(median[row], last)]))


PICTURE = Picture(
    "pref.rank_distribution or pref.positions",
    {"rank": number(1, MAX_RANK, whole=True), "probability": number(0, 1)},
    _draw,
)
