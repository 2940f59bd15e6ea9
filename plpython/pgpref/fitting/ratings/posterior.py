"""Newton's method for the most probable point under a likelihood and a prior, and for the prior's widths."""

from typing import NamedTuple

import numpy as np

from pgpref import limits
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings.ascent import MAX_LOG, Summit
from pgpref.fitting.ratings.prior import MAIN_LEAGUE, Prior
from pgpref.fitting.ratings.sample import Evaluation, Likelihood
from pgpref.fitting.ratings.solver import Solver
from pgpref.fitting.reports import Progress

MAX_STEPS = 300
_LAST_STEP = 1e-5  # which leaves an error of about its square
_MAX_EXACTLY_TRACED = 600
_PROBES = 12


class NoSummit(Exception):
    """The climb runs off in this `direction`, as far as a model's worths can be stored or further."""

    def __init__(self, direction: Floats, is_finite: bool) -> None:
        self.direction, self.is_finite = direction, is_finite


class Posterior(NamedTuple):
    """`measured` is how many deviations of each of the prior's groups the data have measured, in effect."""

    summit: Summit
    measured: Floats


class _Widths:
    """Moves the open precisions to where they equal their own estimates, by the secant method in logs."""

    def __init__(self, prior: Prior) -> None:
        self._prior, size = prior, len(prior.own)
        self.measured: Floats = prior.sizes.astype(float)
        self.floors = np.zeros(len(prior.precisions))
        self.are_settled, self._last = not prior.is_open.any(), (self.floors, self.floors)
        # The data's share in a deviation is a cell of an inverse. Of a large one, random signs give the sums.
        if self.are_settled or size <= _MAX_EXACTLY_TRACED:
            self._signs, self._tolerance = np.eye(size, 0 if self.are_settled else size), 1e-4
        else:
            signs = np.random.default_rng(0).choice([-1, 1], (size, _PROBES))
            self._signs, self._tolerance = signs / np.sqrt(_PROBES), 2e-2
        self._signs *= prior.is_open[prior.groups, None]
        self.probes = prior.own[:, None] * self._signs
        self.probes[:-1] += prior.previous[1:, None] * self._signs[1:]

    def update(self, point: Floats, solved_probes: Floats, is_near: bool) -> None:
        prior = self._prior
        variances = np.einsum("ij,ij->i", self._signs, solved_probes) * prior.own
        variances[1:] += np.einsum("ij,ij->i", self._signs[1:], solved_probes[:-1]) * prior.previous[1:]
        self.measured = prior.sizes - prior.precisions * np.bincount(
            prior.groups, variances, len(prior.sizes)
        )
        wanted = np.maximum(prior.estimated(prior.rows.times(point), self.measured), self.floors)
        misses = np.log(wanted / prior.precisions.clip(1e-300)) * prior.is_open
        last_misses, last_moves = self._last
        moves = misses
        if is_near:
            changes = last_misses - misses
            gains = np.divide(last_moves, changes, np.ones(len(moves)), where=last_moves * changes > 0)
            moves = misses * gains.clip(0.1, 10)
        self.are_settled = is_near and np.abs(moves).max() < self._tolerance
        if not self.are_settled:
            moves = moves.clip(-2, 2)
            prior.precisions = prior.precisions * np.exp(moves)
            self._last = misses, moves * is_near


def climb(
    likelihood: Likelihood,
    prior: Prior,
    solver: Solver,
    start: Summit,
    progress: Progress,
    steps: int = MAX_STEPS,
) -> Posterior:
    """The prior is left with its estimated precisions."""
    masses = likelihood.sample.counts * likelihood.sample.weights
    is_rating, is_flat = prior.groups >= MAIN_LEAGUE - 1, prior.precisions[MAIN_LEAGUE] == 0
    widths, point, last_size = _Widths(prior), start.point, np.inf
    here = likelihood.evaluate(point)

    def height(point: Floats, evaluation: Evaluation) -> float:
        return float(masses @ evaluation.logs - penalty.weights @ prior.rows.times(point) ** 2 / 2)

    for done in range(start.iterations + 1, start.iterations + steps + 1):
        penalty = prior.penalty()
        value = height(point, here)
        progress(f"iteration {done}, log-likelihood {value:.10g}")
        slope = here.slopes.scaled(masses).total() - penalty.scaled(prior.rows.times(point)).total()
        solver.use([*likelihood.curvature(point, masses), penalty], prior.links())
        block = slope[:, None] if widths.are_settled else np.column_stack([slope, widths.probes])
        solved = solver.solve(block, 1e-5 if widths.are_settled else 1e-3)
        step = prior.centred(solved[:, 0])
        # Ratings are sought to an absolute precision, and large coefficients to a relative one.
        size = float((np.abs(step) / np.where(is_rating, 1, 1 + np.abs(point))).max())
        is_stalled = 1e-3 > size > last_size / 2  # by rounding
        if widths.are_settled and (size < _LAST_STEP or is_stalled):
            return Posterior(Summit(point + step, value, done, True), widths.measured)
        gain, reach = float(slope @ step), float(np.abs(step[is_rating]).max())
        if is_flat and reach > 0.3 and gain < 1e-7 * masses.min():
            raise NoSummit(step, False)
        if reach > 4:
            step *= min(1, max(4, np.abs(point[is_rating]).max()) / reach)
        for _ in range(60):
            limits.checkpoint()
            there = likelihood.evaluate(moved := point + step)
            if height(moved, there) >= value - 1e-13 * abs(value):
                break
            step /= 2
        point, here, last_size = moved, there, size if widths.are_settled else np.inf
        if np.abs(point[is_rating]).max() > MAX_LOG:
            if not prior.is_open[MAIN_LEAGUE]:
                raise NoSummit(point, True)
            widths.floors[MAIN_LEAGUE:] = prior.precisions[MAIN_LEAGUE:] = 4 * prior.precisions[MAIN_LEAGUE:]
            here, widths.are_settled = likelihood.evaluate(point := point / 2), False
        elif not widths.are_settled:
            widths.update(point, solved[:, 1:], size < 0.5)
    if is_flat:
        raise NoSummit(step, False)
    return Posterior(Summit(point, value, done, False), widths.measured)
