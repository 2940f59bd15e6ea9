"""Slow, plain rank probabilities: in exact fractions, and by quadrature over scipy's distributions.

Both return, for each row, its chance of each rank given that it exists.
"""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, product, zip_longest

import numpy as np
from scipy import stats


@dataclass
class Score:
    """`parts` are (weight, part). A part is a number, a `Polynomial` or a distribution of scipy's."""

    sql: str
    parts: list
    presence: object = 1
    kinks: tuple = ()  # where a density bends, for the quadrature

    def __repr__(self):
        return self.sql


@dataclass
class Polynomial:
    """A density on [low, high] that integrates to 1, in ascending powers of x."""

    low: Fraction
    high: Fraction
    coefficients: list


def _is_atom(part):
    return isinstance(part, int | float | Fraction)


def _plus(a, b):
    return [x + y for x, y in zip_longest(a, b, fillvalue=0)]


def _times(a, b):
    result = [0] * (len(a) + len(b) - 1)
    for (i, x), (j, y) in product(enumerate(a), enumerate(b)):
        result[i + j] += x * y
    return result


def _antiderivative(a):
    return [0, *(Fraction(x) / (k + 1) for k, x in enumerate(a))]


def _at(a, x):
    return sum(c * x**k for k, c in enumerate(a))


def integral(a, low, high):
    return _at(_antiderivative(a), high) - _at(_antiderivative(a), low)


def _chance_above(score, low, high):
    """The chance of lying above x, as a polynomial in x, between two neighbouring breakpoints."""
    total = [0]
    for weight, part in score.parts:
        start, end = (part, part) if _is_atom(part) else (part.low, part.high)
        if start >= high:
            total = _plus(total, [weight])
        elif end > low:
            primitive = _antiderivative(part.coefficients)
            total = _plus(total, _times([weight], _plus([_at(primitive, end)], _times([-1], primitive))))
    return _times(total, [score.presence])


def _at_atom(x, others, chance_above):
    """Enumerate which other rows are above x, tied with it or neither; ties are broken uniformly."""
    ranks = [0] * (len(others) + 1)
    outcomes = []
    for other in others:
        tied = other.presence * sum(w for w, part in other.parts if _is_atom(part) and part == x)
        above = chance_above(other)
        outcomes.append([("above", above), ("tied", tied), ("neither", 1 - above - tied)])
    for world in product(*([outcome for outcome in row if outcome[1]] for row in outcomes)):
        kinds, chance = [kind for kind, _ in world], 1
        for _, factor in world:
            chance *= factor
        for extra in range(kinds.count("tied") + 1):
            ranks[kinds.count("above") + extra] += chance * Fraction(1, kinds.count("tied") + 1)
    return ranks


def exact_ranks(scores):
    """For atoms and polynomial pieces with rational parameters. High scores come first."""
    parts = [part for score in scores for _, part in score.parts]
    cuts = sorted({x for part in parts for x in ([part] if _is_atom(part) else [part.low, part.high])})
    following = dict(pairwise([*cuts, cuts[-1] + 1]))
    table = []
    for index, score in enumerate(scores):
        others, ranks = scores[:index] + scores[index + 1 :], [0] * len(scores)
        for weight, part in score.parts:
            if _is_atom(part):
                shares = _at_atom(part, others, lambda s, x=part: _at(_chance_above(s, x, following[x]), x))
                ranks = _plus(ranks, _times([weight], shares))
                continue
            for low, high in pairwise(x for x in cuts if part.low <= x <= part.high):
                counts = [part.coefficients]
                for other in others:
                    above = _chance_above(other, low, high)
                    below = _plus([1], _times([-1], above))
                    stay, move = [_times(c, below) for c in counts], [_times(c, above) for c in counts]
                    counts = [_plus(a, b) for a, b in zip([*stay, [0]], [[0], *move], strict=True)]
                ranks = _plus(ranks, [weight * integral(c, low, high) for c in counts])
        table.append(ranks)
    return np.array(table, dtype=float)


class Truncated:
    """A distribution of scipy's, given that it lies in [low, high]."""

    def __init__(self, whole, low, high):
        self.whole, self.top, self.mass = whole, whole.sf(high), whole.sf(low) - whole.sf(high)

    def sf(self, x):
        return np.clip((self.whole.sf(x) - self.top) / self.mass, 0, 1)

    def isf(self, level):
        return self.whole.isf(self.top + level * self.mass)


_LEVELS = np.concatenate([[0], stats.norm.cdf(np.arange(-7.5, 7.6, 0.2)), [1]])
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


def _above(score, x):
    return score.presence * sum(w * (part > x if _is_atom(part) else part.sf(x)) for w, part in score.parts)


def numeric_ranks(scores, ascending=False):
    """Integrate over each part's own quantiles, in steps that follow the quantiles of every row."""
    parts = [part for score in scores for _, part in score.parts]
    marks = np.concatenate([[part] if _is_atom(part) else part.isf(_LEVELS) for part in parts])
    marks = np.append(marks, [x for score in scores for x in score.kinks])

    def ahead(other, x):
        tied = sum(w * (part == x) for w, part in other.parts if _is_atom(part))
        return other.presence * (1 - tied) - _above(other, x) if ascending else _above(other, x)

    table = np.zeros((len(scores), len(scores)))
    for index, score in enumerate(scores):
        others = scores[:index] + scores[index + 1 :]
        for weight, part in score.parts:
            if _is_atom(part):
                shares = _at_atom(part, others, lambda other, x=part: float(ahead(other, x)))
                table[index] += weight * np.array(shares, dtype=float)
                continue
            cuts = np.unique(np.concatenate([_LEVELS, part.sf(marks)]))
            widths = np.diff(cuts)[:, None] / 2
            x = part.isf((cuts[:-1, None] + widths * (1 + _NODES)).ravel())
            counts = np.zeros((len(scores), len(x)))
            counts[0] = weight * (widths * _WEIGHTS).ravel()
            for other in others:
                moved = counts * ahead(other, x)
                counts += np.roll(moved, 1, axis=0) - moved
            table[index] += counts.sum(axis=1)
    return table


def numeric_losses(scores, ascending=False):
    """Each row's integral of the chance that x lies between its score and the best of the others."""
    parts = [part for score in scores for _, part in score.parts]
    levels = np.concatenate([_LEVELS, 10.0 ** -np.arange(1, 60, 0.25)])
    marks = [[part] if _is_atom(part) else part.isf(levels) for part in parts]
    marks += [score.kinks for score in scores]
    cuts = np.unique(np.concatenate(marks))
    cuts = cuts[np.isfinite(cuts)]
    widths = np.diff(cuts)[:, None] / 2
    x, weights = (cuts[:-1, None] + widths * (1 + _NODES)).ravel(), (widths * _WEIGHTS).ravel()
    above = np.array([_above(score, x) for score in scores])
    ahead = np.clip(1 - above if ascending else above, 0, 1)
    with np.errstate(divide="ignore"):
        others = [-np.expm1(np.log1p(-np.delete(ahead, row, 0)).sum(axis=0)) for row in range(len(scores))]
    return ((above if ascending else 1 - ahead) * others) @ weights
