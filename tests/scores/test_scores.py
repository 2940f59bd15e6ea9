"""Constructors, readers and transforms of pref.score."""

import math
import struct
from random import Random

import numpy as np
import psycopg
import pytest
from scipy import integrate, stats

from tests.oracles.scores import Truncated
from tests.scores.score_cases import any_score, column, smooth_family


def value(db, expression, *arguments):
    return db.execute(f"SELECT {expression}", arguments or None).fetchone()[0]


def test_readers_agree_with_scipy(db):
    for seed in range(150):
        random = Random(seed)
        sql, distribution = smooth_family(random)
        p = random.choice([1e-9, random.random(), 0.999])
        x = float(distribution.ppf(p))
        assert value(db, f"pref.quantile({sql}, %s)", p) == pytest.approx(x, rel=1e-9, abs=1e-14), sql
        assert value(db, f"pref.cdf({sql}, %s)", x) == pytest.approx(distribution.cdf(x), rel=1e-10), sql
        if math.isfinite(distribution.mean()):
            assert value(db, f"pref.mean({sql})") == pytest.approx(distribution.mean(), rel=1e-12), sql
        low, high = map(
            float, distribution.ppf(sorted([random.uniform(0.05, 0.95), random.uniform(0.05, 0.95)]))
        )
        mean = integrate.quad(Truncated(distribution, low, high).sf, low, high, epsabs=1e-11)[0] + low
        assert value(db, f"pref.mean(pref.truncated({sql}, %s, %s))", low, high) == pytest.approx(
            mean, 1e-7
        ), sql


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("cdf(pref.certain(1), 1)", 1),
        ("cdf(pref.normal(1, 0), 1 - 1e-15)", 0),
        ("cdf(pref.normal(0, 1), '-inf')", 0),
        ("cdf(pref.student_t(1, 0, 1), 'inf')", 1),
        ("cdf(pref.normal(0, 1), -30)", stats.norm.cdf(-30)),
        ("cdf(pref.maybe(pref.uniform(0, 4), 0.5), 1)", 0.25),
        ("cdf(pref.mixture(ARRAY[pref.maybe(pref.certain(0), 0.25), pref.certain(1)], '{1,1}'), 0)", 0.2),
        ("cdf(pref.piecewise('{1,3,4}', '{{0,1},{2,0}}'), 2)", 0.125),
        ("cdf(pref.truncated(pref.discrete('{1,2,3}', '{0.5,0.2,0.3}'), 2, 3), 2)", 0.4),
        ("quantile(pref.normal(0, 1), 0.5)", 0),
        ("quantile(pref.normal(0, 1), 0)", -math.inf),
        ("quantile(pref.uniform(2, 3), 1)", 3),
        ("quantile(pref.discrete('{1,2,3}', '{0.7,0.1,0.2}'), 0.8)", 2),
        ("quantile(pref.histogram('{0,1,2,3}', '{1,0,1}'), 0.5)", 1),
        ("quantile(pref.from_interval(2, 1, 7, 0.9), 0.95)", 7),
        ("quantile(pref.from_interval(2, 1, 7, 0.9), 0.5)", 2),
        ("quantile(pref.from_interval(2, 2, 7, 0.9), 0.05)", 2),
        ("mean(pref.triangular(2, 2, 2))", 2),
        ("mean(pref.triangular(0, 0, 3))", 1),
        ("mean(pref.lognormal(1, 0))", math.e),
        ("mean(pref.truncated(pref.normal(0, 1), 3, 3))", 3),
        ("mean(pref.truncated(pref.normal(0, 1), 40, 'inf'))", stats.truncnorm.mean(40, np.inf)),
        ("mean(pref.truncated(pref.exponential(2), 0, 1))", stats.truncexpon.mean(2, 0, 0.5)),
        ("mean(pref.truncated(pref.student_t(1, 0, 1), 0, 'inf'))", math.inf),
    ],
)
def test_known_values(db, expression, expected):
    assert value(db, f"pref.{expression}") == pytest.approx(expected, rel=1e-11, abs=0)


