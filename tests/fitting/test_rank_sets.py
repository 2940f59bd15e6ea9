"""Rank sets against closed forms, and against simulated truth."""

import numpy as np
import pytest

from pgpref.errors import BadValue
from pgpref.fitting.ratings import rank_sets
from pgpref.fitting.ratings.gaps import NormalGaps
from pgpref.models.laws._draw_table import of_values
from pgpref.models.laws.draws import Draws
from tests.support import value


def sets(gaps, simultaneous=True):
    return np.array(rank_sets.rank_sets(gaps, 0.95, simultaneous, 0))


def of_draws(values):
    model = Draws(tuple(map(str, range(values.shape[1]))), of_values(np.ascontiguousarray(-values)))
    return rank_sets.gaps_of(model, 0.95)


@pytest.mark.parametrize(("lead", "is_clear"), [(1.85, False), (2.05, True)])
def test_two_items_part_at_the_usual_bound(lead, is_clear):
    found = sets(NormalGaps(np.array([lead, 0]), np.array([0.6, 0.8])))
    assert found.T.tolist() == ([[1, 1, 1], [2, 2, 2]] if is_clear else [[1, 1, 2], [2, 1, 2]])


@pytest.mark.parametrize(("lead", "is_clear"), [(4.35, False), (4.6, True)])
def test_ten_equal_errors_part_at_the_studentized_range(lead, is_clear):
    """Its 95% point for ten means is 4.474."""
    assert (sets(NormalGaps(np.append(lead, np.zeros(9)), np.ones(10)))[2, 0] == 1) == is_clear


@pytest.mark.parametrize("spread", [0.01, 3, 10])
@pytest.mark.parametrize("kind", ["simulated", "bounded", "draws"])
def test_all_ranks_are_covered_at_once(monkeypatch, kind, spread):
    monkeypatch.setattr(rank_sets, "_DRAWS_IN_THE_TAIL", 40)
    monkeypatch.setattr(rank_sets, "MAX_SIMULATED", 200 if kind == "simulated" else 0)
    chance, held = np.random.default_rng(1), []
    truth, factor = (
        np.linspace(spread, 0, 8),
        np.diag(chance.uniform(0.5, 1.5, 8)) + chance.normal(0, 0.2, (8, 8)),
    )
    for _ in range(300):
        means = truth + factor @ chance.normal(size=8)
        drawn = means + chance.normal(size=(1_000, 8)) @ factor.T
        _, low, high = sets(of_draws(drawn) if kind == "draws" else NormalGaps(means, factor))
        held.append(((low <= np.arange(1, 9)) & (np.arange(1, 9) <= high)).all())
    assert np.mean(held) >= 0.94


def test_draws_give_nearly_the_sets_of_their_normals():
    chance, means = np.random.default_rng(0), np.linspace(20, 0, 15)
    found = sets(of_draws(means + chance.normal(size=(4_000, 15))))
    assert found == pytest.approx(sets(NormalGaps(means, np.ones(15))), abs=1)


def test_a_few_draws_that_agree_prove_nothing():
    with pytest.raises(BadValue, match="10 draws are too few"):
        of_draws(np.tile([2.0, 1.0], (10, 1)))


def test_every_kind_of_estimate_through_sql(db):
    scores = "FROM (VALUES ('a', 0), ('b', 1), ('c', 9)) AS v (item, mean)"
    models = [
        f"SELECT pref.model_agg(item, pref.normal(-mean, 1), true) {scores}",
        "SELECT pref.joint_normal('{a,b,c}', '{0,1,9}', '{{1,0.5,0},{0.5,1,0},{0,0,1}}')",
        f"""SELECT pref.draws_agg(n, item, mean + 2 * sin(n * (mean + 1)))
        {scores}, generate_series(1, 500) AS n""",
        """SELECT pref.fit_bradley_terry(a, b, y, n)
        FROM (VALUES ('b', 'a', 0.55, 20), ('c', 'b', 0.9, 900)) AS v (a, b, y, n)""",
    ]
    for model in models:
        found = value(db, f"SELECT array_agg(s::text) FROM pref.rank_sets(({model})) AS s")
        assert found == ["(c,1,1,1)", "(b,2,2,3)", "(a,3,2,3)"], model
