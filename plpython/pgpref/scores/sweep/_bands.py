# mypy: allow-untyped-decorators, no-warn-return-any
"""Arithmetic on bands: the distributions of the number of rows ahead, at LANES nodes side by side.

The loops over lanes have a fixed length and local operands, so that the C compiler vectorises them.
"""

import cython
from cython.cimports.libc.math import fabs, sqrt
from cython.cimports.libc.string import memmove, memset
from cython.cimports.pgpref.scores._score_table import ScoreTable
from cython.cimports.pgpref.scores._types import LANES, BandRef, Doubles

NEGLIGIBLE = cython.declare(cython.double, 1e-18)


@cython.cfunc
def _make_room(table: ScoreTable, band: BandRef, size: cython.int) -> cython.void:
    """Make room for `size` terms, keeping those that the band has."""
    if band.block != cython.NULL:
        if band.terms + LANES * size <= band.block + LANES * band.capacity:
            return
        memmove(band.block, band.terms, 8 * LANES * band.size)
        band.terms = band.block
    if band.capacity < size + size // 4 + 1:
        capacity: cython.Py_ssize_t = 2 * size + 16
        block = table.resize(
            band.block, 8 * LANES * cython.cast(cython.Py_ssize_t, band.capacity), 8 * LANES * capacity
        )
        band.block = band.terms = cython.cast(Doubles, block)
        band.capacity = capacity


def reset(table: ScoreTable, band: BandRef, low: cython.int, size: cython.int) -> cython.void:
    band.size, band.terms = 0, band.block
    _make_room(table, band, size)
    band.low, band.size = low, size
    memset(band.terms, 0, 8 * LANES * size)


def set_constant(table: ScoreTable, band: BandRef, values: Doubles) -> cython.void:
    reset(table, band, 0, 1)
    for lane in range(LANES):
        band.terms[lane] = values[lane]


@cython.cfunc
@cython.exceptval(check=False)
def _is_negligible(term: Doubles) -> cython.bint:
    total = 0.0
    for lane in range(LANES):
        total += fabs(term[lane])
    return total < NEGLIGIBLE


def trim(band: BandRef, cap: cython.int) -> cython.void:
    """Drop the powers from `cap` on, and negligible terms at both ends."""
    band.size = max(min(band.size, cap - band.low), 0)
    while band.size and _is_negligible(band.terms + LANES * (band.size - 1)):
        band.size -= 1
    while band.size and _is_negligible(band.terms):
        band.terms += LANES
        band.low += 1
        band.size -= 1


def multiply(table: ScoreTable, band: BandRef, chances: Doubles, cap: cython.int) -> cython.void:
    """Multiply by 1 - p + p z."""
    p = cython.declare(cython.double[LANES])
    carry = cython.declare(cython.double[LANES])
    _make_room(table, band, band.size + 1)
    for lane in range(LANES):
        p[lane], carry[lane] = chances[lane], 0
    term = band.terms
    for _ in range(band.size):
        for lane in range(LANES):
            moved = term[lane] * p[lane]
            term[lane] += carry[lane] - moved
            carry[lane] = moved
        term += LANES
    for lane in range(LANES):
        term[lane] = carry[lane]
    band.size += 1
    trim(band, cap)
    table.spend(4 * band.size)


def set_binomial(table: ScoreTable, band: BandRef, chances: Doubles, trials: cython.int) -> cython.void:
    """Make (1 - p + p z) ^ trials, by the ratios of its terms outwards from the largest."""
    low, high = trials, 0
    for lane in range(LANES):
        p = min(max(chances[lane], 0.0), 1.0)
        reach = 10 * sqrt(trials * p * (1 - p)) + 30
        least: cython.int = cython.cast(cython.int, max(trials * p - reach, 0.0))
        most: cython.int = cython.cast(cython.int, trials * p + reach)
        low, high = min(low, least), max(high, min(most, trials))
    reset(table, band, low, high - low + 1)
    for lane in range(LANES):
        p = min(max(chances[lane], 0.0), 1.0)
        peak: cython.int = cython.cast(cython.int, (trials + 1) * p)
        terms, mode = band.terms + lane, min(peak, trials)
        terms[LANES * (mode - low)] = total = 1.0
        for upwards in range(2):
            k, term = mode, 1.0
            while term > NEGLIGIBLE and (k < high if upwards else k > low):
                term *= (
                    (trials - k) * p / ((k + 1) * (1 - p))
                    if upwards
                    else k * (1 - p) / ((trials - k + 1) * p)
                )
                k += 2 * upwards - 1
                terms[LANES * (k - low)] = term
                total += term
        for index in range(band.size):
            terms[LANES * index] /= total
    table.spend(100 * band.size)
    trim(band, trials + 1)