def test_bad_values_are_refused_with_their_cause(db):
    for expression, cause in [
        ("normal(0, -1)", "sd must not be negative"),
        ("normal('nan', 1)", "mean must be finite"),
        ("normal(0, 'nan')", "sd must be finite"),
        ("certain('inf')", "x must be finite"),
        ("uniform(2, 1)", "must not be below low"),
        ("uniform('nan', 'nan')", "low must be finite"),
        ("triangular(0, 3, 2)", "must not be below mode"),
        ("exponential(0)", "rate must be between"),
        ("gamma(0, 1)", "shape must be between"),
        ("beta(1, -1)", "b must be between"),
        ("student_t(0, 0, 1)", "df must be between"),
        ("lognormal(0, -1)", "sigma must be between"),
        ("discrete('{1,2}', '{0.5,0.4}')", "must sum to 1"),
        ("discrete('{1,2}', '{1}')", "equally long"),
        ("discrete('{1,NULL}', '{0.5,0.5}')", "no NULL"),
        ("discrete('{{1},{2}}', '{0.5,0.5}')", "one dimension"),
        ("discrete('{}', '{}')", "one or more points"),
        ("histogram('{0,2,1}', '{1,1}')", "must not be below"),
        ("histogram('{0,1}', '{0}')", "must not all be 0"),
        ("histogram('{0,1}', '{1,1}')", "differ in length by one"),
        ("piecewise('{0,1}', '{{0.24,-1,1}}')", "negative on piece 1"),
        ("piecewise('{0,1}', '{1}')", "two-dimensional"),
        ("from_interval(5, 1, 4, 0.95)", "must lie in"),
        ("from_interval(2, 1, 4, 95)", "level must be"),
        ("truncated(pref.uniform(0, 1), 2, 3)", "no probability"),
        ("truncated(pref.normal(0, 1), 3, 2)", "must not be below"),
        ("maybe(pref.certain(1), 1.5)", "p must be between"),
        ("mixture(ARRAY[pref.certain(1), NULL], '{1,1}')", "no NULL"),
        ("mixture(ARRAY[pref.certain(1)], '{-1}')", "must not be negative"),
        ("spline(pref.normal(0, 1), 0)", "at least 1"),
        ("quantile(pref.normal(0, 1), 1.5)", "between 0 and 1"),
        ("cdf(pref.normal(0, 1), 'nan')", "NaN"),
        ("cdf(pref.point('{1}'), 0)", "not a score"),
        ("mean(pref.student_t(1, 0, 1))", "no mean"),
        ("mean('normal')", "malformed"),
        ("box('{0,0}', '{1,-1}')", "must not be below"),
        ("disc('{0,0,0}', 1)", "2 coordinates"),
    ]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=cause):
            value(db, f"pref.{expression}")


def test_null_gives_null(db):
    for call in ("normal(NULL, 1)", "normal(0, NULL)", "uniform(NULL, 1)", "certain(NULL)", "maybe(NULL, 1)"):
        assert value(db, f"pref.{call}") is None
    assert value(db, "pref.cdf(NULL, 1)") is None


def test_describe_and_the_stored_bytes(db):
    inner = "pref.mixture(ARRAY[pref.normal(1, 2), pref.histogram('{0,1}', '{3}')], '{1,2}')"
    score = f"pref.maybe(pref.truncated({inner}, 0, 'inf'), 0.5)"
    parts = [{"kind": "normal", "mean": 1, "sd": 2}, {"kind": "histogram", "edges": [0, 1], "weights": [3]}]
    mixture = {"kind": "mixture", "weights": [1, 2], "scores": parts}
    truncated = {"kind": "truncated", "low": 0, "high": None, "score": mixture}
    assert value(db, f"pref.describe({score})") == {"kind": "maybe", "p": 0.5, "score": truncated}
    words = [16, 0.5, 14, 0, math.inf, 15, 2, 1, 3, 1, 2, 2, 11, 1, 0, 3, 1]
    assert value(db, f"{score}::bytea") == struct.pack(">17d", *words)
    assert value(db, "pref.describe(pref.disc('{1,2}', 3))") == {"kind": "disc", "x": 1, "y": 2, "radius": 3}
    pieces = {"kind": "piecewise", "breaks": [0, 1, 3], "coefficients": [[1, 2], [3, 4]]}
    assert value(db, "pref.describe(pref.piecewise('{0,1,3}', '{{1,2},{3,4}}'))") == pieces


