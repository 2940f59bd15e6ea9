"""Fits without a server, from the same tables that a source gives."""

import json

import numpy as np

from pgpref.fitting.ratings import board
from pgpref.fitting.ratings.columns import SourceTable
from pgpref.fitting.ratings.fit import FitOptions, fit
from pgpref.fitting.ratings.rankings import Rankings
from pgpref.fitting.ratings.stored import StoredFit


def _keys(values):
    return [str(key) if np.isscalar(key) else [*map(str, key)] for key in values]


def table_of(columns, features=()):
    """Games or entries. `features` maps each name to its column."""
    size, features = len(next(iter(columns.values()))), dict(features)
    typed = {"is_unranked": np.zeros(size, bool)}
    for name, values in columns.items():
        kind = np.int64 if name in ("cluster", "contest") else float
        typed[name] = _keys(values) if name in ("a", "b", "item") else np.array(values, kind)
    cells = np.array([*features.values()], float).reshape(-1, size).T
    return SourceTable(typed, cells, tuple(features), np.ones(size))


def fit_columns(columns, features=(), **options):
    table = table_of(columns, features)
    return fit(table.games() if "a" in columns else table.contests(), FitOptions(tuple(features), **options))


def fit_games(games, **options):
    """A game is (a, b, outcome, count, features)."""
    *columns, features = zip(*games, strict=True)
    named = {str(number + 1): column for number, column in enumerate(zip(*features, strict=True))}
    return fit_columns(dict(zip(("a", "b", "outcome", "voters"), columns, strict=True)), named, **options)


def fit_ballots(votes, **options):
    has_fractions = any(voters % 1 for _, voters in votes)
    return fit(Rankings.of_ballots(votes, has_fractions), FitOptions(**options))


def opened(fitted):
    return StoredFit(json.loads(fitted.dump()))


def estimates(fitted, reference=None):
    """Each item's rating and standard error."""
    return {item: (rating, se) for item, rating, se, *_ in board.estimates(opened(fitted), 0.95, reference)}
