# mypy: allow-untyped-decorators, no-warn-return-any, disable-error-code="valid-type, attr-defined"
"""The rules that count in rounds and transfer ballots: instant runoff and the single transferable vote."""

from collections.abc import Callable

import cython
from cython.cimports.libc.math import INFINITY, floor
from cython.cimports.libc.string import memset
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.elections._box import END, TIED, end_of_rank
from cython.cimports.pgpref.elections._count import CONTINUING, Count

# The ballots from `first` up to `stop`, which are alike so far, and move on together from entry `offset`.
# Each is worth `value` to `holder`. `following` is the next parcel in the same pile, or -1.
Parcel = cython.struct(
    first=cython.int,
    stop=cython.int,
    offset=cython.int,
    holder=cython.int,
    following=cython.int,
    value=cython.double,
)


@cython.final
@cython.cclass
class TransferCount(Count):  # type: ignore[misc]
    """With a quota, the Scottish rule (SSI 2007/42) without its rounding. Without, an instant runoff."""

    has_quota: cython.bint
    parcel_memory: Buffer
    parcels: cython.pointer[Parcel]
    made: cython.int  # parcels, in this count
    room: cython.int
    piles: cython.p_int  # each candidate's first parcel, and last the first that is free
    tied_parcels: Buffer  # for each entry in a tied rank, the parcel that its candidate may already hold

    def __init__(self, size: int, seats: int, lot: Callable[[], float], has_quota: bool) -> None:
        Count.__init__(self, size, seats, lot, size + 1)
        self.has_quota, self.piles = has_quota, self.memory.ints(size + 1)
        self.parcel_memory, self.tied_parcels = Buffer(), Buffer()

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def count(self) -> cython.int:
        """A round elects all who have the quota, then transfers one surplus or excludes one candidate."""
        memset(self.piles, 0xFF, 4 * (self.size + 1))
        self.made = 0
        self._deal(0, self.ballots, 1, 1)
        enough: cython.double = self._set_quota() if self.has_quota else INFINITY
        continuing: cython.int = self.size
        vacant: cython.int = self.seats
        while True:
            self.begin_round()
            if not self.has_quota and continuing <= 2:
                self.decide(self.choose(1, 1), True)
                return 0
            while self.has_quota:
                item = self.choose(1, self.size)
                if self.votes[item] < enough and continuing > vacant:
                    break
                self.decide(item, True)
                continuing, vacant = continuing - 1, vacant - 1
                if not vacant:
                    return 0
            surpluses: cython.int = 0
            for item in range(self.size):
                self.contenders[surpluses] = item
                surpluses += self.is_elected[item] and self.votes[item] > self.quota + self.slack
            if surpluses:
                item = self.choose_among(surpluses, 1, 1)
                self._transfer(item, 1 - self.quota / self.votes[item])
                self.votes[item] = self.quota
            else:
                item = self.choose(-1, 1)
                self.decide(item, False)
                self._transfer(item, 1)
                self.votes[item], continuing = 0, continuing - 1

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
        """Pass on that part of the votes of a candidate who is no longer continuing."""
        at: cython.int = self.piles[item]
        while at >= 0:
            parcel = self.parcels[at]
            self.parcels[at].following, self.piles[self.size] = self.piles[self.size], at
            self._deal(parcel.first, parcel.stop, parcel.offset, parcel.value * passed_on)
            at = parcel.following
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
            while not sharing and ballot[end] != END:
                start, end = end, end_of_rank(ballot, end)
                for at in range(start, end):
                    sharing += self.decided_in[ballot[at] & ~TIED] == CONTINUING
            self.spend(4 + end - offset)
            votes: cython.double = self.weights[first]
            after: cython.int = first + 1
            while sharing and after < stop and self.shared[after] >= end:
                votes += self.weights[after]
                after += 1
            if not sharing:
                self.votes[self.size] += votes * value
            for at in range(start, end if sharing else start):
                item: cython.int = ballot[at] & ~TIED
                if self.decided_in[item] == CONTINUING:
                    part: cython.double = value / sharing if sharing > 1 else value
                    self.votes[item] += votes * part
                    if end == start + 1:
                        self._add(Parcel(first, after, end, item, -1, part))
                    else:
                        self._add_tied(Parcel(first, after, start, item, -1, part), at)
            first = after
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _add(self, parcel: Parcel) -> cython.int:
        """Put it on its holder's pile, and give its number."""
        number: cython.int = self.piles[self.size]
        if number >= 0:
            self.piles[self.size] = self.parcels[number].following
        else:
            number, self.made = self.made, self.made + 1
            if number == self.room:
                self.room += self.room // 2 + 64
                memory: cython.p_void = self.parcel_memory.reserve(cython.sizeof(Parcel) * self.room)
                self.parcels = cython.cast(cython.pointer[Parcel], memory)
        parcel.following, self.piles[parcel.holder] = self.piles[parcel.holder], number
        self.parcels[number] = parcel
        return number

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _add_tied(self, parcel: Parcel, at: cython.int) -> cython.int:
        """Parts of the same ballots are merged, or a tie of k would split into k! parcels."""
        entry: cython.Py_ssize_t = self.starts[parcel.first] - self.starts[0] + at
        known: cython.p_uint = cython.cast(cython.p_uint, self.tied_parcels.reserve(4 * entry + 4)) + entry
        # The number may be left from another count, or from nothing, so the parcel itself must confirm it.
        if known[0] < cython.cast(cython.uint, self.made):
            held: cython.pointer[Parcel] = self.parcels + known[0]
            if held.first == parcel.first and held.holder == parcel.holder:
                held.value += parcel.value
                return 0
        known[0] = self._add(parcel)
        return 0
