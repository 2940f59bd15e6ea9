# mypy: allow-untyped-decorators, no-warn-return-any
"""The Plackett-Luce log-likelihood of rankings with ties, and its derivatives in the log worths."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import exp, expm1, log, sqrt
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import Arena, Buffer, HashTable
from cython.cimports.pgpref._paced import Paced

from pgpref import limits

_MOST_LISTED = cython.declare(cython.Py_ssize_t, 5)  # items in a tie that is summed over its subsets


@cython.cfunc
def _tie(
    size: cython.Py_ssize_t,
    ratios: cython.p_double,
    pulls: cython.p_double,
    scratch: cython.p_double,
    seconds: cython.p_double,
) -> cython.double:
    """The log of the chance that a whole tie comes before the rest; `pulls` gets its gradient.

    Let each item finish after an exponential time whose rate is its worth. With the rest's rate scaled to 1,
    the chance is the integral of exp(-t) times the product of 1 - exp(-ratio * t). In log t the integrand is
    smooth and log-concave, so the trapezoid rule is exact to rounding.

    `seconds`, unless NULL, is a square of zeros. Its lower half gets the second derivatives.
    """
    step: cython.double = min(0.2, 0.5 / sqrt(size + 1.0))
    log_time: cython.double = log(size + 41 + 10 * sqrt(size))
    peak: cython.double = -1e308
    area: cython.double = 0
    for item in range(size):
        pulls[item] = 0
    while True:
        time: cython.double = exp(log_time)
        height: cython.double = log_time - time
        product: cython.double = 1
        for item in range(size):
            rate: cython.double = ratios[item] * time
            done: cython.double = -expm1(-rate)
            scratch[item] = rate * (1 - done) / done
            if product < 1e-20:
                height, product = height + log(product), 1
            product *= done
        height += log(product)
        if height > peak:
            shrink: cython.double = exp(peak - height)
            peak, area = height, area * shrink
            for item in range(size):
                pulls[item] *= shrink
            for item in range(size * size if seconds else 0):
                seconds[item] *= shrink
        elif not height > peak - 37:
            break
        weight: cython.double = exp(height - peak)
        area += weight
        for item in range(size):
            pulls[item] += weight * scratch[item]
        for item in range(size if seconds else 0):
            seconds[item * size + item] += weight * scratch[item] * (1 - ratios[item] * time)
            for other in range(item):
                seconds[item * size + other] += weight * scratch[item] * scratch[other]
        log_time -= step
        if size > 100:
            limits.checkpoint()
    for item in range(size):
        pulls[item] /= area
        for other in range(item + 1 if seconds else 0):
            seconds[item * size + other] = seconds[item * size + other] / area - pulls[item] * pulls[other]
    return peak + log(area * step)


@cython.cfunc
@cython.exceptval(check=False)
def _small_tie(
    size: cython.Py_ssize_t, ratios: cython.p_double, pulls: cython.p_double, seconds: cython.p_double
) -> cython.double:
    """As `_tie`. The chance is the product of the ratios times a sum over orders, built up set by set."""
    sums = cython.declare(cython.double[32])
    slopes = cython.declare(cython.double[160])
    bends = cython.declare(cython.double[800])
    everyone: cython.Py_ssize_t = (1 << size) - 1
    for left in range(everyone + 1):
        pool: cython.double = 1
        sums[left] = left == 0
        for a in range(size):
            slopes[5 * left + a] = 0
        for cell in range(size * size if seconds else 0):
            bends[25 * left + cell] = 0
        for first in range(size):
            if left >> first & 1:
                pool += ratios[first]
                sums[left] += sums[left ^ 1 << first]
                for a in range(size):
                    slopes[5 * left + a] += slopes[5 * (left ^ 1 << first) + a]
                for cell in range(size * size if seconds else 0):
                    bends[25 * left + cell] += bends[25 * (left ^ 1 << first) + cell]
        sums[left] /= pool
        for a in range(size):
            slopes[5 * left + a] = (slopes[5 * left + a] - (left >> a & 1) * sums[left]) / pool
        for cell in range(size * size if seconds else 0):
            a, b = cell // size, cell % size
            bends[25 * left + cell] -= (left >> a & 1) * slopes[5 * left + b] + (left >> b & 1) * slopes[
                5 * left + a
            ]
            bends[25 * left + cell] /= pool
    chance: cython.double = sums[everyone]
    for a in range(size):
        chance *= ratios[a]
        pulls[a] = ratios[a] * slopes[5 * everyone + a] / sums[everyone]
        for b in range(a + 1 if seconds else 0):
            cell = a * size + b
            seconds[cell] = ratios[a] * ratios[b] * bends[25 * everyone + cell] / sums[everyone]
            seconds[cell] += pulls[a] * ((a == b) - pulls[b])
    for a in range(size):
        pulls[a] += 1
    return log(chance)


@cython.final
@cython.cclass
class LuceRankings(Paced):  # type: ignore[misc]
    """Rankings, laid out as `fitting.profile.BallotRows` describes, under given worths.

    A ballot's log-likelihood has a term for each tier: the log of the chance that the tier comes before the
    pool, which is the worth of all that is below it.
    """

    starts: cython.longlong[::1]
    members: cython.int[::1]
    below: cython.int[::1]
    rest_is_last: cython.uchar[::1]
    worths: cython.double[::1]
    everything: cython.double
    memory: Arena
    tie_memory: Buffer

    # The ballot in hand. Its unranked items are listed only if their worth is too small to be subtracted.
    count: cython.Py_ssize_t
    has_unlisted: cython.bint
    items: cython.p_int
    is_ranked: cython.p_int
    # By entry: the derivative of its tier's term in its log worth, and the derivative of that in the pool.
    pulls: cython.p_double
    crosses: cython.p_double
    # At a tier's last entry, and 0 at the others: the term's fall with the pool, and its second derivative.
    rates: cython.p_double
    bends: cython.p_double
    scratch: cython.p_double

    # The second derivative for each two items: in a square if that is small or full, else in a table.
    # Where no pair can come twice, they are just listed.
    listed: cython.pointer[uint64_t]
    square: cython.p_double
    table: HashTable

    def __init__(
        self,
        starts: cython.longlong[::1],
        members: cython.int[::1],
        below: cython.int[::1],
        rest_is_last: cython.uchar[::1],
        worths: cython.double[::1],
    ) -> None:
        self.starts, self.members, self.below = starts, members, below
        self.rest_is_last, self.worths = rest_is_last, worths
        size: cython.Py_ssize_t = worths.shape[0]
        self.everything = 0
        for item in range(size):
            self.everything += worths[item]
        self.memory, self.tie_memory = Arena(), Buffer()
        self.items, self.is_ranked = self.memory.ints(size), self.memory.ints(size)
        self.pulls, self.crosses = self.memory.doubles(size), self.memory.doubles(size)
        self.rates, self.bends = self.memory.doubles(size), self.memory.doubles(size)
        self.scratch = self.memory.doubles(2 * size)

    @cython.cfunc
    @cython.inline
    def _take_up(self, row: cython.Py_ssize_t) -> cython.double:
        """Make this the ballot in hand, and return the worth of its unranked items."""
        size: cython.Py_ssize_t = self.worths.shape[0]
        ranked: cython.Py_ssize_t = self.starts[row + 1] - self.starts[row]
        item: cython.int
        pool: cython.double = self.everything
        for entry in range(ranked):
            self.items[entry] = item = self.members[self.starts[row] + entry]
            pool -= self.worths[item]
        has_rest: cython.bint = self.rest_is_last[row] and ranked < size
        self.count, self.has_unlisted = ranked, has_rest and pool >= 1e-3 * self.everything
        if not self.has_unlisted:
            pool = 0
        if has_rest and not self.has_unlisted:
            for entry in range(ranked):
                self.is_ranked[self.items[entry]] = 1
            for item in range(size):
                if not self.is_ranked[item]:
                    entry = self.count
                    self.items[entry] = item
                    self.pulls[entry] = self.crosses[entry] = self.rates[entry] = self.bends[entry] = 0
                    self.count += 1
                    pool += self.worths[item]
                self.is_ranked[item] = 0
        self.spend(1 + self.count)
        return pool

    @cython.cfunc
    def _walk(self, row: cython.Py_ssize_t, weight: cython.double) -> cython.double:
        """The ballot's log-likelihood, from the bottom up. `weight` is 0, or as for `_walk_tie`."""
        pool: cython.double = self._take_up(row)
        start: cython.Py_ssize_t = self.starts[row]
        end: cython.Py_ssize_t = self.starts[row + 1] - start
        value: cython.double = 0
        product: cython.double = 1  # chances are multiplied, as a logarithm costs more than all the rest
        while end > 0:
            begin: cython.Py_ssize_t = end - 1
            while begin > 0 and begin - 1 + self.below[start + begin - 1] == end:
                begin -= 1
            if pool > 0 and end - begin == 1:
                worth: cython.double = self.worths[self.items[begin]]
                rate: cython.double = 1 / (pool + worth)
                self.pulls[begin], self.crosses[begin] = pool * rate, worth * rate * rate
                self.rates[begin], self.bends[begin] = rate, rate * rate
                if product < 1e-30:
                    value, product = value + log(product), 1
                product *= worth * rate
                pool += worth
            else:
                for entry in range(begin, end):
                    self.pulls[entry] = self.crosses[entry] = self.rates[entry] = self.bends[entry] = 0
                if pool > 0:
                    value += self._walk_tie(begin, end, pool, weight)
                for entry in range(begin, end):
                    pool += self.worths[self.items[entry]]
            end = begin
        return value + log(product)

    @cython.cfunc
    def _walk_tie(
        self, begin: cython.Py_ssize_t, end: cython.Py_ssize_t, pool: cython.double, weight: cython.double
    ) -> cython.double:
        """The term of a tie. Its second derivatives within the tie are added up with this weight."""
        size: cython.Py_ssize_t = end - begin
        within: cython.p_double = cython.NULL
        if weight:
            within = cython.cast(cython.p_double, self.tie_memory.zeros(8 * size * size))
        is_small: cython.bint = size <= _MOST_LISTED
        for a in range(size):
            self.scratch[a] = self.worths[self.items[begin + a]] / pool
            is_small = is_small and 1e-25 < self.scratch[a] < 1e25
        if is_small:
            value: cython.double = _small_tie(size, self.scratch, self.pulls + begin, within)
        else:
            value = _tie(size, self.scratch, self.pulls + begin, self.scratch + size, within)
        self.spend(100 * size)
        for a in range(size):
            self.rates[end - 1] += self.pulls[begin + a] / pool
        # The term depends on ratios to the pool, so its derivatives in the pool follow from these.
        for a in range(size if weight else 0):
            for b in range(size):
                self.crosses[begin + a] -= within[max(a, b) * size + min(a, b)] / pool
            for b in range(a):
                self._add_second(self.items[begin + a], self.items[begin + b], weight * within[a * size + b])
            self.bends[end - 1] += (self.pulls[begin + a] / pool - self.crosses[begin + a]) / pool
        return value

    @cython.cfunc
    @cython.inline
    def _add_second(self, a: cython.longlong, b: cython.longlong, value: cython.double) -> cython.int:
        cell: uint64_t = min(a, b) * self.worths.shape[0] + max(a, b)
        if self.square:
            self.square[cell] += value
        elif self.listed:
            self.listed[0], cython.cast(cython.p_double, self.listed)[1] = cell, value
            self.listed += 2
        else:
            known: cython.Py_ssize_t = self.table.count
            number: cython.Py_ssize_t = self.table.add(cython.address(cell))
            total: cython.p_double = cython.cast(cython.p_double, self.table.records) + 2 * number + 1
            total[0] = value if number == known else total[0] + value
        return 0

    @cython.cfunc
    @cython.inline
    def _add_seconds(self, a: cython.Py_ssize_t, values: cython.p_double) -> cython.int:
        """Of this entry with each later one. In a square they go to one line, which stays in the cache."""
        if self.square:
            line: cython.p_double = self.square + self.items[a] * self.worths.shape[0]
            for b in range(a + 1, self.count):
                line[self.items[b]] += values[b]
        else:
            for b in range(a + 1, self.count):
                self._add_second(self.items[a], self.items[b], values[b])
        return 0

    def slopes(self) -> tuple[Any, Any, Any, Any]:
        """Each ballot's log-likelihood, then the starts, columns and values of its gradient.

        The column after the items stands for all of them, in proportion to their worths.
        """
        ballots: cython.Py_ssize_t = self.starts.shape[0] - 1
        logs, starts = np.empty(ballots), np.zeros(ballots + 1, np.int64)
        log_of: cython.double[::1] = logs
        start_of: cython.longlong[::1] = starts
        columns: cython.longlong[::1] = np.empty(self.members.shape[0] + ballots + 1, np.int64)
        values: cython.double[::1] = np.empty(columns.shape[0])
        end: cython.Py_ssize_t = 0
        for row in range(ballots):
            log_of[row] = self._walk(row, 0)
            if end + self.count >= columns.shape[0]:
                room: cython.Py_ssize_t = 2 * (end + self.count) + 1
                limits.require_memory(32 * room, "the slopes of the ballots")
                columns, values = np.resize(columns, room), np.resize(values, room)
            refund: cython.double = 0  # of what is charged to every item
            for entry in range(self.count if self.has_unlisted else 0):
                refund += self.rates[entry]
            if refund:
                columns[end], values[end] = self.worths.shape[0], -refund * self.everything
                end += 1
            for entry in range(self.count):
                columns[end] = self.items[entry]
                values[end] = self.pulls[entry] + refund * self.worths[self.items[entry]]
                refund -= self.rates[entry]
                end += 1
            start_of[row + 1] = end
        return logs, starts, np.asarray(columns)[:end], np.asarray(values)[:end]

    def pair_curvatures(
        self, masses: cython.double[::1], in_square: cython.bint, most_listed: cython.Py_ssize_t
    ) -> tuple[Any, Any, Any]:
        """The curvature as weighted differences: of the pairs a * size + b, and of each item and the pool."""
        size: cython.Py_ssize_t = self.worths.shape[0]
        square = np.zeros(size * size if in_square else 1)
        cells: cython.double[::1] = square
        self.square = cython.address(cells[0]) if in_square else cython.NULL
        self.table, records = HashTable(1, 1), np.empty((most_listed + 1, 2), np.int64)
        copied: cython.longlong[:, ::1] = records
        first: cython.pointer[uint64_t] = cython.cast(cython.pointer[uint64_t], cython.address(copied[0, 0]))
        self.listed = first if most_listed else cython.NULL
        # Unlisted items would make each ballot cost the whole square. They add to the second derivative of
        # a and b the sum leans[a] * worths[b] + leans[b] * worths[a].
        leans: cython.double[::1] = np.zeros(size)
        common: cython.double = 0
        shared: cython.p_double = self.scratch
        own: cython.p_double = self.scratch + size  # the worths, by entry
        seconds: cython.p_double = self.memory.doubles(size)
        for row in range(masses.shape[0]):
            weight: cython.double = masses[row]
            self._walk(row, weight)
            rest_bend: cython.double = 0
            for a in range(self.count if self.has_unlisted else 0):
                rest_bend += self.bends[a]
            common += weight * rest_bend / 2

            bend: cython.double = -rest_bend
            for a in range(self.count):
                own[a] = self.worths[self.items[a]]
                shared[a] = own[a] * bend + self.crosses[a] if self.has_unlisted else 0
                leans[self.items[a]] += weight * shared[a]
                bend += self.bends[a]

            bend = -rest_bend
            for a in range(self.count):
                self.spend(self.count - a)
                entry: cython.Py_ssize_t = self.starts[row] + a
                next_tier: cython.Py_ssize_t = a + (self.below[entry] if entry < self.starts[row + 1] else 1)
                lean: cython.double = weight * (own[a] * bend - shared[a])
                cross, worth = weight * self.crosses[a], weight * own[a]
                for b in range(a + 1, self.count):
                    seconds[b] = (lean + cross if b >= next_tier else lean) * own[b] - shared[b] * worth
                self._add_seconds(a, seconds)
                bend += self.bends[a]

        worths = np.asarray(self.worths)
        with_pool = (np.asarray(leans) + common * worths) * self.everything
        with_pool += with_pool.sum() * worths / self.everything
        if in_square:
            for a in range(size):
                for b in range(a):
                    cells[b * size + a], cells[a * size + b] = cells[b * size + a] + cells[a * size + b], 0
            pairs = np.flatnonzero(square)
            return pairs, square[pairs], with_pool
        count: cython.Py_ssize_t = (self.listed - first) // 2 if most_listed else self.table.count
        if self.table.count:
            copied = records = np.empty((count, 2), np.int64)
            memcpy(cython.address(copied[0, 0]), self.table.records, 16 * count)
        return records[:count, 0], records[:count, 1].view(float), with_pool
