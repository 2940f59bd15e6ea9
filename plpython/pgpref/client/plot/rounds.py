"""A count: a bar for each candidate, made of the votes that each round added."""

from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.ticker import MaxNLocator

from pgpref.client.plot.canvas import MOST_ANNOTATED, Canvas, colour_bar
from pgpref.client.plot.picture import Picture, Row, number, numbered, or_null, require_distinct, text

_MAX_ROUND = 1_000


class Standing(NamedTuple):
    round: int
    item: str | None
    votes: float
    status: str | None
    tie_break: str | None
    quota: float | None


def _draw(canvas: Canvas, rows: Sequence[Row]) -> Axes:
    standings = sorted((Standing(int(row[0]), *row[1:]) for row in rows), key=lambda each: each.round)
    require_distinct((each.item, each.round) for each in standings)
    numbered(each.item for each in standings if each.item is not None)
    # A winner's bar stops at the votes that elected them, before their surplus leaves.
    by_item: dict[str | None, list[Standing]] = {}
    for each in standings:
        own = by_item.setdefault(each.item, [])
        if not own or own[-1].status != "elected":
            own.append(each)
    bars = sorted(by_item.values(), key=lambda own: _place(own[-1]))
    names = ["blank and exhausted" if own[0].item is None else own[0].item for own in bars]
    axes = canvas.panel(names, 6.5, 0.34 if len(names) <= MOST_ANNOTATED else 0.2)
    first, last = standings[0].round, standings[-1].round
    colours = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0.2, 0.95, last - first + 1)))
    for place, own in enumerate(bars):
        before = [0, *[each.votes for each in own[:-1]]]
        spans = [(start, each.votes - start) for start, each in zip(before, own, strict=True)]
        shades = [colours(each.round - first) for each in own]
        axes.broken_barh(spans, (place - 0.36, 0.72), facecolors=shades, linewidth=0)
        axes.annotate(
            _note(own[-1], last > first),
            (max(own[-1].votes, 0), place),
            (4, 0),
            textcoords="offset points",
            va="center",
            weight="bold" if own[-1].status == "elected" else "normal",
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5},
        )
    ends = [0, standings[0].quota or 0, *[each.votes for each in standings]]
    axes.set_xlim(min(ends), max(ends) + 0.55 * (max(ends) - min(ends)) or 1)
    axes.set_xlabel("votes" if last > first else "votes or points")
    if quota := standings[0].quota:
        axes.axvline(quota, color="0.3", linestyle="--", linewidth=1)
        axes.set_xlabel(f"votes (dashed: the quota of {_amount(quota)})")
    if last > first:
        scale = ScalarMappable(BoundaryNorm(np.arange(first - 0.5, last + 1), colours.N), colours)
        bar = colour_bar(axes, scale, "round of arrival")
        bar.locator = MaxNLocator(integer=True)
        bar.minorticks_off()
    return axes


def _place(end: Standing) -> tuple[float, ...]:
    """Winners as they were elected, then the others by how long they lasted."""
    if end.status == "elected":
        return 0, end.round, -end.votes
    return 1 + (end.item is None), -end.round, -end.votes, end.status == "eliminated"


def _note(end: Standing, has_rounds: bool) -> str:
    parts = [_amount(end.votes)]
    if end.status == "elected" or (end.status == "eliminated" and has_rounds):
        outcome = "elected" if end.status == "elected" else "out"
        parts.append(f"{outcome} in round {end.round}" if has_rounds else outcome)
    if end.tie_break:
        parts.append("by lot" if end.tie_break == "lot" else "after a tie")
    return ", ".join(parts)


def _amount(votes: float) -> str:
    return f"{votes:,.0f}" if abs(votes) >= 1000 else f"{votes:.4g}"


PICTURE = Picture(
    "pref.tally",
    {
        "round": number(1, _MAX_ROUND, whole=True),
        "item": or_null(text),
        "votes": number(-1e30, 1e30),
        "status": or_null(text),
        "tie_break": or_null(text),
        "quota": or_null(number(0, 1e30)),
    },
    _draw,
    starts_with_name=False,
    optional=("tie_break", "quota"),
)
