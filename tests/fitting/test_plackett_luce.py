"""The Plackett-Luce fits against enumeration and planted parameters."""

import math
import random
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgpref.fitting import luce_likelihood, plackett_luce
from pgpref.fitting.profile import from_ballots
from pgpref.models.ballots import from_pairs, from_ranking, from_tiers
from tests.fitting.random_ballots import KINDS, elections, names, observed
from tests.oracles import fitting as oracle
from tests.oracles import leaderboards


def log_likelihood(items, logs, votes):
    chances = oracle.plackett_luce_chances(dict(zip(items, np.exp(logs), strict=True)))
    return oracle.log_likelihood(chances, votes)


@settings(max_examples=60)
@given(elections(5))
def test_plackett_luce_reaches_the_top_of_what_it_maximises(election):
    _, votes = election
    model, report, _ = plackett_luce.fit(from_ballots(votes))
    logs = np.log(model.worths)

    def value(logs):
        return log_likelihood(model.items, logs, votes)

    assert report["converged"]
    assert report["log_likelihood"] == pytest.approx(value(logs), abs=1e-10)
    slope = np.array(
        [(value(logs + nudge) - value(logs - nudge)) / 2e-5 for nudge in 1e-5 * np.eye(len(logs))]
    )
    pull = leaderboards.prior_pull(model.items, logs, votes)
    assert slope - pull == pytest.approx(0, abs=1e-6)
    assert ("prior" in report["maximised"]) <= (not report["worths_determined"])


@pytest.mark.parametrize("kind", KINDS)
def test_planted_worths_are_recovered(kind):
    chance = random.Random(5)
    worths = {item: (8 - place) / 36 for place, item in enumerate(names(8))}
    votes = [(observed(kind, chance, oracle.draw_plackett_luce(chance, worths)), 1) for _ in range(6_000)]
    model, report, _ = plackett_luce.fit(from_ballots(votes))
    assert dict(zip(model.items, model.worths, strict=True)) == pytest.approx(worths, abs=0.02)
    assert report["maximised"] == "the likelihood"


def test_a_large_tie_is_exact_under_plackett_luce():
    items = names(400)
    halves = [items[:150], items[150:]]
    votes = [(from_tiers(halves, "last"), 3), (from_tiers(halves[::-1], "last"), 3)]
    model, report, _ = plackett_luce.fit(from_ballots(votes))
    worth = dict(zip(model.items, model.worths, strict=True))
    a, b = worth[items[0]], worth[items[-1]]
    expected = sum(math.log(k * a / (k * a + 250 * b)) for k in range(1, 151))
    expected += sum(math.log(k * b / (k * b + 150 * a)) for k in range(1, 251))
    assert report["log_likelihood"] == pytest.approx(3 * expected, rel=1e-12)


def test_plackett_luce_says_when_it_splits_a_ballot():
    star = from_pairs(["hub"] * 30, names(30))
    report = plackett_luce.fit(from_ballots([(star, 1), (from_ranking(names(30), "last"), 1)])).report
    assert "pairs of large ballots (1)" in report["maximised"]
    assert report["log_likelihood"] is None


def test_worths_too_far_apart_to_store_get_the_prior():
    items = names(150)
    votes = [(from_pairs([a], [b]), 1e4) for a, b in pairwise(items)]
    votes += [(from_pairs([b], [a]), 1) for a, b in pairwise(items)]
    model, report, _ = plackett_luce.fit(from_ballots(votes))
    assert list(model.items) == items
    assert report["converged"]
    assert "too far apart" in report["maximised"]


@settings(max_examples=50)
@given(elections(4), st.lists(st.sampled_from([0, 0.3, -1, 2, 9]), min_size=4, max_size=4))
def test_the_moments_are_the_derivatives_of_the_likelihood(election, logs):
    items, votes = election
    logs, nudges = np.array(logs[: len(items)], float), 1e-3 * np.eye(len(items))

    def slope(point, votes):
        values = [[log_likelihood(items, point + way * nudge, votes) for nudge in nudges] for way in (1, -1)]
        return np.subtract(*values) / 2e-3

    seconds = np.array([slope(logs + nudge, votes) - slope(logs - nudge, votes) for nudge in nudges]) / 2e-3
    slopes = [(voters, slope(logs, [(ballot, 1)])) for ballot, voters in votes]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(luce_likelihood, "model_shares", np.zeros_like)
        patch.setattr(luce_likelihood, "_ADDED_BALLOTS", 0)
        curvature, scatter = luce_likelihood.BallotLikelihood(from_ballots(votes)).moments(logs)
    assert curvature == pytest.approx(-seconds, abs=2e-5)
    assert scatter == pytest.approx(sum(voters * np.outer(s, s) for voters, s in slopes), abs=2e-5)


def test_a_tie_in_mid_order_has_the_curvature_of_its_gradient():
    items = sorted(names(40))
    votes = [(from_tiers([items[:3], items[3:20], items[20:21], items[21:30]], "last", items[30:]), 2)]
    votes += [(from_pairs(*zip(*combinations(items[9:4:-1], 2), strict=True)), 1)]
    likelihood, logs = luce_likelihood.BallotLikelihood(from_ballots(votes)), np.sin(np.arange(40.0))
    changes = [likelihood(logs - nudge)[1] - likelihood(logs + nudge)[1] for nudge in 1e-5 * np.eye(40)]
    assert likelihood.moments(logs)[0] == pytest.approx(np.array(changes) / 2e-5, abs=1e-6)


@settings(max_examples=15)
@given(elections(5), st.integers(2, 3))
def test_mixtures_report_their_true_likelihood(election, count):
    _, votes = election
    model, report, _ = plackett_luce.fit(from_ballots(votes), count)
    assert len(model.components) == count
    assert list(model.weights) == sorted(model.weights, reverse=True)
    assert report["converged"]
    assert report["log_likelihood"] == pytest.approx(
        oracle.log_likelihood(oracle.chances_of(model), votes), abs=1e-8
    )


@pytest.mark.parametrize("kind", ["complete", "top", "subset", "pairs"])
def test_a_planted_mixture_is_recovered(kind):
    chance, items = random.Random(6), names(6)
    camps = [{item: 2.0**-place / 1.96875 for place, item in enumerate(o)} for o in (items, items[::-1])]
    rankings = [oracle.draw_plackett_luce(chance, camps[chance.random() < 0.3]) for _ in range(4_000)]
    model, *_ = plackett_luce.fit(from_ballots((observed(kind, chance, each), 1) for each in rankings), 2)
    assert model.weights == pytest.approx([0.7, 0.3], abs=0.04)
    for part, worths in zip(model.components, camps, strict=True):
        assert dict(zip(part.items, part.worths, strict=True)) == pytest.approx(worths, abs=0.06)
