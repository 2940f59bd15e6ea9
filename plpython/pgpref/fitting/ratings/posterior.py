"""Newton's method for the most probable point under a likelihood and a prior, and for the prior's widths."""

from typing import NamedTuple

import numpy as np

from pgpref import limits
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings._solving import lengths
from pgpref.fitting.ratings._widths import Widths
from pgpref.fitting.ratings.ascent import MAX_LOG, Summit
from pgpref.fitting.ratings.matrices import Squares
from pgpref.fitting.ratings.prior import DRIFT, MAIN_LEAGUE, Prior
from pgpref.fitting.ratings.sample import Likelihood
from pgpref.fitting.ratings.solver import CurvatureSolver
from pgpref.fitting.reports import Progress

MAX_STEPS = 300
_FIRST_REACH = 4.0  # a step may move a rating this far, or double the farthest
_LAST_STEP = 1e-5  # which leaves an error of about its square
_SAME_CURVATURE = 1e-3  # a shorter step changes it too little to find it again
_NEAR = 0.5  # after a shorter step, the widths move by secants and the point follows them
_NUDGE = 1e-4


class NoSummit(Exception):
    """The climb runs off in this `direction`, as far as a model's worths can be stored or further."""

    def __init__(self, direction: Floats, is_finite: bool) -> None:
        self.direction, self.is_finite = direction, is_finite


class Posterior(NamedTuple):
    """`measured` is how many deviations of each of the prior's groups the data have measured, in effect.

    `doubts` are the mean square errors of the logs of the groups' precisions.
    """

    summit: Summit
    measured: Floats = np.zeros(0)
    doubts: Floats = np.zeros(0)
    is_narrowed: bool = False  # below its estimated width, so that the ratings can be stored
    dispersions: Floats = np.zeros(0)  # the groups' precisions over the true ones


def climb(
    likelihood: Likelihood,
    prior: Prior,
    solver: CurvatureSolver,
    start: Summit,
    progress: Progress,
    steps: int = MAX_STEPS,
) -> Posterior:
    """The prior is left with its estimated precisions."""
    masses, is_flat = likelihood.sample.masses(), prior.precisions[MAIN_LEAGUE] == 0
    is_rating, is_first = 1.0 * (prior.groups >= DRIFT), 1.0 * (prior.groups >= MAIN_LEAGUE)
    widths, point, last_size, is_narrowed = Widths(prior), start.point, np.inf, False
    block = np.hstack([np.zeros((len(point), 2)), widths.probes])  # solved: the step, the way outwards
    (logs, slopes), deviations = likelihood.evaluate(point), prior.rows.times(point)
    fit, size = float(masses @ logs), np.inf
    drawn = np.empty(0) if widths.are_settled else likelihood.drawn_variances()
    dispersions = np.ones(len(prior.sizes))
    for done in range(start.iterations + 1, start.iterations + steps + 1):
        penalty = prior.penalty()
        pulls = penalty.weights * deviations
        value = fit - float(pulls @ deviations) / 2
        progress(f"iteration {done}, log-likelihood {value:.10g}")
        block[:, 0] = slope = slopes.scaled(masses).total() - prior.rows.sum_of_rows(pulls)
        if not widths.are_settled or size > _SAME_CURVATURE:
            curvature = likelihood.curvature(point, masses)
            solver.use([*curvature, penalty], prior.links())
        if widths.are_settled:
            solved = solver.solve(slope[:, None], 1e-5)
        else:
            block[:, 1] = prior.rows.sum_of_rows(pulls * is_first)
            solved = solver.solve(block, 1e-3)
            if widths.are_skewed:
                further = likelihood.curvature(point + _NUDGE * solved[:, 1], masses)
                widths.find_skew(_difference_times(curvature, further, solved[:, 2:] / _NUDGE))
        step = prior.centred(solved[:, 0])
        size, reach, farthest = lengths(step, point, is_rating)
        if farthest > MAX_LOG and not prior.has_open_league():
            raise NoSummit(point, True)
        if farthest > MAX_LOG:
            widths.narrow()
            step, value, size, is_narrowed = -point / 2, -np.inf, np.inf, True
        is_stalled = 1e-3 > size > last_size / 2  # by rounding
        if widths.are_settled and (size < _LAST_STEP or is_stalled):
            summit = Summit(point + step, value, done, True)
            return Posterior(summit, widths.measured, widths.doubts, is_narrowed, dispersions)
        if is_flat and reach > 0.3 and slope @ step < 1e-7 * masses.min():
            raise NoSummit(step, False)
        if reach > max(_FIRST_REACH, farthest):
            step *= max(_FIRST_REACH, farthest) / reach
        for _ in range(60):
            limits.checkpoint()
            moved = point + step
            (logs, slopes), deviations = likelihood.evaluate(moved), prior.rows.times(moved)
            fit = float(masses @ logs)
            if fit - float(penalty.weights * deviations @ deviations) / 2 >= value - 1e-13 * abs(value):
                break
            step /= 2
        point, last_size = moved, size if widths.are_settled else np.inf
        if not widths.are_settled and size < np.inf:
            if len(drawn):
                dispersions = prior.dispersions(matrices.diagonal(likelihood.curvature(point, masses)), drawn)
            widths.update(point, solved[:, 2:], size < _NEAR, dispersions)
            if size < _NEAR:
                point = widths.follow(point, solved[:, 1])
                (logs, slopes), deviations = likelihood.evaluate(point), prior.rows.times(point)
                fit = float(masses @ logs)
    if is_flat:
        raise NoSummit(step, False)
    summit = Summit(point, value, done, False)
    return Posterior(summit, widths.measured, widths.doubts, is_narrowed, dispersions)


def _difference_times(first: list[Squares], second: list[Squares], block: Floats) -> Floats:
    terms = [*first, *(term.scaled(-1) for term in second)]
    return matrices.dense(terms) @ block if block.shape[1] == len(block) else matrices.times(terms, block)
