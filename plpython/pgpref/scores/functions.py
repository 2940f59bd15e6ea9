"""The ranking functions. Each checks its parameter, and returns what ranks one group's scores."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pgpref.arguments import checked_count, checked_level
from pgpref.errors import BadValue
from pgpref.scores._score_format import read_scores
from pgpref.scores._score_table import ScoreTable
from pgpref.scores.sweep._loss_sweep import ExpectedLosses
from pgpref.scores.sweep.exact import NEGLIGIBLE_TAIL, ExactRanking

if TYPE_CHECKING:
    from pgpref.scores.sampled import Sampled

MAX_SAMPLES = 1_000_000_000

ResultColumn = Callable[[int], Any]


class Ranking(NamedTuple):
    """Rows, best first, and what gives a row's index among the scores and its value in each column."""

    order: list[int]
    index_of: Callable[[int], int]
    columns: Sequence[ResultColumn]


Ranker = Callable[[list[bytes]], Ranking]


class RankingOptions(NamedTuple):
    """Which end of the axis is best, and whether to sample."""

    ascending: bool = False
    samples: int | None = None
    seed: int = 0

    def checked(self) -> "RankingOptions":
        if self.ascending is None or self.seed is None:
            raise BadValue("ascending and seed must not be NULL")
        if self.samples is not None:
            checked_count(self.samples, "samples", MAX_SAMPLES)
        return self

    def engine(self, scores: list[bytes], negligible: float = NEGLIGIBLE_TAIL) -> "ExactRanking | Sampled":
        return self.engine_for(read_scores(scores, not self.ascending, negligible))

    def engine_for(self, table: ScoreTable) -> "ExactRanking | Sampled":
        if self.samples is None:
            return ExactRanking(table)
        from pgpref.scores.sampled import Sampled

        return Sampled(table, self.samples, self.seed)


def checked_numbers(values: Sequence[Any] | None, name: str, largest: float = 1e300) -> list[float]:
    if not values or not all(isinstance(value, float) and abs(value) <= largest for value in values):
        raise BadValue(f"{name} must be a one-dimensional array of one or more finite numbers")
    return list(values)


def _ranking(table: ScoreTable, keys: list[float], sign: float, *columns: ResultColumn) -> Ranking:
    """By increasing sign * key."""
    return Ranking(table.order(keys, sign), table.original_row, columns)


def _chances_of_top(engine: "ExactRanking | Sampled", k: int) -> Ranking:
    table = engine.table
    given = [1.0] * table.rows if k >= table.rows else engine.expected_weights([1.0] * k)
    values = table.unconditional(given, True)
    return _ranking(table, values, -1, values.__getitem__)


def top_k(k: int, method: RankingOptions) -> Ranker:
    checked_count(k, "k")
    return lambda scores: _chances_of_top(method.engine(scores), k)


def knn(point: Sequence[Any], k: int, method: RankingOptions) -> Ranker:
    from pgpref.scores._location_format import read_distances

    coordinates = checked_numbers(point, "point", 1e150)
    checked_count(k, "k")
    return lambda locations: _chances_of_top(
        method.engine_for(read_distances(locations, coordinates, NEGLIGIBLE_TAIL, method.ascending)), k
    )


def prf(weights: Sequence[Any], method: RankingOptions) -> Ranker:
    checked = checked_numbers(weights, "weights")

    def rank(scores: list[bytes]) -> Ranking:
        engine = method.engine(scores)
        values = engine.table.unconditional(engine.expected_weights(checked), False)
        return _ranking(engine.table, values, -1, values.__getitem__)

    return rank


def prf_exp(alpha: float | None, method: RankingOptions) -> Ranker:
    if alpha is None or not 0 < alpha <= 1:
        raise BadValue(f"alpha must be above 0 and at most 1, not {'NULL' if alpha is None else alpha}")

    def rank(scores: list[bytes]) -> Ranking:
        # Being behind counts 1 / alpha times as much as being ahead, so thinner tails matter.
        engine = method.engine(scores, max(NEGLIGIBLE_TAIL * min(100 * alpha, 1), 1e-300))
        logs = engine.log_exponential_values(alpha)
        return _ranking(engine.table, logs, -1, lambda row: math.exp(logs[row]), logs.__getitem__)

    return rank


def expected_rank(method: RankingOptions) -> Ranker:
    def rank(scores: list[bytes]) -> Ranking:
        engine = method.engine(scores)
        means = engine.mean_ranks()
        return _ranking(engine.table, means, 1, means.__getitem__)

    return rank


def expected_loss(method: RankingOptions) -> Ranker:
    def rank(scores: list[bytes]) -> Ranking:
        table = read_scores(scores, not method.ascending, NEGLIGIBLE_TAIL)
        losses = ExpectedLosses(table, not method.ascending).results()
        return _ranking(table, losses, 1, losses.__getitem__)

    return rank


def rank_distribution(max_rank: int | None, method: RankingOptions) -> Ranker:
    """One packed row per score. SQL unnests it, twenty times faster than PL/Python can return rows."""
    if max_rank is not None:
        checked_count(max_rank, "max_rank")

    def rank(scores: list[bytes]) -> Ranking:
        engine = method.engine(scores)
        result = engine.chances(max_rank or len(scores))
        columns = result.unit, result.first_rank, result.last_rank, result.in_units
        return _ranking(engine.table, result.mean_ranks(), 1, *columns)

    return rank


def rank_summary(level: float | None, method: RankingOptions) -> Ranker:
    checked = checked_level(level)

    def rank(scores: list[bytes]) -> Ranking:
        engine, count = method.engine(scores), len(scores)
        result = engine.summaries(checked)
        means = result.mean_ranks()

        def sucra(row: int) -> float:
            return min(max((count - means[row]) / (count - 1), 0.0), 1.0) if count > 1 else 1.0

        columns = means.__getitem__, sucra, result.first_chance, result.first_rank, result.last_rank
        return _ranking(engine.table, means, 1, *columns)

    return rank
