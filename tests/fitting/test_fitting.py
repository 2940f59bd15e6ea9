"""The fitting algorithms against enumeration and planted parameters."""

import math
import random
from itertools import combinations, pairwise, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgpref.fitting import kemeny, mallows, plackett_luce, terms
from pgpref.fitting.lattices import LatticeSet
from pgpref.fitting.mixtures import Em, Estimate
from pgpref.fitting.objectives import Composite, ExactLikelihood, MallowsPart, Objective
from pgpref.fitting.profile import from_ballots
from pgpref.models.ballots import from_pairs, from_ranking, from_tiers
from tests.oracles import fitting as oracle


@st.composite
def any_ballot(draw, items):
    ranking = draw(st.permutations(items))
    kind = draw(st.sampled_from(["last", "unknown", "pairs"]))
    if kind == "pairs":
        pairs = draw(st.lists(st.sampled_from(list(combinations(ranking, 2))), min_size=1, max_size=5))
        return from_pairs(*zip(*pairs, strict=True))
    ends = sorted(draw(st.sets(st.integers(1, len(items)))))
    return from_tiers([ranking[begin:end] for begin, end in pairwise([0, *ends])], kind)


@st.composite
def elections(draw, most_items):
    items = "abcdefg"[: draw(st.integers(2, most_items))]
    votes = draw(
        st.lists(st.tuples(any_ballot(items), st.sampled_from([1, 2, 7, 0.5])), min_size=1, max_size=8)
    )
    return items, [*votes, (from_tiers([list(items)], "last"), 0)]


def exact_objective(profile, components=1):
    size, lattice_set = len(profile.items), LatticeSet()
    assert all(lattice_set.add(*ballot) for ballot in profile.partial.each())
    covering = terms.Covering(profile.covering, size, components)
    summed = terms.Summed(lattice_set.lattices(), len(profile.partial.voters), components)
    return ExactLikelihood(covering, len(profile.covering.voters), summed, size)


def names(count):
    """Names whose alphabetical order says nothing."""
    return random.Random(count).sample([f"item {number:03}" for number in range(count)], count)


def observed(kind, chance, ranking):
    if kind == "complete":
        return from_ranking(ranking, "unknown")
    if kind == "top":
        return from_ranking(ranking[: chance.randint(1, 5)], "last")
    if kind == "subset":
        seen = chance.sample(ranking, 4)
        return from_ranking([item for item in ranking if item in seen], "unknown")
    if kind == "ties":
        return from_tiers([ranking[:1], ranking[1:4], ranking[4:6]], "last")
    pairs = [sorted(chance.sample(ranking, 2), key=ranking.index) for _ in range(1 if kind == "pair" else 4)]
    return from_pairs(*zip(*pairs, strict=True))


