"""Each item's rating with its error bar, and its interval of ranks beside it."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes

from pgpref.client.errors import CommandError
from pgpref.client.plot.canvas import INK, Canvas, cell_inches, notes_at_right, span
from pgpref.client.plot.picture import Picture, Row, Subplot, names_by, number, or_null

_ROWS_WITH_ONE_SCALE = 25


def _best_first(rows: Sequence[Row]) -> list[str]:
    """By rating, with the retired last. They are ranked wholly behind an item that is rated lower."""
    retired, worst = set(), np.inf
    for name, *_, rank_low, rank_high in sorted(rows, key=lambda row: row[1]):
        if worst < (rank_low or 0):
            retired.add(name)
        worst = min(worst, rank_high or np.inf)

    return names_by(lambda row: (row[0] in retired, -row[1]))(rows)


def _draw(canvas: Canvas, subplot: Subplot) -> Axes:
    for name, rating, low, high, *_ in subplot.rows:
        if not low <= rating <= high:
            raise CommandError(f'the rating of "{name}" is not between low and high. Scale all three alike.')
    names, ratings, lows, highs, errors, best, worst = subplot.columns()
    places = range(len(names))
    axes = canvas.subplot(names, 7, min(cell_inches(len(names)), 0.3))
    for place in places[1::2]:
        axes.axhspan(place - 0.5, place + 0.5, color="0.96", lw=0, zorder=0)
    reaches = np.array([np.subtract(ratings, lows), np.subtract(highs, ratings)])
    axes.errorbar(ratings, places, xerr=reaches, fmt="o", color=INK, markersize=2.5, lw=1, capsize=2.5)
    axes.grid(axis="x", color="0.88")
    axes.set_xlim(span(min(row[2] for row in subplot.all_rows), max(row[3] for row in subplot.all_rows)))
    caption = f"rating, with its {_level(reaches, errors)}interval"
    axes.set_xlabel(caption)
    if len(names) > _ROWS_WITH_ONE_SCALE:
        top = axes.secondary_xaxis("top", xlabel=caption)
        top.spines[:].set_visible(False)
    if None not in best + worst:
        ranks = (
            f"{a:.0f}" if a == b else f"{a:.0f}\N{EN DASH}{b:.0f}" for a, b in zip(best, worst, strict=True)
        )
        notes_at_right(axes, [f"rank {each}" for each in ranks])
    return axes


def _level(reaches: np.ndarray, errors: Sequence[float | None]) -> str:
    """Such as "95% ", if every bar is the same number of standard errors long."""
    pairs = zip(reaches.mean(axis=0), errors, strict=True)
    levels = [2 * NormalDist().cdf(reach / error) - 1 for reach, error in pairs if error]
    if not levels or max(levels) - min(levels) > 0.02 or not 0.1 < np.median(levels) < 0.9995:
        return ""
    return f"{100 * np.median(levels):.3g}% "


PICTURE = Picture(
    "pref.ratings",
    dict.fromkeys(["rating", "low", "high"], number(-1e15, 1e15))
    | {"se": or_null(number(0, 1e15))}
    | dict.fromkeys(["rank_low", "rank_high"], or_null(number(1, 1e9))),
    _best_first,
    _draw,
    optional=("se", "rank_low", "rank_high"),
)
