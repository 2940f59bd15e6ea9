"""A heat map of the chance that one item is above another."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from pgpref.client.plot.canvas import Canvas, cell_inches, heat_map, label
from pgpref.client.plot.picture import Picture, Row, Subplot, number, numbered, require_distinct, text


def _best_first(rows: Sequence[Row]) -> list[str]:
    require_distinct(row[:2] for row in rows)
    leads = dict.fromkeys(numbered(name for row in rows for name in row[:2]), 0.0)
    for better, _, probability in rows:
        leads[better] += probability - 0.5
    return sorted(leads, key=lambda name: -leads[name])


def _draw(canvas: Canvas, subplot: Subplot) -> Axes:
    names, index = subplot.names, numbered(subplot.names)
    table = np.full((len(names), len(names)), np.nan)
    for better, worse, probability in subplot.rows:
        table[index[better], index[worse]] = probability
    cell = cell_inches(len(names))
    axes = canvas.subplot(names, len(names) * cell)
    heat_map(axes, table, "RdBu", Normalize(0, 1), "probability that the row\nis above the column", cell)
    axes.set_xticks(range(1, len(names) + 1), map(label, names), rotation=90)
    return axes


PICTURE = Picture("pref.pairwise", {"worse": text, "probability": number(0, 1)}, _best_first, _draw)
