# mypy: allow-untyped-decorators, no-warn-return-any
"""Seeded random rankings. A ranking lists the numbers of the items, best first."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, exp, log
from cython.cimports.libc.string import memcpy, memmove
from cython.cimports.pgpref._memory import Arena
from cython.cimports.pgpref._paced import Paced
from cython.cimports.pgpref.models.laws._insertion import InsertionRows
from cython.cimports.pgpref.models.samplers._sampler import scrambled

from pgpref import costs, limits


@cython.final
@cython.cclass
class Stream:
    def __init__(self, seed: int) -> None:
        self.state = scrambled(seed % (1 << 64))

    def uniform(self) -> cython.double:
        """Never 0, 1/2 or 1."""
        return ((self.bits() >> 12) + 0.5) / 4503599627370496.0  # type: ignore[attr-defined]


@cython.cclass
class Sampler(Paced):  # type: ignore[misc]
    """Draws rankings of `size` items, in about `seconds` each. A subclass has its own `fill`.

    Only the first `depth` ranks need be right. `fill` gives 1 for an attempt that is rejected. What it has
    drawn ahead serves only the stream that it came from.
    """

    def __init__(self, size: int, seconds: float) -> None:
        self.size, self.depth, self.seconds = size, size, seconds
        self.memory = Arena()
        self.ranking = self.memory.ints(size)

    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        raise NotImplementedError

    def shorten(self, depth: int) -> None:
        self.depth = max(min(depth, self.size), 1)

    def attempt(self, stream: Stream) -> cython.bint:
        """Whether `ranking` now holds a fresh draw. It notices a cancel."""
        self.spend(1e9 * self.seconds)
        return not self.fill(stream, self.ranking)

    def next(self, stream: Stream) -> cython.p_int:
        """A fresh ranking, valid until the next."""
        while not self.attempt(stream):
            pass
        return self.ranking

    def successes(self, stream: Stream, wanted: cython.longlong, most: cython.longlong) -> tuple[int, int]:
        """Attempt until enough succeed, at most `most` times. Give the successes and the attempts."""
        found: cython.longlong = 0
        attempts: cython.longlong = 0
        while found < wanted and attempts < most:
            found, attempts = found + self.attempt(stream), attempts + 1
        return found, attempts

    def draw(self, stream: Stream, count: cython.Py_ssize_t) -> Any:
        """`count` rankings, end to end."""
        rankings = array("i", bytes(4 * count * self.size))
        view: cython.int[::1] = rankings
        for number in range(count):
            memcpy(cython.address(view[number * self.size]), self.next(stream), 4 * self.size)
        return rankings


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _insert(
    ranking: cython.p_int, item: cython.Py_ssize_t, steps: cython.p_double, point: cython.double
) -> cython.Py_ssize_t:
    """Put the item at the place of the point among its increasing steps, and give that place."""
    slot: cython.Py_ssize_t = 0
    high: cython.Py_ssize_t = item
    while slot < high:
        middle: cython.Py_ssize_t = (slot + high) // 2
        if steps[middle] < point:
            slot = middle + 1
        else:
            high = middle
    memmove(ranking + slot + 1, ranking + slot, 4 * (item - slot))
    ranking[slot] = item
    return slot


@cython.final
@cython.cclass
class InsertionSampler(Sampler):
    sums: cython.p_double  # the running sums of each row

    def __init__(self, rows: InsertionRows) -> None:
        size: cython.Py_ssize_t = rows.size
        Sampler.__init__(self, size, costs.DRAWN_ITEM * size)
        row: cython.p_longdouble = cython.cast(cython.p_longdouble, self.memory.zeros(16 * size))
        self.sums = self.memory.doubles(size * (size + 1) // 2)
        for item in range(size):
            if item > 1000:
                limits.checkpoint()
            rows.fill(item, row)
            total: cython.longdouble = 0
            for slot in range(item + 1):
                total += row[slot]
                self.sums[item * (item + 1) // 2 + slot] = total

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        for item in range(self.size):
            _insert(ranking, item, self.sums + item * (item + 1) // 2, stream.uniform())
        return 0


@cython.cclass
class RaceSampler(Sampler):
    """Plackett-Luce, as a race of exponential clocks that is sorted as it is run. Times are logarithms."""

    def __init__(self, worths: Sequence[float]) -> None:
        Sampler.__init__(self, len(worths), 2 * costs.DRAWN_ITEM * len(worths))
        self.log_worths, self.worths = array("d", [log(worth) for worth in worths]), array("d", worths)
        self.times, self.known_times = array("d", worths), array("d", [INFINITY]) * len(worths)

    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        times: cython.p_double = cython.address(self.times[0])
        horizon: cython.double = INFINITY  # when the last rank that is needed is taken, so far
        kept: cython.Py_ssize_t = 0
        for item in range(self.size):
            time: cython.double = self.known_times[item]
            if time == INFINITY:
                point: cython.double = stream.uniform()
                # -log(point) is at least 1 - point, which spares most items their logarithms.
                if 1 - point > horizon * self.worths[item]:
                    continue
                time = log(-log(point)) - self.log_worths[item]
            slot: cython.Py_ssize_t = _insert(ranking, kept, times, time)
            memmove(times + slot + 1, times + slot, 8 * (kept - slot))
            times[slot], ranking[slot], kept = time, item, min(kept + 1, self.depth)
            if kept == self.depth:
                horizon = exp(max(times[kept - 1], -700))
        return 0


@cython.final
@cython.cclass
class SuppliedSampler(Sampler):
    """Takes its rankings from `supply`, which gives one or more of them, end to end, as 32-bit integers."""

    supply: Callable[[Stream], Any]
    batch: cython.int[::1]
    used: cython.Py_ssize_t
    source: Stream  # of the batch

    def __init__(self, size: int, seconds: float, supply: Callable[[Stream], Any]) -> None:
        Sampler.__init__(self, size, seconds)
        self.supply, self.batch, self.used = supply, array("i", [0]), 1

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        while stream is not self.source or self.used + self.size > self.batch.shape[0]:
            self.batch, self.used, self.source = self.supply(stream), 0, stream
        memcpy(ranking, cython.address(self.batch[self.used]), 4 * self.size)
        self.used += self.size
        return 0
