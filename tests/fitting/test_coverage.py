"""Intervals hold the truth as often as they say. bench/coverage.py runs more leagues for longer."""

import numpy as np
import pytest

from pgpref.fitting.ratings import rank_sets
from tests.fitting.fits import estimates, fit_columns
from tests.fitting.simulated_games import League, Swiss, coverage, coverage_beside, margin_coverage

LEAGUES = {
    "ten games each": League(),
    "thin and wide": League(40, 1.5),
    "draws": League(games_each=100, draws=0.4),
    "a dozen clusters": League(10, 1, 200, clusters=12),
    "a benchmark of twelve tasks": League(8, 1, 12, clusters=12, entrants=8),
    "uneven weights": League(games_each=40, has_weights=True),
    "teams": League(30, 0.7, 20, team_size=2),
    "heavy tails": League(40, has_heavy_tails=True),
    "races": League(entrants=5),
    "only near equals meet": League(100, 1, 100, reach=10),
    "a large Swiss tournament": Swiss(300, 1.5, 7),
    "a Swiss tournament with draws": Swiss(128, 1, 9, draws=0.3),
    "six games each, with draws": League(200, 2, 6, draws=0.5),
}


@pytest.fixture(autouse=True)
def quick_rank_sets(monkeypatch):
    monkeypatch.setattr(rank_sets, "_DRAWS_IN_THE_TAIL", 25)


@pytest.mark.parametrize("name", LEAGUES)
def test_intervals_cover_as_often_as_they_say(name):
    found = coverage(LEAGUES[name], 1_200 // LEAGUES[name].size, seed=0)
    assert 0.92 <= found.ratings <= 0.98
    assert found.ranks >= 0.92
    assert found.all_ranks >= 0.94


@pytest.mark.parametrize("league", [Swiss(64, 1, 7), Swiss(128, 1.5, 5), League(200, 2, 2)])
def test_the_thinnest_leagues_are_covered_at_least_as_often(league):
    assert coverage(league, 1_200 // league.size, seed=0).ratings >= 0.93


@pytest.mark.parametrize("league", [League(6, 1.2, 10), League(4, 2, 300), League(40, 1.5, 40, reach=5)])
def test_a_level_league_does_not_shrink_an_unrelated_smaller_one(league):
    assert 0.92 <= coverage_beside(League(50, 0.5, 38), league, 1_200 // league.size, seed=0) <= 0.98


def test_intervals_cover_under_drift():
    assert 0.92 <= coverage(League(60, 1, 60, drift=0.3), 12, seed=0).ratings <= 0.98


@pytest.mark.parametrize("league", [Swiss(128, 1.5, 7), League(100, 2, 6)])
def test_the_width_of_a_thin_league_is_found_however_it_is_paired(league):
    chance = np.random.default_rng(0)
    widths = [fit_columns(league.season(chance)[0]).report["prior_sd"] for _ in range(20)]
    assert np.median(widths) == pytest.approx(league.spread, rel=0.2)


def test_errors_change_smoothly_with_the_data():
    columns, _ = Swiss(64, 1, 5).season(np.random.default_rng(6))
    errors = []
    for weight in np.linspace(0.85, 1, 31):
        weights = np.append(weight, np.ones(len(columns["a"]) - 1))
        errors.append(
            [se for _, (_, se) in sorted(estimates(fit_columns(columns | {"weight": weights})).items())]
        )
    assert np.abs(np.diff(np.log(errors), axis=0)).max() < 0.01


def test_too_few_clusters_give_wide_intervals():
    assert coverage(League(10, 1, 200, clusters=3), 40, seed=0).ratings >= 0.97


def test_without_shrinking_the_ranks_of_close_items_are_still_covered():
    assert coverage(League(20, 0.1, 30), 40, seed=0, prior_sd=10).ranks >= 0.95


def test_a_coefficient_is_covered_among_many_items_with_few_games():
    chance, held = np.random.default_rng(0), []
    for _ in range(200):
        truth, a = chance.normal(size=200), chance.integers(0, 200, 1_000)
        b = (a + chance.integers(1, 200, 1_000)) % 200
        wins = chance.logistic(size=1_000) < truth[a] - truth[b] + 0.8
        [home] = fit_columns({"a": a, "b": b, "outcome": wins}, {"home": np.ones(1_000)}).report[
            "coefficients"
        ]
        held.append(abs(home["coefficient"] - 0.8) < 1.96 * home["se"])
    assert np.mean(held) >= 0.92


@pytest.mark.parametrize(("components", "polls"), [(1, 100), (3, 20)])
def test_the_margins_of_replicates_cover(components, polls):
    assert 0.9 <= margin_coverage(components, polls, seed=0) <= 0.99
