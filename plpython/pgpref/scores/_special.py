# mypy: allow-untyped-decorators, no-warn-return-any
"""Tail probabilities in logarithms.

Far truncations and PRF-e need tails well below 1e-308, where scipy's functions return 0.
"""

import cython
from cython.cimports.libc.math import M_PI, M_SQRT1_2, erfc, exp, expm1, fabs, lgamma, log, log1p, sqrt
from cython.cimports.pgpref.scores._types import Sides

# Near the mean, the expansions below need a few times sqrt(shape) terms, and shapes are at most 1e10.
MAX_TERMS = cython.declare(cython.int, 2_000_000)


def from_lower(log_lower: float) -> Sides:
    log_lower = min(log_lower, 0.0)
    return Sides(log_lower, log1p(-exp(log_lower)) if log_lower < -1 else log(-expm1(log_lower)))


def swapped(sides: Sides) -> Sides:
    return Sides(sides.upper, sides.lower)


def log_normal_cdf(z: float) -> float:
    if z > -30:
        return log(erfc(-z * M_SQRT1_2) / 2)
    r = 1 / (z * z)
    series = 1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r * (1 - 9 * r * (1 - 11 * r)))))
    return log(series / (-z * sqrt(2 * M_PI))) - z * z / 2


def normal_tails(z: float) -> Sides:
    tail = log_normal_cdf(-fabs(z))
    rest = log1p(-exp(tail))
    return Sides(tail, rest) if z < 0 else Sides(rest, tail)


def stirling(a: float) -> float:
    """log(a^a e^-a / Gamma(a)), without the cancellation of its three terms."""
    if a < 20:
        return a * log(a) - a - lgamma(a)
    r = 1 / (a * a)
    return log(a / (2 * M_PI)) / 2 - (1 / 12.0 - r * (1 / 360.0 - r * (1 / 1260.0 - r / 1680))) / a


def deviance(a: float, x: float) -> float:
    """-log((x / a)^a e^(a - x)), which stays accurate for a large and x near it."""
    excess = (x - a) / a
    return a * (excess - log1p(excess)) if fabs(excess) < 0.5 else x - a - a * (log(x) - log(a))


def gamma_tails(a: float, x: float, log_constant: float) -> Sides:
    """The regularised incomplete gamma functions; `log_constant` is stirling(a)."""
    if a == 1:
        return swapped(from_lower(-x))
    log_factor = log_constant - deviance(a, x)
    if x < a + 1:
        term = total = 1 / a
        for k in range(1, MAX_TERMS):
            term *= x / (a + k)
            total += term
            if term < 1e-17 * total:
                break
        return from_lower(log_factor + log(total))
    # Legendre's continued fraction, by Lentz's method.
    value = forward = x + 1 - a
    backward = 0.0
    for k in range(1, MAX_TERMS):
        numerator, denominator = k * (a - k), x - a + 2 * k + 1
        backward = 1 / (denominator + numerator * backward)
        forward = denominator + numerator / forward
        value *= forward * backward
        if not fabs(forward * backward - 1) > 3e-16:
            break
    return swapped(from_lower(log_factor - log(value)))


def beta_tails(a: float, b: float, x: float, y: float, log_constant: float) -> Sides:
    """The regularised incomplete beta functions at x = 1 - y.

    `log_constant` is stirling(a) + stirling(b) - stirling(a + b).
    """
    log_factor = log_constant - deviance(a, (a + b) * x) - deviance(b, (a + b) * y)
    if (a + 1) * y > (b + 1) * x:
        return from_lower(log_factor - log(_beta_fraction(a, b, x, y)))
    return swapped(from_lower(log_factor - log(_beta_fraction(b, a, y, x))))


@cython.cfunc
def _beta_fraction(a: float, b: float, x: float, y: float) -> float:
    """DiDonato and Morris's form of the continued fraction, which does not cancel when a is large."""
    lead = a * y - b * x + 1
    value = forward = a * lead / (a + 1)
    backward = 0.0
    for k in range(1, MAX_TERMS):
        odd = a + (2 * k - 1)
        numerator = (a + (k - 1)) * (a + b + (k - 1)) * k * (b - k) * x * x / (odd * odd)
        denominator = k + k * (b - k) * x / odd + (a + k) * (lead + k * (1 + y)) / (odd + 2)
        backward = 1 / (denominator + numerator * backward)
        forward = denominator + numerator / forward
        value *= forward * backward
        if not fabs(forward * backward - 1) > 3e-16:
            break
    return value


def scaled_bessel(x: float) -> float:
    """I0(x) e^-x, from its power series or its asymptotic one."""
    term = total = 1.0
    for k in range(1, 100):
        term *= x * x / (4 * k * k) if x < 20 else (2 * k - 1) * (2 * k - 1) / (8 * k * x)
        total += term
        if term < 1e-16 * total:
            break
    return total * exp(-x) if x < 20 else total / sqrt(2 * M_PI * x)
