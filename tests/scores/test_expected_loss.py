"""Expected losses, against closed forms and plain quadrature."""

import math
from random import Random

import numpy as np
import psycopg
import pytest
from scipy import special, stats

from tests.oracles.scores import numeric_losses
from tests.scores.score_cases import any_score, column, source


def losses(db, query, ascending=False):
    return column(db, "expected_loss", "expected_loss(%s, %s)", query, ascending)


def normal_excess(gap, sd):
    """The mean of the positive part of a normal."""
    return gap * stats.norm.cdf(gap / sd) + sd * stats.norm.pdf(gap / sd)


def student_excess(df):
    return math.sqrt(df / math.pi) / (df - 1) * special.poch(df / 2, 0.5)


def lognormal_excess(sigma):
    """By how much one lognormal is expected to pass an equal one."""
    return math.exp(sigma**2 / 2) * math.erf(sigma / 2)


@pytest.mark.parametrize(
    ("first", "second", "loss", "other_loss"),
    [
        ("certain(1)", "certain(3)", 2, 0),
        ("certain(1)", "certain(1)", 0, 0),
        ("discrete('{0,4}', '{0.5,0.5}')", "certain(1)", 0.5, 1.5),
        ("uniform(0, 1)", "uniform(0, 1)", 1 / 6, 1 / 6),
        ("normal(0, 3)", "normal(1, 4)", normal_excess(1, 5), normal_excess(-1, 5)),
        ("normal(1e15, 3e-9)", "normal(1e15, 4e-9)", normal_excess(0, 5e-9), normal_excess(0, 5e-9)),
        ("normal(0, 1e-12)", "normal(0, 1e12)", normal_excess(0, 1e12), normal_excess(0, 1e12)),
        ("normal(0, 3e-200)", "normal(0, 4e-200)", normal_excess(0, 5e-200), normal_excess(0, 5e-200)),
        ("exponential(1)", "exponential(3)", 1 / 12, 3 / 4),
        ("student_t(1.01, 0, 1)", "certain(0)", student_excess(1.01), student_excess(1.01)),
        ("student_t(1.5, 0, 1)", "normal(0, 1e-9)", student_excess(1.5), student_excess(1.5)),
        ("lognormal(0, 6)", "lognormal(0, 6)", lognormal_excess(6), lognormal_excess(6)),
        ("beta(1, 0.01)", "certain(1)", 1 / 101, 0),
        ("gamma(0.001, 1)", "certain(0)", 0, 0.001),
        ("truncated(pref.exponential(1), 2000, 'inf')", "certain(2001)", math.exp(-1), math.exp(-1)),
    ],
)
def test_pairs(db, first, second, loss, other_loss):
    pair, close = f"VALUES (0, pref.{first}), (1, pref.{second})", 1e-9 * max(loss, other_loss)
    assert losses(db, pair) == pytest.approx([loss, other_loss], rel=0, abs=close)
    assert losses(db, pair, True) == pytest.approx([other_loss, loss], rel=0, abs=close)


def test_random_scores_agree_with_quadrature(db):
    for seed in range(40):
        random, scores = Random(seed), []
        while len(scores) < 2 + seed % 4:
            score = any_score(random)
            # The oracle cannot follow a heavy tail; the pairs above do.
            scores += [score] * (score.presence == 1 and "student" not in score.sql)
        expected = numeric_losses(scores, seed % 3 == 0)
        found = losses(db, source(scores), seed % 3 == 0)
        assert found == pytest.approx(expected, rel=0, abs=1e-8 * expected.max()), scores


@pytest.mark.parametrize("rows", [1, 30, 20_000])
def test_many_rows(db, rows):
    def equal(score, ascending):
        return losses(db, f"SELECT g, pref.{score} FROM generate_series(1, {rows}) g", ascending)

    close = {"rtol": 0, "atol": 1e-9}
    np.testing.assert_allclose(equal("uniform(0, 1)", False), rows / (rows + 1) - 0.5, **close)
    np.testing.assert_allclose(equal("exponential(1)", True), 1 - 1 / rows, **close)
    np.testing.assert_allclose(equal("exponential(1)", False), sum(1 / np.arange(2, rows + 1)), **close)


def test_arrays_and_groups(db):
    arrays = "'[3:5]={7,8,9}'::int[], ARRAY[pref.certain(1), NULL, pref.certain(4)]"
    assert db.execute(f"SELECT * FROM pref.expected_loss({arrays})").fetchall() == [(9, 0), (7, 3)]
    grouped = "SELECT g, pref.certain(g * g), g / 2 FROM generate_series(2, 5) g"
    assert list(losses(db, grouped)) == [5, 0, 9, 0]


def of_model(db, call):
    return dict(db.execute(f"SELECT * FROM pref.expected_loss({call})").fetchall())


@pytest.mark.parametrize("ascending", [False, True])
def test_a_model_has_the_losses_of_its_scores(db, ascending):
    db.execute("""CREATE TABLE t (id, score) AS
        VALUES ('z', pref.beta(2, 3)), ('a', pref.normal(0.5, 1)),
            ('m', pref.beta(2, 3)), ('b', pref.certain(0))""")
    rows = db.execute(f"SELECT id, expected_loss FROM pref.expected_loss('TABLE t', {ascending})")
    model = f"(SELECT pref.model_agg(id, score, {ascending}) FROM t)"
    assert of_model(db, model) == pytest.approx(dict(rows.fetchall()))


def test_the_losses_of_correlated_scores(db):
    # The greater of two standard normals has the mean sqrt((1 - rho) / pi), and of three 1.5 times that.
    pair = "pref.joint_normal('{a,b}', '{3,3}', '{{1,0.75},{0.75,1}}')"
    loss = (0.25 / math.pi) ** 0.5
    assert of_model(db, pair) == pytest.approx({"a": loss, "b": loss})
    apart = "pref.joint_normal('{b,a}', '{5,3}', '{{1,1},{1,1}}', ascending => true)"
    assert of_model(db, f"pref.mixture(ARRAY[{pair}, {apart}], '{{1,3}}')") == pytest.approx(
        {"a": loss / 4, "b": loss / 4 + 1.5}
    )
    three = "pref.joint_normal('{a,b,c}', '{3,3,3}', '{{1,0.75,0.75},{0.75,1,0.75},{0.75,0.75,1}}')"
    assert of_model(db, f"{three}, 0.005") == pytest.approx(dict.fromkeys("abc", 1.5 * loss), abs=0.0036)
    for model, sqlstate in [
        (three, "0A000"),
        ("pref.mallows('{a,b}', 0.5)", "22023"),
        (f"pref.given({pair}, pref.above('a', 'b'))", "22023"),
    ]:
        with pytest.raises(psycopg.Error) as caught:
            of_model(db, model)
        assert caught.value.sqlstate == sqlstate


def test_a_source_with_a_models_arguments_gets_a_hint(db):
    with pytest.raises(psycopg.errors.InvalidParameterValue) as raised:
        db.execute("SELECT pref.expected_loss('TABLE variants', tolerance => 0.01)")
    assert "looks like a query" in raised.value.diag.message_hint
