"""Scores that defeat plain quadrature, and tables too large for the oracles, against closed forms."""

import math
from random import Random

import numpy as np
import psycopg
import pytest
from scipy import special, stats

from tests.oracles.scores import Score
from tests.scores.score_cases import check_rankings, column, rank_table


def check_pair(db, first, second, chance_first_is_higher):
    p = chance_first_is_higher
    scores, expected = (
        [Score(f"pref.{first}", []), Score(f"pref.{second}", [])],
        np.array([[p, 1 - p], [1 - p, p]]),
    )
    check_rankings(db, scores, expected, 2e-9)
    check_rankings(db, scores, expected[::-1], 2e-9, ", ascending => true")


@pytest.mark.parametrize(
    ("first", "second", "chance"),
    [
        ("normal(1e15, 1e-9)", "normal(1e15, 3e-9)", 0.5),
        ("normal(1e9 + 2 ^ -23, 1e-7)", "normal(1e9, 1e-7)", stats.norm.cdf(2**-23 / math.hypot(1e-7, 1e-7))),
        ("normal(1e15, 1e-30)", "certain(1e15)", 0.5),
        ("normal(1, 1e-12)", "normal(0, 1e12)", 0.5 + 1e-12 / math.sqrt(2 * math.pi)),
        ("normal(1e-200, 1e-200)", "normal(0, 1e-200)", stats.norm.cdf(math.sqrt(0.5))),
        ("normal(1e290, 1e290)", "normal(0, 1e290)", stats.norm.cdf(math.sqrt(0.5))),
        ("uniform(1e15, 1e15 + 0.5)", "uniform(1e15, 1e15 + 0.125)", 0.875),
        ("gamma(0.01, 1)", "gamma(0.03, 5)", stats.beta.sf(5 / 6, 0.01, 0.03)),
        ("gamma(0.0001, 1)", "gamma(0.0007, 1)", stats.beta.sf(0.5, 0.0001, 0.0007)),
        ("gamma(0.001, 1)", "certain(0)", 1),
        ("gamma(0.001, 1)", "certain(1e-290)", stats.gamma.sf(1e-290, 0.001)),
        ("gamma(1e9, 1)", "gamma(1e9 + 3e4, 1)", stats.beta.sf(0.5, 1e9, 1e9 + 3e4)),
        ("beta(1, 0.01)", "beta(1, 0.04)", 0.8),
        ("beta(10, 0.05)", "certain(1)", 0),
        ("truncated(pref.beta(0.001, 0.02), 0.5, 1)", "certain(1)", 0),
        ("truncated(pref.beta(0.001, 0.02), 0.5, 1)", "truncated(pref.beta(0.001, 0.02), 0.5, 1)", 0.5),
        ("beta(0.002, 1)", "beta(0.006, 1)", 0.25),
        ("beta(0.05, 0.05)", "uniform(0, 1)", 0.5),
        ("beta(2e6, 8e8)", "uniform(0, 1)", 2e6 / (2e6 + 8e8)),
        ("student_t(1, 3, 1)", "student_t(1, 0, 2)", 0.75),
        ("student_t(0.1, 0, 1)", "certain(1e20)", stats.t.sf(1e20, 0.1)),
        ("student_t(1e9, 1, 1)", "certain(0)", stats.t.cdf(1, 1e9)),
        ("lognormal(3, 12)", "lognormal(-2, 5)", stats.norm.cdf(5 / 13)),
        ("lognormal(0, 1e-12)", "normal(1, 1e-12)", 0.5),
        ("lognormal(1e-12, 1e-12)", "lognormal(0, 1e-12)", stats.norm.cdf(math.sqrt(0.5))),
        ("lognormal(5 + 2 ^ -46, 2 ^ -46)", "lognormal(5, 2 ^ -46)", stats.norm.cdf(math.sqrt(0.5))),
        ("lognormal(1e-20, 1e-20)", "certain(1)", stats.norm.cdf(1)),
        ("exponential(1e-6)", "exponential(1e6)", 1 / (1 + 1e-12)),
        ("truncated(pref.normal(0, 1), 50, 60)", "certain(50.01)", stats.truncnorm.sf(50.01, 50, 60)),
        (
            "truncated(pref.normal(0, 1), '-inf', -300)",
            "certain(-300.001)",
            stats.truncnorm.cdf(300.001, 300, 400),
        ),
        ("truncated(pref.normal(0, 1), 1, 1 + 2 ^ -40)", "certain(1 + 2 ^ -42)", 0.75),
        ("truncated(pref.exponential(1), 2000, 'inf')", "certain(2001)", math.exp(-1)),
        ("truncated(pref.gamma(2, 1), 900, 'inf')", "certain(901)", 902 / 901 * math.exp(-1)),
        ("truncated(pref.student_t(1, 0, 1), 1e12, 'inf')", "certain(4e12)", 0.25),
        ("truncated(pref.triangular(0, 1, 2), 2 - 2 ^ -30, 3)", "certain(2 - 2 ^ -31)", 0.25),
    ],
)
def test_extreme_pairs(db, first, second, chance):
    check_pair(db, first, second, chance)
    pair = f"VALUES (0, pref.{first}), (1, pref.{second})"
    for options, expected in [("false, 10000", chance), ("true, 10000", 1 - chance)]:
        sampled = column(db, "probability", f"top_k(%s, 1, {options})", pair)[0]
        assert sampled == pytest.approx(expected, abs=0.04 * math.sqrt(chance * (1 - chance)) + 1e-9)


