"""The chance of every order of a few independent scores, highest first, with ties broken at random."""

import math
from fractions import Fraction
from functools import cache
from itertools import pairwise, permutations

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import stats

from tests.oracles.scores import Polynomial, _antiderivative, _at, _plus, _times


def exact_orders(scores):
    """In fractions, for a dict of `Score`s made of atoms and polynomials.

    The axis is a row of points and of the intervals between them. An order cuts into runs, one for each.
    """
    parts = [part for score in scores.values() for _, part in score.parts]
    points = sorted({x for p in parts for x in ((p.low, p.high) if isinstance(p, Polynomial) else (p,))})
    places = sorted([*zip(points, points, strict=True), *pairwise(points)])

    @cache
    def run_below(run, low, high):
        """The chance that the run lies in rising order between `low` and x, as a polynomial in x."""
        if not run:
            return [1]
        density = [0]
        for weight, part in scores[run[-1]].parts:
            if isinstance(part, Polynomial) and part.low <= low and high <= part.high:
                density = _plus(density, _times([weight], part.coefficients))
        primitive = _antiderivative(_times(density, run_below(run[:-1], low, high)))
        return _plus(primitive, [-_at(primitive, low)])

    @cache
    def run_within(run, low, high):
        if low < high:
            return _at(run_below(run, low, high), high)
        atoms = [sum(weight for weight, part in scores[item].parts if part == low) for item in run]
        return Fraction(math.prod(atoms), math.factorial(len(run)))

    @cache
    def rising(order, count):
        """The chance that the order rises within the first `count` places."""
        if not count:
            return int(not order)
        runs = [(cut, run_within(order[cut:], *places[count - 1])) for cut in range(len(order) + 1)]
        return sum(chance * rising(order[:cut], count - 1) for cut, chance in runs if chance)

    return {order[::-1]: rising(order, len(places)) for order in permutations(scores)}


def normal_orders(normals):
    """For a dict of means and deviations that are all near 1, by nested integrals of Chebyshev series."""
    domain = [min(m - 9 * sd for m, sd in normals.values()), max(m + 9 * sd for m, sd in normals.values())]
    densities = {
        item: Chebyshev.interpolate(stats.norm(*normal).pdf, 250, domain) for item, normal in normals.items()
    }

    @cache
    def below(order):
        if not order:
            return Chebyshev(np.ones(1), domain)
        return (densities[order[0]] * below(order[1:])).truncate(400).integ(lbnd=domain[0])

    return {order: below(order)(domain[1]) for order in permutations(normals)}
