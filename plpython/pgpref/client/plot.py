"""Draw the rows of a query: a rankogram, a pairwise heat map or rank intervals."""

import math
import sys
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from pgpref.client.database import transaction
from pgpref.client.errors import CommandError

MAX_ITEMS = 300
MAX_RANK = 10_000

_LONGEST_LABEL = 48
_MOST_ANNOTATED = 12
_INK = "#1f5fa8"
_FALLBACK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Droid Sans Fallback", "WenQuanYi Zen Hei")
_COLUMNS = {
    "ranks": ("rank", "probability"),
    "pairwise": ("worse", "probability"),
    "intervals": ("expected_rank", "rank_low", "rank_high"),
}
_SOURCES = {
    "ranks": "pref.rank_distribution or pref.positions",
    "pairwise": "pref.pairwise",
    "intervals": "pref.rank_summary",
}

Rows = Sequence[tuple[Any, ...]]
Table = NDArray[np.float64]


def plot(kind: str, query: str, output: Path, dsn: str, title: str | None = None) -> None:
    if output.suffix.lower() not in (".png", ".svg"):
        raise CommandError(f"cannot write {output}: the name must end in .png or .svg")
    rows = _fetch(kind, query, dsn)
    installed = font_manager.get_font_names()
    style: Any = {
        "text.parse_math": False,  # names are text, whatever dollar signs they hold
        "text.usetex": False,
        "svg.fonttype": "none",
        "font.size": 9,
        "font.family": [
            "DejaVu Sans",
            *(font for font in _FALLBACK_FONTS if font in installed),
            "sans-serif",
        ],
    }
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        axes = {"ranks": _ranks, "pairwise": _pairwise, "intervals": _intervals}[kind](rows)
        axes.set_title(title or "", loc="left", fontsize=12, pad=12)
        assert isinstance(axes.figure, Figure)
        axes.figure.savefig(output, dpi=130, bbox_inches="tight", pad_inches=0.15)
    if output.suffix.lower() == ".png" and any("missing from" in str(c.message) for c in complaints):
        print("pgpref: no font here has every letter of the names; an .svg keeps them", file=sys.stderr)


def _fetch(kind: str, query: str, dsn: str) -> Rows:
    """The first column as text, then the kind's own columns."""
    with transaction(dsn) as db:
        db.read_only = True
        cursor = db.execute(query.encode())
        columns = [column.name for column in cursor.description or []]
        if not set(_COLUMNS[kind]) <= set(columns[1:]):
            raise CommandError(
                f"plot {kind} needs a name and then {', '.join(_COLUMNS[kind])}, as {_SOURCES[kind]} "
                f"returns them. The query returned: {', '.join(columns) or 'no columns'}"
            )
        rows = cursor.fetchall()
    if not rows:
        raise CommandError("the query returned no rows")
    places = [(columns.index(name, 1), name) for name in _COLUMNS[kind]]
    return [(str(row[0]), *(_cell(row[place], name) for place, name in places)) for row in rows]


def _cell(value: Any, column: str) -> str | float:
    if column == "worse":
        return str(value)
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    low, high = (0, 1) if column == "probability" else (1, MAX_RANK if column == "rank" else 1e9)
    if not low - 1e-6 <= number <= high + 1e-6 or (column == "rank" and not number.is_integer()):
        shown = "NULL" if value is None else value
        raise CommandError(f"column {column} holds {shown}; expected {low} to {high:,.0f}")
    return number


def _ranks(rows: Rows) -> Axes:
    _require_distinct(row[:2] for row in rows)
    index = _index(row[0] for row in rows)
    width = int(max(row[1] for row in rows))
    table = np.zeros((len(index), width))
    for name, rank, probability in rows:
        table[index[name], int(rank) - 1] = probability
    # The area under the cumulative curve orders rows by expected rank, also when ranks were cut off.
    order = np.argsort(-table.cumsum(axis=1).sum(axis=1), kind="stable")
    axes = _axes([[*index][row] for row in order], min(max(width, 4) * _cell_inches(len(index)), 10))
    _heat_map(axes, table[order], "Blues", PowerNorm(0.5, 0, table.max() or 1), "probability")
    _rank_axis(axes, 1, width)
    return axes


