# mypy: allow-untyped-decorators, no-warn-return-any
"""Turn stored ballots into a `BallotBox`, in which each distinct ballot stands once."""

import json
from array import array
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import cython
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8AndSize
from cython.cimports.libc.string import memcpy, strncmp
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.elections._box import END, PAIRS, REST_LAST, REST_UNKNOWN, TIED, length_of
from cython.cimports.pgpref.elections._interner import Interner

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


@lru_cache(64)
def _unescaped(name: bytes) -> str:
    return json.loads(b'"%b"' % name)


@cython.final
@cython.cclass
class BallotReader:
    """`encode` gives the entries of a stored ballot that `_scan` leaves, given a way to number names."""

    names: Interner
    # Each has the sum of its voters' weights, what rounding took from that, and the sum of their squares.
    ballots: Interner
    scratch: Buffer
    encode: Callable[[str, Callable[[str], int]], Sequence[int]]
    cursor: cython.p_const_char
    # If asked for: the ballot of each row that has votes, by its place in the box once that is finished.
    rows = cython.declare(object, visibility="public")

    def __init__(self, encode: Callable[[str, Callable[[str], int]], Sequence[int]]) -> None:
        self.names = Interner(0, MAX_CANDIDATES, "candidates")
        self.ballots = Interner(3, MAX_BALLOTS, "distinct ballots")
        self.scratch, self.encode = Buffer(), encode

    def add(self, texts: list[str], voters: list[float], weights: list[float]) -> None:
        """The ballots must be valid. One without voters still names its candidates."""
        length: cython.Py_ssize_t = 0
        count: cython.double
        weight: cython.double
        for text, count, weight in zip(texts, voters, weights):  # noqa: B905
            self.cursor = PyUnicode_AsUTF8AndSize(text, cython.address(length))
            entries: cython.p_ushort = cython.cast(cython.p_ushort, self.scratch.reserve(2 * length))
            length = self._scan(entries)
            if not length:
                limits.checkpoint()
                encoded = self.encode(text, self.number_of)
                length = len(encoded)
                entries = cython.cast(cython.p_ushort, self.scratch.reserve(2 * length))
                for at in range(length):
                    entries[at] = encoded[at]
            if count * weight > 0:
                number: cython.Py_ssize_t = self.ballots.number(
                    cython.cast(cython.p_char, entries), 2 * length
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
        length: cython.Py_ssize_t = 0
        start: cython.p_const_char = PyUnicode_AsUTF8AndSize(name, cython.address(length))
        return self.names.number(start, length)

    @cython.cfunc
    @cython.exceptval(-1)
    def _scan(self, entries: cython.p_ushort) -> cython.Py_ssize_t:
        """Give the number of entries, or 0 unless this is a ranking as `ballots.dump` writes it."""
        if not self._takes(b'{"ranking":[', 12):
            return 0
        length: cython.Py_ssize_t = 1
        while not self._takes(b"]", 1):
            is_tie: cython.bint = self._takes(b"[", 1)
            while True:
                number: cython.Py_ssize_t = self._name()
                if number < 0:
                    return 0
                entries[length] = number
                length += 1
                if not is_tie or self._takes(b"]", 1):
                    break
                entries[length - 1] |= TIED
                self._takes(b",", 1)
            self._takes(b",", 1)
        entries[length] = END
        if self._takes(b',"unranked":"last"', 18):
            entries[0] = REST_LAST
        elif self._takes(b',"unranked":"unknown"', 21):
            entries[0] = REST_UNKNOWN
        else:
            return 0
        if self._takes(b',"omitted":[', 12):
            while not self._takes(b"]", 1):
                if self._name() < 0:
                    return 0
                self._takes(b",", 1)
        return length + 1 if self._takes(b"}", 1) else 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _takes(self, expected: cython.p_const_char, length: cython.Py_ssize_t) -> cython.bint:
        if strncmp(self.cursor, expected, length):
            return False
        self.cursor += length
        return True

    @cython.cfunc
    @cython.exceptval(-2)
    def _name(self) -> cython.Py_ssize_t:
        if not self._takes(b'"', 1):
            return -1
        start: cython.p_const_char = self.cursor
        length: cython.Py_ssize_t = 0
        has_escape: cython.bint = False
        while start[length] and start[length] != ord('"'):
            if start[length] == ord("\\") and start[length + 1]:
                has_escape, length = True, length + 1
            length += 1
        self.cursor = start + length
        if not self._takes(b'"', 1):
            return -1
        return self.number_of(_unescaped(start[:length])) if has_escape else self.names.number(start, length)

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