def convolve(
    table: ScoreTable, first: BandRef, second: BandRef, out: BandRef, cap: cython.int
) -> cython.void:
    sums = cython.declare(cython.double[LANES])
    low = first.low + second.low
    reset(
        table,
        out,
        low,
        max(min(first.size + second.size - 1, cap - low), 0) if first.size and second.size else 0,
    )
    for power in range(out.size):
        for lane in range(LANES):
            sums[lane] = 0
        start, stop = max(power - second.size + 1, 0), min(power + 1, first.size)
        a, b = first.terms + LANES * start, second.terms + LANES * (power - start)
        for _ in range(start, stop):
            for lane in range(LANES):
                sums[lane] += a[lane] * b[lane]
            a += LANES
            b -= LANES
        for lane in range(LANES):
            out.terms[LANES * power + lane] = sums[lane]
        if power % 64 == 0:
            table.spend(128 * (stop - start))
    trim(out, cap)


@cython.cfunc
def _cover(table: ScoreTable, band: BandRef, low: cython.int, size: cython.int) -> cython.void:
    """Widen a band with zeros until it holds these powers too."""
    if band.size == 0:
        reset(table, band, low, size)
        return
    before, after = max(band.low - low, 0), max(low + size - band.low - band.size, 0)
    _make_room(table, band, before + band.size + after)
    if before:
        memmove(band.terms + LANES * before, band.terms, 8 * LANES * band.size)
        memset(band.terms, 0, 8 * LANES * before)
    memset(band.terms + LANES * (before + band.size), 0, 8 * LANES * after)
    band.low -= before
    band.size += before + after


def add_mixed(
    table: ScoreTable, source: BandRef, matrix: Doubles, stride: cython.int, out: BandRef
) -> cython.void:
    """Add to lane i of `out` the sum over j of matrix[j * stride + i] times lane j of `source`."""
    if source.size == 0:
        return
    _cover(table, out, source.low, source.size)
    mix = cython.declare(cython.double[LANES][LANES])
    sums = cython.declare(cython.double[LANES])
    for j in range(LANES):
        for lane in range(LANES):
            mix[j][lane] = matrix[j * stride + lane]
    term, target = source.terms, out.terms + LANES * (source.low - out.low)
    for _ in range(source.size):
        for lane in range(LANES):
            sums[lane] = target[lane]
        for j in range(LANES):
            for lane in range(LANES):
                sums[lane] += term[j] * mix[j][lane]
        for lane in range(LANES):
            target[lane] = sums[lane]
        term += LANES
        target += LANES
    table.spend(20 * source.size)


def add_quotients(band: BandRef, chances: Doubles, weights: Doubles, out: Doubles) -> cython.void:
    """Add the weighted sum over lanes of band / (1 - p + p z) to `out`, from power band.low - 1 on.

    `out` has two cells for each power, whose sum is left to the caller, since it cannot be vectorised.
    The recurrence is stable upwards where p <= 1/2, and downwards elsewhere.
    """
    divisor = cython.declare(cython.double[LANES])
    gain = cython.declare(cython.double[LANES])
    decay = cython.declare(cython.double[LANES])
    state = cython.declare(cython.double[LANES])
    for downwards in range(2):
        used: cython.bint = False
        for lane in range(LANES):
            divisor[lane], gain[lane] = 1, 0
            if (chances[lane] > 0.5 + 1e-6) == downwards:
                used, gain[lane] = True, weights[lane]
                divisor[lane] = chances[lane] if downwards else 1 - chances[lane]
        if not used:
            continue
        for lane in range(LANES):
            inverse = 1 / divisor[lane]
            gain[lane], decay[lane], state[lane] = gain[lane] * inverse, inverse - 1, 0
        first, step = band.size - 1 if downwards else 0, 1 - 2 * downwards
        term, target = band.terms + LANES * first, out + 2 * (band.low + first - downwards)
        for _ in range(band.size):
            for lane in range(LANES):
                state[lane] = term[lane] * gain[lane] - state[lane] * decay[lane]
            for half in range(2):
                target[half] += (state[half] + state[2 + half]) + (state[4 + half] + state[6 + half])
            term += LANES * step
            target += 2 * step


def band_roughness(bands: BandRef, blocks: cython.int, functional: Doubles) -> float:
    """The sum over powers of the size of a linear functional of all the nodes."""
    low, high = 2_000_000_000, 0
    for block in range(blocks):
        if bands[block].size:
            low, high = min(low, bands[block].low), max(high, bands[block].low + bands[block].size)
    total = 0.0
    for power in range(low, high):
        value = 0.0
        for block in range(blocks):
            index = power - bands[block].low
            if 0 <= index < bands[block].size:
                for lane in range(LANES):
                    value += functional[LANES * block + lane] * bands[block].terms[LANES * index + lane]
        total += fabs(value)
    return total
