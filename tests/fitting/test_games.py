"""The fit of games against a plain logistic regression."""

import random
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgpref.errors import BadValue
from pgpref.fitting.ratings import board, covariance, solver
from pgpref.fitting.ratings.forecast import forecast
from pgpref.models.ballots import from_pairs
from tests.fitting.fits import estimates, fit_ballots, fit_columns, fit_games, opened
from tests.fitting.simulated_games import YEAR, League, Swiss, fit_beside
from tests.oracles import leaderboards as oracle


def random_games(chance, items, width, scale=1, team_size=1):
    return [
        (
            *((*sides[:team_size],), (*sides[team_size:],)),
            outcome,
            scale * chance.randint(1, 9),
            [chance.gauss(0, 1) for _ in range(width)],
        )
        for players in combinations(items, 2 * team_size)
        for outcome in (0, 0, 0, 1, 1, 1, 0.5, 0.5, 0.5)
        for sides in [chance.sample(players, len(players))]
    ]


def as_columns(games, **more):
    *columns, features = zip(*games, strict=True)
    named = {f"x{number}": column for number, column in enumerate(zip(*features, strict=True))}
    return dict(zip(("a", "b", "outcome", "voters"), columns, strict=True)) | more, named


def point_and_covariance(fitted, items):
    """Centred, and in the order of `items`."""
    fit = opened(fitted)
    rated, size = fit.single(), len(items)
    factor = fit.factor([*fit.numbers_of(items), *range(size, rated.width)])
    factor[:size] -= factor[:size].mean(axis=0)
    return np.append(rated.ratings[fit.numbers_of(items)], rated.coefficients), factor @ factor.T


@settings(max_examples=25)
@given(st.integers(2, 6), st.integers(0, 3), st.integers(0, 1000), st.booleans(), st.booleans())
def test_with_many_games_it_is_a_regression_with_sandwich_errors(size, width, seed, has_teams, has_weights):
    items, chance = "abcdefghi"[: size + 3 * has_teams], random.Random(seed)
    games = random_games(chance, items, width, 1e7, 1 + has_teams)
    weights = np.array([chance.uniform(10, 50) if has_weights else 1 for _ in games])
    point, matrix = point_and_covariance(fit_columns(*as_columns(games, weight=weights)), items)
    expected_point, expected_matrix = oracle.regression(items, games, weights)
    assert point == pytest.approx(expected_point, abs=1e-5)
    assert matrix == pytest.approx(expected_matrix, abs=1e-4 * expected_matrix.max())


def test_with_many_clusters_the_errors_are_the_clustered_sandwich():
    columns, _ = League(6, 0.5, 4_000, clusters=600, has_weights=True).season(np.random.default_rng(1))
    rows = zip(columns["a"][:, 0], columns["b"][:, 0], columns["outcome"], strict=True)
    games = [(a, b, outcome, 1, ()) for a, b, outcome in rows]
    point, matrix = point_and_covariance(fit_columns(columns, prior_sd=np.inf), "012345")
    expected_point, expected_matrix = oracle.regression(
        range(6), games, columns["weight"], columns["cluster"]
    )
    assert point == pytest.approx(expected_point, abs=1e-8)
    assert matrix == pytest.approx(expected_matrix, abs=0.03 * expected_matrix.max())


@pytest.mark.parametrize(("size", "seconds_per_cell"), [(5, 1e-8), (40, 0), (40, 1)])
def test_over_time_it_is_a_regression_with_a_random_walk(monkeypatch, size, seconds_per_cell):
    """By one dense factor, by fronts, and by conjugate gradients."""
    monkeypatch.setattr(solver, "_SECONDS_PER_CELL", seconds_per_cell)
    monkeypatch.setattr(solver, "_MAX_UNORDERED", 0)
    chance, years = np.random.default_rng(size), np.array([0, 0.1, 1, 2.5, 3, 7])
    a = np.tile(np.arange(size), 5 * len(years))
    b, stage = (a + chance.integers(1, size, len(a))) % size, np.repeat(np.arange(len(years)), 5 * size)
    outcomes, design = chance.choice([0, 0.5, 1], len(a)), np.zeros((len(a), size, len(years)))
    design[np.arange(len(a)), a, stage], design[np.arange(len(a)), b, stage] = 1, -1
    precision = oracle.walk(size, years, 1.5, 0.4)
    expected = oracle.logistic(design.reshape(len(a), -1), outcomes, 1, precision)[0].reshape(size, -1)
    fitted = fit_columns(
        {"a": a, "b": b, "outcome": outcomes, "at": years[stage] * YEAR}, prior_sd=1.5, drift=0.4
    )
    fit = opened(fitted)
    _, owners, stages, ratings, errors = fit.history()
    assert ratings == pytest.approx(expected[np.array(fit.single().items, int)[owners], stages], abs=1e-5)
    is_last = stages == len(years) - 1
    last = np.array([*estimates(fitted).values()])[owners[is_last]]
    assert ratings[is_last] == pytest.approx(last[:, 0], abs=1e-6)
    assert errors[is_last] == pytest.approx(last[:, 1], rel=0.08)


