# mypy: allow-untyped-decorators, no-warn-return-any
"""The rules that count in rounds and transfer ballots: instant runoff and the single transferable vote."""

from collections.abc import Callable

import cython
from cython.cimports.libc.math import INFINITY, floor
from cython.cimports.libc.string import memset
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.elections._box import END, TIED, end_of_rank
from cython.cimports.pgpref.elections._count import CONTINUING, Count

# The ballots from one up to `stop`, which are alike up to the rank at `offset` and so move together.
Parcel = cython.struct(stop=cython.int, offset=cython.int, following=cython.int, value=cython.double)


@cython.final
@cython.cclass
class TransferCount(Count):  # type: ignore[misc]
    """Without a quota, candidates are eliminated until two are left."""

    has_quota: cython.bint
    parcel_memory: Buffer
    parcels: cython.pointer[Parcel]  # each at the number of its first ballot
    piles: cython.p_int  # each candidate's first parcel, and last the first that is split over a tie
    split_votes: cython.p_double

    def __init__(self, size: int, seats: int, lot: Callable[[], float], has_quota: bool) -> None:
        Count.__init__(self, size, seats, lot, size)
        self.has_quota, self.parcel_memory = has_quota, Buffer()
        self.piles, self.split_votes = self.memory.ints(size + 1), self.memory.doubles(size)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def count(self) -> cython.int:
        size: cython.int = self.size
        memory: cython.p_void = self.parcel_memory.reserve(cython.sizeof(Parcel) * self.ballots)
        self.parcels = cython.cast(cython.pointer[Parcel], memory)
        memset(self.piles, 0xFF, 4 * (size + 1))
        memset(self.split_votes, 0, 8 * size)
        self._deal(0, self.ballots, 1, 1)
        enough: cython.double = self._set_quota() if self.has_quota else INFINITY
        continuing: cython.int = size
        vacant: cython.int = self.seats
        while True:
            self.begin_round()
            votes: cython.p_double = self.history + (self.rounds - 1) * (size + 1)
            most: cython.double = 0
            for item in range(size):
                votes[item] += self.split_votes[item]
                if self.decided_in[item] == CONTINUING:
                    most = max(most, votes[item])
            elects: cython.bint = most >= enough or continuing <= (vacant if self.has_quota else 2)
            item = self.choose(1 if elects else -1, 1)
            self.decide(item, elects)
            continuing -= 1
            vacant -= elects
            if not vacant:
                return 0
            self.votes[item] = min(votes[item], self.quota) if elects else 0
            self._transfer(item, 1 - self.votes[item] / votes[item] if self.votes[item] > 0 else 1)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _set_quota(self) -> cython.double:
        """Give the least votes that elect. Droop's rounding up makes sense only for whole votes."""
        self.quota = (self.total - self.votes[self.size]) / (self.seats + 1)
        for number in range(self.ballots):
            if self.weights[number] != floor(self.weights[number]):
                return self.quota + 2 * self.slack
        self.quota = floor(self.quota) + 1
        return self.quota - self.slack

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _transfer(self, item: cython.int, passed_on: cython.double) -> cython.int:
        """Pass on that part of the votes of a candidate who has just been decided."""
        split: cython.int = self.piles[self.size]
        self.piles[self.size] = -1
        memset(self.split_votes, 0, 8 * self.size)
        parcel = cython.declare(Parcel)
        first: cython.int = self.piles[item]
        while first >= 0:
            parcel = self.parcels[first]
            self._deal(first, parcel.stop, parcel.offset + 1, parcel.value * passed_on)
            first = parcel.following
        while split >= 0:
            parcel = self.parcels[split]
            ballot: cython.p_ushort = self.entries + self.starts[split]
            others: cython.int = 0
            had_part: cython.bint = False
            for at in range(parcel.offset, end_of_rank(ballot, parcel.offset)):
                others += self.decided_in[ballot[at] & ~TIED] == CONTINUING
                had_part |= ballot[at] & ~TIED == item
            if had_part:
                parcel.value *= (others + passed_on) / (others + 1)
            self._deal(split, parcel.stop, parcel.offset, parcel.value)
            split = parcel.following
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _deal(
        self, first: cython.int, stop: cython.int, offset: cython.int, value: cython.double
    ) -> cython.int:
        """Give these ballots, each at `value`, to their best continuing candidates from `offset` on."""
        while first < stop:
            ballot: cython.p_ushort = self.entries + self.starts[first]
            start: cython.int = offset
            end: cython.int = offset
            sharing: cython.int = 0
            item: cython.int = 0
            while not sharing and ballot[end] != END:
                start, end = end, end_of_rank(ballot, end)
                for at in range(start, end):
                    if self.decided_in[ballot[at] & ~TIED] == CONTINUING:
                        item = ballot[at] & ~TIED
                        sharing += 1
            self.spend(4 + end - offset)
            votes: cython.double = self.weights[first]
            after: cython.int = first + 1
            while sharing and after < stop and self.shared[after] >= end:
                votes += self.weights[after]
                after += 1
            if sharing > 1:
                for at in range(start, end):
                    if self.decided_in[ballot[at] & ~TIED] == CONTINUING:
                        self.split_votes[ballot[at] & ~TIED] += votes * value / sharing
                item = self.size
            else:
                self.votes[item if sharing else self.size] += votes * value
            if sharing:
                parcel: cython.pointer[Parcel] = self.parcels + first
                parcel.stop, parcel.offset, parcel.value = after, start if sharing > 1 else end - 1, value
                parcel.following, self.piles[item] = self.piles[item], first
            first = after
        return 0
