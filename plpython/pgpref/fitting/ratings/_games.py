# mypy: allow-untyped-decorators, no-warn-return-any
"""Games as they arrive in an aggregate: each distinct one is kept once, with its count."""

from typing import Any

import cython
from cython.cimports.libc.math import fabs, floor
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import HashTable
from cython.cimports.pgpref._numbers import add_exactly, from_big_endian

from pgpref import limits
from pgpref.errors import NOT_IN_PROGRESS, BadValue

MAX_FEATURES = 100
MAX_DISTINCT_GAMES = 10_000_000
_MAX_GAMES = cython.declare(cython.double, 1e15)
_MAX_FEATURE = cython.declare(cython.double, 1e100)
_BYTES_PER_ITEM = 150
_BYTES_AT_ONCE = cython.declare(cython.Py_ssize_t, 1 << 14)
_BAD_FEATURES = f"features must be a one-dimensional array, each below {_MAX_FEATURE:g} in size"


@cython.final
@cython.cclass
class DistinctGames:
    """A record is a, b, the outcome and the features, then the count and what rounding has left out of it.

    With twice the precision, the order of the rows leaves no trace in a count.
    """

    numbers = cython.declare(dict, visibility="readonly")
    width = cython.declare(cython.Py_ssize_t, visibility="readonly")
    rows_with_null = cython.declare(cython.longlong, visibility="readonly")
    size = cython.declare(cython.Py_ssize_t, visibility="readonly")  # the bytes that `add` has reported
    has_fractions = cython.declare(cython.bint, visibility="readonly")
    unreported: cython.Py_ssize_t
    table: HashTable

    def __init__(self) -> None:
        self.numbers = {}
        self.width = self.rows_with_null = self.size = self.unreported = 0
        self.has_fractions = False

    @cython.cfunc
    def _number(self, item: object) -> cython.Py_ssize_t:
        number = self.numbers.get(item)
        if number is None:
            if item == "":
                raise BadValue("an item's name must not be empty", hint="Filter such rows out, or use NULL.")
            limits.require_at_most(len(self.numbers) + 1, limits.MAX_ITEMS, "items")
            number = self.numbers[item] = len(self.numbers)
            self.unreported += _BYTES_PER_ITEM + len(item)  # type: ignore[arg-type]
        return number

    def add(self, a: object, b: object, outcome: Any, games: Any, features: Any) -> int:
        """Returns the bytes gained, now and then."""
        if a is None or b is None or outcome is None or games is None or features is None or None in features:
            self.rows_with_null += 1
            return 0
        key = cython.declare(cython.double[103])
        key[2] = outcome
        for place in range(self._checked_width(len(features)) - 3):
            if not isinstance(features[place], float):
                raise BadValue(_BAD_FEATURES)
            key[3 + place] = features[place]
        self._add(a, b, key, games)
        return self._gain()

    def add_lines(self, text: str) -> int:
        """A game is three lines: a, b, and the binary forms of its outcome, count and features, in hex.

        An array's form is its dimensions, whether it has NULLs, its type, its length and its first index, in
        four bytes each, then each number after four bytes that give its size. An empty one is left out.
        """
        lines: list[str] = text.split("\n")
        try:
            binary: bytes = bytes.fromhex("".join(lines[2::3]))
        except ValueError:
            raise BadValue(NOT_IN_PROGRESS) from None
        if len(lines) % 3:
            raise BadValue(NOT_IN_PROGRESS)
        bits: cython.p_uchar = binary
        left: cython.Py_ssize_t = len(binary)
        key = cython.declare(cython.double[103])
        for game in range(len(lines) // 3):
            size: cython.Py_ssize_t = len(lines[3 * game + 2]) // 2
            if size > left or (size != 16 and size < 36):
                raise BadValue(NOT_IN_PROGRESS)
            if size > 16 and bits[19] != 1:
                raise BadValue(_BAD_FEATURES)
            if size > 16 and bits[23]:
                self.rows_with_null += 1
            else:
                key[2] = from_big_endian(bits)
                for place in range(self._checked_width(max(size - 36, 0) // 12) - 3):
                    key[3 + place] = from_big_endian(bits + 40 + 12 * place)
                self._add(lines[3 * game], lines[3 * game + 1], key, from_big_endian(bits + 8))
            bits += size
            left -= size
        return self._gain()

    @cython.cfunc
    def _checked_width(self, features: cython.Py_ssize_t) -> cython.Py_ssize_t:
        if features + 3 != self.width:
            limits.require_at_most(features, MAX_FEATURES, "features")
            if self.width:
                raise BadValue(
                    f"every row must have as many features: one has {self.width - 3}, one {features}"
                )
            self.table = HashTable(features + 3, 2)
            self.width = features + 3
        return self.width

    @cython.cfunc
    def _add(self, a: object, b: object, key: cython.p_double, games: cython.double) -> cython.int:
        """`key` has the outcome and the features in their places."""
        if not 0 <= key[2] <= 1:
            raise BadValue(
                f"outcome must be from 0 to 1, not {key[2]:g}",
                hint="It is the first item's share: 1 for a win, 0 for a loss and 0.5 for a draw.",
            )
        if not 0 <= games <= _MAX_GAMES:
            raise BadValue(f"games must be from 0 to {_MAX_GAMES:g}, not {games:g}")
        self.has_fractions |= games != floor(games)
        for place in range(2, self.width):
            if not fabs(key[place]) < _MAX_FEATURE:
                raise BadValue(_BAD_FEATURES)
            key[place] += 0.0  # -0 and 0 must have the same bits
        key[0], key[1] = self._number(a), self._number(b)
        return self._count(key, games) if games else 0

    @cython.cfunc
    def _gain(self) -> cython.Py_ssize_t:
        if self.unreported < _BYTES_AT_ONCE:
            return 0
        limits.require_at_most(self.table.count, MAX_DISTINCT_GAMES, "distinct games")
        gained, self.unreported = self.unreported, 0
        self.size += gained
        return gained

    @cython.cfunc
    def _count(self, key: cython.p_double, count: cython.double) -> cython.int:
        known: cython.Py_ssize_t = self.table.count
        number: cython.Py_ssize_t = self.table.add(cython.cast(cython.pointer[uint64_t], key))
        total: cython.p_double = cython.cast(cython.p_double, self.table.records)
        total += number * self.table.width + self.width
        if number == known:
            total[0], total[1] = count, 0
            self.unreported += 12 * self.table.width + 32
        else:
            add_exactly(total, count)
        return 0

    def __len__(self) -> int:
        return self.table.count if self.width else 0

    def copy_to(self, records: cython.double[:, ::1]) -> None:
        memcpy(cython.address(records[0, 0]), self.table.records, 8 * self.table.count * self.table.width)