def test_the_widths_of_the_prior_are_recovered():
    columns, _ = League(60, 0.8, 200, drift=0.3).season(np.random.default_rng(0))
    report = fit_columns(columns).report
    assert (report["prior_sd"], report["drift"]) == pytest.approx((0.8, 0.3), rel=0.2)


def test_past_the_exact_size_drawn_errors_agree_with_exact_ones(monkeypatch):
    columns, _ = League(150, 1, 20).season(np.random.default_rng(2))
    exact = estimates(fit_columns(columns))
    monkeypatch.setattr(covariance, "MAX_EXACT", 100)
    fitted = fit_columns(columns)
    assert fitted.report["covariance"].startswith("estimated")
    assert estimates(fitted) == {item: pytest.approx(pair, rel=0.08) for item, pair in exact.items()}


results = st.lists(
    st.tuples(st.permutations("abcdef").map(lambda order: order[:2]), st.sampled_from([1, 2, 30])),
    min_size=1,
    max_size=12,
)


@settings(max_examples=60)
@given(results)
def test_games_ballots_and_entries_of_one_pair_give_the_same_board(wins):
    of_games = fit_games([(a, b, 1, count, ()) for (a, b), count in wins])
    of_ballots = fit_ballots([(from_pairs([a], [b]), count) for (a, b), count in wins])
    entries = [
        (number, pair[place], place + 1, n) for number, (pair, n) in enumerate(wins) for place in (0, 1)
    ]
    of_entries = fit_columns(
        dict(zip(("contest", "item", "rank", "voters"), zip(*entries, strict=True), strict=True))
    )
    assert of_games.report["converged"]
    expected = {item: pytest.approx(pair, abs=1e-4) for item, pair in estimates(of_games).items()}
    assert estimates(of_ballots) == expected
    assert estimates(of_entries) == expected


@settings(max_examples=40)
@given(results, results)
def test_unrelated_items_move_no_rating(ours, theirs):
    games = [(a, b, 1, count, ()) for (a, b), count in ours]
    others = [(a.upper(), b.upper(), 1, count, ()) for (a, b), count in theirs]
    alone, together = estimates(fit_games(games)), estimates(fit_games(games + others))
    for item, (rating, _) in alone.items():
        assert together[item][0] == pytest.approx(rating, abs=2e-3)
        assert together[item][1] > 0.2


@pytest.mark.parametrize(
    "leagues",
    [2 * [League(10, 1, 18)], [League(12, 1, 100), League(12, 1, 8)], 4 * [Swiss(32, 1, 5)]],
)
def test_the_names_of_equal_leagues_change_no_estimate(leagues):
    chance, size = np.random.default_rng(0), leagues[0].size
    seasons = [league.season(chance)[0] for league in leagues]

    def board_under(prefixes):
        games = [
            (f"{prefix}{a}", f"{prefix}{b}", outcome, 1, ())
            for prefix, season in zip(prefixes, seasons, strict=True)
            for a, b, outcome in zip(season["a"].ravel(), season["b"].ravel(), season["outcome"], strict=True)
        ]
        found = estimates(fit_games(sorted(games)))
        return np.array([found[f"{prefix}{number}"] for prefix in prefixes for number in range(size)])

    prefixes = "abcd"[: len(leagues)]
    assert board_under(prefixes) == pytest.approx(board_under(prefixes[::-1]), abs=1e-6)


