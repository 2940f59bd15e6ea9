"""Each item's expected rank, within its interval of ranks."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from pgpref.client.plot.canvas import INK, Canvas, cell_inches, rank_axis
from pgpref.client.plot.picture import Picture, Row, number, numbered, require_distinct


def _draw(canvas: Canvas, rows: Sequence[Row]) -> Axes:
    require_distinct(row[:1] for row in rows)
    numbered(row[0] for row in rows)
    names, expected, low, high = zip(*sorted(rows, key=lambda row: row[1]), strict=True)
    axes = canvas.panel(names, 6, min(cell_inches(len(names)), 0.3))
    axes.hlines(range(len(names)), low, high, color=INK, alpha=0.35, lw=6, capstyle="round", label="interval")
    axes.plot(expected, range(len(names)), "o", color=INK, markersize=4, label="expected rank")
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    rank_axis(axes, min(*low, *expected), max(*high, *expected))
    return axes


PICTURE = Picture(
    "pref.rank_summary", dict.fromkeys(["expected_rank", "rank_low", "rank_high"], number(1, 1e9)), _draw
)
