"""Monte Carlo rankings: draw every score, sort, and average."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgpref import costs, limits
from pgpref.scores._draws import ScoreDraws
from pgpref.scores._score_table import ScoreTable
from pgpref.scores.sweep._rank_results import RankChances, RankSummaries

DRAWS_PER_BATCH = 1 << 17

Integers = NDArray[np.int64]


class Sampled:
    """Estimates of what `ExactRanking` computes."""

    def __init__(self, table: ScoreTable, samples: int, seed: int) -> None:
        limits.require_seconds(costs.RANKED_DRAW * samples * table.rows, f"drawing {samples:,} samples")
        limits.require_memory(200.0 * table.count + 600.0 * table.rows, "this ranking")
        self.table, self.samples, self.seed = table, samples, seed % 2**64
        self.presence = np.array(table.presences())

    def _batches(self) -> Iterator[Integers]:
        """For each sample and row, how many of the other rows exist and are ahead."""
        random, rows = np.random.default_rng(self.seed), self.table.rows
        draws, batch = ScoreDraws(self.table, random), max(DRAWS_PER_BATCH // rows, 1)
        for done in range(0, self.samples, batch):
            shape = (min(batch, self.samples - done), rows)
            order = np.empty(shape, np.int32)
            draws.fill(order)
            exists = (
                random.random(shape) < self.presence[order]
                if self.presence.min() < 1
                else np.ones(rows, bool)
            )
            ahead = np.empty(shape, np.int64)
            np.put_along_axis(ahead, order, np.cumsum(exists, axis=-1) - exists, axis=1)
            yield ahead

    def expected_weights(self, weights: list[float]) -> list[float]:
        padded, total = np.zeros(self.table.rows), np.zeros(self.table.rows)
        padded[: len(weights)] = weights[: self.table.rows]
        for ahead in self._batches():
            total += padded[ahead].sum(axis=0)
        return _listed(total / self.samples)

    def log_exponential_values(self, alpha: float) -> list[float]:
        total = np.full(self.table.rows, -np.inf)
        for ahead in self._batches():
            best = ahead.min(axis=0)
            total = np.logaddexp(
                total, np.log((alpha ** (ahead - best)).sum(axis=0)) + best * math.log(alpha)
            )
        with np.errstate(divide="ignore"):
            return _listed(total + np.log(self.presence) + math.log(alpha) - math.log(self.samples))

    def mean_ranks(self) -> list[float]:
        return self.expected_weights(_listed(np.arange(1.0, self.table.rows + 1)))

    def chances(self, limit: int) -> RankChances:
        result = RankChances(self.table, False, limit)
        self._count_into(result, min(limit, self.table.rows))
        return result

    def summaries(self, level: float) -> RankSummaries:
        result = RankSummaries(self.table, False, level)
        self._count_into(result, self.table.rows)
        return result

    def _count_into(self, result: RankChances, limit: int) -> None:
        rows = self.table.rows
        low, high = np.zeros(rows, np.int64), np.full(rows, limit)
        if rows * limit > 1 << 22:
            # A first pass over the same samples finds the ranks that need a counter.
            low, high = high, low
            for ahead in self._batches():
                low, high = np.minimum(low, ahead.min(axis=0)), np.maximum(high, ahead.max(axis=0) + 1)
            high = np.minimum(high, limit)
        starts = np.concatenate([[0], np.cumsum(high - low)])
        limits.require_memory(20.0 * starts[-1], "this ranking")
        counts = np.zeros(starts[-1], np.int64)
        for ahead in self._batches():
            np.add.at(counts, (ahead + starts[:-1] - low)[ahead < limit], 1)
        for row in range(rows):
            limits.checkpoint()
            result.supply(row, int(low[row]), _listed(counts[starts[row] : starts[row + 1]] / self.samples))


def _listed(values: NDArray[Any]) -> list[float]:
    result: list[float] = values.tolist()
    return result
