"""Exact rankings: run a sweep, check the sums that its results must have, and refine or refuse."""

from collections.abc import Callable
from typing import Any

from pgpref.errors import NotExact
from pgpref.scores._score_table import ScoreTable
from pgpref.scores.sweep._exp_sweep import ExponentialValues
from pgpref.scores.sweep._mean_sweep import MeanRanks
from pgpref.scores.sweep._rank_results import RankChances, RankSummaries, WeightedRanks
from pgpref.scores.sweep._sweep import WAYS_OUT

# The mass cut from each tail of a score.
NEGLIGIBLE_TAIL = 1e-15
LARGEST_MISS = 1e-9


class ExactRanking:
    """Values are per row of the table, which a call may renumber. Most are given that the row exists."""

    def __init__(self, table: ScoreTable) -> None:
        self.table = table

    def _solved(self, sweep_type: Callable[..., Any], *arguments: object) -> Any:
        for careful in (False, True):
            sweep = sweep_type(self.table, careful, *arguments)
            miss = sweep.solve()
            if miss <= LARGEST_MISS:
                return sweep
        raise NotExact(
            "these scores cannot be ranked to within 1e-8",
            detail=f"The rank probabilities miss their known sums by {miss:.2g}.",
            hint=WAYS_OUT,
        )

    def expected_weights(self, weights: list[float]) -> list[float]:
        return self._solved(WeightedRanks, weights).results()  # type: ignore[no-any-return]

    def log_exponential_values(self, alpha: float) -> list[float]:
        """Not conditional on existence."""
        self.table.localise()
        return self._solved(ExponentialValues, alpha).results()  # type: ignore[no-any-return]

    def mean_ranks(self) -> list[float]:
        self.table.localise()
        return self._solved(MeanRanks).results()  # type: ignore[no-any-return]

    def chances(self, limit: int) -> RankChances:
        return self._solved(RankChances, limit)  # type: ignore[no-any-return]

    def summaries(self, level: float) -> RankSummaries:
        self.table.localise()
        return self._solved(RankSummaries, level)  # type: ignore[no-any-return]
