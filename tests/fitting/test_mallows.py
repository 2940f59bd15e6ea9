"""The Mallows fits against enumeration and planted parameters."""

import math
import random
from itertools import combinations, pairwise, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgpref.fitting.lattices import LatticeSet
from pgpref.fitting.mallows import fit as mallows
from pgpref.fitting.mallows import kemeny
from pgpref.fitting.mallows.likelihood import ByPairs, Covering, Summed
from pgpref.fitting.mallows.mixtures import Em, Estimate
from pgpref.fitting.mallows.objectives import Composite, ExactLikelihood, MallowsPart, Objective
from pgpref.fitting.profile import from_ballots
from pgpref.models import stored
from pgpref.models.ballots import from_ranking
from tests.fitting.random_ballots import KINDS, elections, names, observed
from tests.oracles import fitting as oracle


def fit(profile, count):
    fitted = mallows.fit(profile, count)
    return stored.load(fitted.dump()), fitted.report


def exact_objective(profile, components=1):
    size, lattice_set = len(profile.items), LatticeSet()
    assert all(lattice_set.add(*ballot) for ballot in profile.partial.each())
    covering = Covering(profile.covering, size, components)
    summed = Summed(lattice_set.lattices(), len(profile.partial.voters), components)
    return ExactLikelihood(covering, len(profile.covering.voters), summed, size)


@settings(max_examples=60)
@given(elections(6), st.randoms(use_true_random=False), st.sampled_from([0, 0.01, 0.7, 3, 40]))
def test_the_exact_objective_is_the_likelihood(election, chance, theta):
    items, votes = election
    profile, order = from_ballots(votes), tuple(chance.sample(range(len(items)), len(items)))
    objective, voters = exact_objective(profile), profile.voters()
    expected = oracle.log_likelihood(
        oracle.mallows_chances([items[i] for i in order], math.exp(-theta)), votes
    )
    assert voters @ objective.logs(MallowsPart(order, theta)) == pytest.approx(expected, abs=1e-10)
    assert objective.curve(order, voters)(theta) == pytest.approx(expected, abs=1e-10)


def test_a_likelihood_too_small_for_a_double_is_still_exact():
    items = sorted(names(50))
    upside_down = items[:25:-1] + items[24::-1]
    profile = from_ballots([(from_ranking(upside_down, "unknown"), 1), (from_ranking(items, "last"), 0)])
    completions = [[*upside_down[:place], items[25], *upside_down[place:]] for place in range(50)]
    logs = [-3.0 * oracle.distance(ranking, items) for ranking in completions]
    scale = sum(math.log(sum(math.exp(-3.0 * j) for j in range(count))) for count in range(1, 51))
    (value,) = exact_objective(profile).logs(MallowsPart(tuple(range(50)), 3.0))
    assert value == pytest.approx(np.logaddexp.reduce(logs) - scale, rel=1e-12)
    assert value < -3000


@settings(max_examples=60)
@given(elections(4))
def test_small_fits_reach_the_greatest_likelihood(election):
    items, votes = election
    model, report = fit(from_ballots(votes), 1)
    assert report["centre_proven_best"]
    assert report["converged"]
    assert report["log_likelihood"] == pytest.approx(
        oracle.log_likelihood(oracle.chances_of(model), votes), abs=1e-9
    )
    assert report["log_likelihood"] == pytest.approx(
        oracle.best_mallows_log_likelihood(items, votes), abs=1e-7
    )


@settings(max_examples=25)
@given(elections(5), st.integers(2, 3))
def test_mixtures_report_their_true_likelihood(election, count):
    _, votes = election
    model, report = fit(from_ballots(votes), count)
    assert len(model.components) == count
    assert sum(model.weights) == pytest.approx(1)
    assert report["log_likelihood"] == pytest.approx(
        oracle.log_likelihood(oracle.chances_of(model), votes), abs=1e-7
    )


