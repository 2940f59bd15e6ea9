"""The log-likelihood of ballots under one Mallows model, in three forms.

The model is a centre and theta = -ln(phi). [n] stands for 1 + phi + ... + phi^(n - 1).
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from pgpref import limits
from pgpref.fitting._ballot_rows import MAX_REACH, BallotScanner, to_margins
from pgpref.fitting._extensions import Lattices
from pgpref.fitting.mallows import _consensus
from pgpref.fitting.mallows.kemeny import Order
from pgpref.fitting.profile import BallotRows, Floats, Ints, square_of_zeros
from pgpref.models.laws._insertion import upsets

# Beyond this, phi is lost in rounding next to 1.
MAX_THETA = 40.0

ThetaCurve = Callable[[float], float]


def positions(order: Order) -> Ints:
    return np.argsort(order).astype(np.int32)


def _masses(theta: float, size: int) -> Floats:
    """[1] to [size]."""
    return np.cumsum(np.exp(-theta * np.arange(size)))


def _margins(scanner: BallotScanner, weights: Floats, size: int, rest_is_last: bool) -> tuple[Floats, Floats]:
    limits.require_memory((8 if rest_is_last else 32) * size**2, f"the pairwise counts of {size:,} items")
    wins, named = square_of_zeros(size), np.zeros(size)
    scanner.count_wins(weights, wins, named)
    totals = square_of_zeros(0 if rest_is_last else size)
    # Being named counts as a win over everything; between two named items these wins cancel.
    to_margins(wins, named * rest_is_last, totals)
    return wins, totals


class Covering:
    """Ballots that put every item in a tier: phi^distance times the tiers' [size]!, over [items]!."""

    def __init__(self, rows: BallotRows, size: int, components: int) -> None:
        self._scanner, self._size = rows.scanner(), size
        self._distances = lru_cache(2 * components)(partial(_distances, self._scanner, len(rows.voters)))
        # A tie of n items has `below` n, ..., 2, 1, which are just the factors of [n]!.
        ties = np.flatnonzero(rows.below > 1)
        self._tie_rows = np.searchsorted(rows.starts, ties, side="right") - 1
        self._tie_factors = rows.below[ties] - 1
        self._unranked = size - np.diff(rows.starts)

    def logs(self, order: Order, theta: float) -> Floats:
        factors = np.log(_masses(theta, self._size))
        steps_made = np.append(np.cumsum(factors[::-1])[::-1], 0)
        logs: Floats = -theta * self._distances(order) - steps_made[self._unranked]
        if len(self._tie_rows):
            logs += np.bincount(self._tie_rows, factors[self._tie_factors], len(logs))
        return logs

    def _statistics(self, order: Order, weights: Floats) -> tuple[float, Floats]:
        """The log-likelihood is -theta times the first, less the second's sum against ln [1], ln [2]..."""
        slots = np.cumsum(np.bincount(self._unranked, weights, self._size + 1)[:-1], dtype=float)
        slots -= np.bincount(self._tie_factors, weights[self._tie_rows], self._size)
        return float(weights @ self._distances(order)), slots

    def curve(self, order: Order, weights: Floats) -> ThetaCurve:
        distance, slots = self._statistics(order, weights)
        return lambda theta: -theta * distance - float(slots @ np.log(_masses(theta, self._size)))

    def best_theta(self, order: Order, weights: Floats) -> float:
        distance, slots = self._statistics(order, weights)
        # This is what rounding leaves of ballots that are all one tie.
        slots[np.abs(slots) < 1e-13 * weights.sum()] = 0
        return _consensus.solve_theta(distance, slots, MAX_THETA)

    def margins(self, weights: Floats) -> Floats:
        return _margins(self._scanner, weights, self._size, True)[0]

    def best_move(self, order: Order, theta: float, parts: Floats, voters: Floats) -> Order:
        """The centre after the move of one item that gains most for a mixture in which it has these parts."""
        reach = min(self._size - 1, MAX_REACH)
        gains, scratch = np.zeros((self._size, 2 * reach + 1)), np.empty(self._size, np.int32)
        gains[:, reach] = 1e-9 * voters.sum()
        self._scanner.move_gains(positions(order), theta, parts, voters, scratch, gains)
        place, column = divmod(int(gains.argmax()), 2 * reach + 1)
        moved = list(order)
        moved.insert(place + column - reach, moved.pop(place))
        return tuple(moved)


def _distances(scanner: BallotScanner, count: int, order: Order) -> Floats:
    distances = np.empty(count)
    scanner.distances(positions(order), distances)
    return distances


class ByPairs:
    """Partial ballots, with every pair that they order taken as a ballot of its own.

    The chance of a pair depends only on its gap in the centre. This is a composite likelihood, and the true
    one where a ballot holds one pair.
    """

    def __init__(self, rows: BallotRows, size: int) -> None:
        self._scanner, self._size, self._count = rows.scanner(), size, len(rows.voters)

    def by_gap(self, theta: float) -> Floats:
        """Entry size + h is the log of the chance that an item is above the one h places after it."""
        scaled = upsets(self._size + 1, math.exp(-theta), True)[1:]
        against = np.log(scaled) - theta * np.arange(1, self._size + 1)
        return np.concatenate([against[::-1], [0], np.log1p(-np.exp(against))])

    def logs(self, order: Order, theta: float) -> Floats:
        logs = np.empty(self._count)
        self._scanner.sum_by_gap(positions(order), self.by_gap(theta), logs)
        return logs

    def curve(self, order: Order, weights: Floats) -> ThetaCurve:
        counts = np.zeros(2 * self._size + 1)
        self._scanner.count_gaps(positions(order), weights, counts)
        return lambda theta: float(counts @ self.by_gap(theta))

    def margins_and_totals(self, weights: Floats) -> tuple[Floats, Floats]:
        return _margins(self._scanner, weights, self._size, False)


class Summed:
    """Partial ballots, exactly: the sum over all rankings that agree with each."""

    def __init__(self, lattices: Lattices, count: int, components: int) -> None:
        self._lattices = lattices
        self.logs = lru_cache(4 * components)(partial(_summed_logs, lattices, count))

    def curve(self, order: Order, weights: Floats) -> ThetaCurve:
        return lambda theta: float(weights @ self.logs(order, theta))

    def after_swap(self, logs: Floats, order: Order, theta: float, a: int, b: int) -> Floats:
        """`logs` once the neighbours a and b have swapped, which leaves ballots that name neither alone."""
        changed = logs.copy()
        self._lattices.mallows(positions(order), theta, a, b, changed)
        return changed


def _summed_logs(lattices: Lattices, count: int, order: Order, theta: float) -> Floats:
    logs = np.empty(count)
    lattices.mallows(positions(order), theta, -1, -1, logs)
    return logs
