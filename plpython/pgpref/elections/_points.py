# mypy: allow-untyped-decorators, no-warn-return-any
"""The positional rules, which give points for each rank."""

from collections.abc import Callable, Sequence

import cython
from cython.cimports.libc.math import fabs
from cython.cimports.pgpref._numbers import sum_of
from cython.cimports.pgpref.elections._box import TIED, end_of_rank, length_of
from cython.cimports.pgpref.elections._count import Count, slack_at


@cython.final
@cython.cclass
class PositionalCount(Count):  # type: ignore[misc]
    points: cython.p_double
    points_left: cython.p_double  # what each unranked candidate gets, by the number who are ranked

    def __init__(
        self, size: int, seats: int, lot: Callable[[], float], points: Sequence[float], shares_rest: bool
    ) -> None:
        Count.__init__(self, size, seats, lot)
        self.points, self.points_left = self.memory.doubles(size), self.memory.doubles(size + 1)
        for rank in range(size):
            self.points[rank] = points[rank]
            self.points_left[rank] = sum(points[rank:]) / (size - rank) if shares_rest else 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def count(self) -> cython.int:
        """All get a ballot's points for the unranked, and the ranked get the difference from those."""
        for_all: cython.double = 0
        for number in range(self.ballots):
            ranked: cython.p_ushort = self.entries + self.starts[number] + 1
            length: cython.int = length_of(ranked)
            weight: cython.double = self.weights[number]
            if not length:
                self.votes[self.size] += weight
                continue
            self.spend(length)
            unranked: cython.double = self.points_left[length]
            for_all += weight * unranked
            start: cython.int = 0
            while start < length:
                stop: cython.int = end_of_rank(ranked, start)
                points: cython.double = self.points[start]
                if stop > start + 1:
                    points = sum_of(self.points + start, stop - start) / (stop - start)
                for rank in range(start, stop):
                    self.votes[ranked[rank] & ~TIED] += weight * (points - unranked)
                start = stop
        most: cython.double = 0
        for rank in range(self.size):
            self.votes[rank] += for_all
            most = max(most, fabs(self.points[rank]))
        self.slack = slack_at(self.total * most)
        return self.elect_the_best()
