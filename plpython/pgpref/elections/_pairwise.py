# mypy: allow-untyped-decorators, no-warn-return-any
"""The rules that go by the margins between pairs of candidates: Copeland's, Schulze's and ranked pairs."""

from collections.abc import Callable

import cython
from cython.cimports.libc.stdlib import qsort
from cython.cimports.libc.string import memset
from cython.cimports.pgpref.elections._box import PAIRS, REST_LAST, TIED, end_of_rank, length_of
from cython.cimports.pgpref.elections._count import Count, slack_at

from pgpref.elections._count import BY_LOT

Victory = cython.struct(margin=cython.double, winner=cython.int, loser=cython.int)


@cython.cclass
class PairwiseCount(Count):  # type: ignore[misc]
    """Counts the votes between pairs, and elects nobody. A subclass has its own `elect`."""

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
        return self.elect()

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def elect(self) -> cython.int:
        return 0

    @cython.cfunc
    @cython.final
    @cython.exceptval(check=False)
    def margin(self, one: cython.int, other: cython.int) -> cython.double:
        """By how many votes one beats the other, or else 0."""
        margin: cython.double = self.wins[one * self.size + other] - self.wins[other * self.size + one]
        return margin if margin > self.slack else 0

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


@cython.final
@cython.cclass
class CopelandCount(PairwiseCount):
    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def elect(self) -> cython.int:
        for one in range(self.size):
            for other in range(one):
                point: cython.double = 1 if self.margin(one, other) else 0 if self.margin(other, one) else 0.5
                self.votes[one] += point
                self.votes[other] += 1 - point
        return self.elect_the_best()


@cython.final
@cython.cclass
class SchulzeCount(PairwiseCount):
    """A path of victories is as strong as its least margin, and the stronger path decides a pair.

    A candidate scores for each rival who is not above them, so all who could win tie for the most points.
    """

    paths: cython.p_double

    def __init__(self, size: int, seats: int, lot: Callable[[], float]) -> None:
        PairwiseCount.__init__(self, size, seats, lot)
        self.paths = self.memory.doubles(size * size)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def elect(self) -> cython.int:
        size: cython.int = self.size
        paths: cython.p_double = self.paths
        for one in range(size):
            for other in range(size):
                paths[one * size + other] = self.margin(one, other)
        for via in range(size):
            self.spend(size * size)
            for one in range(size):
                first_leg: cython.double = paths[one * size + via]
                for other in range(size if first_leg else 0):
                    path: cython.double = min(first_leg, paths[via * size + other])
                    paths[one * size + other] = max(paths[one * size + other], path)
        for one in range(size):
            self.votes[one] = size - 1
            for other in range(size):
                self.votes[one] -= paths[other * size + one] > paths[one * size + other] + self.slack
        return self.elect_the_best()


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _widest_first(first: cython.p_const_void, second: cython.p_const_void) -> cython.int:
    one = cython.cast(cython.pointer[Victory], first)[0]
    other = cython.cast(cython.pointer[Victory], second)[0]
    if one.margin != other.margin:
        return -1 if one.margin > other.margin else 1
    return one.winner - other.winner or one.loser - other.loser


@cython.final
@cython.cclass
class RankedPairsCount(PairwiseCount):
    """Tideman's rule: lock in victories from the widest down, unless the locked ones say the opposite.

    Points are as for Schulze's rule. Equal margins are taken in an order that is drawn by lot.
    """

    victories: cython.pointer[Victory]
    is_above: cython.p_uchar  # by a path of locked victories, or for being the same candidate

    def __init__(self, size: int, seats: int, lot: Callable[[], float]) -> None:
        PairwiseCount.__init__(self, size, seats, lot)
        room: cython.p_void = self.memory.zeros(cython.sizeof(Victory) * size * size // 2)
        self.victories = cython.cast(cython.pointer[Victory], room)
        self.is_above = cython.cast(cython.p_uchar, self.memory.zeros(size * size))

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def elect(self) -> cython.int:
        size: cython.int = self.size
        count: cython.int = 0
        for one in range(size):
            for other in range(size):
                self.is_above[one * size + other] = one == other
                if self.margin(one, other):
                    self.victories[count] = Victory(self.margin(one, other), one, other)
                    count += 1
        qsort(self.victories, count, cython.sizeof(Victory), _widest_first)
        by_lot: set[int] = set()
        start: cython.int = 0
        while start < count:
            stop: cython.int = start + 1
            while stop < count and self.victories[stop].margin >= self.victories[start].margin - self.slack:
                stop += 1
            self._lock_equals(self.victories + start, stop - start, by_lot)
            start = stop
        for one in range(size):
            self.votes[one] = size
            for other in range(size):
                self.votes[one] -= self.is_above[other * size + one]
        self.elect_the_best()
        for one in by_lot:
            self.tie_breaks[one] = BY_LOT
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _lock_equals(
        self, equals: cython.pointer[Victory], count: cython.int, by_lot: set[int]
    ) -> cython.int:
        """The lot matters only if one of these shuts out another, whose two candidates then join `by_lot`."""
        undecided: cython.int = 0
        for at in range(count):
            equals[undecided] = equals[at]
            undecided += not self.is_above[equals[at].loser * self.size + equals[at].winner]
        mattered: cython.bint = False
        while undecided:
            drawn: cython.int = int(self.lot() * undecided) if undecided > 1 else 0
            victory = equals[drawn]
            undecided -= 1
            equals[drawn] = equals[undecided]
            if self.is_above[victory.loser * self.size + victory.winner]:
                by_lot.update((victory.winner, victory.loser))
                mattered = True
            else:
                self._lock(victory.winner, victory.loser)
        self.lots += mattered
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _lock(self, winner: cython.int, loser: cython.int) -> cython.int:
        size: cython.int = self.size
        below: cython.p_uchar = self.is_above + loser * size
        for one in range(0 if self.is_above[winner * size + loser] else size):
            row: cython.p_uchar = self.is_above + one * size
            if row[winner] and not row[loser]:
                self.spend(size)
                for other in range(size):
                    row[other] |= below[other]
        return 0
