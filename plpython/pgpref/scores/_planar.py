# mypy: allow-untyped-decorators, no-warn-return-any
"""The density or the distribution function of the distance from the origin to a random point in the plane.

Each takes the radius as an excess over a reference distance, so that a small, far shape loses no digits.
"""

import cython
from cython.cimports.libc.math import M_PI, asin, atan2, exp, fabs, hypot, sin, sqrt
from cython.cimports.pgpref.scores._gauss import gauss_rule
from cython.cimports.pgpref.scores._special import scaled_bessel
from cython.cimports.pgpref.scores._types import MAX_NODES, Doubles


@cython.cfunc
def _advance(start: float, gain: float) -> float:
    """How far to go from `start` for its square to grow by `gain`."""
    return gain / (sqrt(start * start + gain) + start) if gain > 0 else 0


@cython.cfunc
def _segment(radius: float, angle: float) -> float:
    """The area between an arc and its chord."""
    square = angle * angle
    if angle < 0.05:
        return (
            radius * radius * angle * square / 12 * (1 - square / 20 * (1 - square / 42 * (1 - square / 72)))
        )
    return radius * radius * (angle - sin(angle)) / 2


def box_distance(box: Doubles, excess: float, cumulative: cython.bint) -> float:
    """Uniform in (x, y, width > 0, height >= 0) in the first quadrant; the reference is the near corner."""
    x, y, width, height = box[0], box[1], box[2], box[3]
    corner = hypot(x, y)
    radius, gain = corner + excess, excess * (2 * corner + excess)
    along = _advance(x, gain)
    if height == 0:
        return min(along / width, 1.0) if cumulative else (along <= width) * radius / ((x + along) * width)
    # Seen from the near corner, the arc runs from (x1, y1) on the bottom or right to (x2, y2).
    x1, y1 = min(along, width), min(_advance(y, gain - width * (2 * x + width)), height)
    x2, y2 = min(_advance(x, gain - height * (2 * y + height)), width), min(_advance(y, gain), height)
    angle = 2 * asin(hypot(x1 - x2, y2 - y1) / (2 * radius))
    if cumulative:
        return (x1 * y2 - (x1 - x2) * (y2 - y1) / 2 + _segment(radius, angle)) / (width * height)
    return radius * angle / (width * height)


def disc_distance(apart: float, radius: float, excess: float, cumulative: cython.bint) -> float:
    """Uniform in a unit disc whose centre, the reference, is `apart` from the origin."""
    beyond, short = max(1 + excess, 0.0), max(1 - excess, 0.0)
    across, around = max(radius + (apart - 1), 0.0), radius + apart + 1
    angle = 4 * atan2(sqrt(beyond * short), sqrt(across * around))
    if cumulative:
        rim_angle = 4 * atan2(sqrt(beyond * across), sqrt(short * around))
        return (_segment(radius, angle) + _segment(1, rim_angle)) / M_PI
    return radius * angle / M_PI


def gaussian_distance(apart: float, radius: float, excess: float, cumulative: cython.bint) -> float:
    """A standard Gaussian whose centre, the reference, is `apart` from the origin: Rice's distribution."""
    if not cumulative:
        return radius * exp(-excess * excess / 2) * scaled_bessel(radius * apart)
    # Integrate the nearer tail; beyond nine units it is below 1e-17.
    rule = gauss_rule(MAX_NODES)
    length = 9.0 if excess > 0 else -min(radius, 9.0)
    tail = 0.0
    for i in range(MAX_NODES):
        step = length * rule.nodes[i]
        tail += rule.weights[i] * fabs(length) * gaussian_distance(apart, radius + step, excess + step, False)
    return 1 - tail if excess > 0 else tail
