"""Ratings as a plain logistic regression with dense matrices."""

import numpy as np


def design_of(items, games):
    """A game is (a, b, y, n, features), and a side is one item or a tuple of them."""

    def holds(side, item):
        return int(item in side if isinstance(side, tuple) else item == side)

    return np.array(
        [[*(holds(a, item) - holds(b, item) for item in items), *x] for a, b, _, _, x in games], float
    )


def logistic(design, outcomes, masses, precision=None):
    """The most probable point under a normal prior, the inverse curvature, and each row's slope."""
    point = np.zeros(design.shape[1])
    precision = np.zeros((len(point), len(point))) if precision is None else precision
    for _ in range(12):
        chances = 1 / (1 + np.exp(-design @ point))
        bread = np.linalg.pinv(
            design.T * (masses * chances * (1 - chances)) @ design + precision, 1e-12, True
        )
        point += bread @ (design.T @ (masses * (outcomes - chances)) - precision @ point)
    return point, bread, design * (outcomes - chances)[:, None]


def regression(items, games, weights=1.0, clusters=None):
    """Centred ratings then coefficients, and their sandwich covariance."""
    outcomes, counts = np.array([game[2:4] for game in games], float).T
    point, bread, slopes = logistic(design_of(items, games), outcomes, counts * weights)
    if clusters is None:
        return point, bread @ (slopes.T * (counts * weights**2) @ slopes) @ bread
    totals = np.equal.outer(np.unique(clusters), clusters) * (counts * weights) @ slopes
    return point, bread @ totals.T @ totals @ bread


def walk(size, years, prior_sd, drift):
    """The precision of each item's rating in each year, item after item."""
    covariance = prior_sd**2 + drift**2 * np.minimum.outer(years - years[0], years - years[0])
    return np.kron(np.eye(size), np.linalg.inv(covariance))
