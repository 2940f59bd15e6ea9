# mypy: allow-untyped-decorators, no-warn-return-any
"""Turn stored ballots into a `BallotBox`, in which each distinct ballot stands once."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._interner import Interner
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.elections._box import END, PAIRS, REST_LAST, REST_UNKNOWN, TIED, length_of
from cython.cimports.pgpref.models.reader._cursor import JsonCursor
from cython.cimports.pgpref.models.reader._stored_ballot import NO_TIER, StoredBallot

from pgpref import limits
from pgpref.elections._box import MAX_CANDIDATES, BallotBox

MAX_BALLOTS = 10_000_000

# A sort key holds a ballot's first entries above its number, which spares most comparisons a cache miss.
_NUMBER = cython.declare(cython.ulonglong, (1 << 24) - 1)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _shared(one: cython.p_ushort, other: cython.p_ushort) -> cython.Py_ssize_t:
    """How many entries two ballots start with alike, not counting END."""
    at: cython.Py_ssize_t = 0
    while one[at] == other[at] and one[at] != END:
        at += 1
    return at


@cython.cfunc
@cython.exceptval(check=False)
def _leading_bits(ballot: cython.p_ushort) -> cython.ulonglong:
    """The kind and three entries, in 12 bits each that sort as the entries do."""
    bits: cython.ulonglong = ballot[0]
    for _ in range(3):
        ballot += ballot[0] != END
        bits = bits << 12 | (ballot[0] & TIED) >> 4 | ballot[0] & 0x7FF
    return bits


@cython.final
@cython.cclass
class BallotReader:
    """`encode` gives the entries of a stored ballot that `_ranking` leaves, given a way to number names."""

    names: Interner
    # Each has the sum of its voters' weights, what rounding took from that, and the sum of their squares.
    ballots: Interner
    scratch: Buffer
    encode: Callable[[str, Callable[[str], int]], Sequence[int]]
    cursor: JsonCursor
    stored: StoredBallot
    # If asked for: the ballot of each row that has votes, by its place in the box once that is finished.
    rows = cython.declare(object, visibility="public")

    def __init__(self, encode: Callable[[str, Callable[[str], int]], Sequence[int]]) -> None:
        self.names = Interner(0, MAX_CANDIDATES, "candidates")
        self.ballots = Interner(3, MAX_BALLOTS, "distinct ballots")
        self.scratch, self.encode = Buffer(), encode
        self.cursor, self.stored = JsonCursor(), StoredBallot()

    def add(self, texts: list[str], voters: list[float], weights: list[float]) -> None:
        """The ballots must be valid. One without voters still names its candidates."""
        count: cython.double
        weight: cython.double
        for text, count, weight in zip(texts, voters, weights):  # noqa: B905
            length: cython.Py_ssize_t = self._ranking(text)
            if not length:
                limits.checkpoint()
                encoded = self.encode(text, self.number_of)
                length = len(encoded)
                entries = cython.cast(cython.p_ushort, self.scratch.reserve(2 * length))
                for at in range(length):
                    entries[at] = encoded[at]
            if count * weight > 0:
                number: cython.Py_ssize_t = self.ballots.number(
                    cython.cast(cython.p_char, self.scratch.data), 2 * length
                )
                sums: cython.p_double = self.ballots.values(number)
                term: cython.double = count * weight - sums[1]
                total: cython.double = sums[0] + term
                sums[1] = (total - sums[0]) - term
                sums[0] = total
                sums[2] += count * weight * weight
                if self.rows is not None:
                    self.rows.append(number)

    def number_of(self, name: str) -> int:
        return self.names.number_of(name)

    @cython.cfunc
    @cython.exceptval(-1)
    def _ranking(self, text: str) -> cython.Py_ssize_t:
        """Leave a ranking's entries in `scratch` and give their number, or give 0."""
        stored = self.stored
        self.cursor.start(text)
        if not stored.read(self.cursor) or stored.is_pairs or not self.cursor.is_done():
            return 0
        entries = cython.cast(cython.p_ushort, self.scratch.reserve(2 * stored.count + 4))
        entries[0] = REST_LAST if stored.is_rest_last else REST_UNKNOWN
        length: cython.Py_ssize_t = 1
        for at in range(stored.count):
            mention = stored.mentions[at]
            number = self.names.number(mention.name.text, mention.name.length)
            if mention.tier != NO_TIER:
                is_tied = at + 1 < stored.count and stored.mentions[at + 1].tier == mention.tier
                entries[length] = number | TIED if is_tied else number
                length += 1
        entries[length] = END
        return length + 1

    def candidates(self) -> list[str]:
        return sorted([self.names.text(number) for number in range(self.names.count)])

    def finish(self, depth: cython.Py_ssize_t) -> tuple[BallotBox, Any, Any, bool]:
        """The box, the ballots' votes and squared weights, and whether any leaves a candidate unknown.

        Candidates are numbered by name and ballots are sorted, so the order of the rows leaves no trace.
        Ballots are merged if they differ only below the first `depth` ranks. This uses the reader up.
        """
        count: cython.Py_ssize_t = self.ballots.count
        has_unknown = self._renumber(depth)
        order = Buffer()
        keys: cython.p_ulonglong = self._sorted(cython.cast(cython.p_ulonglong, order.reserve(16 * count)))
        limits.require_memory(2 * self.ballots.used + 110 * count, f"counting {count:,} distinct ballots")
        arrays = [array("H", [0]) * (self.ballots.used // 2), *[array(code, [0]) * count for code in "qHdd"]]
        entries: cython.ushort[::1] = arrays[0]
        starts: cython.longlong[::1] = arrays[1]
        shared: cython.ushort[::1] = arrays[2]
        votes: cython.double[::1] = arrays[3]
        squares: cython.double[::1] = arrays[4]
        place_of: cython.int[::1] = array("i", [0]) * count
        used: cython.Py_ssize_t = 0
        last: cython.Py_ssize_t = -1
        for at in range(count):
            if at & 0xFFF == 0:
                limits.checkpoint()
            ballot: cython.p_ushort = self._ballot(keys[at])
            alike: cython.Py_ssize_t = _shared(ballot, self._ballot(keys[at - 1])) if at else 0
            if not at or ballot[alike] != END or entries[starts[last] + alike] != END:
                last += 1
                starts[last], shared[last] = used, min(alike, 0xFFFF)
                length: cython.Py_ssize_t = length_of(ballot) + 1
                memcpy(cython.address(entries[used]), ballot, 2 * length)
                used += length
            votes[last] += self.ballots.values(keys[at] & _NUMBER)[0]
            squares[last] += self.ballots.values(keys[at] & _NUMBER)[2]
            place_of[keys[at] & _NUMBER] = last
        for at in range(len(self.rows or ())):
            self.rows[at] = place_of[self.rows[at]]
        kept = [memoryview(each)[: last + 1] for each in arrays[1:]]
        return BallotBox(memoryview(arrays[0])[:used], *kept[:2]), kept[2], kept[3], has_unknown

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _ballot(self, key: cython.ulonglong) -> cython.p_ushort:
        return cython.cast(cython.p_ushort, self.ballots.string(key & _NUMBER))

    @cython.cfunc
    def _renumber(self, depth: cython.Py_ssize_t) -> cython.bint:
        """Also cut ballots at `depth`. Give whether any leaves a candidate unknown."""
        place_of = {name: place for place, name in enumerate(self.candidates())}
        places: cython.ushort[::1] = array(
            "H", [place_of[self.names.text(n)] for n in range(self.names.count)]
        )
        has_unknown: cython.bint = False
        for number in range(self.ballots.count):
            if number & 0xFFF == 0:
                limits.checkpoint()
            ballot: cython.p_ushort = self._ballot(number)
            unranked: cython.Py_ssize_t = self.names.count + 1 - length_of(ballot)
            if unranked < 0 and ballot[0] != PAIRS:
                raise ValueError("a ballot ranks a candidate twice")
            if ballot[0] == REST_UNKNOWN and not unranked:
                ballot[0] = REST_LAST
            has_unknown |= ballot[0] != REST_LAST
            at: cython.Py_ssize_t = 1
            while ballot[at] != END:
                ballot[at] = places[ballot[at] & ~TIED] | ballot[at] & TIED
                if at >= depth and ballot[0] == REST_LAST and not ballot[at] & TIED:
                    ballot[at + 1] = END
                at += 1
        return has_unknown

    @cython.cfunc
    @cython.exceptval(check=True)
    def _sorted(self, runs: cython.p_ulonglong) -> cython.p_ulonglong:
        """The ballots' sort keys in order, within room for twice as many. qsort could not be cancelled."""
        count: cython.Py_ssize_t = self.ballots.count
        merged: cython.p_ulonglong = runs + count
        for at in range(count):
            runs[at] = _leading_bits(self._ballot(at)) * (_NUMBER + 1) + at
        width: cython.Py_ssize_t = 1
        while width < count:
            start: cython.Py_ssize_t = 0
            while start < count:
                left: cython.Py_ssize_t = start
                middle: cython.Py_ssize_t = min(start + width, count)
                right: cython.Py_ssize_t = middle
                stop: cython.Py_ssize_t = min(middle + width, count)
                for at in range(start, stop):
                    if at & 0xFFFF == 0xFFFF:
                        limits.checkpoint()
                    if left == middle or (right < stop and self._precedes(runs[right], runs[left])):
                        merged[at], right = runs[right], right + 1
                    else:
                        merged[at], left = runs[left], left + 1
                start = stop
            runs, merged, width = merged, runs, 2 * width
        return runs

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _precedes(self, first: cython.ulonglong, second: cython.ulonglong) -> cython.bint:
        if first ^ second > _NUMBER:
            return first < second
        one: cython.p_ushort = self._ballot(first)
        other: cython.p_ushort = self._ballot(second)
        at: cython.Py_ssize_t = _shared(one, other)
        return one[at] < other[at]
