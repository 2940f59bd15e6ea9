# mypy: allow-untyped-decorators, no-warn-return-any
# cython: infer_types=True
"""Correlated normal scores: the factor of their covariance, the chance of two inequalities, and draws."""

from array import array
from collections.abc import Sequence
from typing import Any

import cython
from cython.cimports.libc.math import M_PI, acos, atan2, cos, cosh, erfc, exp, fabs, log, sin, sinh, sqrt
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref.models._normals import LANES
from cython.cimports.pgpref.models._sampler import Sampler, Stream

from pgpref import limits
from pgpref.errors import BadValue

# How far a correlation may be off, as after rounding to seven digits.
_ROUNDING = cython.declare(cython.double, 1e-6)


def symmetric(rows: Sequence[Sequence[Any]], items: Sequence[str]) -> Any:
    """The covariance as one array, from whole rows or from rows that end at the diagonal."""
    size: cython.Py_ssize_t = len(items)
    matrix = array("d", [0]) * (size * size)
    cells: cython.double[::1] = matrix
    for i in range(size):
        limits.checkpoint()
        row = rows[i]
        if not isinstance(row, (list, tuple)) or len(row) not in (i + 1, size):
            raise BadValue(f"covariance must be a {size} x {size} array, one row per item")
        for j in range(len(row)):
            value = row[j]
            if (type(value) is not float and type(value) is not int) or not abs(value) <= 1e300:
                raise BadValue("covariance must hold finite numbers, without NULL")
            cells[i * size + j] = value
        if cells[i * size + i] < 0:
            raise BadValue(f'the variance of "{items[i]}" is negative')
        for j in range(i):
            lower, upper = cells[i * size + j], cells[j * size + i]
            scale = sqrt(cells[i * size + i]) * sqrt(cells[j * size + j])
            if len(rows[j]) == size and fabs(lower - upper) > _ROUNDING * scale:
                raise BadValue(f'covariance is not symmetric between "{items[j]}" and "{items[i]}"')
            if fabs(lower) > (1 + _ROUNDING) * scale:
                raise _not_semi_definite(
                    f'"{items[j]}" and "{items[i]}" have a correlation beyond 1 in size.'
                )
            cells[j * size + i] = lower
    return matrix


def _not_semi_definite(detail: str) -> BadValue:
    hint = "If it was rounded, give at least seven digits, or add a little to its diagonal."
    return BadValue("covariance is not positive semi-definite", detail=detail, hint=hint)


def factor(covariance: cython.double[::1], items: Sequence[str]) -> Any:
    """F, such that F F' is the covariance, by Cholesky's method on the correlations, largest pivot first."""
    size: cython.Py_ssize_t = len(items)
    result = array("d", [0]) * (size * size)
    rows: cython.double[::1] = result
    sds: cython.double[::1] = array("d", [sqrt(covariance[n * size + n]) for n in range(size)])
    # The share of each variance that is not yet explained, or -1 once its item has been the pivot.
    left: cython.double[::1] = array("d", [1 if sds[n] else -1 for n in range(size)])
    for step in range(size):
        limits.checkpoint()
        pivot: cython.Py_ssize_t = 0
        for i in range(size):
            pivot = i if left[i] > left[pivot] else pivot
        own = left[pivot]
        if own == -1:
            break
        root = sqrt(own) if own > 1e-14 else 0.0
        rows[pivot * size + step], left[pivot] = root, -1
        for i in range(size):
            if left[i] == -1:
                continue
            residual = covariance[pivot * size + i] / sds[pivot] / sds[i]
            residual -= _dot(cython.address(rows[i * size]), cython.address(rows[pivot * size]), step)
            if residual * residual > (left[i] + 10 * _ROUNDING) * (own + 10 * _ROUNDING):
                raise _not_semi_definite(f'The row of "{items[i]}" cannot go with the others.')
            # Rounding must not let a tiny pivot explain more than is left.
            bound = sqrt(left[i])
            share = min(max(residual / root, -bound), bound) if root else 0.0
            rows[i * size + step], left[i] = share, max(left[i] - share * share, 0.0)
    for i in range(size):
        for j in range(size):
            rows[i * size + j] *= sds[i]
        # Scores whose difference is fixed must get the very same noise, or rounding would break their ties.
        for j in range(i):
            if difference_variance(
                covariance[i * size + i], covariance[j * size + j], covariance[i * size + j]
            ):
                continue
            memcpy(cython.address(rows[i * size]), cython.address(rows[j * size]), 8 * size)
            break
    return result


@cython.ccall
@cython.exceptval(check=False)
def difference_variance(first: float, second: float, covariance: float) -> float:
    """0 where it is within rounding of that."""
    variance = (first - covariance) + (second - covariance)
    return variance if variance > 1e-15 * first else 0.0


