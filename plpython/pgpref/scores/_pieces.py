# mypy: allow-untyped-decorators, no-warn-return-any
"""A piece is one family of distributions, kept to an interval: how to make, move, cut and read one."""

import cython
from cython.cimports.libc.math import (
    INFINITY,
    M_PI,
    M_SQRT1_2,
    copysign,
    erfc,
    exp,
    expm1,
    fabs,
    isfinite,
    isinf,
    log,
    log1p,
    nextafter,
    sqrt,
)
from cython.cimports.pgpref.scores._families import add_densities, log_tails
from cython.cimports.pgpref.scores._gauss import gauss_rule, integrate
from cython.cimports.pgpref.scores._special import log_normal_cdf, stirling, swapped
from cython.cimports.pgpref.scores._types import MAX_NODES, Family, Piece, PieceRef, Point, Sides

from pgpref.errors import PastLimit


def set_family(
    piece: PieceRef, family: Family, origin: float, scale: float, a: float, b: float
) -> cython.void:
    """Make a whole family, of weight 1. A scale of 0 makes an atom.

    `a` and `b` are shapes. A lognormal's logarithm has sd `a`, and mean log(scale) + `b`.
    """
    piece.family = family if scale != 0 else Family.ATOM
    piece.origin = piece.pivot = piece.centre = piece.low = piece.high = origin
    piece.scale = piece.spread = scale
    piece.a, piece.b = a, b
    piece.weight, piece.log_constant, piece.log_mass, piece.sliver = 1, 0, 0, False
    piece.at_low, piece.at_high = Sides(-INFINITY, 0), Sides(0, -INFINITY)
    if scale == 0:
        return
    piece.high = INFINITY
    if family == Family.NORMAL:
        piece.low, piece.log_constant = -INFINITY, -log(2 * M_PI) / 2
    elif family == Family.GUMBEL:
        piece.low = -INFINITY
    elif family == Family.STUDENT:
        piece.low = -INFINITY
        piece.b = stirling(a / 2) + stirling(0.5) - stirling(a / 2 + 0.5)
        piece.log_constant = piece.b + (a + 1) / 2 * log1p(1 / a)
    elif family == Family.LOGNORMAL:
        piece.pivot = piece.centre = scale
        piece.spread, piece.log_constant = scale * min(a, 1.0), -log(2 * M_PI) / 2 - log(a)
    elif family == Family.GAMMA:
        piece.centre, piece.spread, piece.log_constant = a * scale, sqrt(max(a, 1.0)) * scale, stirling(a)
    elif family == Family.BETA:
        piece.pivot = piece.high = 1
        piece.centre = a / (a + b)
        piece.spread = sqrt(max(a, 1.0) * max(b, 1.0) / (a + b + 1)) / max(a + b, 1.0)
        piece.log_constant = stirling(a) + stirling(b) - stirling(a + b)


def set_interval(piece: PieceRef, family: Family, start: float, end: float) -> cython.void:
    """Make a flat or polynomial piece whose argument runs from 0 at `start` to 1 at `end`."""
    set_family(piece, family, start, end - start, 0, 0)
    piece.pivot, piece.centre, piece.spread = end, (start + end) / 2, fabs(end - start)
    piece.low, piece.high = min(start, end), max(start, end)


@cython.cfunc
def _log_between(first: Sides, second: Sides) -> float:
    """The log of the mass between two points, from whichever tails are smaller."""
    if second.lower < first.upper:
        whole, part = second.lower, first.lower
    else:
        whole, part = first.upper, second.upper
    if isinf(part):
        return whole
    return whole + log(-expm1(part - whole)) if part < whole else -INFINITY


@cython.cfunc
def _quadrature(piece: PieceRef, start: Point, width: float) -> float:
    """The share of a piece over an interval on which its density is nearly a polynomial."""
    rule = gauss_rule(8)
    densities = cython.declare(cython.double[MAX_NODES])
    for i in range(rule.size):
        densities[i] = 0
    add_densities(piece, start, width, rule.nodes, rule.size, -log(piece.weight), densities)
    return integrate(rule, densities)


def restrict_to(piece: PieceRef, low: float, high: float) -> float:
    """Narrow the support, and return the log of the share that is kept."""
    if low <= piece.low and piece.high <= high:
        return 0
    low, high = max(low, piece.low), min(high, piece.high)
    if low >= high:
        return -INFINITY
    old_log_mass = piece.log_mass
    piece.low, piece.high = low, high
    _weigh_support(piece)
    return piece.log_mass - old_log_mass


