"""A rankogram: each item's chance of each rank."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from pgpref.client.plot.canvas import Canvas, Cells, cell_inches, heat_map, rank_axis
from pgpref.client.plot.picture import Picture, Row, Subplot, number, numbered, require_distinct

MAX_RANK = 10_000


def _table(rows: Sequence[Row], index: dict[str, int]) -> Cells:
    table = np.zeros((len(index), int(max(row[1] for row in rows))))
    for name, rank, probability in rows:
        table[index[name], int(rank) - 1] = probability
    return table


def _best_first(rows: Sequence[Row]) -> list[str]:
    """By expected rank. That is unknown once ranks are cut off, but no cut moves a median that it shows."""
    require_distinct(row[:2] for row in rows)
    index = numbered(row[0] for row in rows)
    within = dict(zip(index, _table(rows, index).cumsum(axis=1), strict=True))
    if min(chances[-1] for chances in within.values()) > 0.999:
        return sorted(index, key=lambda name: -within[name].sum() / within[name][-1])
    medians = {name: (chances < 0.5).sum() for name, chances in within.items()}
    return sorted(index, key=lambda name: (medians[name], -within[name][: medians[name] + 1][-1]))


def _draw(canvas: Canvas, subplot: Subplot) -> Axes:
    _, ranks, probabilities = zip(*subplot.all_rows, strict=True)
    cell = cell_inches(len(subplot.all_names))
    axes = canvas.subplot(subplot.names, min(max(*ranks, 4) * cell, 10), cell)
    scale = PowerNorm(0.5, 0, max(probabilities) or 1)
    heat_map(axes, _table(subplot.rows, numbered(subplot.names)), "Blues", scale, "probability", cell)
    rank_axis(axes, 1, max(ranks))
    return axes


PICTURE = Picture(
    "pref.rank_distribution or pref.positions",
    {"rank": number(1, MAX_RANK, whole=True), "probability": number(0, 1)},
    _best_first,
    _draw,
)
