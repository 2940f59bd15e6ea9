"""A heat map of the chance that one item is above another."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from pgpref.client.plot.canvas import Canvas, cell_inches, heat_map, label
from pgpref.client.plot.picture import Picture, Row, number, numbered, require_distinct, text


def _draw(canvas: Canvas, rows: Sequence[Row]) -> Axes:
    require_distinct(row[:2] for row in rows)
    index = numbered(name for row in rows for name in row[:2])
    table = np.full((len(index), len(index)), np.nan)
    for better, worse, probability in rows:
        table[index[better], index[worse]] = probability
    order = np.argsort(-np.nansum(table - 0.5, axis=1), kind="stable")
    names = [[*index][row] for row in order]
    axes = canvas.panel(names, len(names) * cell_inches(len(names)))
    caption = "probability that the row\nis above the column"
    heat_map(axes, table[np.ix_(order, order)], "RdBu", Normalize(0, 1), caption)
    axes.set_xticks(range(1, len(names) + 1), map(label, names), rotation=90)
    return axes


PICTURE = Picture("pref.pairwise", {"worse": text, "probability": number(0, 1)}, _draw)
