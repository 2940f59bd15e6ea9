"""Each item's expected or estimated rank, within its interval of ranks."""

from matplotlib.axes import Axes

from pgpref.client.errors import CommandError
from pgpref.client.plot.canvas import INK, Canvas, cell_inches, rank_axis
from pgpref.client.plot.picture import Picture, Row, Subplot, names_by, number, or_null

_RANK = number(1, 1e9)


def _dot(row: Row) -> float:
    if not (rank := row[1] or row[2]):
        raise CommandError("plot intervals needs expected_rank or rank in every row")
    return float(rank)


def _draw(canvas: Canvas, subplot: Subplot) -> Axes:
    names, expected, _, low, high = subplot.columns()
    axes = canvas.subplot(names, 6, min(cell_inches(len(names)), 0.3))
    axes.hlines(range(len(names)), low, high, color=INK, alpha=0.35, lw=6, capstyle="round", label="interval")
    dots = [*map(_dot, zip(*subplot.columns(), strict=True))]
    caption = "expected rank" if all(expected) else "estimated rank"
    axes.plot(dots, range(len(names)), "o", color=INK, markersize=4, label=caption)
    axes.grid(color="0.92")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ranks = [rank for row in subplot.all_rows for rank in row[1:] if rank]
    rank_axis(axes, min(ranks), max(ranks))
    return axes


PICTURE = Picture(
    "pref.rank_summary or pref.rank_sets",
    {"expected_rank": or_null(_RANK), "rank": or_null(_RANK), "rank_low": _RANK, "rank_high": _RANK},
    names_by(_dot),
    _draw,
    optional=("expected_rank", "rank"),
)
