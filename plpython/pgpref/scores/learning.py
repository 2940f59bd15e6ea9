"""Learn a ranking function from an order that a user gives, and approximate one by PRF-e terms."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares, nnls

from pgpref import limits
from pgpref.arguments import checked_count
from pgpref.errors import BadValue
from pgpref.scores import functions
from pgpref.scores.functions import RankingOptions

MAX_PREFERRED = 1_000
MAX_TERMS = 20
MAX_WEIGHTS = 1_000_000
# Weights change at no more than about this many ranks.
MAX_STEPS = 100

Floats = NDArray[np.float64]


def preferred_rows(ids: list[str], preferred: Sequence[Any] | None) -> list[int]:
    if not preferred or len(preferred) < 2 or not all(isinstance(key, str) for key in preferred):
        raise BadValue("preferred_ids must be a one-dimensional array of two or more ids, best first")
    limits.require_at_most(len(preferred), MAX_PREFERRED, "preferred ids")
    wanted = set(preferred)
    rows = {key: row for row, key in enumerate(ids) if key in wanted}
    for key in preferred:
        if key not in rows:
            raise BadValue(f'the preferred id "{key}" has no score in the source')
        if preferred.count(key) > 1:
            raise BadValue(f'the preferred id "{key}" appears more than once')
    return [rows[key] for key in preferred]


def kendall_distance(values: Floats) -> float:
    """The share of pairs in which the later value is the larger. A tie counts half."""
    earlier, later = (values[index] for index in np.triu_indices(len(values), 1))
    return float(np.mean((later > earlier) + (later == earlier) / 2))


def _spread(last: int, count: int) -> NDArray[np.int64]:
    """All of 1 to `last`, or about `count` of them, closer together near 1."""
    if last <= count:
        return np.arange(1, last + 1)
    both = [np.geomspace(1, last, count // 2), np.linspace(1, last, count // 2)]
    return np.unique(np.concatenate(both).round().astype(np.int64))


def fit_weights(
    scores: list[bytes], preferred: list[int], max_rank: int | None, method: RankingOptions
) -> tuple[list[float], float]:
    """Weights that fall from 1 towards 0, as a sum of top-k steps found by a ranking SVM."""
    last = len(scores) if max_rank is None else min(checked_count(max_rank, "max_rank"), len(scores))
    result, steps = method.engine(scores).chances(last), _spread(last, MAX_STEPS)
    top_k = np.array([result.top_chances(row, steps.tolist()) for row in preferred])
    # Pairs 1, 2, 4, ... places apart pin the order down, and weigh a far reversal more than a near one.
    lags = (1 << power for power in range((len(preferred) - 1).bit_length()))
    gaps = np.concatenate([top_k[:-lag] - top_k[lag:] for lag in lags])
    sizes = np.linalg.norm(gaps, axis=1, keepdims=True)
    heights = _separate(gaps / np.maximum(sizes, 1e-9))
    if not heights.any():
        heights[-1] = 1
    drops = np.zeros(last)
    drops[steps - 1] = heights / heights.sum()
    return np.cumsum(drops[::-1])[::-1].tolist(), kendall_distance(top_k @ heights)


def _separate(gaps: Floats, ridge: float = 1e-8) -> Floats:
    """Minimise the squared hinge loss of gaps @ x over x >= 0, by Newton's method on the pairs that count."""

    def loss(x: Floats) -> float:
        return float(np.sum(np.maximum(1 - gaps @ x, 0) ** 2) + ridge * x @ x)

    size = gaps.shape[1]
    x = np.zeros(size)
    for _ in range(200):
        limits.checkpoint()
        active = gaps[gaps @ x < 1]
        system = np.block([[active, np.ones((len(active), 1))], [math.sqrt(ridge) * np.eye(size, size + 1)]])
        triangle = np.asarray(np.linalg.qr(system, mode="r"))
        goal = nnls(triangle[:, :-1], triangle[:, -1], maxiter=100 * size)[0]
        best = min((x + (goal - x) / 2**halvings for halvings in range(20)), key=loss)
        if loss(best) >= loss(x) * (1 - 1e-9):
            break
        x = best
    return x


