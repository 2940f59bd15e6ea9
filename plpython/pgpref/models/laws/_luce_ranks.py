# mypy: allow-untyped-decorators, no-warn-return-any
"""Plackett-Luce rank chances to ten significant digits. The sweep's errors are absolute, so lose small ones.

The items race with exponential times. With x = worth * t, an item's chance of rank k + 1 is the integral
over log t of x * r[k], where r[k] is the chance that at time t it is still racing and k others are done.
The integrand is analytic, so equal steps converge geometrically, and nothing here loses a leading digit.
"""

import math
from collections.abc import Sequence

import cython
from cython.cimports.libc.math import exp, expm1, isfinite, log, sqrt
from cython.cimports.pgpref._memory import Arena
from cython.cimports.pgpref.scores._types import Doubles

from pgpref import limits

FLOOR = cython.declare(cython.double, 1e-300)


def rank_chances(worths: Sequence[float], limit: cython.Py_ssize_t) -> list[list[float]]:
    """For each worth, its chances of ranks 1 to `limit`."""
    size: cython.Py_ssize_t = len(worths)
    if not (1 <= limit <= size and min(worths) > 0 and isfinite(sum(map(math.log, worths)))):
        raise ValueError("a rank or a worth is out of range")
    order = sorted(range(size), key=worths.__getitem__, reverse=True)
    # So many counts past the limit, a division that starts from a guess has forgotten it.
    cap = min(limit + cython.cast(cython.Py_ssize_t, 9 * sqrt(limit)) + 25, size)
    # The integrand of rank k is a peak at least 1 / sqrt(k) wide.
    step: float = 0.7 / sqrt(limit + 12)
    start: float = -log(worths[order[0]]) - log(size) - 28
    end: float = -log(worths[order[limit - 1]]) + log(40 + log(size))
    nodes = cython.cast(cython.longlong, (end - start) / step) + 2
    task = f"finding {limit:,} ranks of {size:,} items"
    limits.require_memory(48.0 * size * limit, task)
    limits.require_seconds(nodes * size * (3e-8 + 2e-10 * min(cap, 20 * sqrt(size))), task)
    memory = Arena()
    logs, gains, odds = memory.doubles(size), memory.doubles(size), memory.doubles(size)
    racing, totals = memory.doubles(size), memory.doubles(size * limit)
    counts, spare = memory.doubles(cap + 3) + 1, memory.doubles(cap + 3) + 1  # from index -1
    for i in range(size):
        logs[i] = log(worths[order[i]])
    low: cython.Py_ssize_t
    high: cython.Py_ssize_t
    for node in range(nodes):
        limits.checkpoint()
        # counts[k], from low to high, is the chance that k items are done.
        counts[0], low, high = 1, 0, 0
        for i in range(size):
            x = exp(min(logs[i] + (start + node * step), 6.55))  # exp(x) stays finite
            gains[i], odds[i] = step * x, expm1(x)
            still = 1 / (1 + odds[i])
            done = odds[i] * still
            counts[low - 1] = counts[high + 1] = 0
            high = min(high + 1, cap)
            for k in range(low, high + 1):
                spare[k] = counts[k] * still + counts[k - 1] * done
            counts, spare = spare, counts
            while high > low and counts[high] < FLOOR:
                high -= 1
            while low < high and counts[low] < FLOOR:
                low += 1
            if low > limit or counts[low] < FLOOR:
                break
        else:
            counts[high + 1] = 0
            _add_quotients(counts, low, high, limit, gains, odds, racing, size, totals)
    table: list[list[float]] = [[]] * size
    for i in range(size):
        limits.checkpoint()
        table[order[i]] = [min(totals[k * size + i], 1.0) for k in range(limit)]
    return table


@cython.cfunc
@cython.exceptval(check=False)
def _add_quotients(
    counts: Doubles,
    low: cython.Py_ssize_t,
    high: cython.Py_ssize_t,
    limit: cython.Py_ssize_t,
    gains: Doubles,
    odds: Doubles,
    racing: Doubles,
    size: cython.Py_ssize_t,
    totals: Doubles,
) -> cython.void:
    """Solve counts[k] = r[k] + odds * r[k - 1] for each item, from the side on which its term is the larger.

    That side changes once, where the odds pass counts[k + 1] / counts[k], and the items are sorted by odds.
    """
    first: cython.Py_ssize_t = 0
    for i in range(size):
        racing[i] = 0
    for k in range(low, min(high + 1, limit)):
        while first < size and odds[first] * counts[k] > counts[k + 1]:
            first += 1
        count, out = counts[k], totals + k * size
        for i in range(first, size):
            racing[i] = count - odds[i] * racing[i]
            out[i] += gains[i] * racing[i]
    for i in range(first):
        racing[i] = 0
    for k in range(high, low - 1, -1):
        while first > 0 and not odds[first - 1] * counts[k] > counts[k + 1]:
            first -= 1
        count, out = counts[k + 1], totals + k * size
        for i in range(first):
            racing[i] = (count - racing[i]) / odds[i]
        for i in range(first if k < limit else 0):
            out[i] += gains[i] * racing[i]
