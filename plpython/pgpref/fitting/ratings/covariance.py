"""The covariance of a fit: the scatter of its gradient, between two inverses of its curvature (Huber, 1967).

The prior's own variance is part of the scatter, so this is the mean square error over all that the prior
allows.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pgpref import limits
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import matrices, stored
from pgpref.fitting.ratings.matrices import Numbers, Squares
from pgpref.fitting.ratings.posterior import Posterior
from pgpref.fitting.ratings.prior import DRIFT, WEAK, Prior
from pgpref.fitting.ratings.sample import Likelihood
from pgpref.fitting.ratings.scatter import scatter
from pgpref.fitting.ratings.solver import CurvatureSolver
from pgpref.models.samplers._sampler import Stream

MAX_EXACT = 2_100  # 2,000 items, and features
DRAWS = 400
_MAX_EXACT_CELLS = 10_000_000
_CELLS_AT_ONCE = 2_000_000


def is_exact(variables: int, wanted: int) -> bool:
    return wanted <= MAX_EXACT and variables * wanted <= _MAX_EXACT_CELLS


def require_memory(variables: int, wanted: int) -> None:
    size = (
        56 * variables * wanted if is_exact(variables, wanted) else 48 * wanted * DRAWS + 80 * _CELLS_AT_ONCE
    )
    limits.require_memory(size, f"the covariance of {wanted:,} ratings")


class Sandwich:
    """Of the `wanted` variables. Those that can shift together are measured from their mean."""

    def __init__(
        self,
        likelihood: Likelihood,
        prior: Prior,
        solver: CurvatureSolver,
        posterior: Posterior,
        subjects: Numbers,
        wanted: Numbers,
    ) -> None:
        point, sample, size = posterior.summit.point, likelihood.sample, len(prior.own)
        self._solver, self._wanted, self._size, self._stream = solver, wanted, size, Stream(0)
        shifts = prior.shifts[wanted]
        self._shifts, self._shift_count = np.where(shifts < 0, shifts.max() + 1, shifts), shifts.max() + 2
        self._mean_weights = (shifts >= 0) / np.bincount(self._shifts)[self._shifts]
        curvature = likelihood.curvature(point, sample.counts * sample.weights)
        solver.use([*curvature, prior.penalty()], prior.links())
        self._bread, inverse = None, None
        if is_exact(size, len(wanted)):
            chosen = np.zeros((size, len(wanted)))
            chosen[wanted] = (
                np.eye(len(wanted)) - np.equal.outer(self._shifts, self._shifts) * self._mean_weights
            )
            self._bread = solver.solve(chosen)
            if size == len(wanted):
                inverse = self._centred(self._bread)
        per_subject = 1 + (posterior.measured[DRIFT] if prior.is_open[DRIFT] else 0) / len(wanted)
        units = np.ones(subjects[-1] + 1)
        units[subjects[prior.groups == WEAK]] = prior.own[prior.groups == WEAK]
        self.scatter = scatter(likelihood, point, curvature, units, subjects, per_subject, inverse)
        # Draws have weakened an estimated prior, and the true ratings lie closer than it says.
        of_prior = prior.penalty().scaled(
            np.where(prior.groups > DRIFT, posterior.dispersions[prior.groups], 1)
        )
        self._terms = [*self.scatter.terms, of_prior]
        if prior.is_open.any():
            self._terms.append(_doubt_of_widths(prior, posterior))

    def _centred(self, lines: Floats) -> Floats:
        means = np.zeros((self._shift_count, lines.shape[1]))
        if self._shift_count == 2:
            means[0] = self._mean_weights @ lines
        else:
            np.add.at(means, self._shifts, self._mean_weights[:, None] * lines)
        centred: Floats = lines - means[self._shifts]
        return centred

    def open_direction(self) -> Floats | None:
        """Where there is no prior, a way to move the point that changes nothing, if there is one."""
        push = np.zeros((self._size, 1))
        push[self._wanted] = self._centred(np.sin(np.arange(1.0, len(self._wanted) + 1) ** 2)[:, None])
        moves = self._solver.solve(push * (self._solver.diagonal() > 0)[:, None])[:, 0]
        return moves if np.abs(moves * self._solver.diagonal()).max() > 1e11 else None

    def packed(self, added: list[Squares], units: Floats, order: Numbers) -> tuple[dict[str, Any], str]:
        """The stored form, in these units and this order, with more variance `added`, and its method."""
        kept = {"degrees": self.scatter.degrees} if self.scatter.degrees else {}
        if self._bread is None:
            factor = self._factor() + matrices.noise(added, DRAWS, self._stream) / np.sqrt(DRAWS)
            return kept | stored.packed((factor / units[:, None])[order]), f"estimated from {DRAWS} draws"
        matrix = self._matrix(self._bread) + matrices.dense(added)
        cells = stored.packed_matrix((matrix / units / units[:, None])[np.ix_(order, order)])
        return cells and kept | cells, "full"

    def _matrix(self, bread: Floats) -> Floats:
        if self._size == len(self._wanted):
            return matrices.product(bread.T, matrices.product(matrices.dense(self._terms), bread))
        return matrices.product(bread.T, matrices.times(self._terms, bread))

    def draws(self, count: int) -> Iterator[tuple[Floats, Floats]]:
        """Random gradients with the scatter's variance, and the errors that they would cause, in batches."""
        for first in range(0, count, step := max(_CELLS_AT_ONCE // self._size, 8)):
            gradients = matrices.noise(self._terms, min(step, count - first), self._stream)
            yield gradients, self._solver.solve(gradients, 1e-3)

    def _factor(self) -> Floats:
        """Columns whose products add up to an estimate of the covariance.

        Most of an item's error usually comes from its own results, and that part's variance is known exactly.
        """
        batches = [
            (noise[self._wanted], self._centred(errors[self._wanted])) for noise, errors in self.draws(DRAWS)
        ]
        gradients, errors = (np.hstack(each) / np.sqrt(DRAWS) for each in zip(*batches, strict=True))
        exact = matrices.diagonal(self._terms)[self._wanted]
        drawn, variances = (gradients**2).sum(axis=1).clip(1e-300), (errors**2).sum(axis=1).clip(1e-300)
        explained = (gradients * errors).sum(axis=1) ** 2 / drawn / variances
        factor: Floats = errors * np.sqrt(1 + explained * (exact / drawn - 1))[:, None]
        return factor


def _doubt_of_widths(prior: Prior, posterior: Posterior) -> Squares:
    """An estimated width is uncertain too, and another one would pull each rating by another amount."""
    pulls = prior.penalty().weights * prior.rows.times(posterior.summit.point)
    rows = matrices.summing(prior.groups, pulls, len(prior.sizes)).of(prior.rows)
    return Squares(rows, posterior.doubts)
