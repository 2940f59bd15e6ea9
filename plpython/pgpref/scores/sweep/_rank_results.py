# mypy: allow-untyped-decorators, no-warn-return-any
"""What to keep of the positional probabilities: a weighted sum, a summary, or all of them.

Each `solve` returns how far the results miss the sums that they must have.
"""

import cython
from cython.cimports.cpython.unicode import PyUnicode_DecodeASCII
from cython.cimports.libc.math import fabs
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memmove, memset
from cython.cimports.pgpref.scores._score_table import ScoreTable
from cython.cimports.pgpref.scores._types import Doubles
from cython.cimports.pgpref.scores.sweep._rank_sweep import RankSweep

from pgpref import limits

# Chances below this cannot be told from rounding errors.
SMALLEST_CHANCE = cython.declare(cython.double, 1e-14)

# SQL reads integers several times faster than floats, so chances travel as multiples of this unit.
UNIT = cython.declare(cython.double, 2.0**-62)

# The chances of ranks low + 1 to low + size. Once complete, a row is reported from rank `first` to `last`.
Chances = cython.struct(
    terms=Doubles,
    low=cython.int,
    size=cython.int,
    capacity=cython.int,
    first=cython.int,
    last=cython.int,
    first_chance=cython.double,
)


@cython.cclass
class WeightedRanks(RankSweep):  # type: ignore[misc]
    weights: Doubles

    def __init__(self, table: ScoreTable, careful: cython.bint, weights: list[float]) -> None:
        RankSweep.__init__(self, table, careful, min(len(weights), table.rows), True)
        self.weights = cython.cast(Doubles, table.resize(cython.NULL, 0, 8 * (self.limit + 1)))
        for power in range(self.limit):
            self.weights[power] = weights[power]

    def __dealloc__(self) -> None:
        free(self.weights)

    @cython.cfunc
    def collect(self, row: cython.int, low: cython.int, high: cython.int) -> cython.void:
        total = 0.0
        for power in range(low, high):
            total += self.weights[power] * self.scratch[power]
        self.values[row] += total

    def solve(self) -> float:
        self.run()
        for row, twin in self.twins.items():
            self.values[row] = self.values[twin]
        return self.column_error()

    def results(self) -> list[float]:
        """Each row's expected weight, given that it exists."""
        return [self.values[row] for row in range(self.table.rows)]