@cython.cfunc
def _weigh_support(piece: PieceRef) -> cython.void:
    """Find how much of its family a piece keeps."""
    low, high = piece.low, piece.high
    piece.at_low, piece.at_high = log_tails(piece, Point(low, 0)), log_tails(piece, Point(high, 0))
    piece.log_mass = _log_between(piece.at_low, piece.at_high)
    tail = 0.0 if piece.family <= Family.POLYNOMIAL else min(piece.at_high.lower, piece.at_low.upper)
    piece.sliver = piece.log_mass < tail - 7 and _is_local(piece) and piece.family < Family.TO_BOX
    if piece.sliver:
        piece.log_mass = tail
        piece.log_mass += log(_quadrature(piece, Point(low, 0), high - low))
    piece.centre = min(max(piece.centre, low), high)


@cython.cfunc
def _is_local(piece: PieceRef) -> cython.bint:
    """Whether the support is short beside its distance from any singularity of the family."""
    room = 4 * (piece.high - piece.low)
    if piece.family == Family.GAMMA or piece.family == Family.BETA or piece.family == Family.LOGNORMAL:
        clear: cython.bint = fabs(piece.low - piece.origin) > room
        return clear and (piece.family != Family.BETA or fabs(piece.low - piece.pivot) > room)
    return isfinite(room)


def mirror(piece: PieceRef) -> cython.void:
    piece.low, piece.high = -piece.high, -piece.low
    piece.origin, piece.pivot, piece.centre = -piece.origin, -piece.pivot, -piece.centre
    piece.scale = -piece.scale
    piece.at_low, piece.at_high = swapped(piece.at_high), swapped(piece.at_low)


def translate(piece: PieceRef, shift: float) -> cython.void:
    piece.low += shift
    piece.high += shift
    piece.origin += shift
    piece.pivot += shift
    piece.centre += shift
    if piece.low == piece.high:
        piece.family = Family.ATOM
        return
    # Each sum was rounded on its own, which a narrow piece would notice.
    if piece.family <= Family.POLYNOMIAL:
        piece.scale = piece.pivot - piece.origin
    _weigh_support(piece)


def split_at(piece: PieceRef, x: Point) -> Sides:
    """The shares of a piece up to x and beyond it, each with its own relative accuracy."""
    past_low, to_high = (x.anchor - piece.low) + x.offset, (piece.high - x.anchor) - x.offset
    if to_high <= 0:
        return Sides(1, 0)
    if past_low <= 0:
        return Sides(0, 1)
    if piece.family == Family.FLAT:
        return Sides(past_low / (piece.high - piece.low), to_high / (piece.high - piece.low))
    if piece.family == Family.NORMAL and isinf(piece.low) and isinf(piece.high):
        z = ((x.anchor - piece.origin) + x.offset) / piece.spread
        tail = erfc(fabs(z) * M_SQRT1_2) / 2
        return Sides(tail, 1 - tail) if z < 0 else Sides(1 - tail, tail)
    if piece.sliver:
        return Sides(_quadrature(piece, Point(piece.low, 0), past_low), _quadrature(piece, x, to_high))
    tails = log_tails(piece, x)
    return Sides(
        min(exp(_log_between(piece.at_low, tails) - piece.log_mass), 1.0),
        min(exp(_log_between(tails, piece.at_high) - piece.log_mass), 1.0),
    )


def density_at(piece: PieceRef, x: float) -> float:
    node: float = 0
    density: float = 0
    add_densities(piece, Point(x, 0), 1, cython.address(node), 1, 0, cython.address(density))
    return density / piece.weight


def log_lower(piece: PieceRef, x: Point) -> float:
    """The log of the share up to x, however small."""
    if piece.family == Family.NORMAL and isinf(piece.low) and isinf(piece.high):
        return log_normal_cdf(((x.anchor - piece.origin) + x.offset) / piece.spread)
    inside: cython.bint = (x.anchor - piece.low) + x.offset > 0 and (piece.high - x.anchor) - x.offset > 0
    if inside and piece.family != Family.FLAT and not piece.sliver:
        return _log_between(piece.at_low, log_tails(piece, x)) - piece.log_mass
    return log(split_at(piece, x).lower)


def cut_tails(piece: PieceRef, negligible: float) -> cython.void:
    """Set `front` and `back`, beyond each of which lies at most a share `negligible`."""
    piece.front, piece.back = piece.low, piece.high
    if piece.family <= Family.POLYNOMIAL or piece.family == Family.TO_BOX or piece.family == Family.TO_DISC:
        return
    if piece.family == Family.TO_GAUSSIAN or (piece.family == Family.NORMAL and piece.log_mass > -1):
        centre, distance = piece.origin, piece.spread * sqrt(-2 * log(negligible))
        front, back = centre - distance, centre + distance
    else:
        front, back = _tail_end(piece, -1, negligible), _tail_end(piece, 1, negligible)
    piece.front = max(piece.low, nextafter(front, -INFINITY))
    piece.back = min(piece.high, nextafter(back, INFINITY))
    if not max(-piece.front, piece.back) < 1e305:
        raise PastLimit(
            "a score's tail reaches past the range of float8",
            hint="Bound it with pref.truncated.",
        )


