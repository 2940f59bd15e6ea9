# mypy: allow-untyped-decorators, no-warn-return-any
"""Gauss-Legendre rules of 8, 16 and 24 nodes on [0, 1], and the calculus of their interpolants."""

import cython
from cython.cimports.libc.math import M_PI, cos, fabs, sqrt
from cython.cimports.pgpref.scores._types import (
    LANES,
    MAX_BLOCKS,
    MAX_NODES,
    Doubles,
    Quadrature,
    QuadratureRef,
)

_rules = cython.declare(Quadrature[MAX_BLOCKS])


def gauss_rule(size: cython.int) -> QuadratureRef:
    return cython.address(_rules[size // LANES - 1])


def integrate(rule: QuadratureRef, values: Doubles) -> float:
    total = 0.0
    for i in range(rule.size):
        total += rule.weights[i] * values[i]
    return total


def accumulate(rule: QuadratureRef, values: Doubles, integrals: Doubles) -> cython.void:
    """Integrate the interpolant from 0 to each node."""
    sums = cython.declare(cython.double[LANES])
    for block in range(rule.size // LANES):
        for lane in range(LANES):
            sums[lane] = 0
        for j in range(rule.size):
            for lane in range(LANES):
                sums[lane] += values[j] * rule.integral[j][block * LANES + lane]
        for lane in range(LANES):
            integrals[block * LANES + lane] = sums[lane]


def roughness(rule: QuadratureRef, values: Doubles) -> float:
    """The size of the last two Legendre coefficients: a generous estimate of the interpolant's error."""
    last, other = 0.0, 0.0
    for i in range(rule.size):
        last += rule.highest[0][i] * values[i]
        other += rule.highest[1][i] * values[i]
    return fabs(last) + fabs(other)


def lagrange(rule: QuadratureRef, positions: Doubles, count: cython.int, basis: Doubles) -> cython.void:
    """Set basis[j * MAX_NODES + i] to the rule's j-th Lagrange polynomial at position i, barycentrically."""
    totals = cython.declare(cython.double[MAX_NODES])
    for i in range(count):
        totals[i] = 0
    for j in range(rule.size):
        node, weight, row = rule.nodes[j], rule.barycentric[j], basis + j * MAX_NODES
        for i in range(count):
            # Too small to change any gap but 0.
            row[i] = weight / (positions[i] - node + 1e-100)
            totals[i] += row[i]
    for i in range(count):
        totals[i] = 1 / totals[i]
    for j in range(rule.size):
        row = basis + j * MAX_NODES
        for i in range(count):
            row[i] *= totals[i]


@cython.cfunc
def _legendre(x: float, degree: cython.int, values: Doubles) -> cython.void:
    values[0], values[1] = 1, x
    for k in range(1, degree):
        values[k + 1] = ((2 * k + 1) * x * values[k] - k * values[k - 1]) / (k + 1)


@cython.cfunc
def _build(rule: QuadratureRef, size: cython.int) -> cython.void:
    legendre = cython.declare(cython.double[25][25])
    rule.size = size
    for i in range(size):
        x, slope = -cos(M_PI * (i + 0.75) / (size + 0.5)), 1.0
        for _ in range(6):
            _legendre(x, size, legendre[i])
            slope = size * (legendre[i][size - 1] - x * legendre[i][size]) / ((1 - x) * (1 + x))
            x -= legendre[i][size] / slope
        rule.nodes[i] = (1 + x) / 2
        rule.weights[i] = 1 / ((1 - x) * (1 + x) * slope * slope)
        rule.barycentric[i] = (1 - 2 * (i % 2)) * sqrt((1 - x) * (1 + x) * rule.weights[i])
        for k in range(2):
            rule.highest[k][i] = (2 * (size - k) - 1) * rule.weights[i] * legendre[i][size - 1 - k]
    for j in range(size):
        for i in range(size):
            total = rule.nodes[i]
            for k in range(1, size):
                total += legendre[j][k] * (legendre[i][k + 1] - legendre[i][k - 1]) / 2
            rule.integral[j][i] = rule.weights[j] * total


_build(gauss_rule(8), 8)
_build(gauss_rule(16), 16)
_build(gauss_rule(24), 24)
