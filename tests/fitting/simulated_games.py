"""Leagues with known ratings, and how often the intervals of their fits hold the truth."""

import numpy as np

from pgpref.fitting import bradley_terry, plackett_luce
from pgpref.fitting._games import DistinctGames
from pgpref.fitting.profile import from_ballots
from pgpref.fitting.ratings import Leaderboard
from pgpref.models.ballots import from_ranking


def fit_games(games):
    """A game is (a, b, outcome, count, features)."""
    distinct = DistinctGames()
    for a, b, outcome, count, features in games:
        distinct.add(a, b, outcome, count, [float(feature) for feature in features])
    return bradley_terry.fit(distinct)


def season(draws):
    """Random pairings. `draws` is the chance of a draw between equals; a's expected share is the model's."""

    def play(chance, truth, games_each):
        a, b = np.triu_indices(len(truth), 1)
        meetings = chance.multinomial(games_each * len(truth) // 2, np.full(len(a), 1 / len(a)))
        share = 1 / (1 + np.exp(truth[b] - truth[a]))
        half = draws * np.minimum(share, 1 - share)
        counts = chance.multinomial(meetings, np.array([share - half, 2 * half, 1 - share - half]).T)
        games = [(str(item), str(item), 1, 0, ()) for item in range(len(truth))]
        for pair, kind in np.argwhere(counts).tolist():
            games.append((str(a[pair]), str(b[pair]), 1 - kind / 2, counts[pair, kind], ()))
        return fit_games(games)

    return play


def races(entrants):
    """Each race ranks that many items, drawn at random."""

    def run(chance, truth, races_each):
        votes = [(from_ranking([str(item) for item in range(len(truth))], "unknown"), 0)]
        for _ in range(races_each * len(truth) // entrants):
            field = chance.choice(len(truth), entrants, replace=False)
            order = field[np.argsort(-truth[field] - chance.gumbel(size=entrants))]
            votes.append((from_ranking([str(item) for item in order], "unknown"), 1))
        return plackett_luce.fit(from_ballots(votes))

    return run


def coverage(play, size, spread, games_each, seasons, seed):
    """The shares of 95% intervals that hold the true rating, and the true rank."""
    chance, held = np.random.default_rng(seed), []
    for _ in range(seasons):
        truth = np.sort(chance.normal(0, spread, size))[::-1]
        truth -= truth.mean()
        board = Leaderboard(play(chance, truth, games_each).dump())
        rows = zip(board.estimates(0.95, None), board.ranks(0.95, 0.05, 0), strict=True)
        for (item, _, _, low, high), (_, best, worst) in rows:
            held.append((low <= truth[int(item)] <= high, best <= int(item) + 1 <= worst))
    return np.mean(held, axis=0)
