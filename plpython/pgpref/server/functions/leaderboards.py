"""SQL functions that read a fitted model's ratings and their uncertainty."""

from typing import Any

from pgpref.fitting.ratings import NO_COVARIANCE_HINT, Leaderboard
from pgpref.fitting.reports import Notice
from pgpref.models import stored
from pgpref.server.functions.fitting import notify


def estimates(model: str | None, level: float | None, reference: list[Any] | None) -> list[tuple[Any, ...]]:
    if model is None or level is None:
        return []
    board = Leaderboard(model)
    if board.factor is None and not board.is_replicate:
        notify(Notice("this model has no covariance, so only its ratings are known", NO_COVARIANCE_HINT))
    return board.estimates(level, reference)


def ranks(model: str, level: float, tolerance: float, seed: int) -> list[list[float]] | None:
    board = Leaderboard(model)
    return None if board.factor is None else [*map(list, board.ranks(level, tolerance, seed))]


def coefficients(model: str) -> list[tuple[int, float | None, float | None]]:
    return Leaderboard(model).coefficients()


def strengths(model: str) -> str:
    return stored.dump(Leaderboard(model).strengths())
