# mypy: allow-untyped-decorators, no-warn-return-any
"""The rules that score every candidate once: positional rules, and Copeland's."""

from collections.abc import Callable, Sequence

import cython
from cython.cimports.libc.math import fabs
from cython.cimports.libc.string import memset
from cython.cimports.pgpref._numbers import sum_of
from cython.cimports.pgpref.elections._box import PAIRS, REST_LAST, TIED, end_of_rank, length_of
from cython.cimports.pgpref.elections._count import Count, slack_at


@cython.final
@cython.cclass
class PositionalCount(Count):  # type: ignore[misc]
    points: cython.p_double
    points_left: cython.p_double  # the mean of the points from each rank on

    def __init__(self, size: int, seats: int, lot: Callable[[], float], points: Sequence[float]) -> None:
        Count.__init__(self, size, seats, lot)
        self.points, self.points_left = self.memory.doubles(size), self.memory.doubles(size + 1)
        for rank in range(size):
            self.points[rank], self.points_left[rank] = points[rank], sum(points[rank:]) / (size - rank)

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


@cython.final
@cython.cclass
class CopelandCount(Count):  # type: ignore[misc]
    wins: cython.p_double
    beats_all: cython.p_double

    def __init__(self, size: int, seats: int, lot: Callable[[], float]) -> None:
        Count.__init__(self, size, seats, lot)
        self.wins, self.beats_all = self.memory.doubles(size * size), self.memory.doubles(size)

    def last_wins(self, better: cython.int) -> list[float]:
        """The votes that put a candidate above each other one, in the last count."""
        if not 0 <= better < self.size:
            raise IndexError(better)
        return [self.wins[better * self.size + worse] for worse in range(self.size)]

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def count(self) -> cython.int:
        self._count_wins()
        for one in range(self.size):
            for other in range(one):
                margin: cython.double = (
                    self.wins[one * self.size + other] - self.wins[other * self.size + one]
                )
                point: cython.double = 0.5 if fabs(margin) <= self.slack else 1.0 if margin > 0 else 0.0
                self.votes[one] += point
                self.votes[other] += 1 - point
        return self.elect_the_best()

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _count_wins(self) -> cython.int:
        """Where the unranked are last, a ranked candidate beats all, less those who are not below."""
        size: cython.int = self.size
        beats_all: cython.p_double = self.beats_all
        memset(self.wins, 0, 8 * size * size)
        memset(beats_all, 0, 8 * size)
        at: cython.int
        other: cython.int
        for number in range(self.ballots):
            ranked: cython.p_ushort = self.entries + self.starts[number] + 1
            length: cython.int = length_of(ranked)
            weight: cython.double = self.weights[number]
            if not length:
                self.votes[size] += weight
            form: cython.int = self.entries[self.starts[number]]
            if form == PAIRS:
                self.spend(length)
                for at in range(0, length, 2):
                    self.wins[ranked[at] * size + ranked[at + 1]] += weight
                continue
            self.spend(length * length)
            stop: cython.int = 0
            for at in range(length):
                if at == stop:
                    stop = end_of_rank(ranked, at)
                row: cython.p_double = self.wins + (ranked[at] & ~TIED) * size
                if form == REST_LAST:
                    beats_all[ranked[at] & ~TIED] += weight
                    for other in range(stop):
                        row[ranked[other] & ~TIED] -= weight
                else:
                    for other in range(stop, length):
                        row[ranked[other] & ~TIED] += weight
        for at in range(size):
            for other in range(at * size, (at + 1) * size):
                wins: cython.double = self.wins[other] + beats_all[at]
                self.wins[other] = wins if wins > slack_at(beats_all[at]) else 0
        return 0
