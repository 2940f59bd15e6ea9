"""Each item's expected rank, within its interval of ranks."""

from matplotlib.axes import Axes

from pgpref.client.plot.canvas import INK, Canvas, cell_inches, rank_axis
from pgpref.client.plot.picture import Panel, Picture, names_by, number


def _draw(canvas: Canvas, panel: Panel) -> Axes:
    names, expected, low, high = panel.columns()
    axes = canvas.panel(names, 6, min(cell_inches(len(names)), 0.3))
    axes.hlines(range(len(names)), low, high, color=INK, alpha=0.35, lw=6, capstyle="round", label="interval")
    axes.plot(expected, range(len(names)), "o", color=INK, markersize=4, label="expected rank")
    axes.grid(color="0.92")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ranks = [rank for row in panel.all_rows for rank in row[1:]]
    rank_axis(axes, min(ranks), max(ranks))
    return axes


PICTURE = Picture(
    "pref.rank_summary",
    dict.fromkeys(["expected_rank", "rank_low", "rank_high"], number(1, 1e9)),
    names_by(lambda row: row[1]),
    _draw,
)
