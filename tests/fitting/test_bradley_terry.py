"""The fit of games against a plain logistic regression, and its intervals against simulated truth."""

import random
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgpref.fitting import covariance, plackett_luce
from pgpref.fitting.links import Links
from pgpref.fitting.profile import from_ballots
from pgpref.fitting.ratings import Leaderboard
from pgpref.models.ballots import from_pairs
from tests.fitting.simulated_games import coverage, fit_games, races, season
from tests.oracles import leaderboards as oracle


def columns(fitted):
    """Each item's rating and standard error."""
    return {item: (rating, se) for item, rating, se, *_ in Leaderboard(fitted.dump()).estimates(0.95, None)}


def random_games(chance, items, width, scale=1):
    return [
        (
            *chance.sample(pair, 2),
            outcome,
            scale * chance.uniform(1, 9),
            [chance.gauss(0, 1) for _ in range(width)],
        )
        for pair in combinations(items, 2)
        for outcome in (0, 0, 1, 1, 0.5, 0.5, 0.5, 0.5, chance.random())
    ]


@settings(max_examples=30)
@given(st.integers(2, 7), st.integers(0, 3), st.integers(0, 1000))
def test_with_many_games_it_is_a_regression_with_sandwich_errors(size, width, seed):
    items = "abcdefg"[:size]
    games = random_games(random.Random(seed), items, width, 1e6)
    fitted, (point, matrix) = fit_games(games), oracle.regression(items, games)
    board, errors = Leaderboard(fitted.dump()), np.sqrt(matrix.diagonal())
    ratings, factor = board.centred()
    order = [items.index(item) for item in board.items]
    assert ratings == pytest.approx(point[order], abs=1e-9)
    assert factor @ factor.T == pytest.approx(matrix[np.ix_(order, order)], abs=1e-5 * matrix.max())
    assert [row[1] for row in board.coefficients()] == pytest.approx(point[size:], abs=1e-9)
    assert [row[2] for row in board.coefficients()] == pytest.approx(errors[size:], rel=1e-5)


results = st.lists(
    st.tuples(st.permutations("abcdef").map(lambda order: order[:2]), st.sampled_from([1, 2, 30, 0.25])),
    min_size=1,
    max_size=12,
)


@settings(max_examples=60)
@given(results)
def test_games_and_ballots_of_one_pair_give_the_same_board(wins):
    of_games = fit_games([(a, b, 1, count, ()) for (a, b), count in wins])
    of_ballots = plackett_luce.fit(from_ballots((from_pairs([a], [b]), count) for (a, b), count in wins))
    assert of_games.report["converged"]
    assert columns(of_ballots) == {k: pytest.approx(v, abs=1e-4) for k, v in columns(of_games).items()}


@settings(max_examples=40)
@given(results, results)
def test_unrelated_items_move_no_rating(ours, theirs):
    games = [(a, b, 1, count, ()) for (a, b), count in ours]
    alone, together = (
        columns(fit_games(games)),
        columns(fit_games(games + [(a.upper(), b.upper(), 1, count, ()) for (a, b), count in theirs])),
    )
    for item, (rating, _) in alone.items():
        assert together[item][0] == pytest.approx(rating, abs=1e-8)
        assert together[item][1] > 1


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=14))
def test_blocks_and_leagues_are_the_components_of_the_graph(edges):
    beats = np.zeros((8, 8), bool)
    for edge in edges:
        beats[edge] = True
    links, reach = Links(beats), oracle.closure(beats)
    assert (np.equal.outer(links.blocks, links.blocks) == reach & reach.T).all()
    assert (np.equal.outer(links.leagues, links.leagues) == oracle.closure(beats | beats.T)).all()


def test_features_that_add_nothing_are_left_out():
    games = random_games(random.Random(1), "abcde", 2)
    padded = [
        (a, b, y, n, [0, x, 3 * x + ord(a) ** 2 - ord(b) ** 2, 1e9 * z]) for a, b, y, n, (x, z) in games
    ]
    plain, fitted = fit_games(games), fit_games(padded)
    first, second = plain.report["coefficients"]
    blank, scaled = dict.fromkeys(first), {key: value / 1e9 for key, value in second.items()}
    assert fitted.report["redundant_features"] == [1, 3]
    assert fitted.report["coefficients"] == [blank, pytest.approx(first), blank, pytest.approx(scaled)]
    assert fitted.model.worths == pytest.approx(plain.model.worths)


def test_a_feature_that_never_fails_gets_a_wide_error():
    games = [(a, b, y, n, [*x, 0]) for a, b, y, n, x in random_games(random.Random(2), "abcd", 1)]
    fitted = fit_games([*games, ("a", "b", 1, 3, [0.5, 1]), ("d", "c", 0, 2, [0.1, -1])])
    ordinary, unfailing = fitted.report["coefficients"]
    assert fitted.report["unbounded_features"] == [2]
    assert fitted.report["converged"]
    assert 2 < unfailing["coefficient"] < 2 * unfailing["se"] < 10
    assert ordinary["se"] < 0.3


