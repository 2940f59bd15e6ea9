"""The two approximations of Li and Deshpande (VLDB 2010), as scores for the exact engine."""

import math
from collections import defaultdict
from itertools import pairwise
from statistics import NormalDist

from pgpref.arguments import checked_count
from pgpref.scores import stored
from pgpref.scores._distribution import ATOM, POLYNOMIAL, Distribution

MAX_PARTS = 10_000


def _keeping_presence(score: bytes, source: Distribution) -> bytes:
    return score if source.presence() == 1 else stored.maybe(score, source.presence())


def discretize(score: bytes, points: int) -> bytes:
    """Equally likely points, each at the median of its slice of the distribution."""
    checked_count(points, "points", MAX_PARTS)
    source = Distribution(score)
    counts: dict[float, int] = defaultdict(int)
    for index in range(points):
        counts[source.quantile((index + 0.5) / points)] += 1
    return _keeping_presence(stored.discrete(list(counts), [n / points for n in counts.values()]), source)


def spline(score: bytes, pieces: int) -> bytes:
    """A piecewise cubic density. Atoms stay, and a score that is piecewise polynomial is its own spline."""
    checked_count(pieces, "pieces", MAX_PARTS)
    source = Distribution(score)
    parts = source.pieces()
    if all(family <= POLYNOMIAL for family, *_ in parts):
        return score
    atoms: dict[float, float] = defaultdict(float)
    for family, weight, low, _ in parts:
        if family == ATOM:
            atoms[low] += weight
    # Quantiles at evenly spaced normal scores: equal pieces for a normal, longer ones in a heavy tail.
    # More pieces reach further out, so that the mass cut off falls as fast as the error of the cubics.
    reach = min(2 + 1.1 * math.log(pieces + 1), 7.0)
    levels = (NormalDist().cdf(reach * (2 * index / pieces - 1)) for index in range(pieces + 1))
    ends = (end for _, _, *support in parts for end in support)
    breaks = sorted(x for x in {*map(source.quantile, levels), *ends} if math.isfinite(x))
    # The outermost pieces take the mass of the tails beyond them.
    below = [0.0, *map(source.cdf, breaks[1:-1]), 1.0]
    below[0] = atoms.get(breaks[0], 0.0)
    masses = [
        max(b - a - atoms.get(x, 0.0), 0.0) for (a, b), x in zip(pairwise(below), breaks[1:], strict=False)
    ]
    if not any(masses):
        return discretize(score, 1) if not atoms else score
    cubics = [_cubic(source, *span, mass) for span, mass in zip(pairwise(breaks), masses, strict=True)]
    result = stored.piecewise(breaks, cubics)
    if atoms:
        discrete = stored.discrete(list(atoms), [weight / sum(atoms.values()) for weight in atoms.values()])
        result = stored.mixture([discrete, result], [sum(atoms.values()), sum(masses)])
    return _keeping_presence(result, source)


def _cubic(source: Distribution, start: float, end: float, mass: float) -> list[float]:
    """The cubic with the density's values and slopes at both ends, kept above 0 and scaled to `mass`."""
    width = end - start
    step = width * 1e-6
    first, last = source.density(start, True), source.density(end, False)
    second = first + (source.density(start + step, True) - first) * 1e6 / 3
    third = last + (source.density(end - step, False) - last) * 1e6 / 3
    # In Bernstein's basis, the cubic is no lower than its least coefficient, and has their mean.
    control = [first, max(second, 0.0), max(third, 0.0), last]
    if not (0.1 * mass < sum(control) / 4 * width < 10 * mass and 1e-70 < width < 1e70):
        return [mass / width, 0.0, 0.0, 0.0]
    a, b, c, d = (4 * mass * value / (sum(control) * width) for value in control)
    return [a, 3 * (b - a) / width, 3 * (a - 2 * b + c) / width**2, (d - a + 3 * (b - c)) / width**3]
