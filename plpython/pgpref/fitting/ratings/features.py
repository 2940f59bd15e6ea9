"""Which features can have a coefficient, and how large their values typically are."""

from collections.abc import Sequence

import numpy as np

from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings.layout import PointLayout
from pgpref.fitting.ratings.matrices import Squares
from pgpref.fitting.ratings.prior import HELD
from pgpref.fitting.ratings.solver import CurvatureSolver

# A feature of whose variance less than this share is new, beside the items and earlier features, is left out.
_LEAST_NOVELTY = 1e-10


def typical_effects(features: Floats, layout: PointLayout, contrasts: Sequence[Squares]) -> Floats:
    """Each feature's median size where it is not 0. It is 0 if ratings and earlier features explain it."""
    size, count, effects = layout.size, layout.features, np.zeros(layout.features)
    if not count:
        return effects
    by_item = matrices.picking(layout.subjects, size + count)
    terms = [Squares(term.rows.of(by_item) if layout.span else term.rows, term.weights) for term in contrasts]
    products = matrices.times(terms, np.eye(size + count, count, -size))
    held = Squares(matrices.picking(size + np.arange(count), size + count), np.full(count, HELD))
    solver = CurvatureSolver(np.append(np.zeros(size), np.full(count, np.inf)))
    solver.use([*terms, held], np.zeros(size + count))
    unexplained = products[size:] - products[:size].T @ solver.solve(products)[:size]
    for number in range(count):
        if unexplained[number, number] > _LEAST_NOVELTY * products[size + number, number]:
            unexplained -= np.outer(unexplained[number], unexplained[number] / unexplained[number, number])
            effects[number] = np.median(np.abs(features[features[:, number] != 0, number]))
    return effects
