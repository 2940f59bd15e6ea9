# mypy: allow-untyped-decorators, no-warn-return-any
"""Correlated normal scores: the factor of their covariance, and the chances of one or two inequalities."""

from array import array
from collections.abc import Sequence
from typing import Any

import cython
from cython.cimports.libc.math import M_PI, acos, atan2, cos, cosh, erfc, exp, fabs, sin, sinh, sqrt
from cython.cimports.libc.string import memcpy

from pgpref import limits
from pgpref.errors import BadValue

# How far a correlation may be off, as after rounding to seven digits.
_ROUNDING = cython.declare(cython.double, 1e-6)


def symmetric(rows: Sequence[Sequence[Any]], items: Sequence[str], noise: float) -> Any:
    """The covariance as one array, from whole rows or rows that end at the diagonal. Up to `noise` is 0."""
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
            cell: cython.double = value
            cells[i * size + j] = cell if fabs(cell) > noise else 0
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