@settings(max_examples=30)
@given(elections(7), st.randoms(use_true_random=False), st.sampled_from(["exact", "closed", "composite"]))
def test_em_never_lowers_its_objective(election, chance, kind):
    items, votes = election
    if kind == "closed":
        votes = [(ballot._replace(unranked="last", pairs=()), voters) for ballot, voters in votes]
    profile, size = from_ballots(votes), len(items)
    covering, split = Covering(profile.covering, size, 3), len(profile.covering.voters)
    objective = {
        "exact": exact_objective(profile, 3),
        "closed": Objective(covering, split),
        "composite": Composite(covering, split, ByPairs(profile.partial, size)),
    }[kind]
    start = tuple(MallowsPart(tuple(chance.sample(range(size), size)), 0.5) for _ in range(3))
    values = []
    em = Em(objective, profile.voters(), lambda message: values.append(float(message.split()[-1])))
    em.run(Estimate(start, np.full(3, 1 / 3)), 60, thorough=True)
    assert len(values) > 1
    assert all(after >= before - 1e-8 for before, after in pairwise(values))


@settings(max_examples=60)
@given(st.integers(2, 7), st.randoms(use_true_random=False))
def test_kemeny_finds_the_best_order_and_notices_rivals(size, chance):
    wins = np.array([[chance.randint(0, 4) for _ in range(size)] for _ in range(size)], float)
    margins = wins - wins.T
    values = {
        order: sum(margins[pair] for pair in combinations(order, 2)) for order in permutations(range(size))
    }
    top = max(values.values())
    centre = kemeny.solve(margins, tuple(range(size)), 1e-9, thorough=True)
    assert centre.is_proven
    assert values[centre.order] == top
    assert centre.loose.any() == (list(values.values()).count(top) > 1)


def test_local_search_matches_the_proven_centre_of_twenty_items(monkeypatch):
    chance, items = random.Random(1), names(20)
    profile = from_ballots((from_ranking(chance.sample(items, 20), "last"), 1) for _ in range(15))
    proven = mallows.fit(profile, 1).report
    monkeypatch.setattr(kemeny, "MAX_EXACT", 4)
    searched = mallows.fit(profile, 1).report
    assert (proven["centre_proven_best"], searched["centre_proven_best"]) == (True, False)
    assert searched["log_likelihood"] == proven["log_likelihood"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_mallows_model_is_recovered(kind):
    chance, centre = random.Random(2), names(8)
    count = 12_000 if kind == "pair" else 3_000
    votes = [(observed(kind, chance, oracle.draw_mallows(chance, centre, 0.6)), 1) for _ in range(count)]
    model, report = fit(from_ballots(votes), 1)
    assert list(model.items) == centre
    assert model.phi == pytest.approx(0.6, abs=0.02)
    assert report["maximised"] == "the likelihood"
    assert report["order_determined"]


@pytest.mark.parametrize("kind", ["complete", "top", "subset", "pairs"])
def test_a_planted_mixture_is_recovered(kind):
    chance, first = random.Random(3), names(7)
    camps = [(first, 0.3), (chance.sample(first, 7), 0.45)]
    rankings = [oracle.draw_mallows(chance, *camps[chance.random() < 0.35]) for _ in range(3_000)]
    model, report = fit(from_ballots((observed(kind, chance, each), 1) for each in rankings), 2)
    assert [list(part.items) for part in model.components] == [centre for centre, _ in camps]
    assert [part.phi for part in model.components] == pytest.approx([0.3, 0.45], abs=0.05)
    assert model.weights == pytest.approx([0.65, 0.35], abs=0.04)
    assert report["converged"]


def test_five_hundred_items():
    chance, centre = random.Random(4), names(500)
    rankings = [oracle.draw_mallows(chance, centre, 0.9) for _ in range(30)]
    model, _ = fit(from_ballots((from_ranking(each, "last"), 1) for each in rankings), 1)
    assert model.phi == pytest.approx(0.9, abs=0.01)
    assert oracle.distance(model.items, centre) < 1000

    halves = [[item for item in each if chance.random() < 0.5] for each in rankings]
    model, report = fit(from_ballots((from_ranking(each, "unknown"), 1) for each in halves), 1)
    assert model.phi == pytest.approx(0.9, abs=0.03)
    assert oracle.distance(model.items, centre) < 2000
    assert report["maximised"].startswith("a composite likelihood")
    assert report["log_likelihood"] is None


def test_groups_that_are_never_compared_leave_the_order_undetermined():
    rankings = [("abcd", 9), ("bacd", 3), ("abdc", 1), ("efg", 5), ("egf", 1)]
    report = mallows.fit(
        from_ballots((from_ranking(list(each), "unknown"), n) for each, n in rankings), 1
    ).report
    assert not report["order_determined"]
    assert {"e", "f", "g"} <= set(report["undetermined_items"])
