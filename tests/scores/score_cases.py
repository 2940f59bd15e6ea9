"""Random scores, each as SQL and in the form that the oracles read, and a check of every ranking."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
from scipy import stats

from tests.oracles.scores import Polynomial, Score, Truncated, integral


def array(values):
    return f"ARRAY[{', '.join(array(v) if isinstance(v, list) else repr(float(v)) for v in values)}]"


def _flat(low, high):
    return Polynomial(low, high, [1 / (high - low)]) if low < high else low


def _combined(random, simple):
    """Sometimes a mixture, and sometimes a row that may not exist."""
    score = simple(random)
    if random.random() < 0.25:
        other = simple(random)
        parts = [(w * Fraction(1, 4), p) for w, p in score.parts] + [
            (w * Fraction(3, 4), p) for w, p in other.parts
        ]
        score = Score(
            f"pref.mixture(ARRAY[{score}, {other}], ARRAY[1, 3])", parts, 1, score.kinks + other.kinks
        )
    if random.random() < 0.25:
        presence = Fraction(random.randrange(9), 8)
        score = Score(f"pref.maybe({score}, {float(presence)})", score.parts, presence, score.kinks)
    return score


def _polynomial_score(random):
    # A coarse grid puts atoms on breakpoints and on each other.
    a, b, c = points = sorted(Fraction(x, 2) for x in random.sample(range(-4, 7), 3))
    match random.randrange(6):
        case 0:
            return Score(f"pref.certain({float(b)})", [(1, b)])
        case 1:
            return Score(f"pref.uniform({float(a)}, {float(c)})", [(1, _flat(a, c))])
        case 2:
            weights = [Fraction(1, 2), Fraction(1, 8), Fraction(3, 8)]
            return Score(
                f"pref.discrete({array(points)}, {array(weights)})", list(zip(weights, points, strict=True))
            )
        case 3:
            edges, weights = [a, b, b, c, c + 1], [random.randrange(1, 4), *random.choices(range(3), k=3)]
            parts = [
                (Fraction(w, sum(weights)), _flat(*span))
                for w, span in zip(weights, pairwise(edges), strict=True)
            ]
            return Score(f"pref.histogram({array(edges)}, {array(weights)})", parts)
        case 4:
            rising = Polynomial(a, b, [-2 * a / (b - a) ** 2, 2 / (b - a) ** 2])
            falling = Polynomial(b, c, [2 * c / (c - b) ** 2, -2 / (c - b) ** 2])
            parts = [((b - a) / (c - a), rising), ((c - b) / (c - a), falling)]
            return Score(f"pref.triangular({float(a)}, {float(b)}, {float(c)})", parts)
    local = [1, *random.choices(range(3), k=random.choice([2, 3, 7]))]
    expanded = [
        sum(x * math.comb(n, k) * (-a) ** (n - k) for n, x in enumerate(local) if n >= k)
        for k in range(len(local))
    ]
    density = [x / integral(expanded, a, c) for x in expanded]
    return Score(f"pref.piecewise({array([a, c])}, {array([local])})", [(1, Polynomial(a, c, density))])


def polynomial_score(random):
    return _combined(random, _polynomial_score)


def smooth_family(random):
    """The SQL and scipy's distribution for one family, with poles, heavy tails and very different widths."""
    x, width = random.choice([0.0, 1.0, random.uniform(-2, 3)]), 10 ** random.uniform(-3, 1.5)
    shape, other = (random.choice([0.5, 1.0, 10 ** random.uniform(-0.8, 2.5)]) for _ in range(2))
    sigma, mode = 10 ** random.uniform(-2, 0.6), random.random()
    name, arguments, distribution = random.choice(
        [
            ("normal", (x, width), lambda: stats.norm(x, width)),
            ("uniform", (x, x + width), lambda: stats.uniform(x, width)),
            ("triangular", (x, x + mode * width, x + width), lambda: stats.triang(mode, x, width)),
            ("exponential", (1 / width,), lambda: stats.expon(0, width)),
            ("lognormal", (x, sigma), lambda: stats.lognorm(sigma, 0, math.exp(x))),
            ("gamma", (shape, width), lambda: stats.gamma(shape, 0, width)),
            # scipy cannot resolve a sharper pole at 1.
            ("beta", (shape, max(other, 0.7)), lambda: stats.beta(shape, max(other, 0.7))),
            ("student_t", (max(shape, 0.3), x, width), lambda: stats.t(max(shape, 0.3), x, width)),
        ]
    )
    return f"pref.{name}({', '.join(map(repr, arguments))})", distribution()


