# mypy: allow-untyped-decorators, no-warn-return-any
"""The tails and densities of each family of distributions, before truncation."""

import cython
from cython.cimports.libc.math import INFINITY, exp, expm1, fabs, isinf, log, log1p
from cython.cimports.pgpref.scores._planar import box_distance, disc_distance, gaussian_distance
from cython.cimports.pgpref.scores._special import (
    beta_tails,
    deviance,
    from_lower,
    gamma_tails,
    normal_tails,
    swapped,
)
from cython.cimports.pgpref.scores._types import MAX_COEFFICIENTS, Doubles, Family, PieceRef, Point, Sides


def log_tails(piece: PieceRef, x: Point) -> Sides:
    u = ((x.anchor - piece.origin) + x.offset) / piece.scale
    v = ((x.anchor - piece.pivot) + x.offset) / piece.scale
    sides = _standard_tails(piece, u, v)
    return sides if piece.scale > 0 else swapped(sides)


@cython.cfunc
@cython.exceptval(check=False)
def _standard_tails(piece: PieceRef, u: float, v: float) -> Sides:
    family = piece.family
    if isinf(u):
        return from_lower(-INFINITY if u < 0 else 0)
    if family == Family.NORMAL:
        return normal_tails(u)
    if family == Family.GUMBEL:
        return Sides(log(-expm1(-exp(u))) if u > -40 else u, -exp(u))
    if family == Family.STUDENT:
        ratio = u * u / piece.a
        if ratio > 1e200:
            tail = piece.log_constant - piece.a * log(fabs(u)) + (piece.a - 1) / 2 * log(piece.a)
        else:
            tail = beta_tails(piece.a / 2, 0.5, 1 / (1 + ratio), ratio / (1 + ratio), piece.b).lower - log(2)
        return from_lower(tail) if u < 0 else swapped(from_lower(tail))
    if u <= 0 and family != Family.TO_DISC and family != Family.TO_GAUSSIAN:
        return from_lower(-INFINITY)
    if family == Family.LOGNORMAL:
        return normal_tails(((log1p(v) if fabs(v) < 0.5 else log(u)) - piece.b) / piece.a)
    if family == Family.GAMMA:
        return gamma_tails(piece.a, u, piece.log_constant)
    if family >= Family.TO_BOX:
        return from_lower(log(max(_distance(piece, u, v, True), 0.0)))
    if v >= 0:
        return from_lower(0)
    if family == Family.BETA:
        return beta_tails(piece.a, piece.b, u, -v, piece.log_constant)
    if family == Family.FLAT:
        return Sides(log(u), log(-v))
    total = 0.0
    for k in range(cython.cast(cython.int, piece.a), 0, -1):
        total = (total + piece.shape[k - 1] / k) * u
    return from_lower(log(max(total, 0.0)))


@cython.cfunc
def _distance(piece: PieceRef, u: float, v: float, cumulative: cython.bint) -> float:
    if piece.family == Family.TO_BOX:
        return box_distance(piece.shape, u, cumulative)
    if piece.family == Family.TO_DISC:
        return disc_distance(piece.a, v, u, cumulative)
    return gaussian_distance(piece.a, v, u, cumulative)


def add_densities(
    piece: PieceRef,
    start: Point,
    width: float,
    nodes: Doubles,
    count: cython.int,
    log_factor: float,
    out: Doubles,
) -> cython.void:
    """Add exp(log_factor) * weight * width * density at start + width * node, ignoring the support's ends."""
    family, a, b = piece.family, piece.a, piece.b
    first_u = ((start.anchor - piece.origin) + start.offset) / piece.scale
    first_v = ((start.anchor - piece.pivot) + start.offset) / piece.scale
    step = width / piece.scale
    factor = piece.weight * fabs(step)
    log_factor += piece.log_constant - piece.log_mass
    if family == Family.NORMAL:
        for i in range(count):
            u = first_u + step * nodes[i]
            out[i] += factor * exp(log_factor - u * u / 2)
        return
    if family <= Family.POLYNOMIAL or family >= Family.TO_BOX:
        factor *= exp(log_factor) if log_factor != 0 else 1
    if family == Family.FLAT:
        for i in range(count):
            out[i] += factor
        return
    for i in range(count):
        u, v = first_u + step * nodes[i], first_v + step * nodes[i]
        density = 0.0
        if family == Family.POLYNOMIAL:
            for k in range(cython.cast(cython.int, a) - 1, -1, -1):
                density = density * u + piece.shape[k]
        elif family == Family.STUDENT:
            growth = log1p(u * u / a) if fabs(u) < 1e100 else 2 * log(fabs(u)) - log(a)
            density = exp(log_factor - (a + 1) / 2 * growth)
        elif family == Family.GUMBEL:
            density = exp(log_factor + u - exp(u))
        elif family >= Family.TO_BOX:
            density = _distance(piece, u, v, False)
        elif u <= 0:
            continue
        elif family == Family.LOGNORMAL:
            z = ((log1p(v) if fabs(v) < 0.5 else log(u)) - b) / a
            density = exp(log_factor - z * z / 2) / u
        elif family == Family.GAMMA:
            density = exp(log_factor + 1 - u) if a == 1 else exp(log_factor - deviance(a, u)) / u
        elif v < 0:
            density = exp(log_factor - deviance(a, (a + b) * u) - deviance(b, -(a + b) * v)) / (-u * v)
        out[i] += factor * density


def dips_below_zero(coefficients: Doubles, count: cython.int) -> cython.bint:
    """Whether a polynomial is negative, beyond rounding, anywhere on [0, 1]."""
    bernstein = cython.declare(cython.double[MAX_COEFFICIENTS])
    size, binomial = 0.0, 1.0
    for k in range(count):
        bernstein[k] = coefficients[k] / binomial
        binomial *= (count - 1.0 - k) / (k + 1)
        size += fabs(coefficients[k])
    for done in range(1, count):
        for k in range(count - 1, done - 1, -1):
            bernstein[k] += bernstein[k - 1]
    return _dips(bernstein, count, -1e-12 * size, 24)


@cython.cfunc
def _dips(bernstein: Doubles, count: cython.int, floor: float, depth: cython.int) -> cython.bint:
    """A polynomial lies above its least Bernstein coefficient, and halving closes the gap."""
    if bernstein[0] < floor or bernstein[count - 1] < floor:
        return True
    least = 0.0
    for k in range(count):
        least = min(least, bernstein[k])
    if least >= floor or depth == 0:
        return False
    left = cython.declare(cython.double[MAX_COEFFICIENTS])
    for done in range(count):
        left[done] = bernstein[0]
        for k in range(count - done - 1):
            bernstein[k] = (bernstein[k] + bernstein[k + 1]) / 2
    return _dips(left, count, floor, depth - 1) or _dips(bernstein, count, floor, depth - 1)
