"""A count: a bar for each candidate, made of the votes that each round added."""

from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.ticker import MaxNLocator

from pgpref.client.plot.canvas import MOST_ANNOTATED, Canvas, notes_at_right, span
from pgpref.client.plot.picture import (
    Picture,
    Row,
    Subplot,
    number,
    numbered,
    or_null,
    require_distinct,
    text,
)

_MAX_ROUND = 1_000


class Standing(NamedTuple):
    round: int
    item: str | None
    votes: float
    status: str | None
    tie_break: str | None
    quota: float | None


def _bars(rows: Sequence[Row]) -> dict[str | None, list[Standing]]:
    """A winner's bar stops at the votes that elected them, before their surplus leaves."""
    bars: dict[str | None, list[Standing]] = {}
    for each in sorted((Standing(int(row[0]), *row[1:]) for row in rows), key=lambda each: each.round):
        own = bars.setdefault(each.item, [])
        if not own or own[-1].status != "elected":
            own.append(each)
    return bars


def _best_first(rows: Sequence[Row]) -> list[str | None]:
    require_distinct((item, number) for number, item, *_ in rows)
    bars = _bars(rows)
    numbered(item for item in bars if item is not None)
    return sorted(bars, key=lambda item: _place(bars[item][-1]))


def _draw(canvas: Canvas, subplot: Subplot) -> Axes:
    bars = [*map(_bars(subplot.rows).__getitem__, subplot.names)]
    names = ["blank and exhausted" if name is None else name for name in subplot.names]
    axes = canvas.subplot(names, 5, 0.34 if len(names) <= MOST_ANNOTATED else 0.2)
    rounds, _, votes, _, _, quotas = zip(*subplot.all_rows, strict=True)
    first, last = int(min(rounds)), int(max(rounds))
    colours = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0.2, 0.95, last - first + 1)))
    for place, own in enumerate(bars):
        before = [0, *[each.votes for each in own[:-1]]]
        spans = [(start, each.votes - start) for start, each in zip(before, own, strict=True)]
        shades = [colours(each.round - first) for each in own]
        axes.broken_barh(spans, (place - 0.36, 0.72), facecolors=shades, linewidth=0)
    notes = notes_at_right(axes, [_note(own[-1], last > first) for own in bars])
    for note, own in zip(notes, bars, strict=True):
        note.set_fontweight("bold" if own[-1].status == "elected" else "normal")
    ends = [0, *votes, *filter(None, quotas)]
    axes.set_xlim(min(ends), span(min(ends), max(ends))[1])
    axes.set_xlabel("votes" if last > first else "votes or points")
    if quota := bars[0][0].quota:
        axes.axvline(quota, color="crimson", linestyle="--", linewidth=1)
        axes.set_xlabel(f"votes (dashed: the quota of {_amount(quota)})")
    if last > first:
        scale = ScalarMappable(BoundaryNorm(np.arange(first - 0.5, last + 1), colours.N), colours)
        inch = axes.figure.dpi / axes.bbox.height
        below = axes.inset_axes((0.25, -0.65 * inch, 0.5, 0.1 * inch))
        bar = axes.figure.colorbar(
            scale, cax=below, orientation="horizontal", label="round in which the votes came"
        )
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
    _best_first,
    _draw,
    starts_with_name=False,
    optional=("tie_break", "quota"),
)
