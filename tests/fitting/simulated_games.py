"""Leagues with known ratings, and how often the intervals of their fits hold the truth."""

import json
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr

from pgpref.fitting.ratings import board, rank_sets
from pgpref.fitting.ratings.replicates import replicates
from tests.fitting.fits import estimates, fit_columns, opened

YEAR = 365.25 * 86_400


class League(NamedTuple):
    size: int = 20
    spread: float = 1
    games_each: int = 10
    draws: float = 0  # their chance between equals
    clusters: int = 0
    taste: float = 0.7  # how far a cluster's own ratings lie from the true ones
    has_weights: bool = False
    team_size: int = 1
    drift: float = 0  # over each of five years
    has_heavy_tails: bool = False
    entrants: int = 0  # of each race, if there are races in place of games
    reach: int = 0  # if not 0, items meet only those within so many places of their true rank

    def ratings(self, chance):
        if self.has_heavy_tails:
            return self.spread * chance.standard_t(3, self.size) / np.sqrt(3)
        return chance.normal(0, self.spread, self.size)

    def season(self, chance):
        """The source's columns, and the true ratings on its last day."""
        truth, width = self.ratings(chance), self.entrants or 2 * self.team_size
        count = self.games_each * self.size // width
        players = chance.random((count, self.size)).argsort(axis=1)[:, :width]
        if self.reach:
            truth, steps = np.sort(truth), chance.integers(1, self.reach + 1, count)
            players[:, 0] = chance.integers(0, self.size - steps)
            players[:, 1] = players[:, 0] + steps
        strengths, columns = truth[players], {}
        if self.drift:
            weeks = chance.integers(0, 260, count)
            paths = truth + chance.normal(0, self.drift / np.sqrt(52), (260, self.size)).cumsum(axis=0)
            strengths, truth, columns["at"] = (
                paths[weeks[:, None], players],
                paths[weeks.max()],
                weeks * YEAR / 52,
            )
        noise = chance.gumbel(size=(count, width))
        if self.clusters:
            columns["cluster"] = chance.integers(0, self.clusters, count)
            noise = self._shared_noise(chance, columns["cluster"], players)
        if self.has_weights:
            columns["weight"] = chance.lognormal(3, 0.8, count)
        if self.entrants:
            ranks = (-strengths - noise).argsort(axis=1).argsort(axis=1) + 1
            columns = {name: np.repeat(values, width) for name, values in columns.items()}
            entries = {
                "contest": np.repeat(np.arange(count), width),
                "item": players.ravel(),
                "rank": ranks.ravel(),
            }
            return columns | entries, truth
        a, b = np.split(players, 2, axis=1)
        share = 1 / (1 + np.exp(-strengths @ np.repeat([1, -1], self.team_size)))
        luck, half = 1 / (1 + np.exp(noise[:, 0] - noise[:, -1])), self.draws * np.minimum(share, 1 - share)
        outcomes = (1.0 * (luck < share - half) + (luck < share + half)) / 2
        return columns | {"a": a, "b": b, "outcome": outcomes}, truth

    def _shared_noise(self, chance, clusters, players):
        """Each entry's noise is still Gumbel, so a fit of endless clusters would find the true ratings."""
        shared = chance.normal(size=(self.clusters, self.size))[clusters[:, None], players]
        mixed = self.taste * shared + np.sqrt(1 - self.taste**2) * chance.normal(size=players.shape)
        return -np.log(-log_ndtr(mixed))


class Swiss(NamedTuple):
    """In each round, players meet the nearest in score whom they have not met."""

    size: int = 64
    spread: float = 1
    rounds: int = 7
    draws: float = 0  # their chance between equals

    def season(self, chance):
        truth, scores, met, games = chance.normal(0, self.spread, self.size), np.zeros(self.size), set(), []
        for _ in range(self.rounds):
            waiting = np.argsort(-scores + chance.random(self.size) / 2).tolist()
            while waiting:
                a = waiting.pop(0)
                waiting.remove(b := next((b for b in waiting if frozenset((a, b)) not in met), waiting[0]))
                share, luck = expit([truth[a] - truth[b], chance.logistic()])
                half = 2 * self.draws * share * (1 - share)
                outcome = (1.0 * (luck < share - half) + (luck < share + half)) / 2
                scores[[a, b]] += outcome, 1 - outcome
                met.add(frozenset((a, b)))
                games.append((a, b, outcome))
        return dict(zip(("a", "b", "outcome"), map(np.array, zip(*games, strict=True)), strict=True)), truth