def _any_score(random):
    choice = random.random()
    if choice < 0.12:
        x = random.choice([0.0, 1.0, 0.5])
        return Score(f"pref.certain({x})", [(1, x)])
    if choice < 0.22:
        x, below, above = random.choice([0.0, 0.5]), random.choice([0.0, 1.0]), random.uniform(0.1, 2)
        z = stats.norm.ppf(0.95)
        lower = stats.truncnorm(-np.inf, 0, x, below / z) if below else x
        parts = [(0.5, lower), (0.5, stats.truncnorm(0, np.inf, x, above / z))]
        return Score(f"pref.from_interval({x}, {x - below}, {x + above}, 0.9)", parts)
    sql, distribution = smooth_family(random)
    kinks = (distribution.ppf(distribution.args[0]),) if "triangular" in sql else ()
    if choice < 0.4:
        top = random.uniform(0.01, 0.9)
        low, high = float(distribution.isf(top)), float(distribution.isf(top * random.choice([0, 0.5, 0.9])))
        sql, distribution = f"pref.truncated({sql}, {low!r}, '{high!r}')", Truncated(distribution, low, high)
    return Score(sql, [(1, distribution)], 1, kinks)


def any_score(random):
    score = _combined(random, _any_score)
    return Score(score.sql, [(float(w), part) for w, part in score.parts], float(score.presence), score.kinks)


def source(scores):
    return "VALUES " + ", ".join(f"({row}, {score})" for row, score in enumerate(scores))


def column(db, expression, call, *arguments):
    """One value per row, in the order of the ids."""
    rows = db.execute(f"SELECT {expression} FROM pref.{call} ORDER BY id::int", arguments).fetchall()
    return np.array([value for (value,) in rows])


def rank_table(db, query, rows, options=""):
    table = np.zeros((rows, rows))
    for row, rank, chance, _ in db.execute(f"SELECT * FROM pref.rank_distribution(%s{options})", [query]):
        table[int(row), rank - 1] = chance
    return table


def check_rankings(db, scores, expected, tolerance, options=""):
    """Compare every ranking function with each row's chances of each rank, given that it exists."""
    query, count = source(scores), len(scores)
    presence, ranks = np.array([float(score.presence) for score in scores]), np.arange(1, count + 1)
    chances, k, weights = presence[:, None] * expected, max(count // 3, 1), np.cos(ranks[: count - 1 or 1])

    def close(got, want, scale=1):
        np.testing.assert_allclose(got, want, rtol=0, atol=scale * tolerance, err_msg=query)

    close(rank_table(db, query, count, options), chances)
    close(column(db, "probability", f"top_k(%s, {k}{options})", query), chances[:, :k].sum(axis=1))
    close(
        column(db, "value", f"prf(%s, %s{options})", query, list(weights)),
        chances[:, : len(weights)] @ weights,
    )
    for alpha in (0.05, 0.9):
        close(column(db, "value", f"prf_exp(%s, {alpha}{options})", query), chances @ alpha**ranks)
    close(column(db, "expected_rank", f"expected_rank(%s{options})", query), expected @ ranks, count)
    close(column(db, "expected_rank", f"rank_summary(%s{options})", query), expected @ ranks, count)
    close(column(db, "p_first", f"rank_summary(%s{options})", query), chances[:, 0])