KINDS = ["complete", "top", "subset", "ties", "pair", "pairs"]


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
    model, report = mallows.fit(from_ballots(votes), 1)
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
    model, report = mallows.fit(from_ballots(votes), count)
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
    covering, split = terms.Covering(profile.covering, size, 3), len(profile.covering.voters)
    objective = {
        "exact": exact_objective(profile, 3),
        "closed": Objective(covering, split),
        "composite": Composite(covering, split, terms.ByPairs(profile.partial, size)),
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
    _, proven = mallows.fit(profile, 1)
    monkeypatch.setattr(kemeny, "MAX_EXACT", 4)
    _, searched = mallows.fit(profile, 1)
    assert (proven["centre_proven_best"], searched["centre_proven_best"]) == (True, False)
    assert searched["log_likelihood"] == proven["log_likelihood"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_mallows_model_is_recovered(kind):
    chance, centre = random.Random(2), names(8)
    count = 12_000 if kind == "pair" else 3_000
    votes = [(observed(kind, chance, oracle.draw_mallows(chance, centre, 0.6)), 1) for _ in range(count)]
    model, report = mallows.fit(from_ballots(votes), 1)
    assert list(model.items) == centre
    assert model.phi == pytest.approx(0.6, abs=0.02)
    assert report["maximised"] == "the likelihood"
    assert report["order_determined"]


@pytest.mark.parametrize("kind", ["complete", "top", "subset", "pairs"])
def test_a_planted_mixture_is_recovered(kind):
    chance, first = random.Random(3), names(7)
    camps = [(first, 0.3), (chance.sample(first, 7), 0.45)]
    rankings = [oracle.draw_mallows(chance, *camps[chance.random() < 0.35]) for _ in range(3_000)]
    model, report = mallows.fit(from_ballots((observed(kind, chance, each), 1) for each in rankings), 2)
    assert [list(part.items) for part in model.components] == [centre for centre, _ in camps]
    assert [part.phi for part in model.components] == pytest.approx([0.3, 0.45], abs=0.05)
    assert model.weights == pytest.approx([0.65, 0.35], abs=0.04)
    assert report["converged"]


def test_five_hundred_items():
    chance, centre = random.Random(4), names(500)
    rankings = [oracle.draw_mallows(chance, centre, 0.9) for _ in range(30)]
    model, _ = mallows.fit(from_ballots((from_ranking(each, "last"), 1) for each in rankings), 1)
    assert model.phi == pytest.approx(0.9, abs=0.01)
    assert oracle.distance(model.items, centre) < 1000

    halves = [[item for item in each if chance.random() < 0.5] for each in rankings]
    model, report = mallows.fit(from_ballots((from_ranking(each, "unknown"), 1) for each in halves), 1)
    assert model.phi == pytest.approx(0.9, abs=0.03)
    assert oracle.distance(model.items, centre) < 2000
    assert report["maximised"].startswith("a composite likelihood")
    assert report["log_likelihood"] is None


def test_groups_that_are_never_compared_leave_the_order_undetermined():
    rankings = [("abcd", 9), ("bacd", 3), ("abdc", 1), ("efg", 5), ("egf", 1)]
    _, report = mallows.fit(from_ballots((from_ranking(list(each), "unknown"), n) for each, n in rankings), 1)
    assert not report["order_determined"]
    assert {"e", "f", "g"} <= set(report["undetermined_items"])


@settings(max_examples=60)
@given(elections(5))
def test_plackett_luce_reaches_the_top_of_what_it_maximises(election):
    _, votes = election
    model, report = plackett_luce.fit(from_ballots(votes))
    logs = np.log(model.worths)

    def value(logs):
        return oracle.log_likelihood(oracle.chances_of(model._replace(worths=np.exp(logs))), votes)

    assert report["converged"]
    assert report["log_likelihood"] == pytest.approx(value(logs), abs=1e-10)
    slope = np.array(
        [(value(logs + nudge) - value(logs - nudge)) / 2e-5 for nudge in 1e-5 * np.eye(len(logs))]
    )
    pull = 0 if report["worths_determined"] else (logs - logs.mean()) / plackett_luce.PRIOR_SD**2
    assert slope - pull == pytest.approx(0, abs=1e-6)
    assert ("prior" in report["maximised"]) != report["worths_determined"]


@pytest.mark.parametrize("kind", KINDS)
def test_planted_worths_are_recovered(kind):
    chance = random.Random(5)
    worths = {item: (8 - place) / 36 for place, item in enumerate(names(8))}
    votes = [(observed(kind, chance, oracle.draw_plackett_luce(chance, worths)), 1) for _ in range(6_000)]
    model, report = plackett_luce.fit(from_ballots(votes))
    assert dict(zip(model.items, model.worths, strict=True)) == pytest.approx(worths, abs=0.02)
    assert report["maximised"] == "the likelihood"


def test_a_large_tie_is_exact_under_plackett_luce():
    items = names(400)
    halves = [items[:150], items[150:]]
    votes = [(from_tiers(halves, "last"), 3), (from_tiers(halves[::-1], "last"), 3)]
    model, report = plackett_luce.fit(from_ballots(votes))
    worth = dict(zip(model.items, model.worths, strict=True))
    a, b = worth[items[0]], worth[items[-1]]
    expected = sum(math.log(k * a / (k * a + 250 * b)) for k in range(1, 151))
    expected += sum(math.log(k * b / (k * b + 150 * a)) for k in range(1, 251))
    assert report["log_likelihood"] == pytest.approx(3 * expected, rel=1e-12)


def test_plackett_luce_says_when_it_splits_a_ballot():
    star = from_pairs(["hub"] * 30, names(30))
    _, report = plackett_luce.fit(from_ballots([(star, 1), (from_ranking(names(30), "last"), 1)]))
    assert "pairs of large ballots (1)" in report["maximised"]
    assert report["log_likelihood"] is None


def test_worths_too_far_apart_to_store_get_the_prior():
    items = names(150)
    votes = [(from_pairs([a], [b]), 1e4) for a, b in pairwise(items)]
    votes += [(from_pairs([b], [a]), 1) for a, b in pairwise(items)]
    model, report = plackett_luce.fit(from_ballots(votes))
    assert list(model.items) == items
    assert report["converged"]
    assert "too far apart" in report["maximised"]
