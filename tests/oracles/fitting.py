"""Likelihoods of ballots by enumerating every ranking, and the best parameters by trying them all."""

import math
from itertools import combinations, permutations

import numpy as np
from scipy.optimize import minimize_scalar


def agrees(ranking, ballot):
    rank = {item: place for place, item in enumerate(ranking)}
    tiers = [list(tier) for tier in ballot.tiers]
    if ballot.unranked == "last":
        tiers.append([item for item in ranking if not any(item in tier for tier in tiers)])
    pairs = [(a, b) for upper, lower in combinations(tiers, 2) for a in upper for b in lower]
    return all(rank[a] < rank[b] for a, b in [*pairs, *ballot.pairs])


def distance(ranking, centre):
    return sum(centre.index(a) > centre.index(b) for a, b in combinations(ranking, 2))


def mallows_chances(centre, phi):
    weights = {ranking: phi ** distance(ranking, centre) for ranking in permutations(centre)}
    total = sum(weights.values())
    return {ranking: weight / total for ranking, weight in weights.items()}


def plackett_luce_chances(worths):
    return {
        ranking: math.prod(worths[a] / sum(worths[b] for b in ranking[i:]) for i, a in enumerate(ranking))
        for ranking in permutations(worths)
    }


def chances_of(model):
    """The chance of every ranking under a Mallows model, a mixture of them or a Plackett-Luce model."""
    if hasattr(model, "worths"):
        return plackett_luce_chances(dict(zip(model.items, model.worths, strict=True)))
    if hasattr(model, "phi"):
        return mallows_chances(model.items, model.phi)
    parts = list(zip(model.weights, map(chances_of, model.components), strict=True))
    return {ranking: sum(weight * part[ranking] for weight, part in parts) for ranking in parts[0][1]}


def log_likelihood(chances, votes):
    return sum(
        voters * math.log(sum(chance for ranking, chance in chances.items() if agrees(ranking, ballot)))
        for ballot, voters in votes
        if voters
    )


def best_mallows_log_likelihood(items, votes):
    rankings = list(permutations(items))
    agreeing = np.array([[agrees(ranking, ballot) for ranking in rankings] for ballot, _ in votes], float)
    voters = np.array([voters for _, voters in votes])
    grid, best = np.linspace(1e-12, 1, 41), -math.inf
    for centre in rankings:
        distances = np.array([distance(ranking, centre) for ranking in rankings])

        def loss(phi, distances=distances):
            weights = phi**distances
            return -voters @ np.log(agreeing @ weights / weights.sum())

        at = int(np.argmin([loss(phi) for phi in grid]))
        bounds = grid[max(at - 1, 0)], grid[min(at + 1, 40)]
        best = max(best, -loss(grid[at]), -minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-10}).fun)
    return best


def draw_mallows(chance, centre, phi):
    ranking = []
    for count, item in enumerate(centre):
        ranking.insert(
            chance.choices(range(count + 1), [phi ** (count - j) for j in range(count + 1)])[0], item
        )
    return ranking


def draw_plackett_luce(chance, worths):
    return sorted(worths, key=lambda item: chance.expovariate(worths[item]))
