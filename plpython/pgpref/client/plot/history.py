"""Ratings over time: a line and a band for each of the items that end highest."""

from collections.abc import Sequence
from datetime import date
from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from pgpref.client.errors import CommandError
from pgpref.client.plot.canvas import Canvas, label, notes_at_right, span
from pgpref.client.plot.picture import Picture, Row, Subplot, number, or_null, require_distinct

_MOST_LINES = 8  # if there are more items, only the `_LEADERS` are drawn
_LEADERS = 5
_RECENT_PART = 0.1  # of the whole time; an item whose line ends before it has retired
_ERRORS_IN_BAND = NormalDist().inv_cdf(0.975)
_NAMES_THAT_FIT = 26  # in the height of a subplot


def _time(value: Any, column: str) -> float:
    if not isinstance(value, date):
        shown = "NULL" if value is None else label(str(value))
        raise CommandError(f"column {column} holds {shown}; expected a date or a timestamp")
    return float(dates.date2num(value))  # type: ignore[no-untyped-call]


def _best_first(rows: Sequence[Row]) -> list[str]:
    """By their last rating, with the retired last. A group with many items keeps only its leaders."""
    require_distinct(row[:2] for row in rows)
    rows = sorted(rows, key=lambda row: row[1])
    recent = rows[-1][1] - _RECENT_PART * (rows[-1][1] - rows[0][1])
    ends = {name: (at < recent, -rating) for name, at, rating, _ in rows}
    return sorted(ends, key=ends.__getitem__)[: _LEADERS if len(ends) > _MOST_LINES else None]


def _draw(canvas: Canvas, subplot: Subplot) -> Axes:
    axes = canvas.blank_subplot(8, 4.2)
    ends = {}
    for name in subplot.names:
        own = sorted((at, rating, se or 0) for item, at, rating, se in subplot.rows if item == name)
        times, ratings, errors = np.transpose(own)
        colour, reach = canvas.colour(name), _ERRORS_IN_BAND * errors
        axes.fill_between(times, ratings - reach, ratings + reach, color=colour, alpha=0.1, linewidth=0)
        axes.plot(times, ratings, color=colour, marker="o", markersize=3, markevery=[-1])
        ends[name] = ratings[-1]
    shown = [row for row in subplot.all_rows if row[0] in subplot.all_names]
    edges = [rating + side * _ERRORS_IN_BAND * (se or 0) for _, _, rating, se in shown for side in (-1, 1)]
    axes.set_ylim(span(min(edges), max(edges)))
    axes.set_xlim(span(min(row[1] for row in shown), max(row[1] for row in shown)))
    axes.xaxis.set_major_locator(ticks := dates.AutoDateLocator())  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
    axes.grid(color="0.92")
    axes.set_ylabel("rating, with its 95% interval" if any(row[3] for row in shown) else "rating")
    _name_the_lines(canvas, axes, ends)
    if left_out := len({row[0] for row in subplot.rows}) - len(ends):
        axes.set_xlabel(
            f"These {len(ends)} lead at the end, and {left_out:,} others are left out. "
            f"To choose, select up to {_MOST_LINES} items."
        )
    return axes


def _name_the_lines(canvas: Canvas, axes: Axes, ends: dict[str, float]) -> None:
    """Each name stands level with its line's end, or as near as the others allow."""
    low, high = axes.get_ylim()
    names = sorted(ends, key=ends.__getitem__)
    steps = np.arange(len(names)) * (high - low) / _NAMES_THAT_FIT
    packed = np.array([ends[name] for name in names]) - steps
    pushed_up, pushed_down = np.maximum.accumulate(packed), np.minimum.accumulate(packed[::-1])[::-1]
    places = np.clip((pushed_up + pushed_down) / 2, low, high - steps[-1]) + steps
    for note, name in zip(notes_at_right(axes, [*map(label, names)], places.tolist()), names, strict=True):
        note.set_color(canvas.colour(name))


PICTURE = Picture(
    "pref.history",
    {"at": _time, "rating": number(-1e15, 1e15), "se": or_null(number(0, 1e15))},
    _best_first,
    _draw,
    optional=("se",),
)