def _pairwise(rows: Rows) -> Axes:
    _require_distinct(row[:2] for row in rows)
    index = _index(name for row in rows for name in row[:2])
    table = np.full((len(index), len(index)), np.nan)
    for better, worse, probability in rows:
        table[index[better], index[worse]] = probability
    order = np.argsort(-np.nansum(table - 0.5, axis=1), kind="stable")
    names = [[*index][row] for row in order]
    axes = _axes(names, len(names) * _cell_inches(len(names)))
    caption = "probability that the row is above the column"
    _heat_map(axes, table[np.ix_(order, order)], "RdBu", Normalize(0, 1), caption)
    axes.set_xticks(range(1, len(names) + 1), map(_label, names), rotation=90)
    return axes


def _intervals(rows: Rows) -> Axes:
    _require_distinct(row[:1] for row in rows)
    _index(row[0] for row in rows)
    names, expected, low, high = zip(*sorted(rows, key=lambda row: row[1]), strict=True)
    axes = _axes(names, 6, min(_cell_inches(len(names)), 0.3))
    axes.hlines(
        range(len(names)), low, high, color=_INK, alpha=0.35, lw=6, capstyle="round", label="interval"
    )
    axes.plot(expected, range(len(names)), "o", color=_INK, markersize=4, label="expected rank")
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    _rank_axis(axes, min(*low, *expected), max(*high, *expected))
    return axes


def _require_distinct(keys: Iterable[tuple[Hashable, ...]]) -> None:
    [(key, count)] = Counter(keys).most_common(1)
    if count > 1:
        raise CommandError(f'the rows for "{key[0]}" come {count} times. Select one group or one model.')


def _index(names: Iterable[str]) -> dict[str, int]:
    index = {name: place for place, name in enumerate(dict.fromkeys(names))}
    if len(index) > MAX_ITEMS:
        raise CommandError(
            f"{len(index):,} items exceed the limit of {MAX_ITEMS} for a picture. Select fewer."
        )
    return index


def _cell_inches(count: int) -> float:
    return 0.5 if count <= _MOST_ANNOTATED else 0.18


def _label(name: str) -> str:
    """One line. A long name loses its middle, since its end often tells it from its neighbours."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    half = _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[:half]}…{name[1 - half :]}"


def _axes(names: Sequence[str], width: float, row_height: float | None = None) -> Axes:
    """A row per name. The axes fill the figure, which grows around them on saving to hold the labels."""
    figure = Figure(figsize=(width, max(len(names), 2) * (row_height or _cell_inches(len(names)))))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_yticks(range(len(names)), map(_label, names))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_color("0.8")
    return axes


def _rank_axis(axes: Axes, low: float, high: float) -> None:
    axes.set_xlim(low - 0.5, high + 0.5)
    ticks = MaxNLocator(_MOST_ANNOTATED, integer=True, steps=[1, 2, 5, 10]).tick_values(low, high + 1)
    axes.set_xticks([round(low), *(tick for tick in ticks if low + (high - low) / 30 < tick <= high)])
    axes.set_xlabel("rank (1 is best)")


def _heat_map(axes: Axes, table: Table, colours: str, norm: Normalize, caption: str) -> None:
    height, width = table.shape
    extent = (0.5, width + 0.5, height - 0.5, -0.5)
    image = axes.imshow(table, colours, norm, aspect="auto", interpolation="nearest", extent=extent)
    inches_across, inches_down = axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi
    share = min(1, 3 / inches_down)
    bar = axes.inset_axes((1 + 0.15 / inches_across, 1 - share, 0.14 / inches_across, share))
    axes.figure.colorbar(image, cax=bar, label=caption.replace(" is above", "\nis above"))
    if max(height, width) <= _MOST_ANNOTATED:
        is_dark = image.to_rgba(table)[..., :3].mean(axis=2) < 0.55
        for row, column in np.argwhere(~np.isnan(table)):
            colour = "white" if is_dark[row, column] else "black"
            axes.text(column + 1, row, f"{table[row, column]:.2f}", ha="center", va="center", color=colour)