@cython.cclass
class RankChances(RankSweep):  # type: ignore[misc]
    """Keeps, for each row, the stretch of ranks that it can have."""

    rows: cython.pointer[Chances]
    count: cython.int
    row_error: float

    def __init__(
        self, table: ScoreTable, careful: cython.bint, limit: cython.int, merge: bool = False
    ) -> None:
        RankSweep.__init__(self, table, careful, limit, merge)
        size: cython.Py_ssize_t = (table.rows + 1) * cython.sizeof(Chances)
        self.rows = cython.cast(cython.pointer[Chances], memset(table.resize(cython.NULL, 0, size), 0, size))
        self.count = table.rows

    def __dealloc__(self) -> None:
        for row in range(self.count):
            free(self.rows[row].terms)
        free(self.rows)

    @cython.cfunc
    def require_room(self, rows: float, width: float) -> cython.void:
        limits.require_memory(8 * rows * min(width, self.limit), "this ranking")

    @cython.cfunc
    def collect(self, row: cython.int, low: cython.int, high: cython.int) -> cython.void:
        kept = self.rows + row
        if kept.size == 0:
            kept.low = low
        before, after = max(kept.low - low, 0), max(high - kept.low - kept.size, 0)
        size = before + kept.size + after
        if size > kept.capacity:
            capacity = min(size + size // 2, self.limit)
            kept.terms = cython.cast(Doubles, self.table.resize(kept.terms, 8 * kept.capacity, 8 * capacity))
            kept.capacity = capacity
        if before:
            memmove(kept.terms + before, kept.terms, 8 * kept.size)
            memset(kept.terms, 0, 8 * before)
        memset(kept.terms + before + kept.size, 0, 8 * after)
        kept.low, kept.size = kept.low - before, size
        target, source = kept.terms + (low - kept.low), self.scratch + low
        for index in range(high - low):
            target[index] += source[index]

    @cython.cfunc
    def complete(self, row: cython.int) -> cython.void:
        """Check the row's sum, and note its mean rank, with the ranks past the limit as one."""
        kept, total, mean = self.rows + row, 0.0, 0.0
        for index in range(kept.size):
            total += kept.terms[index]
            mean += index * kept.terms[index]
        if self.limit == self.count:
            self.row_error = max(self.row_error, fabs(total - 1) if fabs(total - 1) < 1 else 1.0)
            self.values[row] = kept.low + 1 + mean / total
        else:
            self.values[row] = mean + (kept.low + 1) * total + (self.limit + 1) * (1 - total)
        low, high = 0, kept.size - 1
        while low <= high and kept.terms[low] < SMALLEST_CHANCE:
            low += 1
        while low <= high and kept.terms[high] < SMALLEST_CHANCE:
            high -= 1
        kept.first, kept.last = kept.low + low + 1, kept.low + high + 1
        self.table.spend(2 * kept.size)

    def solve(self) -> float:
        self.run()
        for row in range(self.count):
            if self.values[row] == 0 and self.copies[row]:
                self.complete(row)
        return max(self.row_error, self.column_error())

    def supply(self, row: cython.int, low: cython.int, chances: list[float]) -> None:
        """In place of `solve`, take a row's chances of the ranks from low + 1 on."""
        if not (0 <= row < self.count and 0 <= low <= self.limit - len(chances)):
            raise IndexError("no such row or rank")
        for index in range(len(chances)):
            self.scratch[low + index] = chances[index]
        if chances:
            self.collect(row, low, low + len(chances))
        self.complete(row)

    def mean_ranks(self) -> list[float]:
        return [self.values[row] for row in range(self.count)]

    @cython.cfunc
    def at(self, row: cython.int) -> cython.pointer[Chances]:
        if not 0 <= row < self.count:
            raise IndexError("no such row")
        return self.rows + row

    def first_rank(self, row: cython.int) -> int:
        return self.at(row).first

    def last_rank(self, row: cython.int) -> int:
        return self.at(row).last

    def unit(self, row: cython.int) -> float:
        self.at(row)
        return self.table.presence[row] * UNIT

    def chances(self, row: cython.int) -> list[float]:
        """The row's chance of each rank up to the limit, given that it exists."""
        kept, results = self.at(row), [0.0] * self.limit
        for index in range(kept.size):
            results[kept.low + index] = min(max(kept.terms[index], 0.0), 1.0)
        return results

    def top_chances(self, row: cython.int, ranks: list[int]) -> list[float]:
        """The row's chance of each of these increasing ranks or a better one."""
        kept, total, index, results = self.at(row), 0.0, 0, []
        for rank in ranks:
            stop: cython.int = rank
            while index < min(kept.size, stop - kept.low):
                total += kept.terms[index]
                index += 1
            results.append(self.table.presence[row] * total)
        return results

    def in_units(self, row: cython.int) -> str:
        """The chances from the first rank to the last, as the text of an array of integers."""
        kept = self.at(row)
        if kept.size == 0:
            return "{}"
        size: cython.Py_ssize_t = 20 * max(kept.last - kept.first + 1, 0) + 2
        buffer = bytearray(size)
        end: cython.p_char = buffer
        end += size
        cursor = end - 1
        cursor[0] = ord("}")
        for rank in range(kept.last, kept.first - 1, -1):
            chance = min(kept.terms[rank - 1 - kept.low], 1.0)
            units = cython.cast(cython.ulonglong, chance / UNIT if chance >= SMALLEST_CHANCE else 0)
            while True:
                cursor -= 1
                cursor[0] = ord("0") + units % 10
                units //= 10
                if units == 0:
                    break
            if rank > kept.first:
                cursor -= 1
                cursor[0] = ord(",")
        cursor -= 1
        cursor[0] = ord("{")
        return PyUnicode_DecodeASCII(cursor, end - cursor, cython.NULL)


@cython.cclass
class RankSummaries(RankChances):
    """Keeps the ends of each row's rank interval, and lets go of its chances once they are complete."""

    tail: float

    def __init__(self, table: ScoreTable, careful: cython.bint, level: float) -> None:
        RankChances.__init__(self, table, careful, table.rows, True)
        self.tail = (1 - level) / 2

    def solve(self) -> float:
        miss = RankChances.solve(self)
        for row, twin in self.twins.items():
            self.values[row], self.rows[row] = self.values[twin], self.rows[twin]
        return miss

    @cython.cfunc
    def complete(self, row: cython.int) -> cython.void:
        RankChances.complete(self, row)
        kept = self.rows + row
        # A chance that meets a bound exactly, as 1 / 40 meets 0.025, counts as meeting it.
        low, high, slack = 0, kept.size - 1, min(1e-10, self.tail / 2)
        below = above = 0.0
        while low < high and below + kept.terms[low] < self.tail - slack:
            below += kept.terms[low]
            low += 1
        while low < high and above + kept.terms[high] <= self.tail + slack:
            above += kept.terms[high]
            high -= 1
        first = min(max(kept.terms[0], 0.0), 1.0) if kept.size and kept.low == 0 else 0.0
        kept.first, kept.last = kept.low + low + 1, kept.low + high + 1
        kept.first_chance = first * self.table.presence[row]
        free(kept.terms)
        self.table.held -= 8 * kept.capacity
        kept.terms, kept.size, kept.capacity = cython.NULL, 0, 0

    def first_chance(self, row: cython.int) -> float:
        return self.at(row).first_chance
