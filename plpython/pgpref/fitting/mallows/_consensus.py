# mypy: allow-untyped-decorators, no-warn-return-any
"""Searches for the centre and the dispersion of a Mallows model.

margins[a, b] is the weight of voters who put a above b, less that of those who put b above a.
"""

import cython
from cython.cimports.libc.math import exp

from pgpref import limits


def best_by_subsets(
    margins: cython.double[:, ::1],
    tolerance: cython.double,
    best: cython.double[::1],
    halves: cython.double[:, ::1],
    orders: cython.int[:, ::1],
) -> None:
    """The two extreme orders among those with the greatest sum of margins, in 2^n x n steps.

    best[s] is the value of the set s when it is ordered alone. The sum of an item's margins over a set is
    read from `halves`, which has a row for each value of the set's low bits, then one for each of its high.
    """
    size: cython.int = margins.shape[0]
    low_bits: cython.int = size // 2
    low_sets: cython.Py_ssize_t = 1 << low_bits
    item: cython.int
    side: cython.int
    for subset in range(halves.shape[0]):
        members: cython.Py_ssize_t = subset if subset < low_sets else (subset - low_sets) << low_bits
        for item in range(size):
            halves[subset, item] = 0
            for bit in range(size):
                if members >> bit & 1:
                    halves[subset, item] += margins[item, bit]

    value: cython.double
    best[0] = 0
    for subset in range(1, best.shape[0]):
        if subset & 0xFFFF == 0:
            limits.checkpoint()
        low, high = subset & (low_sets - 1), low_sets + (subset >> low_bits)
        # Items outside the set read a cell that is not filled yet, which holds minus infinity.
        top: cython.double = best[subset]
        for item in range(size):
            value = best[subset & ~(1 << item)] + halves[low, item] + halves[high, item]
            top = value if value > top else top
        best[subset] = top

    for side in range(2):
        subset = best.shape[0] - 1
        for place in range(size):
            low, high = subset & (low_sets - 1), low_sets + (subset >> low_bits)
            for bit in range(size):
                item = size - 1 - bit if side else bit
                if subset >> item & 1:
                    value = best[subset & ~(1 << item)] + halves[low, item] + halves[high, item]
                    if value >= best[subset] - tolerance:
                        break
            orders[side, place] = item
            subset &= ~(1 << item)


@cython.cfunc
@cython.exceptval(check=False)
def _move(order: cython.int[::1], source: cython.Py_ssize_t, target: cython.Py_ssize_t) -> cython.void:
    item: cython.int = order[source]
    step: cython.int = 1 if target > source else -1
    while source != target:
        order[source] = order[source + step]
        source += step
    order[target] = item


def agreement(margins: cython.double[:, ::1], order: cython.int[::1]) -> float:
    total: cython.double = 0
    for place in range(order.shape[0]):
        for other in range(place + 1, order.shape[0]):
            total += margins[order[place], order[other]]
    return total


def improve_by_moves(
    margins: cython.double[:, ::1], order: cython.int[::1], tolerance: cython.double, loose: cython.uchar[::1]
) -> None:
    """Move single items until no move gains. Then loose[item] says whether another place is just as good."""
    size: cython.Py_ssize_t = order.shape[0]
    side: cython.int
    moved: cython.bint = True
    while moved:
        moved = False
        for source in range(size):
            if source % 256 == 255:
                limits.checkpoint()
            item: cython.int = order[source]
            best: cython.double = -1e308
            target: cython.Py_ssize_t = source
            for side in range(2):
                step: cython.int = 2 * side - 1
                gain: cython.double = 0
                place: cython.Py_ssize_t = source + step
                while 0 <= place < size:
                    gain -= step * margins[item, order[place]]
                    if gain > best:
                        best, target = gain, place
                    place += step
            loose[item] = best >= -tolerance
            if best > tolerance:
                _move(order, source, target)
                moved = True


