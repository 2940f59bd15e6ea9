"""The Plackett-Luce fits against enumeration and planted parameters."""

import math
import random
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings.mixtures import MixedLikelihood
from pgpref.fitting.ratings.rankings import Rankings
from pgpref.fitting.reports import notices_of
from pgpref.models import stored
from pgpref.models.ballots import from_pairs, from_ranking, from_tiers
from tests.fitting.fits import fit_ballots, fit_columns, table_of
from tests.fitting.random_ballots import KINDS, elections, names, observed
from tests.fitting.simulated_games import League
from tests.oracles import fitting as oracle


def fit(votes, **options):
    fitted = fit_ballots(votes, **options)
    return stored.load(fitted.dump()), fitted.report


def likelihood_of(votes):
    likelihood, _ = Rankings.of_ballots(votes, False).tidied().likelihood(None)
    return likelihood, likelihood.sample.masses()


def log_likelihood(items, logs, votes):
    chances = oracle.plackett_luce_chances(dict(zip(items, np.exp(logs), strict=True)))
    return oracle.log_likelihood(chances, votes)


@settings(max_examples=60)
@given(elections(5))
def test_plackett_luce_reaches_the_top_of_what_it_maximises(election):
    _, votes = election
    model, report = fit(votes, prior_sd=2)
    logs = np.log(model.worths)
    logs -= logs.mean()

    def value(logs):
        return log_likelihood(model.items, logs, votes)

    assert report["converged"]
    assert report["log_likelihood"] == pytest.approx(value(logs), abs=1e-10)
    slope = np.array(
        [(value(logs + nudge) - value(logs - nudge)) / 2e-5 for nudge in 1e-5 * np.eye(len(logs))]
    )
    assert slope == pytest.approx(logs / 2**2, abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_planted_worths_are_recovered(kind):
    chance = random.Random(5)
    worths = {item: (8 - place) / 36 for place, item in enumerate(names(8))}
    votes = [(observed(kind, chance, oracle.draw_plackett_luce(chance, worths)), 1) for _ in range(6_000)]
    model, report = fit(votes)
    assert dict(zip(model.items, model.worths, strict=True)) == pytest.approx(worths, abs=0.02)
    assert report["maximised"].startswith("the likelihood")


def test_a_large_tie_is_exact_under_plackett_luce():
    items = names(400)
    halves = [items[:150], items[150:]]
    votes = [(from_tiers(halves, "last"), 3), (from_tiers(halves[::-1], "last"), 3)]
    model, report = fit(votes)
    worth = dict(zip(model.items, model.worths, strict=True))
    a, b = worth[items[0]], worth[items[-1]]
    expected = sum(math.log(k * a / (k * a + 250 * b)) for k in range(1, 151))
    expected += sum(math.log(k * b / (k * b + 150 * a)) for k in range(1, 251))
    assert report["log_likelihood"] == pytest.approx(3 * expected, rel=1e-12)


def test_plackett_luce_says_when_it_splits_a_ballot():
    star = from_pairs(["hub"] * 30, names(30))
    report = fit([(star, 1), (from_ranking(names(30), "last"), 1)])[1]
    assert "splits large ballots (1)" in report["maximised"]
    assert "separate ballots" in next(notices_of(report)).message
    assert report["log_likelihood"] is None


def test_worths_too_far_apart_to_store_get_a_narrower_prior():
    items = names(150)
    votes = [(from_pairs([a], [b]), 1e4) for a, b in pairwise(items)]
    votes += [(from_pairs([b], [a]), 1) for a, b in pairwise(items)]
    model, report = fit(votes)
    assert list(model.items) == items
    assert report["converged"]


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
    likelihood, masses = likelihood_of(votes)
    curvature = matrices.dense(likelihood.curvature(logs, masses))
    scatter = likelihood.evaluate(logs).slopes.scaled(masses).dense()
    assert curvature == pytest.approx(-seconds, abs=2e-5)
    assert scatter == pytest.approx(sum(voters * np.outer(s, s) for voters, s in slopes), abs=2e-5)


def test_a_tie_in_mid_order_has_the_curvature_of_its_gradient():
    items = sorted(names(40))
    votes = [
        (
            from_tiers(
                [items[:3], items[3:16], items[16:20], items[20:21], items[21:26], items[26:30]],
                "last",
                items[30:],
            ),
            2,
        )
    ]
    votes += [(from_pairs(*zip(*combinations(items[9:4:-1], 2), strict=True)), 1)]
    (likelihood, masses), logs = likelihood_of(votes), np.sin(np.arange(40.0))

    def slope(point):
        return likelihood.evaluate(point).slopes.scaled(masses).total()

    changes = np.array([slope(logs - nudge) - slope(logs + nudge) for nudge in 1e-5 * np.eye(40)])
    assert matrices.dense(likelihood.curvature(logs, masses)) == pytest.approx(changes / 2e-5, abs=1e-6)


def test_features_of_entries_are_a_rank_ordered_logit():
    chance = np.random.default_rng(0)
    features, contests = chance.normal(size=(60, 4, 2)), np.repeat(np.arange(60), 4)
    items, ranks = chance.random((60, 5)).argsort()[:, :4], chance.integers(1, 5, (60, 4))

    def loss(point):
        total = 0
        for own, logs, rank in zip(items, point[items] + features @ point[5:], ranks, strict=True):
            tiers = [[*map(str, own[rank == level])] for level in np.unique(rank)]
            total -= log_likelihood([*map(str, own)], logs, [(from_tiers(tiers, "unknown"), 1)])
        return total

    named = {"x": features[..., 0].ravel(), "z": features[..., 1].ravel()}
    fitted = fit_columns(
        {"contest": contests, "item": items.ravel(), "rank": ranks.ravel()}, named, prior_sd=np.inf
    )
    logs = np.log(fitted.model["worths"])[np.argsort(fitted.model["items"])]
    point = np.append(logs, [row["coefficient"] for row in fitted.report["coefficients"]])
    assert -loss(point) == pytest.approx(fitted.report["log_likelihood"])
    assert [loss(point + step) - loss(point - step) for step in 1e-5 * np.eye(7)] == pytest.approx(
        [0] * 7, abs=1e-10
    )


def test_the_curvature_of_a_mixture_is_that_of_its_gradient():
    columns, _ = League(4, 1, 30, clusters=15, has_weights=True, entrants=3).season(np.random.default_rng(0))
    single, _ = table_of(columns).contests().tidied().likelihood(None)
    mixed, point = MixedLikelihood(single, 2, 4), np.sin(np.arange(10.0))
    masses = mixed.sample.masses()

    def slope(point):
        return mixed.evaluate(point).slopes.scaled(masses).total()

    nudges = 1e-5 * np.eye(10)
    assert slope(point) == pytest.approx(
        [masses @ (mixed.logs(point + n) - mixed.logs(point - n)) / 2e-5 for n in nudges], abs=1e-6
    )
    changes = np.array([slope(point - nudge) - slope(point + nudge) for nudge in nudges])
    assert matrices.dense(mixed.curvature(point, masses)) == pytest.approx(changes / 2e-5, abs=1e-6)


@settings(max_examples=15)
@given(elections(5), st.integers(2, 3))
def test_mixtures_report_their_true_likelihood(election, count):
    _, votes = election
    model, report = fit(votes, components=count)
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
    model, _ = fit([*Counter(observed(kind, chance, each) for each in rankings).items()], components=2)
    assert model.weights == pytest.approx([0.7, 0.3], abs=0.04)
    for part, worths in zip(model.components, camps, strict=True):
        assert dict(zip(part.items, part.worths, strict=True)) == pytest.approx(worths, abs=0.06)
