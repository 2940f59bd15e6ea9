"""The variance of the gradient at the fit: the filling of the sandwich, with weights and clusters.

The observed scatter of the observations' slopes allows for draws, and for a model that does not quite fit.
Where few observations or few clusters understate it, the model's own variance makes up the difference.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pgpref.fitting._design import Design
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings.matrices import Numbers, Squares
from pgpref.fitting.ratings.sample import Likelihood

ENOUGH_CLUSTERS = 5
# The curvature at which an item's own results and the model count alike: that of about a hundred games.
_TRUSTED_CURVATURE = 20.0


class Scatter(NamedTuple):
    """`degrees` of freedom are the typical item's, if few. `unjudged` subjects have too few clusters."""

    terms: list[Squares]
    degrees: float | None = None
    unjudged: Numbers = np.empty(0, np.int64)


def widening(degrees: Floats | float, level: float = 0.95) -> Floats:
    """How much further Student's interval reaches than the normal one."""
    from scipy.special import stdtrit

    ratio: Floats = stdtrit(degrees, (1 - level) / 2) / NormalDist().inv_cdf((1 - level) / 2)
    return ratio


def scatter(
    likelihood: Likelihood,
    point: Floats,
    curvature: list[Squares],
    units: Floats,
    subjects: Numbers,
    per_subject: float,
    inverse: Floats | None,
) -> Scatter:
    """`units` are the subjects' typical sizes. `inverse` is that of the posterior's curvature, if at hand.

    A *subject* is an item or a feature, of which the data have measured `per_subject` variables.
    """
    counts, weights, clusters, *_ = likelihood.sample
    slopes, dispersion = likelihood.evaluate(point).slopes, likelihood.dispersion(point)
    observed = Squares(slopes.rows, counts * (weights * slopes.weights) ** 2, slopes.pool)
    if not dispersion:
        return Scatter([observed])
    squared = curvature if (weights == 1).all() else likelihood.curvature(point, counts * weights**2)
    by_model = [term.scaled(dispersion) for term in squared]

    def by_subject(*terms: Squares) -> Floats:
        return matrices.sums_by(subjects, matrices.diagonal(terms))

    expected = by_subject(*by_model).clip(1e-300)
    evidence = dispersion * by_subject(*curvature) ** 2 / expected / per_subject / units**2
    floors = expected * _TRUSTED_CURVATURE / (_TRUSTED_CURVATURE + evidence)
    found = Scatter([observed])
    if clusters is not None:
        spread = _Spread(slopes, counts, weights, clusters, subjects)
        # Clusters never make a fit more certain. Where they are too few, each counts as about one game.
        floors = np.maximum(floors, by_subject(observed)) * spread.worst_case()
        factors = slopes.greatest(spread.corrections()[subjects]) * counts * weights * slopes.weights
        totals = matrices.summing(clusters, factors, clusters.max() + 1).of(slopes.rows)
        found = Scatter(
            [Squares(totals, np.ones(totals.height), slopes.pool)], spread.degrees(), spread.unjudged()
        )
    shortfalls = ((floors - by_subject(*found.terms)) / expected)[subjects]
    for term in by_model:
        shares = term.greatest(shortfalls)
        if inverse is not None and term.pool is None:
            # A result that alone decides some difference, such as the gap of two leagues, is fitted exactly.
            shares = np.maximum(shares, 1 - 1 / (1 + term.rows.variances(inverse).clip(0) / 2))
        if term.rows is found.terms[0].rows:
            found.terms[0] = term._replace(weights=found.terms[0].weights + shares * term.weights)
        elif shares.any():
            found.terms.append(term.scaled(shares))
    return found


class _Spread:
    """How each subject's observations are spread over the clusters."""

    def __init__(
        self, slopes: Squares, counts: Floats, weights: Floats, clusters: Numbers, subjects: Numbers
    ) -> None:
        rows, size = slopes.rows, subjects.max() + 1
        labels = subjects if slopes.pool is None else np.append(subjects, size)
        seen = Design(rows.starts, labels[rows.columns], np.ones(len(rows.columns)), size + 1)
        cells = matrices.summing(clusters, counts * weights, clusters.max() + 1).of(seen)
        self._masses, squares, cubes = (
            np.bincount(cells.columns, cells.values**k, size + 1)[:size] for k in (1, 2, 3)
        )
        # If clusters differ in size, the large ones set both the variance and the doubt of it.
        self._clusters: Floats = np.divide(self._masses * squares, cubes, np.ones(size), where=cubes > 0)
        alone = seen.sum_of_rows(counts * weights**2)[:size]
        self._sizes: Floats = np.divide(squares, alone, np.ones(size), where=alone > 0).clip(1)

    def _degrees(self) -> Floats:
        return np.maximum(self._clusters, ENOUGH_CLUSTERS) - 1

    def corrections(self) -> Floats:
        """For the fit's pull towards each cluster, and to give a normal interval the reach of Student's.

        Clusters of one observation need neither.
        """
        degrees = self._degrees()
        variances = (degrees + 1) / degrees * widening(degrees) ** 2
        return np.sqrt(1 + (variances - 1) * (1 - 1 / self._sizes))

    def worst_case(self) -> Floats:
        shortage: Floats = ((ENOUGH_CLUSTERS - self._clusters) / (ENOUGH_CLUSTERS - 1)).clip(0, 1)
        return 1 + (self._sizes - 1) * shortage

    def degrees(self) -> float | None:
        typical = self._masses.sum() / (self._masses @ ((1 - 1 / self._sizes) / self._degrees()) + 1e-300)
        return float(typical) if typical < 1000 else None

    def unjudged(self) -> Numbers:
        return np.flatnonzero(self.worst_case() > 1.5)
