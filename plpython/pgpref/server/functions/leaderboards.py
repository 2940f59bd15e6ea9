"""SQL functions that read a fitted model's ratings and their uncertainty."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pgpref.arguments import checked_count, checked_level
from pgpref.errors import BadValue
from pgpref.fitting.ratings import board, rank_sets
from pgpref.fitting.ratings.forecast import forecast as forecast_game
from pgpref.fitting.ratings.replicates import replicates as draw_replicates
from pgpref.fitting.ratings.stored import load
from pgpref.fitting.reports import Notice, named
from pgpref.models import stored
from pgpref.models.checks import checked_items
from pgpref.server.functions.fitting import notify
from pgpref.server.functions.models import built, trusted

MAX_REPLICATES = 1_000_000

_RESAMPLE_RECIPE = (
    "Fit it once for each replicate: SELECT replicate, pref.fit_mallows(ballot, pref.resample(voters, "
    "ballot::text, replicate)) FROM counts, generate_series(1, 200) AS replicate GROUP BY replicate."
)


def estimates(model: str | None, level: float | None, reference: list[Any] | None) -> list[tuple[Any, ...]]:
    if model is None or level is None:
        return []
    fit = load(model)
    fit.single()
    fit.require_fitted()
    if not fit.has_covariance and not fit.is_replicate:
        notify(Notice("this model has no covariance, so only its ratings are known", fit.why_no_covariance()))
    return board.estimates(fit, level, reference)


def ranks(model: str, level: float, tolerance: float, seed: int) -> list[list[float]] | None:
    fit = load(model)
    return np.column_stack(board.ranks(fit, level, tolerance, seed)).tolist() if fit.has_covariance else None


def coefficients(model: str) -> list[tuple[int, float | None, float | None, str]]:
    fit = load(model)
    fit.require_fitted()
    return board.coefficients(fit)


def strengths(model: str) -> str:
    fit = load(model)
    order = board.strengths(fit)
    if retired := sorted(set(fit.single().items) - set(order.items)):
        notify(
            Notice(
                f"items that have had no result for years were left out ({named(retired)})",
                "pref.ratings and pref.forecast still take them.",
            )
        )
    return built(order)


def forecast(
    model: str, a: str | list[Any], b: str | list[Any], features: str
) -> list[tuple[float, float, float]]:
    teams = [[side] if isinstance(side, str) else checked_items(side, "a team") for side in (a, b)]
    return [forecast_game(load(model), teams[0], teams[1], stored.decode(features, "features"))]


def history(model: str) -> Iterator[tuple[str, float, float, float | None]]:
    fit = load(model)
    dates, owners, stages, ratings, errors = fit.history()
    order, items = np.lexsort((stages, owners)), fit.single().items
    columns = (column[order].tolist() for column in (owners, dates[stages], ratings, errors))
    return (
        (items[item], at, rating, se if se >= 0 else None)
        for item, at, rating, se in zip(*columns, strict=True)
    )


def sets_of_ranks(model: str, level: float, simultaneous: bool, seed: int) -> list[tuple[str, int, int, int]]:
    checked_level(level)
    plain = stored.load(model)
    is_fit = plain.law and plain.law.worths
    gaps = board.standings(load(model)) if is_fit else rank_sets.gaps_of(plain, level)
    columns = [column.tolist() for column in rank_sets.rank_sets(gaps, level, simultaneous, seed)]
    return sorted(zip(plain.items, *columns, strict=True), key=lambda row: row[1])


def replicates(model: str, count: int, seed: int) -> Iterator[tuple[int, str]]:
    checked_count(count, "replicates", MAX_REPLICATES)
    plain = stored.load(model)
    if any(part.law and part.law.phi is not None for _, part in plain.parts or [(1, plain)]):
        raise BadValue("a Mallows model has no covariance to draw replicates from", hint=_RESAMPLE_RECIPE)
    yield from enumerate(map(trusted, draw_replicates(load(model), count, seed)), 1)