@pytest.mark.parametrize(
    "score",
    [
        "certain(3)",
        "normal(1e12, 1e-6)",
        "beta(0.02, 0.3)",
        "gamma(0.5, 2)",
        "student_t(0.5, 0, 1)",
        "lognormal(0, 6)",
        "discrete('{1,2,3}', '{0.1,0.6,0.3}')",
        "from_interval(0, 0, 2, 0.9)",
        "histogram('{0,1,1,4}', '{1,2,3}')",
    ],
)
def test_equal_rows_take_every_rank_equally(db, score):
    check_rankings(db, [Score(f"pref.{score}", [])] * 120, np.full((120, 120), 1 / 120), 1e-10)


def test_equal_rows_that_may_be_missing(db):
    rows, presence = 200, 0.3
    # Given that a row exists, it is equally likely to be anywhere among those that do.
    present = stats.binom.pmf(np.arange(rows), rows - 1, presence) / np.arange(1, rows + 1)
    expected = np.tile(np.cumsum(present[::-1])[::-1], (rows, 1))
    check_rankings(
        db, [Score(f"pref.maybe(pref.normal(0, 1), {presence})", [], presence)] * rows, expected, 1e-10
    )


def test_sampling_breaks_ties_evenly_beside_other_rows(db):
    query = "SELECT g, pref.normal(-9 * (g % 2), g % 2) FROM generate_series(1, 6) g"
    chances = column(db, "probability", "top_k(%s, 1, samples => 40000)", query)
    assert chances == pytest.approx([0, 1 / 3] * 3, abs=0.01)


def test_many_tied_rows_cost_no_more_than_their_number(db):
    db.execute("SET pref.max_seconds = 3")
    query = "SELECT g, pref.certain(g % 2) FROM generate_series(1, 40000) g"
    summary = "SELECT DISTINCT expected_rank::real, rank_low, rank_high FROM pref.rank_summary(%s)"
    assert sorted(db.execute(summary, [query])) == [(10000.5, 500, 19500), (30000.5, 20500, 39500)]
    expected = np.tile([1, 0.25], 20000)
    np.testing.assert_allclose(column(db, "probability", "top_k(%s, 25000)", query), expected, atol=1e-9)
    expected = math.log(1 / 9 / 20000) + np.tile([0, 20000 * math.log(0.1)], 20000)
    np.testing.assert_allclose(column(db, "log_value", "prf_exp(%s, 0.1)", query), expected, 0, 1e-8)


def test_unresolvable_scores_are_refused(db):
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=r"^pgpref: a score's tail reaches past"):
        db.execute("SELECT pref.top_k('VALUES (1, pref.student_t(0.01, 0, 1)), (2, pref.certain(0))', 1)")