class Coverage(NamedTuple):
    ratings: float
    ranks: float
    all_ranks: float


def coverage(league, seasons, seed, **options):
    """The shares of 95% intervals that hold a rating and a rank, and of sets that hold all ranks at once."""
    chance, held = np.random.default_rng(seed), []
    for _ in range(seasons):
        columns, truth = league.season(chance)
        fit = opened(fit_columns(columns, **options))
        items, _, _, low, high = map(np.array, zip(*board.estimates(fit, 0.95, None), strict=True))
        truth = truth[items.astype(int)]
        truth, ranks = truth - truth.mean(), (-truth).argsort().argsort() + 1
        _, best, worst = board.ranks(fit, 0.95, 0.03, 0)
        _, first, last = rank_sets.rank_sets(board.standings(fit), 0.95, True, 0)
        held.append(
            (
                ((low <= truth) & (truth <= high)).mean(),
                ((best <= ranks) & (ranks <= worst)).mean(),
                ((first <= ranks) & (ranks <= last)).all(),
            )
        )
    return Coverage(*np.mean(held, axis=0))


def fit_beside(ours, theirs, size):
    """One fit of two unrelated seasons. Our `size` items keep their names."""
    theirs = theirs | {side: theirs[side] + size for side in "ab"}
    return fit_columns({name: np.concatenate([ours[name], theirs[name]]) for name in ours})


def coverage_beside(main, league, seasons, seed):
    """The share of 95% intervals that hold a rating within `league`, fitted with an unrelated larger one."""
    chance, held = np.random.default_rng(seed), []
    for _ in range(seasons):
        (ours, truth), (theirs, _) = league.season(chance), main.season(chance)
        fitted = fit_beside(ours, theirs, league.size)
        seen = np.union1d(ours["a"], ours["b"])
        found = estimates(fitted, items := [*map(str, seen)])
        ratings, errors = np.transpose([found[item] for item in items])
        held.append(np.mean(np.abs(ratings - truth[seen] + truth[seen].mean()) < 1.96 * errors))
    return np.mean(held)


_CAMPS = np.log([[8, 5, 3, 2, 1, 1], [1, 1, 2, 4, 9, 5], [2, 1, 9, 1, 1, 6]])


def _rule_chances(shares, worths):
    """For each x, that it is preferred to both of the next two items, as a rule query would ask."""
    rivals = np.roll(worths, -1, axis=-1) + np.roll(worths, -2, axis=-1)
    return (shares[..., None] * worths / (worths + rivals)).sum(axis=-2)


def margin_coverage(components, polls, seed):
    """The share of 95% margins from replicates that hold the true answer, in polls of 1,000 rankings."""
    chance, held, size = np.random.default_rng(seed), [], _CAMPS.shape[1]
    shares = np.array([5, 3, 2][:components]) / sum([5, 3, 2][:components])
    truth = _rule_chances(shares, np.exp(_CAMPS[:components]))
    for _ in range(polls):
        liking = _CAMPS[chance.choice(components, 1_000, p=shares)] + chance.gumbel(size=(1_000, size))
        contests, items = np.divmod(np.arange(liking.size), size)
        columns = {"contest": contests, "item": items, "rank": (-liking).argsort().argsort().ravel() + 1}
        models = map(json.loads, replicates(opened(fit_columns(columns, components=components)), 200, 0))
        weights, worths = [], []
        for model in models:
            weights.append(model.get("weights", [1.0]))
            worths.append(
                [
                    np.array(law["worths"])[np.argsort(law["items"])]
                    for law in model.get("components", [model])
                ]
            )
        low, high = np.quantile(_rule_chances(np.array(weights), np.array(worths)), [0.025, 0.975], axis=0)
        held.append((low <= truth) & (truth <= high))
    return np.mean(held)
