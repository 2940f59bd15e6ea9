"""Who met whom. Where items meet only their near equals, an item's opponents tell much of its rating."""

from collections.abc import Sequence

import numpy as np

from pgpref.fitting._design import Design
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings.layout import PointLayout
from pgpref.fitting.ratings.matrices import Numbers, Squares

# The curvature of three games. Items with so few hang together by chance, in any schedule.
_THIN = 0.75
_SMOOTHING_STEPS = 12
_SLOW_DECAY = 0.6


class Pairings:
    """`meetings` are the terms of the likelihood's curvature where all ratings are equal."""

    def __init__(self, layout: PointLayout, meetings: Sequence[Squares]) -> None:
        rows, self._layout = matrices.stacked([term.rows for term in meetings]), layout
        owners = Design(
            np.arange(layout.width + 1).clip(0, layout.nodes),
            layout.owners,
            np.ones(layout.nodes),
            layout.size,
        )
        self._present = Design(rows.starts, rows.columns, np.ones(len(rows.columns)), rows.width).of(owners)
        self._weights = np.concatenate([term.weights for term in meetings]).clip(0)
        self._own = self._present.sum_of_rows(self._weights, 2)
        self._met = self._sums(np.ones(layout.size)).clip(1e-300)

    def _sums(self, values: Floats) -> Floats:
        """For each item, the weighted sum over the others that it met."""
        sums: Floats = self._present.sum_of_rows(self._weights * self._present.times(values))
        sums -= self._own * values
        return sums

    def has_far_ends(self, leagues: Numbers) -> bool:
        """Whether differences within a league outlast repeated averaging over opponents, as on a ladder."""
        values, totals = np.sin(np.arange(1.0, len(leagues) + 1) ** 2), np.bincount(leagues, self._met)
        scales = self._own / (self._own + _THIN) / self._met
        for _ in range(_SMOOTHING_STEPS):
            values = values + scales * self._sums(values)
            values -= (np.bincount(leagues, self._met * values) / totals)[leagues]
        weighed = self._met * values
        return bool(weighed @ (scales * self._sums(values)) > _SLOW_DECAY * weighed @ values)

    def measured(self, leagues: Numbers) -> Floats:
        """About how many ratings of each league the games measure, under a prior of width 1."""
        return matrices.sums_by(leagues, self._own / (self._own + 1))

    def spreads(self, point: Floats, leagues: Numbers) -> Floats:
        """Of each league's ratings, each weighed by its games."""
        ratings, shares = point[self._layout.last_nodes], self._met / np.bincount(leagues, self._met)[leagues]
        deviations = ratings - np.bincount(leagues, shares * ratings)[leagues]
        return np.sqrt(matrices.sums_by(leagues, shares * deviations**2))

    def expectations(self) -> Design:
        """Times a point, this gives the mean of each item's opponents, in the place of its first rating."""
        layout, present = self._layout, self._present
        rows = matrices.rows_of_entries(present)
        by_item = matrices.summing(present.columns, self._weights[rows] * present.values, layout.size)
        met = Design(by_item.starts, rows[by_item.columns], by_item.values, present.height).of(present)
        items = matrices.rows_of_entries(met)
        shares = met.values * (met.columns != items) / self._met[items]
        opponents = Design(met.starts, layout.first_nodes[met.columns], shares, layout.width)
        return matrices.summing(layout.first_nodes, np.ones(layout.size), layout.width).of(opponents)