def test_expected_ranks_of_normals_of_very_different_widths(db):
    random = np.random.default_rng(1)
    means, sds = random.normal(0, 3, 600), 10 ** random.uniform(-5, 2, 600) * (random.random(600) < 0.8)
    query = "VALUES " + ",".join(
        f"({i}, pref.normal({m}, {s}))" for i, (m, s) in enumerate(zip(means, sds, strict=True))
    )
    expected = 0.5 + stats.norm.cdf((means - means[:, None]) / np.hypot(sds, sds[:, None]).clip(1e-99)).sum(
        axis=1
    )
    for call in ("expected_rank(%s)", "rank_summary(%s)"):
        np.testing.assert_allclose(column(db, "expected_rank", call, query), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("distinct", [400, 25])
def test_the_sweeps_agree_on_a_large_mixed_table(db, distinct):
    random = Random(2)
    forms = [
        "normal({0}, {1})",
        "uniform({0}, {0} + {1})",
        "certain(round({0}))",
        "histogram(ARRAY[{0}, {0} + {1}, {0} + 3 * {1}], '{{2,1}}')",
        "student_t(3, {0}, {1})",
        "gamma(0.7, {1})",
        "maybe(pref.from_interval({0}, {0} - {1}, {0} + 1, 0.9), 0.5)",
    ]
    scores = [
        random.choice(forms).format(random.gauss(0, 2), random.uniform(0.1, 3)) for _ in range(distinct)
    ]
    scores = random.choices(scores, k=400) if distinct < 400 else scores
    scores = [Score(f"pref.{sql}", [], 0.5 if "maybe" in sql else 1) for sql in scores]
    table = rank_table(db, "VALUES " + ",".join(f"({i}, {s})" for i, s in enumerate(scores)), 400)
    check_rankings(db, scores, table / [[score.presence] for score in scores], 1e-10)


@pytest.mark.parametrize(("gap", "alpha"), [(1, 0.5), (0.05, 0.5), (0.02, 0.1), (3, 1e-30)])
def test_log_values_keep_their_accuracy_far_down_a_table(db, gap, alpha):
    """A low row owes its value to scores tens of standard deviations above its mean."""
    rows = 3000
    logs = column(
        db,
        "log_value",
        "prf_exp(%s, %s)",
        f"SELECT g, pref.normal(-g * {gap}, 1) FROM generate_series(1, {rows}) g",
        alpha,
    )
    means = -gap * np.arange(1, rows + 1)
    for row in (0, 700, rows - 1):
        x = means[row] + np.arange(-20, 140, 0.125)
        z = x[:, None] - np.delete(means, row)[np.abs(np.delete(means, row) - x.mean()) < 120]
        field = np.logaddexp(special.log_ndtr(z), math.log(alpha) + special.log_ndtr(-z)).sum(axis=1)
        surely_ahead = np.sum(means >= x.mean() + 120)
        integral = special.logsumexp(stats.norm.logpdf(x, means[row]) + field) + math.log(0.125)
        assert logs[row] == pytest.approx(integral + (surely_ahead + 1) * math.log(alpha), abs=1e-8)


@pytest.mark.parametrize("alpha", [0.6, 0.15, 0.1])
def test_log_value_of_a_normal_far_below_certain_rows(db, alpha):
    query = "SELECT g, pref.normal(g / 20.0, (g = 0)::int) FROM generate_series(0, 2000) g"
    edges = np.arange(1, 2001) / 20
    tails = special.log_ndtr(-edges)
    masses = [special.log_ndtr(edges[0]), *(tails[:-1] + np.log(-np.expm1(np.diff(tails)))), tails[-1]]
    expected = special.logsumexp(masses + np.arange(2001, 0, -1) * math.log(alpha))
    assert column(db, "log_value", "prf_exp(%s, %s)", query, alpha)[0] == pytest.approx(expected, abs=1e-8)


def test_a_long_shuffled_table(db):
    """Long enough to be renumbered, and for one panel to take more rows than it keeps samples of."""
    query = "SELECT g, pref.normal(g * 7919 % 25013, 0.01) FROM generate_series(1, 25012) g"
    expected = 25013 - np.arange(1, 25013) * 7919 % 25013
    for call in ("expected_rank(%s)", "rank_summary(%s)"):
        np.testing.assert_allclose(column(db, "expected_rank", call, query), expected, rtol=1e-12)
    np.testing.assert_allclose(column(db, "log_value", "prf_exp(%s, 0.5)", query), expected * math.log(0.5))
    crowd = "SELECT g, pref.exponential(1 + g % 2) FROM generate_series(1, 40000) g"
    rates = 1 + np.arange(1, 40001) % 2
    np.testing.assert_allclose(column(db, "probability", "top_k(%s, 1, true)", crowd), rates / rates.sum())
    expected = 0.5 + 20000 * (1 / (1 + rates) + 2 / (2 + rates))
    np.testing.assert_allclose(column(db, "expected_rank", "expected_rank(%s, true)", crowd), expected, 1e-11)


@pytest.mark.parametrize("alpha", [1e-3, 0.5, 0.72, 0.9, 0.99, 1 - 1e-9])
def test_prf_exp_of_thousands_of_equal_uniforms(db, alpha):
    source = "SELECT n, pref.uniform(0, 1) FROM generate_series(1, 8000) AS n"
    extremes = db.execute(
        "SELECT min(value), max(value) FROM pref.prf_exp(%s, %s)", [source, alpha]
    ).fetchone()
    mean_weight = math.fsum(alpha**rank for rank in range(1, 8001)) / 8000
    assert extremes == pytest.approx([mean_weight] * 2, rel=1e-11)
