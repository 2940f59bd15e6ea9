"""Evidence whose probability is far below the range of a float, against enumeration in fractions."""

from fractions import Fraction
from itertools import combinations, permutations
from random import Random

import pytest

from pgpref.inference.questions import given as giving
from pgpref.inference.questions import rank_tables
from pgpref.inference.questions.draws import sample
from pgpref.models import stored
from pgpref.models.laws.mallows import mallows
from tests.support import value


def exact_positions(items, phi, holds):
    weights = {
        ranking: Fraction(phi) ** sum(a > b for a, b in combinations(map(items.index, ranking), 2))
        for ranking in filter(holds, permutations(items))
    }
    total = sum(weights.values())
    return (
        [
            [
                float(sum(w for ranking, w in weights.items() if ranking[rank] == item) / total)
                for rank in range(len(items))
            ]
            for item in items
        ]
        if total
        else None
    )


@pytest.mark.parametrize("phi", [1e-60, 1e-150, 1e-300])
def test_tables_and_draws_given_a_distance(phi):
    rng, items = Random(3), list("abcde")
    for _ in range(40):
        labels = {name: rng.sample(items, rng.randint(1, 2)) for name in "xy"}
        left, right, gap = rng.choice([min, max]), rng.choice([min, max]), rng.randint(-3, 3)

        def holds(ranking, labels=labels, left=left, right=right, gap=gap):
            return left(map(ranking.index, labels["x"])) == right(map(ranking.index, labels["y"])) + gap

        if expected := exact_positions(items, phi, holds):
            ends = {min: "first", max: "last"}
            event = f"{ends[left]}(x) = {ends[right]}(y) {gap:+}"
            model = giving.given(stored.dump(mallows(items, phi)), {"event": event, "labels": labels})
            assert rank_tables.positions(model) == [pytest.approx(row, abs=1e-10) for row in expected]
            assert all(sorted(ranking) == items and holds(ranking) for ranking in sample(model, 3, 0))


def test_a_conditional_probability(db):
    given = "pref.given(pref.mallows('{a,b,c,d}', 1e-300), $$first('d') <= first('a') + 1$$)"
    assert value(db, f"SELECT pref.prob({given}, $$first('b') = 1$$)") == pytest.approx(2 / 3)


def test_a_draw_among_two_dozen_items():
    items = [f"i{n}" for n in range(24)]
    labels = {"a": [items[n] for n in (11, 12, 4, 3, 10)], "b": [items[n] for n in (17, 20, 21, 19)]}
    model = giving.given(
        stored.dump(mallows(items, 1e-8)), {"event": "first(a) >= last(b) + 16", "labels": labels}
    )
    (ranking,) = sample(model, 1, 0)
    assert min(map(ranking.index, labels["a"])) >= max(map(ranking.index, labels["b"])) + 16


@pytest.mark.parametrize("evidence", ["'2' > '1'", "'1' > '2'", "'1' > '4'"])
def test_scores_far_apart_need_only_the_accuracy_of_the_evidence(db, evidence):
    prior = "(SELECT pref.model_agg(i::text, pref.normal(3 * i, 1)) FROM generate_series(1, 10) AS i)"
    given = f"pref.given({prior}, $${evidence}$$)"
    first = value(db, f"SELECT p_first FROM pref.rank_summary({given}) WHERE item = '10'")
    assert first == pytest.approx(value(db, f"SELECT pref.prob({prior}, $$first('10') = 1$$)"), abs=1e-8)
    assert value(db, f"SELECT pref.prob({given}, $$first('1') <= 3$$)") == pytest.approx(0, abs=1e-8)


def test_a_variant_far_behind_does_not_stop_an_experiment(db):
    arms = "(VALUES ('a', 1000), ('b', 5000), ('c', 5050)) AS arms (arm, hits)"
    prior = f"(SELECT pref.model_agg(arm, pref.beta(hits, 100000 - hits)) FROM {arms})"
    best = dict(db.execute(f"SELECT * FROM pref.top_k(pref.given({prior}, $$'b' > 'a'$$), 1)"))
    assert best == pytest.approx(dict(db.execute(f"SELECT * FROM pref.top_k({prior}, 1)")), abs=1e-8)
