"""Subplots, and the parts that several pictures draw on them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

INK = "#1f5fa8"
MOST_ANNOTATED = 12

_LONGEST_LABEL = 48
_INCHES_BETWEEN_SUBPLOTS = 0.7

Cells = NDArray[np.float64]


class Canvas:
    """Subplots, one below another. The figure is one inch square, and grows around them on saving."""

    def __init__(self) -> None:
        self._figure = Figure(figsize=(1, 1))
        self._colours: dict[str, str] = {}

    def blank_subplot(self, width: float, height: float) -> Axes:
        """Sizes are in inches."""
        top = 0.0
        if self._figure.axes and (above := self._figure.axes[-1].get_tightbbox()):
            top = above.y0 / self._figure.dpi - _INCHES_BETWEEN_SUBPLOTS
        return self._figure.add_axes((0, top - height, width, height))

    def subplot(self, names: Sequence[str], width: float, row_height: float | None = None) -> Axes:
        """With a row for each name."""
        axes = self.blank_subplot(width, max(len(names), 2) * (row_height or cell_inches(len(names))))
        axes.set_yticks(range(len(names)), map(label, names))
        axes.set_ylim(len(names) - 0.5, -0.5)
        return axes

    def colour(self, name: str) -> str:
        """The same in every subplot."""
        return self._colours.setdefault(name, f"C{len(self._colours)}")

    def save(self, output: Path) -> None:
        self._figure.savefig(output, dpi=130, bbox_inches="tight", pad_inches=0.15)


def cell_inches(count: int) -> float:
    return 0.5 if count <= MOST_ANNOTATED else 0.18


def label(name: str) -> str:
    """One line. A long name loses its middle, since its end often tells it from its neighbours."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    half = _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[:half]}…{name[1 - half :]}"


def notes_at_right(axes: Axes, notes: Sequence[str], places: Sequence[float] | None = None) -> list[Text]:
    """Outside the subplot, where nothing runs through them. By default there is one for each row."""
    side = axes.secondary_yaxis("right")
    side.set_yticks(range(len(notes)) if places is None else places, notes, color="0.25")
    side.spines[:].set_visible(False)
    return side.get_yticklabels()


def span(low: float, high: float) -> tuple[float, float]:
    """Limits for an axis, with some room."""
    room = 0.04 * (high - low) or 1
    return low - room, high + room


def rank_axis(axes: Axes, low: float, high: float) -> None:
    axes.set_xlim(low - 0.5, high + 0.5)
    ticks = MaxNLocator(MOST_ANNOTATED, integer=True, steps=[1, 2, 5, 10]).tick_values(low, high + 1)
    axes.set_xticks([round(low), *(tick for tick in ticks if low + (high - low) / 30 < tick <= high)])
    axes.set_xlabel("rank (1 is best)")


def heat_map(axes: Axes, table: Cells, colours: str, norm: Normalize, caption: str, cell: float) -> None:
    """`cell` is the height of a row in inches, which decides whether the numbers fit."""
    height, width = table.shape
    extent = (0.5, width + 0.5, height - 0.5, -0.5)
    image = axes.imshow(table, colours, norm, aspect="auto", interpolation="nearest", extent=extent)
    inches_across, inches_down = axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi
    share = min(1, 3 / inches_down)
    bar = axes.inset_axes((1 + 0.15 / inches_across, 1 - share, 0.14 / inches_across, share))
    axes.figure.colorbar(image, cax=bar, label=caption)
    if cell == cell_inches(1) and width <= MOST_ANNOTATED:
        is_dark = image.to_rgba(table)[..., :3].mean(axis=2) < 0.55
        for row, column in np.argwhere(~np.isnan(table)):
            colour = "white" if is_dark[row, column] else "black"
            axes.text(column + 1, row, f"{table[row, column]:.2f}", ha="center", va="center", color=colour)