@pytest.mark.parametrize("draws", [0.6, 0.9, 1])
def test_games_that_are_nearly_all_drawn_give_a_model_that_can_be_read(draws):
    chance = np.random.default_rng(0)
    for league in 25 * [Swiss(4, 3, 3, draws), League(4, 0.5, 5, draws), League(40, 0.5, 1, draws)]:
        fitted = fit_columns(league.season(chance)[0])
        fit = opened(fitted)
        assert fitted.report["converged"]
        assert fitted.report["prior_sd"] < 15
        assert forecast(fit, *[[item] for item in list(estimates(fitted))[:2]], {})[1] < 0.99


def test_the_draws_of_another_league_move_no_rating():
    chance = np.random.default_rng(0)
    ours, theirs = (league.season(chance)[0] for league in (League(100, 0.7, 6), League(20, 0.3, 200, 0.8)))
    together = estimates(fit_beside(ours, theirs, 100))
    for item, (rating, _) in estimates(fit_columns(ours)).items():
        assert together[item][0] == pytest.approx(rating, abs=0.01)


def test_a_stray_who_won_everything_is_not_the_favourite():
    columns, _ = League(60, 1.5, 40).season(np.random.default_rng(0))
    rows = zip(columns["a"][:, 0], columns["b"][:, 0], columns["outcome"], strict=True)
    strays = [("stray", other, 1, 2, ()) for other in "xyz"]
    fit = opened(fit_games([(a, b, outcome, 1, ()) for a, b, outcome in rows] + strays))
    assert board.ranks(fit, 0.95, 0.01, 0)[0][fit.numbers_of(["stray"])] < 0.1


def test_features_that_add_nothing_are_left_out():
    games = random_games(random.Random(1), "abcde", 2)
    padded = [
        (a, b, y, n, [0, x, 3 * x + ord(*a) ** 2 - ord(*b) ** 2, 1e9 * z]) for a, b, y, n, (x, z) in games
    ]
    plain, fitted = fit_games(games), fit_games(padded)
    first, second = (np.array(row[1:3]) for row in board.coefficients(opened(plain)))
    found = [row[1:3] for row in board.coefficients(opened(fitted))]
    assert fitted.report["redundant_features"] == ["1", "3"]
    assert found == [
        (None, None),
        pytest.approx(first, rel=1e-4),
        (None, None),
        pytest.approx(second / 1e9, rel=1e-4),
    ]
    with_ignored = forecast(opened(fitted), ["a"], ["b"], {"1": 30, "3": 2})
    assert with_ignored == pytest.approx(forecast(opened(plain), ["a"], ["b"], {}), abs=1e-4)


def test_a_feature_that_never_fails_gets_a_wide_error():
    games = [(a, b, y, n, [*x, 0]) for a, b, y, n, x in random_games(random.Random(2), "abcd", 1)]
    games += [(("a",), ("b",), 1, 3, [0.5, 1]), (("d",), ("c",), 0, 2, [0.1, -1])]
    ordinary, unfailing = fit_games(games).report["coefficients"]
    assert 2 < unfailing["coefficient"] < 3 * unfailing["se"] < 10
    assert ordinary["se"] < 0.3
    with pytest.raises(BadValue, match='finite value for "2"'):
        fit_games(games, prior_sd=np.inf)


@pytest.mark.parametrize(
    ("games", "culprit"),
    [
        ([("a", "b", 1, 3), ("a", "b", 0, 2), ("b", "c", 0.5, 2), ("new", "a", 1, 1)], "new"),
        (
            [
                (("p", "q"), ("r", "s"), 1, 3),
                (("p", "q"), ("r", "t"), 0.5, 2),
                (("r", "s"), ("p", "q"), 1, 2),
            ],
            ".",
        ),
    ],
)
def test_without_a_prior_open_ratings_are_refused(games, culprit):
    with pytest.raises(BadValue, match=f'finite value for "{culprit}"'):
        fit_games([(*game, ()) for game in games], prior_sd=np.inf)


@pytest.mark.parametrize("outlier", [1e5, 1e9, 1e12])
def test_a_foreseen_game_with_an_outlying_feature_changes_nothing(outlier):
    games = random_games(random.Random(3), "abcd", 2)
    plain = fit_games(games).report["coefficients"]
    report = fit_games([*games, (("a",), ("b",), float(plain[1]["coefficient"] > 0), 1, [0, outlier])]).report
    assert report["converged"]
    for key in "coefficient", "se":
        found = [row[key] for row in report["coefficients"]]
        assert found == pytest.approx([row[key] for row in plain], rel=0.01)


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
    assert estimates(fit_games([*games, ("a", "x", 0.5, 1, ())], prior_sd=5), ["a"])["x"][1] > 1