@pytest.mark.parametrize("max_items", [2_000, 1])  # by Newton's method, and by L-BFGS alone
@pytest.mark.parametrize("outlier", [1e5, 1e9, 1e12, 1e30])
def test_a_foreseen_game_with_an_outlying_feature_changes_nothing(monkeypatch, outlier, max_items):
    games = random_games(random.Random(3), "abcd", 2)
    plain = fit_games(games).report["coefficients"]
    monkeypatch.setattr(covariance, "MAX_ITEMS", max_items)
    report = fit_games([*games, ("a", "b", float(plain[1]["coefficient"] > 0), 1, [0, outlier])]).report
    assert report["converged"]
    for key in ["coefficient", "se"] if max_items > 1 else ["coefficient"]:
        found = [row[key] for row in report["coefficients"]]
        assert found == pytest.approx([row[key] for row in plain], rel=1e-4)


def test_features_and_counts_of_many_sizes_converge():
    for seed in range(150):
        chance = np.random.default_rng(seed)
        games = [
            (
                *map(str, chance.choice(5, 2, False)),
                chance.choice([0, 0.5, 1]),
                10 ** chance.uniform(-3, 6),
                x,
            )
            for x in chance.choice([-1, 0, 1], (12, 2)) * 10 ** chance.uniform(-3, 6, (12, 2))
        ]
        assert fit_games(games).report["converged"], seed


def test_a_draw_that_alone_joins_two_sets_of_items_leaves_their_gap_in_doubt():
    games = [(a, b, outcome, 5_000, ()) for a, b in ("ab", "xy") for outcome in (0, 1)]
    ratings = Leaderboard(fit_games([*games, ("a", "x", 0.5, 1, ())]).dump()).estimates(0.95, ["a"])
    lone = Leaderboard(fit_games([("a", "x", 0.5, 1, ())]).dump()).estimates(0.95, ["a"])
    assert max(row[2] for row in ratings) == pytest.approx(max(row[2] for row in lone), rel=0.01)


def test_a_coefficient_is_covered_among_many_items_with_few_games():
    chance, held = np.random.default_rng(0), []
    for _ in range(60):
        truth, a = chance.normal(size=150), chance.integers(0, 150, 750)
        b = (a + chance.integers(1, 150, 750)) % 150
        wins = chance.logistic(size=750) < truth[a] - truth[b] + 0.8
        games = [(str(i), str(j), float(won), 1, [1]) for i, j, won in zip(a, b, wins, strict=True)]
        [home] = fit_games(games).report["coefficients"]
        held.append(abs(home["coefficient"] - 0.8) < 1.96 * home["se"])
    assert np.mean(held) >= 0.92


def test_self_play_measures_a_feature():
    fitted = fit_games([("a", "a", 1, 3e6, [1]), ("a", "a", 0, 1e6, [1]), ("a", "b", 0.5, 1, [0])])
    assert fitted.report["coefficients"][0]["coefficient"] == pytest.approx(np.log(3))


@pytest.mark.parametrize("games", [1e-90, 1, 1e15])
def test_extreme_counts(games):
    fitted = fit_games([("a", "b", 0.75, games, ()), ("b", "c", 0.25, games, ()), ("x", "y", 0.5, games, ())])
    board = columns(fitted)
    assert board["a"][0] - board["b"][0] == pytest.approx(np.log(3))
    assert board["x"][1] > 2


@pytest.mark.parametrize("size", [400, 2_100])
def test_a_ladder_converges(size):
    steps = np.sin(np.arange(size - 1))
    games = [(str(i), str(i + 1), 1 / (1 + np.exp(-step)), 5, ()) for i, step in enumerate(steps)]
    fitted = fit_games(games)
    board = columns(fitted)
    assert [board[str(a)][0] - board[str(b)][0] for a, b in pairwise(range(size))] == pytest.approx(
        steps, abs=1e-6
    )
    assert fitted.report["converged"]
    assert (board["0"][1] is None) == (size > covariance.MAX_ITEMS)


@pytest.mark.parametrize(
    ("play", "spread", "games_each"),
    [
        (season(0), 1, 10),
        (season(0.4), 1, 10),
        (season(0), 0.1, 30),
        (season(0.4), 1, 10_000),
        (races(5), 1, 10),
        (races(20), 1, 3),
    ],
)
def test_intervals_cover_as_often_as_they_say(play, spread, games_each):
    ratings, ranks = coverage(play, 20, spread, games_each, seasons=80, seed=0)
    assert 0.92 <= ratings <= 0.98
    assert ranks >= 0.92
