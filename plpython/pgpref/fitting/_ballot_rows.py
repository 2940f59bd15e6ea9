# mypy: allow-untyped-decorators, no-warn-return-any
"""Passes over many ballots that are laid out as `fitting.profile.BallotRows` describes."""

import cython
from cython.cimports.libc.math import exp, log
from cython.cimports.pgpref._paced import Paced

from pgpref import limits

MAX_REACH = 12


@cython.final
@cython.cclass
class BallotScanner(Paced):  # type: ignore[misc]
    starts: cython.longlong[::1]
    members: cython.int[::1]
    below: cython.int[::1]
    pairwise: cython.uchar[::1]

    def __init__(
        self,
        starts: cython.longlong[::1],
        members: cython.int[::1],
        below: cython.int[::1],
        pairwise: cython.uchar[::1],
    ) -> None:
        self.starts, self.members, self.below, self.pairwise = starts, members, below, pairwise

    @cython.cfunc
    @cython.inline
    def _stop(self, row: cython.Py_ssize_t, entry: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """The end of the entries that `entry` beats. They begin `below[entry]` places after it."""
        self.spend(4 if self.pairwise[row] else 4 + self.starts[row + 1] - entry)
        if self.pairwise[row]:
            return entry + 1 + ((entry - self.starts[row]) % 2 == 0)
        return self.starts[row + 1]

    def distances(self, position: cython.int[::1], out: cython.double[::1]) -> None:
        """How many pairs each ballot orders against a centre, with unranked items taken as last."""
        entry: cython.Py_ssize_t
        other: cython.Py_ssize_t
        for row in range(out.shape[0]):
            # An item's position, less the ranked items before it, counts the unranked ones before it.
            ranked: cython.longlong = self.starts[row + 1] - self.starts[row]
            count: cython.longlong = -(ranked * (ranked - 1) // 2)
            for entry in range(self.starts[row], self.starts[row + 1]):
                here: cython.int = position[self.members[entry]]
                count += here
                for other in range(entry + self.below[entry], self._stop(row, entry)):
                    count += position[self.members[other]] < here
            out[row] = count

    def sum_by_gap(
        self, position: cython.int[::1], values: cython.double[::1], out: cython.double[::1]
    ) -> None:
        """Each ballot's sum of values[size + position of the worse - position of the better]."""
        entry: cython.Py_ssize_t
        other: cython.Py_ssize_t
        for row in range(out.shape[0]):
            total: cython.double = 0
            for entry in range(self.starts[row], self.starts[row + 1]):
                offset: cython.Py_ssize_t = position.shape[0] - position[self.members[entry]]
                for other in range(entry + self.below[entry], self._stop(row, entry)):
                    total += values[offset + position[self.members[other]]]
            out[row] = total

    def count_gaps(
        self, position: cython.int[::1], weights: cython.double[::1], out: cython.double[::1]
    ) -> None:
        """Add up the weight of the pairs at each gap, indexed as in `sum_by_gap`."""
        entry: cython.Py_ssize_t
        other: cython.Py_ssize_t
        for row in range(weights.shape[0]):
            for entry in range(self.starts[row], self.starts[row + 1]):
                offset: cython.Py_ssize_t = position.shape[0] - position[self.members[entry]]
                for other in range(entry + self.below[entry], self._stop(row, entry)):
                    out[offset + position[self.members[other]]] += weights[row]

    def count_wins(
        self, weights: cython.double[::1], wins: cython.double[:, ::1], named: cython.double[::1]
    ) -> None:
        """Add up the weight that puts each named item above each other, and that names each item."""
        entry: cython.Py_ssize_t
        other: cython.Py_ssize_t
        for row in range(weights.shape[0]):
            weight: cython.double = weights[row]
            if weight == 0:
                continue
            for entry in range(self.starts[row], self.starts[row + 1]):
                item: cython.int = self.members[entry]
                named[item] += weight
                for other in range(entry + self.below[entry], self._stop(row, entry)):
                    wins[item, self.members[other]] += weight

    def move_gains(
        self,
        position: cython.int[::1],
        theta: cython.double,
        parts: cython.double[::1],
        voters: cython.double[::1],
        tier: cython.int[::1],
        gains: cython.double[:, ::1],
    ) -> None:
        """Add to gains[p, reach + s] what a mixture's log-likelihood gains if item p of a centre moves by s.

        `parts` is that component's part in each ballot, unranked items are last, and `tier` is scratch.
        """
        size: cython.int = position.shape[0]
        reach: cython.int = gains.shape[1] // 2
        factor = cython.declare(cython.double[25])
        gain = cython.declare(cython.double[25])
        entry: cython.Py_ssize_t
        shift: cython.int
        for shift in range(2 * reach + 1):
            factor[shift] = exp(theta * (shift - reach))
        for row in range(voters.shape[0]):
            self.spend(size * reach)
            for shift in range(2 * reach + 1):
                gain[shift] = voters[row] * log(max(1 - parts[row], 0.0) + parts[row] * factor[shift])
            for place in range(size):
                tier[place] = size + 1
            for entry in range(self.starts[row], self.starts[row + 1]):
                tier[position[self.members[entry]]] = entry - self.starts[row] + self.below[entry]
            for place in range(size):
                mended: cython.int = reach
                for shift in range(1, min(reach, size - 1 - place) + 1):
                    mended += (tier[place] > tier[place + shift]) - (tier[place] < tier[place + shift])
                    gains[place, reach + shift] += gain[mended]
                mended = reach
                for shift in range(1, min(reach, place) + 1):
                    mended += (tier[place] < tier[place - shift]) - (tier[place] > tier[place - shift])
                    gains[place, reach - shift] += gain[mended]


def to_margins(wins: cython.double[:, ::1], lead: cython.double[::1], totals: cython.double[:, ::1]) -> None:
    """Turn wins into wins - losses + lead[a] - lead[b]. `totals`, unless empty, gets wins + losses."""
    for a in range(wins.shape[0]):
        if a % 64 == 63:
            limits.checkpoint()
        for b in range(a):
            if totals.shape[0]:
                totals[a, b] = totals[b, a] = wins[a, b] + wins[b, a]
            wins[a, b] = (wins[a, b] - wins[b, a]) + (lead[a] - lead[b])
            wins[b, a] = -wins[a, b]
