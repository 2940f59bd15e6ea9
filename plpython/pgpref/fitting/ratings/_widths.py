# mypy: allow-untyped-decorators, no-warn-return-any
"""Estimating the widths of the prior from the data (empirical Bayes), alongside Newton's method."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import exp, fabs, log

from pgpref.fitting.ratings.prior import DRIFT, MAIN_LEAGUE, WEAK_SD

_MAX_EXACTLY_TRACED = 600
_PROBES = 12
# Added to a sum of squares, so that no data can show that ratings are all the same, or never move.
_LEAST_SQUARES = cython.declare(cython.double, 0.2)
# The largest leagues begin to lend their width at this many measured ratings.
_ENOUGH_MEASURED = cython.declare(cython.double, 8)
_FEW_MEASURED = cython.declare(cython.double, 6)  # smaller leagues borrow it, until they have twice this
# A lent width counts as this many ratings where the unmeasured share is at least _LUCKY, and else as fewer.
_BORROWED = cython.declare(cython.double, 16)
_LUCKY = cython.declare(cython.double, 0.4)
# Items that meet only each other are more alike than all items are, but a level league is no guide to others.
_SHARE_LENT = cython.declare(cython.double, 0.5)
_LEAST_LENT = cython.declare(cython.double, 1)
# The skew is found once this share of a league's ratings is not measured. It is negligible below that.
_LEAST_UNMEASURED = cython.declare(cython.double, 0.02)
# With no bound, results without an upset, as in a cup, would ask for an endless width.
_MOST_SKEW = cython.declare(cython.double, 0.35)
# bench/coverage.py sets the next four. The first three stand for the next term of Laplace's method: over a
# blurred rating's range, results say less than at its mode. Where that blur outweighs what the results say
# of the width, as in a large Swiss tournament, it leans towards a usual one.
_BLUR = cython.declare(cython.double, 0.3)
_LEAN = cython.declare(cython.double, 0.15)
_USUAL_VARIANCE = cython.declare(cython.double, 1.5**2)
_SKEW_OF_STEPS = cython.declare(cython.double, 1.05)  # the factor on the squares of a drift
# Where results say little of a width, it can be 20 times as far from its fixed point as from its estimate.
_LAST_MISS = cython.declare(cython.double, 3e-3)
_LAST_MOVE = cython.declare(cython.double, 0.05)
_PATIENCE = cython.declare(cython.int, 40)
_DRIFT = cython.declare(cython.Py_ssize_t, DRIFT)
_MAIN = cython.declare(cython.Py_ssize_t, MAIN_LEAGUE)
_WEAK_VARIANCE = cython.declare(cython.double, WEAK_SD**2)

Deviations = cython.struct(
    size=cython.double,
    is_open=cython.double,
    squares=cython.double,
    flattening=cython.double,
    least_precision=cython.double,
    last_miss=cython.double,
    last_move=cython.double,
)


@cython.final
@cython.cclass
class Widths:
    """Moves the prior's open precisions to where they equal their own estimates.

    An estimate needs to know how many deviations of a group the data have `measured`, in effect. That is a
    trace of the inverse curvature, so the caller solves for the `probes`: all unit vectors, or a few of
    random signs.

    It also needs the ratings' means, which lie further out than their modes if the curvature falls on the way
    *outwards*, to where a wider prior would put them. That *skew* is another trace (Laplace's method). It
    depends on who meets whom, and is slight between equals, as in a Swiss tournament.

    Games with draws scatter less than the likelihood says, by the `dispersions`, which would read as a
    level field. So the precision that weighs against the likelihood is that factor times the true one.
    """

    probes = cython.declare(object, visibility="readonly")
    measured = cython.declare(object, visibility="readonly")
    doubts = cython.declare(object, visibility="readonly")
    are_settled = cython.declare(cython.bint, visibility="readonly")
    are_skewed = cython.declare(cython.bint, visibility="readonly")
    is_plain: cython.bint
    tolerance: cython.double
    lent_variance: cython.double
    trust: cython.double  # in the lent variance, from 0 to 1
    updates: cython.int
    start: cython.longlong[::1]
    column: cython.longlong[::1]
    value: cython.double[::1]
    precisions: cython.double[::1]
    dispersions: cython.double[::1]
    counts: cython.double[::1]
    variances: cython.double[::1]
    group_of: cython.longlong[::1]
    league_of: cython.longlong[::1]
    signs: cython.double[:, ::1]
    duals: cython.double[:, ::1]  # the prior's rows take these to the signs
    cells: cython.double[:, ::1]
    groups: cython.pointer[Deviations]

    def __init__(self, prior: Any) -> None:
        self.start, self.column, self.value = prior.rows.starts, prior.rows.columns, prior.rows.values
        self.group_of, self.precisions = prior.groups, prior.precisions
        self.counts = self.measured = prior.sizes.astype(float)
        self.variances = self.doubts = np.zeros(len(prior.sizes))
        self.is_plain, self.league_of = prior.is_plain, np.maximum(prior.groups, MAIN_LEAGUE)
        cells = np.zeros((len(prior.sizes), 7))
        cells[:, 0], cells[:, 1] = prior.sizes, prior.is_open
        self.cells = cells
        self.groups = cython.cast(cython.pointer[Deviations], cython.address(self.cells[0, 0]))
        self.are_settled, size = not prior.is_open.any(), len(prior.own)
        if self.are_settled or size <= _MAX_EXACTLY_TRACED:
            signs, self.tolerance = np.eye(size, 0 if self.are_settled else size), 3e-4
        else:
            signs, self.tolerance = (
                np.random.default_rng(0).choice([-1, 1], (size, _PROBES)) / _PROBES**0.5,
                3e-2,
            )
        self.signs, self.probes, self.duals = signs, np.zeros(signs.shape), signs / prior.own[:, None]
        probes: cython.double[:, ::1] = self.probes
        for j in range(self.signs.shape[0]):
            for k in range(self.signs.shape[1]):
                if self.signs[j, k]:
                    for entry in range(self.start[j], self.start[j + 1]):
                        probes[self.column[entry], k] += self.value[entry] * self.signs[j, k]
            if self.group_of[j] == _DRIFT:
                self.league_of[j] = self.league_of[j - 1]
                for k in range(self.signs.shape[1]):
                    self.duals[j, k] += self.duals[j - 1, k]

    def find_skew(self, losses: cython.double[:, :]) -> None:
        """`losses` is the curvature that is lost on the way outwards, times the solved probes."""
        for number in range(self.counts.shape[0]):
            self.groups[number].flattening = 0
        for j in range(losses.shape[0]):
            for k in range(losses.shape[1]):
                self.groups[self.league_of[j]].flattening += self.duals[j, k] * losses[j, k]

    @cython.cfunc
    def _true_precision(self, number: cython.Py_ssize_t) -> cython.double:
        return self.precisions[number] / self.dispersions[number]

    @cython.cfunc
    def _skew(self, number: cython.Py_ssize_t) -> cython.double:
        """The share by which a league's means lie further out than its modes."""
        pull: cython.double = self._true_precision(number) * self.groups[number].squares
        return min(max(self.groups[number].flattening / (2 * pull + 1e-300), 0.0), _MOST_SKEW)

    @cython.cfunc
    def _spreading(self, number: cython.Py_ssize_t) -> cython.double:
        """The factor on a league's squares that allows for its posterior not being normal."""
        precision: cython.double = self._true_precision(number)
        unmeasured: cython.double = max(1 - (self.counts[number] + 1) / self.groups[number].size, 0.0)
        blur: cython.double = unmeasured * min(unmeasured / precision, 1.0)
        leaning: cython.double = exp(_LEAN * blur * log(precision * _USUAL_VARIANCE))
        return (1 + self._skew(number)) ** 2 * (1 + _BLUR * blur) * leaning

    @cython.cfunc
    def _doubt(self, number: cython.Py_ssize_t) -> cython.double:
        """The mean square error of the log of a precision. The skew counts as an error of that."""
        group: cython.pointer[Deviations] = self.groups + number
        measured: cython.double = max(self.counts[number], 2.0)
        variance: cython.double = 2 / measured * min(max(group.size / measured, 1.0), 4.0)
        unmeasured: cython.double = max(1 - measured / group.size, 0.25)
        return variance + (self._skew(number) / unmeasured) ** 2

    @cython.cfunc
    def _estimate(self, number: cython.Py_ssize_t) -> cython.double:
        """The measured deviations, less two, over their sum of squares (Morris, 1983), or a weak prior."""
        measured, squares = self.counts[number], self.groups[number].squares
        if number == _DRIFT:
            squares *= _SKEW_OF_STEPS
            return max((measured - 1) / (squares + _LEAST_SQUARES), 1 / (squares + 1))
        weakest: cython.double = 1 / (squares + _WEAK_VARIANCE)
        squares *= self._spreading(number)
        own: cython.double = max((measured - 2) / (squares + _LEAST_SQUARES), weakest)
        # A few lucky results must not make a handful of strays look more widely spread than the main league.
        share: cython.double = self.trust * min(2 - measured / _FEW_MEASURED, 1.0)
        if share > 0 and self.groups[number].size < self.groups[_MAIN].size:
            unmeasured: cython.double = 1 - measured / max(self.groups[number].size - 1, 1.0)
            borrowed: cython.double = 1 + (_BORROWED - 1) * min((unmeasured / _LUCKY) ** 2, 1.0)
            lent: cython.double = max(self.lent_variance, _LEAST_LENT * self.dispersions[number])
            pooled: cython.double = (measured + borrowed) / (squares + borrowed * lent)
            self.counts[number] += share * borrowed / 2  # for the doubt, as the lent width is a guess
            return exp((1 - share) * log(own) + share * log(pooled))
        return own

    @cython.cfunc
    def _find_loan(self) -> cython.int:
        total: cython.double = 0
        variances: cython.double = 0
        for number in range(_MAIN, self.counts.shape[0]):
            excess: cython.double = self.counts[number] - _ENOUGH_MEASURED
            if excess > 0 and self.groups[number].size == self.groups[_MAIN].size:
                total += excess
                variances += excess / self._true_precision(number)
        self.trust = min(total / _ENOUGH_MEASURED, 1.0)
        self.lent_variance = _SHARE_LENT * variances / (total + 1e-300)
        return 0

    @cython.cfunc
    def _measure(self, point: cython.double[::1], solved: cython.double[:, :]) -> cython.int:
        for number in range(self.counts.shape[0]):
            self.counts[number], self.groups[number].squares = self.groups[number].size, 0
        for j in range(point.shape[0]):
            variance: cython.double = 0
            for k in range(self.signs.shape[1]):
                if self.signs[j, k]:
                    for entry in range(self.start[j], self.start[j + 1]):
                        variance += self.signs[j, k] * self.value[entry] * solved[self.column[entry], k]
            deviation: cython.double = 0
            for entry in range(self.start[j], self.start[j + 1]):
                deviation += self.value[entry] * point[self.column[entry]]
            self.counts[self.group_of[j]] -= self.precisions[self.group_of[j]] * variance
            self.groups[self.group_of[j]].squares += deviation * deviation
        return 0

    def update(
        self,
        point: cython.double[::1],
        solved_probes: cython.double[:, :],
        is_near: cython.bint,
        dispersions: cython.double[::1],
    ) -> None:
        """One step in the logs of the precisions. Near the top it is by the secant method."""
        self.dispersions = dispersions
        self._measure(point, solved_probes)
        self._find_loan()
        self.are_settled, self.updates = is_near, self.updates + 1
        for number in range(self.counts.shape[0]):
            group: cython.pointer[Deviations] = self.groups + number
            if not group.is_open:
                continue
            if number >= _MAIN and self.counts[number] < (1 - _LEAST_UNMEASURED) * group.size - 1:
                self.are_skewed = self.is_plain
            wanted: cython.double = max(dispersions[number] * self._estimate(number), group.least_precision)
            miss: cython.double = log(wanted / self.precisions[number])
            gain: cython.double = 1
            if is_near and group.last_move * (group.last_miss - miss) > 0:
                gain = min(max(group.last_move / (group.last_miss - miss), 0.1), 20.0)
            if self.updates > _PATIENCE:  # the point and the widths are chasing each other
                gain = 0.8 ** (self.updates - _PATIENCE)
            move: cython.double = min(max(gain * miss, -2.0), 2.0)
            self.variances[number] = self._doubt(number)
            self.precisions[number] *= exp(move)
            self.are_settled &= fabs(move) < self.tolerance
            if number >= _MAIN and self.are_skewed and self.updates <= _PATIENCE:
                # After a long move the point lags behind, and a miss can be small by chance.
                self.are_settled &= fabs(miss) < _LAST_MISS and fabs(group.last_move) < _LAST_MOVE
            group.last_miss, group.last_move = miss, move * is_near

    def follow(self, point: cython.double[::1], outwards: cython.double[:]) -> Any:
        """About where the last step of the leagues' precisions has moved the summit."""
        moved = np.empty(point.shape[0])
        cells: cython.double[::1] = moved
        for j in range(point.shape[0]):
            cells[j] = point[j] - self.groups[self.league_of[j]].last_move * outwards[j]
        return moved

    def narrow(self) -> None:
        """Halve the leagues' widths, and never let them grow again."""
        self.are_settled = False
        for number in range(_MAIN, self.counts.shape[0]):
            self.precisions[number] *= 4
            self.groups[number].least_precision = self.precisions[number]