def test_self_play_measures_a_feature_with_the_binomial_error():
    fitted = fit_games([("a", "a", 1, 3e4, [1]), ("a", "a", 0, 1e4, [1]), ("a", "b", 0.5, 1, [0])])
    [row] = fitted.report["coefficients"]
    assert (row["coefficient"], row["se"]) == pytest.approx((np.log(3), (1 / 3e4 + 1 / 1e4) ** 0.5), rel=1e-3)


def test_an_averaged_outcome_is_its_wins_and_losses():
    averaged = fit_games([("a", "b", 0.6, 100, ()), ("b", "c", 0.25, 40, ())])
    apart = fit_games(
        [("a", "b", 1, 60, ()), ("a", "b", 0, 40, ()), ("b", "c", 1, 10, ()), ("b", "c", 0, 30, ())]
    )
    assert estimates(averaged) == {item: pytest.approx(pair) for item, pair in estimates(apart).items()}


def test_teams_of_unequal_size_measure_the_mean_rating():
    games = [
        (("a", "b"), ("c",), 0.8, 1e6, ()),
        (("a",), ("b",), 0.5, 1e6, ()),
        (("b",), ("c",), 0.5, 1e6, ()),
    ]
    assert opened(fit_games(games)).single().ratings == pytest.approx([np.log(4)] * 3, abs=1e-4)


@pytest.mark.parametrize("size", [400, 9_000])
def test_a_ladder_converges(size):
    steps = np.sin(np.arange(size - 1))
    games = [(str(i), str(i + 1), 1 / (1 + np.exp(-step)), 5, ()) for i, step in enumerate(steps)]
    found = estimates(fit_games(games, prior_sd=np.inf))
    assert [found[str(a)][0] - found[str(b)][0] for a, b in pairwise(range(size))] == pytest.approx(
        steps, abs=1e-6
    )
    assert found["0"][1] == pytest.approx((size / 3) ** 0.5, rel=0.15)


@pytest.mark.parametrize(("size", "mean_step", "sd"), [(100, 1, 0), (1_000, 0.1, 0.1), (3_000, 0, 1)])
def test_the_estimated_prior_does_not_flatten_a_ladder(size, mean_step, sd):
    steps = np.random.default_rng(0).normal(mean_step, sd, size - 1)
    truth = np.append(0, -steps.cumsum())
    games = [(str(i), str(i + 1), 1 / (1 + np.exp(-step)), 40, ()) for i, step in enumerate(steps)]
    fitted = fit_games(games)
    found = np.array([row for _, row in sorted(estimates(fitted).items(), key=lambda pair: int(pair[0]))])
    assert fitted.report["matched_opponents"]
    assert (np.abs(found[:, 0] - truth + truth.mean()) < 2.5 * found[:, 1]).all()


LADDER = [(str(i), str(i + 1), 0.75, 40, ()) for i in range(99)]


def test_strays_beside_a_ladder_are_not_flattened():
    fitted = fit_games([*LADDER, ("x", "y", 0.7, 100, ())])
    assert fitted.report["matched_opponents"]
    assert forecast(opened(fitted), ["x"], ["y"], {})[0] == pytest.approx(0.7, abs=0.02)


def test_a_ladder_has_intervals_though_the_larger_team_always_won():
    fitted = fit_games([*[((a,), (b,), *rest) for a, b, *rest in LADDER], (("50", "51"), ("49",), 1, 3, ())])
    rating, error = estimates(fitted)["0"][:2]
    assert fitted.report["matched_opponents"]
    assert fitted.report["converged"]
    assert abs(rating - 49.5 * np.log(3)) < 2 * error < 5


def test_a_newcomer_to_a_ladder_can_stand_far_above_its_opponent():
    fitted = fit_games([*LADDER, ("new", "50", 0.95, 20, ())])
    assert fitted.report["matched_opponents"]
    assert fitted.report["prior_estimated"]
    assert 0.8 < forecast(opened(fitted), ["new"], ["50"], {})[0] < 0.95


@pytest.mark.parametrize(("size", "share", "games"), [(400, 0.9, 100), (548, 0.75, 40)])
def test_a_ladder_too_tall_to_store_says_that_it_was_compressed(size, share, games):
    assert fit_games([(str(i), str(i + 1), share, games, ()) for i in range(size)]).report["compressed"]