@cython.cfunc
def _tail_end(piece: PieceRef, direction: float, negligible: float) -> float:
    distance = max(8 * piece.spread, 1e-300)
    while distance < 1e306:
        sides = split_at(piece, Point(piece.centre, direction * distance))
        share = sides.lower if direction < 0 else sides.upper
        if share <= negligible:
            break
        distance *= 2 if share < 1e4 * negligible else 4
    return piece.centre + direction * distance


def exact_sum(a: float, b: float) -> Point:
    total = a + b
    part = total - a
    return Point(total, (a - (total - part)) + (b - part))


def pole_power(piece: PieceRef, x: Point) -> float:
    """The a for which the piece's mass within d of x is proportional to d^a, or 0 if x is no such end."""
    if piece.family == Family.GAMMA or piece.family == Family.BETA:
        if piece.origin - x.anchor == x.offset:
            return piece.a
        if piece.family == Family.BETA and piece.pivot - x.anchor == x.offset:
            return piece.b
    return 0


def near_pole(pole: float, scale: float, log_distance: float) -> Point:
    """pole + scale * exp(log_distance). Offsets too small for a float are squeezed, and keep their order."""
    offset = scale * exp(log_distance)
    if fabs(offset) > 1e-305 and log_distance > -700:
        return Point(pole, offset)
    log_offset = log(fabs(scale)) + log_distance
    return Point(
        pole, copysign(exp(log_offset) if log_offset > -703 else exp(-703) * -703 / log_offset, scale)
    )


def invert(piece: PieceRef, level: float) -> Point:
    """A quantile good enough for sampling, by Newton's method inside a shrinking bracket."""
    anchor = piece.centre
    for from_high in range(2):
        end, inwards = piece.high if from_high else piece.low, 1 - 2 * from_high
        power = pole_power(piece, Point(end, 0))
        if 0 < power < 1:
            # So near a pole, the mass is a pure power of the distance.
            anchor, zone = end, inwards * 1e-12 * min(piece.spread, piece.high - piece.low)
            sides = split_at(piece, Point(end, zone))
            share = (1 - level) / sides.upper if from_high else (level + 1e-300) / sides.lower
            if share < 1:
                return near_pole(end, zone, log(share) / power)
    low, high = piece.front - anchor, piece.back - anchor
    x = Point(anchor, piece.centre - anchor)
    for _ in range(200):
        miss = split_at(piece, x).lower - level
        if fabs(miss) < 1e-9:
            break
        if miss < 0:
            low = x.offset
        else:
            high = x.offset
        guess: float = x.offset - miss / density_at(piece, x.anchor + x.offset)
        x.offset = guess if low < guess < high else low + (high - low) / 2
    return x


def piece_mean(piece: PieceRef) -> float:
    """The mean of a piece that has not been moved; not finite where it does not exist."""
    family, a, b, scale = piece.family, piece.a, piece.b, piece.scale
    if family <= Family.FLAT:
        return (piece.low + piece.high) / 2
    if family == Family.POLYNOMIAL or piece.sliver:
        return _mean_by_quadrature(piece)
    if family == Family.LOGNORMAL:
        # Weighting a lognormal by x gives another one.
        tilted = cython.declare(Piece)
        set_family(cython.address(tilted), family, 0, scale, a, b + a * a)
        kept = restrict_to(cython.address(tilted), piece.low, piece.high)
        return scale * exp(b + a * a / 2 + kept - piece.log_mass)
    if family == Family.STUDENT and a <= 1 and (isinf(piece.low) or isinf(piece.high)):
        return piece.low + piece.high
    whole = a * scale if family == Family.GAMMA else a / (a + b) if family == Family.BETA else piece.origin
    return whole + _stein(piece, piece.low) - _stein(piece, piece.high)


@cython.cfunc
def _stein(piece: PieceRef, x: float) -> float:
    """An antiderivative of (the whole family's mean - x) * density."""
    a, u = piece.a, (x - piece.origin) / piece.scale
    if isinf(x):
        return 0
    if piece.family == Family.STUDENT and a == 1:
        return -piece.scale * log1p(u * u) / (2 * M_PI * exp(piece.log_mass))
    density = density_at(piece, x) * piece.scale * piece.scale
    if piece.family == Family.STUDENT:
        return density * (a + u * u) / (a - 1)
    if piece.family == Family.BETA:
        return density * u * (1 - u) / (a + piece.b)
    return density * u if piece.family == Family.GAMMA else density


@cython.cfunc
def _mean_by_quadrature(piece: PieceRef) -> float:
    rule, width = gauss_rule(16), piece.high - piece.low
    densities = cython.declare(cython.double[MAX_NODES])
    for i in range(rule.size):
        densities[i] = 0
    add_densities(piece, Point(piece.low, 0), width, rule.nodes, rule.size, 0, densities)
    mass = integrate(rule, densities)
    for i in range(rule.size):
        densities[i] *= rule.nodes[i]
    return piece.low + width * integrate(rule, densities) / mass