def test_scores_survive_text_under_any_setting(db):
    db.execute("SET extra_float_digits = -15; SET bytea_output = escape")
    for seed in range(30):
        score = any_score(Random(seed))
        assert value(db, f"{score}::text::pref.score = {score}")
    assert value(db, "pref.quantile(pref.certain(0.1::float8 + 0.2), 0.5) = 0.1::float8 + 0.2")


def test_nesting_and_size_are_limited(db):
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="nesting"):
        value(db, "%s::bytea::pref.score", struct.pack(">2d", 16, 1) * 100_000)
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="points"):
        value(db, "pref.discrete(array_fill(1, '{200000}'), array_fill(5e-6, '{200000}'))")


def test_forged_values_are_refused_or_ranked(db):
    words = [0, 1, 2, 3, -1, 0.5, 11, 14, 15, 16, 32, 33, 1e-300, 1e300, 1e9, math.inf, math.nan]
    outcomes = set()
    db.execute(
        "CREATE FUNCTION forged(bytea, bytea) RETURNS pref.score LANGUAGE internal STRICT AS 'byteacat'"
    )
    for seed in range(300):
        random = Random(seed)
        data = bytearray(value(db, f"{any_score(random)}::bytea"))
        for _ in range(random.randint(1, 2)):
            struct.pack_into(">d", data, 8 * random.randrange(len(data) // 8), random.choice(words))
        forged = f"forged('\\x{data[: random.choice([None, None, None, -3])].hex()}', '')"
        query = f"VALUES (0, {forged}), (1, pref.normal(0, 1))"
        try:
            assert column(db, "probability", "top_k(%s, 1)", query).sum() <= 1 + 1e-9
            assert np.all(column(db, "value", "prf_exp(%s, 0.5)", query) <= 0.5 + 1e-9)
            outcomes.add("ranked")
        except psycopg.Error as error:
            outcomes.add(error.sqlstate)
    assert {"ranked", "22023"} <= outcomes <= {"ranked", "22023", "54000", "0A000"}


def transform_error(db, transform, count):
    rows = """(VALUES (0, pref.normal(0, 1)), (1, pref.gamma(3, 0.3)),
        (2, pref.maybe(pref.normal(1, 2), 0.5))) v(id, s)"""
    exact = column(db, "probability", "top_k(%s, 1)", f"SELECT id, s FROM {rows}")
    query = f"SELECT id, pref.{transform}(s, {count}) FROM {rows}"
    return np.abs(column(db, "probability", "top_k(%s, 1)", query) - exact).max()


def test_transforms_converge_at_their_rates(db):
    assert transform_error(db, "spline", 40) < min(1e-6, transform_error(db, "spline", 10) / 100)
    assert transform_error(db, "discretize", 1000) < min(1e-3, transform_error(db, "discretize", 10) / 10)


def test_a_spline_of_any_score_stays_close(db):
    for seed in range(60):
        score = any_score(Random(seed))
        x = value(db, f"pref.quantile({score}, 0.6)")
        expected = value(db, f"pref.cdf({score}, %s)", x)
        assert value(db, f"pref.cdf(pref.spline({score}, 300), %s)", x) == pytest.approx(
            expected, abs=0.01
        ), score


def test_discretize_merges_equal_points(db):
    described = value(db, "pref.describe(pref.discretize(pref.histogram('{0,0,4}', '{1,1}'), 4))")
    assert described == {"kind": "discrete", "points": [0, 1, 3], "probabilities": [0.5, 0.25, 0.25]}
