"""Estimates of scores, seen through the gaps between them: each gap in its own standard errors."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings.matrices import Numbers, product

_CELLS_AT_ONCE = 1 << 18
_ROUNDING = 1e-14


class Gaps(Protocol):
    """The higher of the `means` is the better. `degrees` of freedom are finite where clusters were few."""

    means: Floats
    degrees: float

    def leads(self, rows: slice, /) -> Floats:
        """By how many standard errors each of these items leads each other."""


def _in_errors(gaps: Floats, variances: Floats) -> Floats:
    with np.errstate(over="ignore"):
        ratios: Floats = gaps / np.sqrt(variances.clip(1e-300))
    return ratios


class NormalGaps:
    """`spread` is a factor of the covariance or, for independent scores, a list of their deviations."""

    def __init__(self, means: Floats, spread: Floats, degrees: float = np.inf) -> None:
        self.means, self.spread, self.degrees = means, spread, degrees
        self._variances = spread**2 if spread.ndim == 1 else np.einsum("ij,ij->i", spread, spread)
        self.seconds_per_draw = 3e-8 * len(means) + 3e-11 * spread.size

    def among(self, chosen: Numbers) -> "NormalGaps":
        spread = self.spread[chosen]
        if spread.ndim == 2 and 2 * len(chosen) < spread.shape[1]:
            spread = np.asarray(
                np.linalg.qr(spread.T, mode="r")
            ).T  # the same covariance, from fewer random numbers
        return NormalGaps(self.means[chosen], spread, self.degrees)

    def variances(self, rows: slice) -> Floats:
        sums: Floats = self._variances[rows, None] + self._variances
        return (
            sums
            if self.spread.ndim == 1
            else (sums - 2 * self.spread[rows] @ self.spread.T).clip(_ROUNDING * sums)
        )

    def leads(self, rows: slice) -> Floats:
        return _in_errors(self.means[rows, None] - self.means, self.variances(rows))

    def errors(
        self, count: int, chance: np.random.Generator, dtype: type = np.float64
    ) -> Iterator[NDArray[np.floating]]:
        """Random errors of all the estimates, a few draws at a time."""
        spread: NDArray[np.floating] = self.spread.T.astype(dtype)
        step = max(_CELLS_AT_ONCE // len(self.means), 100)
        for start in range(0, count, step):
            limits.checkpoint()
            noise = chance.standard_normal((min(step, count - start), len(spread)), dtype)
            yield noise * spread if spread.ndim == 1 else noise @ spread

    def draws(self, count: int, chance: np.random.Generator) -> Iterator[Floats]:
        """An even number of them, since each error serves both ways."""
        for errors in self.errors(count // 2, chance, np.float32):
            yield self.means + errors
            yield self.means - errors


class DrawnGaps:
    """Draws store only their order. `ranks` has a line for each draw, and `wins` is a table of pairs.

    The share of draws in which one item beats another gives its lead, as for normal scores. That says little
    once hardly any draw disagrees, so a lead is also held to that of the item's mean rank.
    """

    degrees = np.inf

    def __init__(self, ranks: NDArray[np.uint16], wins: Floats, level: float) -> None:
        from scipy.special import ndtri

        count, self.means = len(ranks), -ranks.mean(axis=0)
        deviations = ranks + self.means
        self._covariance, self._by_wins = (
            product(deviations.T, deviations) / count,
            ndtri((1 - wins.T).clip(0, 1)),
        )
        np.fill_diagonal(self._by_wins, 0)
        # A neighbour that no draw upsets might be an equal that all missed, by a chance of 1 in `count`.
        order = np.argsort(-self.means)
        if (needed := (wins[order[1:], order[:-1]] == 0).sum() / (1 - level)) > count + 1:
            hint = f"Give at least {needed:,.0f} draws, or lower the level."
            raise BadValue(f"{count:,} draws are too few for rank sets at this level", hint=hint)

    def leads(self, rows: slice) -> Floats:
        own = self._covariance.diagonal()
        by_ranks = _in_errors(
            self.means[rows, None] - self.means, own[rows, None] + own - 2 * self._covariance[rows]
        )
        leads: Floats = np.sign(by_ranks) * np.minimum(
            np.abs(by_ranks), (np.sign(by_ranks) * self._by_wins[rows]).clip(0)
        )
        return leads
