"""Each candidate's chance of election, and beside it the interval for their share of first preferences."""

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from pgpref.client.plot.canvas import INK, Canvas, cell_inches, notes_at_right, span
from pgpref.client.plot.picture import Picture, Subplot, names_by, number, or_null


def _draw(canvas: Canvas, subplot: Subplot) -> Axes:
    names, chances, lows, highs = subplot.columns()
    axes = canvas.subplot(names, 3.2, min(cell_inches(len(names)), 0.3))
    axes.barh(range(len(names)), chances, 0.7, color=INK)
    axes.set_xlim(0, 1)
    _percent_axis(axes, "chance of election")
    notes_at_right(axes, [*map(_chance, chances)])
    if None not in lows + highs:
        shares = axes.inset_axes((1.25, 0, 1, 1), ylim=axes.get_ylim(), yticks=[])
        shares.barh(
            range(len(names)),
            [b - a for a, b in zip(lows, highs, strict=True)],
            0.35,
            lows,
            color=INK,
            alpha=0.45,
            edgecolor=INK,
        )
        shares.set_xlim(0, span(0, max(row[3] or 0 for row in subplot.all_rows))[1])
        _percent_axis(shares, "share of first preferences (95% interval)")
        notes_at_right(shares, [f"{100 * a:.1f} to {b:.1%}" for a, b in zip(lows, highs, strict=True)])
    return axes


def _percent_axis(axes: Axes, caption: str) -> None:
    axes.set_xlabel(caption)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="x", color="0.9")


def _chance(chance: float) -> str:
    """A simulation cannot show that anything is certain."""
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"


PICTURE = Picture(
    "pref.win_chances",
    {"probability": number(0, 1)} | dict.fromkeys(["share_low", "share_high"], or_null(number(0, 1))),
    names_by(lambda row: (-row[1], -(row[3] or 0))),
    _draw,
    optional=("share_low", "share_high"),
)
