"""Bradley-Terry as a plain logistic regression, and the links between items by brute force."""

from itertools import permutations

import numpy as np

from tests.oracles.fitting import agrees


def regression(items, games):
    """Centred ratings then coefficients, and their sandwich covariance. A game is (a, b, y, n, features)."""
    design = np.array(
        [[*((item == a) - (item == b) for item in items), *x] for a, b, _, _, x in games], float
    )
    outcomes, counts = np.array([game[2:4] for game in games], float).T
    point = np.zeros(design.shape[1])
    for _ in range(15):
        chances = 1 / (1 + np.exp(-design @ point))
        bread = np.linalg.pinv(design.T * (counts * chances * (1 - chances)) @ design, 1e-12)
        point += bread @ design.T @ (counts * (outcomes - chances))
    return point, bread @ (design.T * (counts * (outcomes - chances) ** 2) @ design) @ bread


def closure(graph):
    reach = graph | np.eye(len(graph), dtype=bool)
    for middle in range(len(graph)):
        reach |= np.outer(reach[:, middle], reach[middle])
    return reach


def prior_pull(items, logs, votes):
    """Minus the gradient of the log density, with sd 5, of block means about their league's average."""
    beats = np.zeros((len(items), len(items)), bool)
    for ballot, voters in votes:
        if voters:
            places = np.argsort(
                [
                    order
                    for order in permutations(range(len(items)))
                    if agrees([items[i] for i in order], ballot)
                ]
            )
            beats |= (places[:, :, None] < places[:, None, :]).all(axis=0)
    same_block, same_league = closure(beats) & closure(beats).T, closure(beats | beats.T)
    pull = []
    for block, league in zip(same_block, same_league, strict=True):
        average = np.mean([logs[other].mean() for other in np.unique(same_block[league], axis=0)])
        pull.append((logs[block].mean() - average) / block.sum() / 25)
    return np.array(pull)