@cython.cfunc
@cython.exceptval(check=False)
def _dot(first: cython.p_double, second: cython.p_double, size: cython.Py_ssize_t) -> float:
    sums = cython.declare(cython.double[8], [0, 0, 0, 0, 0, 0, 0, 0])
    for block in range(size // 8):
        for lane in range(8):
            sums[lane] += first[8 * block + lane] * second[8 * block + lane]
    for i in range(size - size % 8, size):
        sums[0] += first[i] * second[i]
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7]


@cython.ccall
@cython.exceptval(check=False)
def normal_cdf(x: float) -> float:
    return erfc(-x / sqrt(2)) / 2


def wins(item: cython.Py_ssize_t, means: Sequence[float], covariance: Sequence[float]) -> list[float]:
    """The item's chance of a lower score than each other's. `covariance` may hold only the variances."""
    size: cython.Py_ssize_t = len(means)
    stride: cython.Py_ssize_t = 1 if len(covariance) == size else size + 1
    own: cython.double = covariance[item * stride]
    mean: cython.double = means[item]
    chances = []
    for other in range(size):
        shared: cython.double = 0 if stride == 1 else covariance[item * size + other]
        sd = sqrt(difference_variance(own, covariance[other * stride], shared))
        chances.append(
            0.0 if other == item else lead_chance(cython.cast(cython.double, means[other]) - mean, sd)
        )
    return chances


@cython.ccall
@cython.exceptval(check=False)
def lead_chance(mean: float, sd: float) -> float:
    """That a normal lead is above 0. A tie falls at random."""
    return normal_cdf(mean / sd) if sd else 0.5 if mean == 0 else 1.0 if mean > 0 else 0.0


def both_below(h: float, k: float, rho: float) -> float:
    """P(X < h and Y < k) for standard normals of correlation rho.

    Its derivative in rho is the density at (h, k). Integrating that up from rho = -1, over the angle
    acos(-rho), adds only positive terms, so a tiny chance keeps its digits.
    """
    h, k = min(max(h, -40.0), 40.0), min(max(k, -40.0), 40.0)
    end = acos(-min(max(rho, -1.0), 1.0))
    peak = min(2 * atan2(sqrt(fabs(h + k)), sqrt(fabs(h - k))), end)
    opposed = max(normal_cdf(min(h, k)) - normal_cdf(-max(h, k)), 0.0)
    return min(opposed + _over_angles(h, k, 0, peak) + _over_angles(h, k, peak, end), 1.0)


@cython.cfunc
def _over_angles(h: float, k: float, start: float, end: float) -> float:
    """By the tanh-sinh rule, whose nodes crowd at the ends, where the integrand is sharp."""
    total: cython.double = 0
    node: cython.int
    for node in range(-200, 201 if start < end else -200):
        stretched = M_PI / 2 * sinh(node / 64.0)
        half = (start + (end - start) / (1 + exp(-2 * stretched))) / 2
        a, b = (h + k) / sin(half), (h - k) / cos(half)
        total += exp(-(a * a + b * b) / 8) * cosh(node / 64.0) / (cosh(stretched) * cosh(stretched))
    return total * (end - start) / 512


# Marsaglia and Tsang's ziggurat: 256 layers of equal area under the bell, by their half-widths.
_edges = cython.declare(cython.double[257])
_heights = cython.declare(cython.double[257])


@cython.cfunc
def _stack_layers() -> cython.int:
    tail: cython.double = 3.654152885361009
    area = tail * exp(-tail * tail / 2) + sqrt(2 * M_PI) * normal_cdf(-tail)
    _edges[1], _heights[1] = tail, exp(-tail * tail / 2)
    _edges[0], _edges[256], _heights[256] = area / _heights[1], 0, 1
    for layer in range(2, 256):
        _heights[layer] = _heights[layer - 1] + area / _edges[layer - 1]
        _edges[layer] = sqrt(-2 * log(_heights[layer]))
    return 0


_stack_layers()


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _normal(stream: Stream) -> float:
    while True:
        bits: uint64_t = stream.bits()
        layer: cython.int = bits & 255
        x: cython.double = (cython.cast(int64_t, bits) >> 11) * 2.220446049250313e-16 * _edges[layer]
        if fabs(x) < _edges[layer + 1]:
            return x
        if layer == 0:
            beyond = -log(stream.uniform()) / _edges[1]
            while -2 * log(stream.uniform()) < beyond * beyond:
                beyond = -log(stream.uniform()) / _edges[1]
            return _edges[1] + beyond if x > 0 else -_edges[1] - beyond
        if _heights[layer] + stream.uniform() * (_heights[layer + 1] - _heights[layer]) < exp(-x * x / 2):
            return x


def _comparators(size: cython.int) -> Any:
    """Batcher's merge exchange (Knuth, algorithm 5.2.2M): pairs of places which, put in order, sort all."""
    pairs = array("i", [0, 0])
    top: cython.int = 1
    while 2 * top < size:
        top *= 2
    p: cython.int = top
    while p:
        q: cython.int = top
        r: cython.int = 0
        d: cython.int = p
        while d:
            for i in range(size - d):
                if i & p == r:
                    pairs.extend((i, i + d))
            d, q, r = q - p, q // 2, p
        p //= 2
    return pairs


