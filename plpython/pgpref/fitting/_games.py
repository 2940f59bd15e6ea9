# mypy: allow-untyped-decorators, no-warn-return-any
"""Games as they arrive in an aggregate: each distinct one is kept once, with its count."""

from struct import error, unpack
from typing import Any

import cython
from cython.cimports.libc.math import fabs
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import HashTable

from pgpref import limits
from pgpref.errors import BadValue

MAX_FEATURES = 100
MAX_DISTINCT_GAMES = 10_000_000
_MAX_GAMES = cython.declare(cython.double, 1e15)
_MAX_FEATURE = cython.declare(cython.double, 1e100)
_BYTES_PER_ITEM = 150
_BYTES_AT_ONCE = cython.declare(cython.Py_ssize_t, 1 << 14)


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
    unreported: cython.Py_ssize_t
    table: HashTable

    def __init__(self) -> None:
        self.numbers = {}
        self.width = self.rows_with_null = self.size = self.unreported = 0

    @cython.cfunc
    def _number(self, item: object) -> cython.Py_ssize_t:
        number = self.numbers.get(item)
        if number is None:
            limits.require_at_most(len(self.numbers) + 1, limits.MAX_ITEMS, "items")
            number = self.numbers[item] = len(self.numbers)
            self.unreported += _BYTES_PER_ITEM + len(item)  # type: ignore[arg-type]
        return number

    def add(self, a: object, b: object, outcome: Any, games: Any, features: Any) -> int:
        """Returns the bytes gained, now and then."""
        if a is None or b is None or outcome is None or games is None or features is None:
            self.rows_with_null += 1
        else:
            self._add(a, b, outcome, games, features)
        return self._gain()

    def add_lines(self, text: str) -> int:
        """A game is three lines: a, b, and the bits of its outcome and its count in hexadecimal."""
        lines: list[str] = text.split("\n")
        try:
            if len(lines) % 3:
                raise ValueError
            numbers: tuple[float, ...] = unpack(
                f">{len(lines) // 3 * 2}d", bytes.fromhex("".join(lines[2::3]))
            )
        except (ValueError, error):
            raise BadValue("no aggregate is in progress with this state") from None
        game: cython.Py_ssize_t
        for game in range(len(lines) // 3):
            self._add(lines[3 * game], lines[3 * game + 1], numbers[2 * game], numbers[2 * game + 1], ())
        return self._gain()

    @cython.cfunc
    def _add(
        self, a: object, b: object, outcome: cython.double, games: cython.double, features: Any
    ) -> cython.int:
        key = cython.declare(cython.double[103])
        key[2] = outcome + 0.0  # -0 and 0 must have the same bits
        if not 0 <= key[2] <= 1:
            raise BadValue(
                f"outcome must be from 0 to 1, not {outcome:g}",
                hint="It is the first item's share: 1 for a win, 0 for a loss and 0.5 for a draw.",
            )
        if not 0 <= games <= _MAX_GAMES:
            raise BadValue(f"games must be from 0 to {_MAX_GAMES:g}, not {games:g}")
        width: cython.Py_ssize_t = 3 + len(features)
        place: cython.Py_ssize_t
        if width != self.width:
            limits.require_at_most(width - 3, MAX_FEATURES, "features")
        for place in range(3, width):
            feature = features[place - 3]
            if feature is None:
                self.rows_with_null += 1
                return 0
            if not isinstance(feature, float) or not fabs(feature) < _MAX_FEATURE:
                raise BadValue(
                    f"features must be a one-dimensional array, each below {_MAX_FEATURE:g} in size"
                )
            key[place] = cython.cast(cython.double, feature) + 0.0
        if not self.width:
            self.width, self.table = width, HashTable(width, 2)
        elif width != self.width:
            raise BadValue(f"every row must have as many features: one has {self.width - 3}, one {width - 3}")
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
            larger: cython.double = max(total[0], count)
            smaller: cython.double = min(total[0], count)
            total[0] = larger + smaller
            total[1] += smaller - (total[0] - larger)
        return 0

    def __len__(self) -> int:
        return self.table.count if self.width else 0

    def copy_to(self, records: cython.double[:, ::1]) -> None:
        memcpy(cython.address(records[0, 0]), self.table.records, 8 * self.table.count * self.table.width)