def fit_alpha(scores: list[bytes], preferred: list[int], method: RankingOptions) -> tuple[float, float]:
    """Search a grid of log odds, then finer ones about the best, as Li, Saha and Deshpande (2009) do."""

    def alpha_at(log_odds: float) -> float:
        return 1 / (1 + math.exp(-log_odds))

    def distance_at(log_odds: float) -> float:
        order, index_of, (_, log_value) = functions.prf_exp(alpha_at(log_odds), method)(scores)
        rows = dict(zip(map(index_of, order), order, strict=True))
        return kendall_distance(np.array([log_value(rows[index]) for index in preferred]))

    tried: dict[float, float] = {}
    step, grid = 1.0, np.arange(-4.0, math.log(len(scores)) + 5)
    for _ in range(5):
        tried |= {float(x): distance_at(x) for x in grid if x not in tried}
        least = min(tried.values())
        plateau = sorted(x for x, distance in tried.items() if distance == least)
        best = plateau[len(plateau) // 2]
        if least == 0:
            break
        step /= 4
        grid = best + step * np.arange(-3, 4)
    return alpha_at(best), least


def approximate(
    weights: Sequence[Any] | None, terms: int | None, max_rank: int | None = None
) -> list[tuple[float, float, float]]:
    """Rows (alpha, coefficient, error), such that rank r weighs about the sum of coefficient * alpha^r.

    The coefficients are linear in the weights, so only the alphas need a search (variable projection).
    """
    limits.require_at_most(len(weights or ()), MAX_WEIGHTS, "weights")
    given = np.array(functions.checked_numbers(weights, "weights", 1e290))
    count = checked_count(terms, "terms", MAX_TERMS)
    # With no last rank, every term must die out: the slowest falls by e^-60 within the ranks checked.
    last = 600 * len(given) if max_rank is None else checked_count(max_rank, "max_rank")
    slowest = math.log(0.1 / len(given)) if max_rank is None else -math.log(last) - 14
    given = given[:last]
    scale = np.abs(given).max() or 1.0

    def some_ranks(inside: int, past: int) -> tuple[NDArray[np.int64], Floats]:
        """About so many ranks in the array and past it, with their weights."""
        early, late = _spread(len(given), inside), len(given) + _spread(last - len(given), past)
        return np.concatenate([early, late]), np.concatenate([given[early - 1], np.zeros(len(late))])

    ranks, wanted = some_ranks(1000, 400)
    target = np.concatenate([wanted / scale, np.zeros(MAX_TERMS)])

    def fit(log_rates: Floats) -> tuple[Floats, Floats]:
        limits.checkpoint()
        # The ridge keeps huge, cancelling coefficients from magnifying the errors of prf_exp.
        powers = np.exp(-np.outer(ranks - 1, np.exp(log_rates)))
        design = np.concatenate([powers, 1e-6 * np.eye(MAX_TERMS, len(log_rates))])
        coefficients = np.linalg.lstsq(design, target, rcond=None)[0]
        return coefficients, design @ coefficients - target

    bounds = (slowest, 2.5)
    log_rates = np.zeros(0)
    for _ in range(min(count, last)):
        starts = (
            np.append(log_rates, new) for new in np.linspace(max(slowest + 0.1, -math.log(last) - 4), 2, 24)
        )
        start = min(starts, key=lambda x: float(np.linalg.norm(fit(x)[1])))
        log_rates = least_squares(lambda x: fit(x)[1], start, bounds=bounds, max_nfev=40, gtol=1e-15).x
    alphas = np.exp(-np.exp(log_rates))
    coefficients = scale * fit(log_rates)[0] / alphas
    # Far past the array the sum varies slowly, so a fine grid and a small margin bound it.
    ranks, misses = some_ranks(MAX_WEIGHTS, 100_000)
    for alpha, coefficient in zip(alphas, coefficients, strict=True):
        limits.checkpoint()
        misses -= coefficient * alpha**ranks
    error = float(np.abs(misses).max()) * (1 + 1e-6)
    return sorted(
        ((float(a), float(c), error) for a, c in zip(alphas, coefficients, strict=True)), reverse=True
    )