def cut_points(margins: cython.double[:, ::1], order: cython.int[::1], tolerance: cython.double) -> list[int]:
    """The places in an order across which no majority points backwards, with both of its ends."""
    cuts = [0]
    reach: cython.Py_ssize_t = 0
    for place in range(order.shape[0]):
        if place % 256 == 255:
            limits.checkpoint()
        for other in range(max(reach, place) + 1, order.shape[0]):
            if margins[order[place], order[other]] < -tolerance:
                reach = other
        if reach <= place:
            cuts.append(place + 1)
    return cuts


@cython.cclass
class GapSearch:
    """Swaps neighbours in a centre to raise a sum over pairs, each weighed by its gap in the centre.

    With h = size + (position of b) - (position of a), the pair adds totals[a, b] * even[h] +
    margins[a, b] * odd[h]. Each swap also gains theta times the margin in `direct`, unless that is empty.
    """

    totals: cython.double[:, ::1]
    margins: cython.double[:, ::1]
    direct: cython.double[:, ::1]
    even: cython.double[::1]
    odd: cython.double[::1]
    order: cython.int[::1]
    theta: cython.double

    def __init__(
        self, totals: cython.double[:, ::1], margins: cython.double[:, ::1], direct: cython.double[:, ::1]
    ) -> None:
        self.totals, self.margins, self.direct = totals, margins, direct

    @cython.cfunc
    @cython.exceptval(check=False)
    def _swap(self, place: cython.Py_ssize_t) -> cython.double:
        size: cython.Py_ssize_t = self.order.shape[0]
        first: cython.int = self.order[place]
        second: cython.int = self.order[place + 1]
        gain: cython.double = -self.theta * self.margins[first, second]
        if self.direct.shape[0]:
            gain -= self.theta * self.direct[first, second]
        for other in range(size):
            if other != place and other != place + 1:
                item: cython.int = self.order[other]
                gap: cython.Py_ssize_t = size + other - place
                gain += (self.totals[first, item] - self.totals[second, item]) * (
                    self.even[gap - 1] - self.even[gap]
                ) + (self.margins[first, item] - self.margins[second, item]) * (
                    self.odd[gap - 1] - self.odd[gap]
                )
        self.order[place], self.order[place + 1] = second, first
        return gain

    def sweep(
        self,
        order: cython.int[::1],
        theta: cython.double,
        even: cython.double[::1],
        odd: cython.double[::1],
        patience: cython.int,
        tolerance: cython.double,
        loose: cython.uchar[::1],
    ) -> float:
        """Walk each item both ways until `patience` steps bring nothing, and leave it at its best place."""
        self.order, self.theta, self.even, self.odd = order, theta, even, odd
        size: cython.Py_ssize_t = order.shape[0]
        step: cython.int
        total: cython.double = 0
        for source in range(size):
            limits.checkpoint()
            best: cython.double = -1e308
            target: cython.Py_ssize_t = source
            for step in range(-1, 2, 2):
                gain: cython.double = 0
                place: cython.Py_ssize_t = source
                idle: cython.int = 0
                while 0 <= place + step < size and idle < patience:
                    gain += self._swap(min(place, place + step))
                    place += step
                    idle += 1
                    if gain > best:
                        best, target, idle = gain, place, 0
                    if place % 256 == 255:
                        limits.checkpoint()
                _move(order, place, source)
            loose[order[source]] = best >= -tolerance
            if best > tolerance:
                _move(order, source, target)
                total += best
        return total


def solve_theta(distance: cython.double, slots: cython.double[::1], highest: cython.double) -> float:
    """The theta at which `distance` is the sum over j of slots[j] times the mean of a step with j + 1 slots.

    That sum falls as theta grows, so bisection finds it, or else the nearer of 0 and `highest`.
    """
    low: cython.double = 0
    high: cython.double = highest
    theta: cython.double = 0
    for _ in range(64):
        phi: cython.double = exp(-theta)
        power: cython.double = 1
        mass: cython.double = 0
        moment: cython.double = 0
        expected: cython.double = 0
        for j in range(slots.shape[0]):
            mass += power
            moment += j * power
            power = power * phi if power > 1e-290 else 0
            expected += slots[j] * moment / mass
        if theta == 0 and expected <= distance * (1 + 1e-12):
            return 0.0
        if expected > distance:
            low = theta
        else:
            high = theta
        theta = (low + high) / 2
    return high
