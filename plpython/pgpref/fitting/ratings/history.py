"""The course of each rating over time, as a fitted model stores it."""

from typing import Any

import numpy as np

from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import matrices, stored
from pgpref.fitting.ratings.covariance import Sandwich
from pgpref.fitting.ratings.layout import PointLayout
from pgpref.fitting.ratings.matrices import Numbers

_FEWEST_DRAWS, _MOST_DRAWS = 128, 4_000
_DRAWN_CELLS = 400_000


def packed(layout: PointLayout, point: Floats, order: Numbers, sandwich: Sandwich | None) -> dict[str, Any]:
    """`order` lists the items as the model does. The errors are the spread of draws from the covariance."""
    errors = np.full(layout.nodes, np.nan)
    if sandwich:
        count = min(max(_DRAWN_CELLS // layout.nodes, _FEWEST_DRAWS), _MOST_DRAWS)
        squares = sum((_less_the_mean(layout, draws) ** 2).sum(axis=1) for _, draws in sandwich.draws(count))
        errors = np.sqrt(squares / count)
    ratings = _less_the_mean(layout, point[:, None])[:, 0]
    return stored.packed_history(
        layout.dates, np.argsort(order)[layout.owners], layout.stages, ratings, errors
    )


def _less_the_mean(layout: PointLayout, points: Floats) -> Floats:
    """Each node less the mean of all items on its date. Between and beyond its nodes, an item stays put."""
    nodes = points[: layout.nodes]
    changes = np.diff(nodes, axis=0, prepend=0)
    changes[layout.first_nodes] = 0
    by_date = matrices.summing(layout.stages, np.ones(layout.nodes), len(layout.dates))
    sums = np.array(
        [
            changes[nodes_of_date].sum(axis=0)
            for nodes_of_date in np.split(by_date.columns, by_date.starts[1:-1])
        ]
    )
    means = (nodes[layout.first_nodes].sum(axis=0) + sums.cumsum(axis=0)) / layout.size
    centred: Floats = nodes - means[layout.stages]
    return centred