@cython.final
@cython.cclass
class NormalSampler(Sampler):  # type: ignore[misc]
    """Orders items by increasing mean + F z, for LANES draws side by side.

    A sorting network has no branches, so it sorts all lanes with vector instructions. Each key carries its
    item's number in its lowest bits; where the other bits are equal, the true scores decide.
    """

    means: cython.double[::1]
    factor: cython.double[::1]
    lengths: cython.int[::1]  # of the factor's rows, without their last zeros
    comparators: cython.int[::1]
    noise: cython.double[::1]
    scores: cython.double[::1]
    keys: cython.double[::1]
    mask: uint64_t
    lane: cython.int

    def __init__(self, means: Sequence[float], factor: cython.double[::1]) -> None:
        size: cython.int = len(means)
        if factor.shape[0] != size * size:
            raise ValueError("the factor does not fit the means")
        self.means, self.factor, self.lengths = array("d", means), factor, array("i", [size]) * size
        for item in range(size):
            while self.lengths[item] and not factor[item * size + self.lengths[item] - 1]:
                self.lengths[item] -= 1
        Sampler.__init__(self, size, 8e-9 * size + 1e-10 * sum(self.lengths))
        self.noise = array("d", [0]) * (LANES * max(1, *self.lengths))
        self.scores, self.keys = array("d", [0]) * (LANES * size), array("d", [0]) * (LANES * size)
        self.comparators, self.lane = _comparators(size), LANES
        self.mask = (1 << len(means).bit_length()) - 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def _draw_scores(self, stream: Stream) -> cython.void:
        noise, scores = cython.address(self.noise[0]), cython.address(self.scores[0])
        keys = cython.address(self.keys[0])
        for i in range(self.noise.shape[0]):
            noise[i] = _normal(stream)
        sums = cython.declare(cython.double[LANES])
        bits = cython.declare(uint64_t[LANES])
        for item in range(self.size):
            row = cython.address(self.factor[item * self.size])
            for lane in range(LANES):
                sums[lane] = self.means[item] + 0.0
            column = noise
            for k in range(self.lengths[item]):
                for lane in range(LANES):
                    sums[lane] += row[k] * column[lane]
                column += LANES
            memcpy(scores + item * LANES, sums, 8 * LANES)
            memcpy(bits, sums, 8 * LANES)
            for lane in range(LANES):
                bits[lane] = bits[lane] & ~self.mask | item
            memcpy(keys + item * LANES, bits, 8 * LANES)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _sort_keys(self) -> cython.void:
        keys, pairs = cython.address(self.keys[0]), cython.address(self.comparators[0])
        lows = cython.declare(cython.double[LANES])
        highs = cython.declare(cython.double[LANES])
        for pair in range(self.comparators.shape[0] // 2):
            first, second = keys + LANES * pairs[2 * pair], keys + LANES * pairs[2 * pair + 1]
            _order_lanes(first, second, lows, highs)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        if self.lane == LANES:
            self._draw_scores(stream)
            self._sort_keys()
            self.lane = 0
        keys, scores = cython.address(self.keys[self.lane]), cython.address(self.scores[self.lane])
        mask, size = self.mask, self.size
        self.lane += 1
        bits: uint64_t = 0
        before: uint64_t = ~bits
        for rank in range(size):
            memcpy(cython.address(bits), keys + rank * LANES, 8)
            ranking[rank] = bits & mask
            if bits ^ before <= mask:
                _settle(ranking, rank, scores, stream)
            before = bits
        return 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _order_lanes(
    first: cython.p_double, second: cython.p_double, lows: cython.p_double, highs: cython.p_double
) -> cython.void:
    for lane in range(LANES):
        lows[lane] = first[lane] if first[lane] < second[lane] else second[lane]
    for lane in range(LANES):
        highs[lane] = first[lane] if first[lane] > second[lane] else second[lane]
    memcpy(first, lows, 8 * LANES)
    memcpy(second, highs, 8 * LANES)


@cython.cfunc
@cython.exceptval(check=False)
def _settle(
    ranking: cython.p_int, rank: cython.Py_ssize_t, scores: cython.p_double, stream: Stream
) -> cython.void:
    """Move the item at this rank up to where its score belongs, and to a random place among its equals."""
    item = ranking[rank]
    while rank and scores[LANES * ranking[rank - 1]] > scores[LANES * item]:
        ranking[rank] = ranking[rank - 1]
        rank -= 1
    equals: cython.Py_ssize_t = 0
    while equals < rank and scores[LANES * ranking[rank - 1 - equals]] == scores[LANES * item]:
        equals += 1
    place = rank - cython.cast(cython.Py_ssize_t, stream.uniform() * (equals + 1))
    ranking[rank] = ranking[place]
    ranking[place] = item
