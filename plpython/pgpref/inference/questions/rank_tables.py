"""The chances of each item's ranks and of each pair's order, by the cheapest exact method or by sampling.

Rows, and the columns of pairs, are in the order of the model's items.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from operator import mul
from typing import NamedTuple

from pgpref import costs, limits
from pgpref.arguments import checked_count, checked_level
from pgpref.errors import OverBudget, PastLimit
from pgpref.inference.components import Component
from pgpref.inference.conditioning import components_of
from pgpref.inference.engines import sweep
from pgpref.inference.engines.sampling import _tallies
from pgpref.inference.engines.sampling.engine import plan_table, trials_for, trials_for_one
from pgpref.inference.methods import tables
from pgpref.inference.planner import choose
from pgpref.inference.questions.draws import sampler_of
from pgpref.inference.questions.tolerance import exact_or_sampled
from pgpref.models.protocol import ChanceTable, Model
from pgpref.models.samplers._sampler import Sampler, Stream
from pgpref.plans import T, ready

MAX_CELLS = 4_000_000


class RankSummary(NamedTuple):
    expected_rank: float
    sucra: float
    p_first: float
    rank_low: int
    rank_high: int


def positions(model: Model, max_rank: int | None = None, tolerance: float = 0, seed: int = 0) -> ChanceTable:
    """`[item][rank - 1]`."""
    size = len(model.items)
    limit = size if max_rank is None else min(checked_count(max_rank, "max_rank"), size)
    _require_room(model, limit, "Give a smaller max_rank.")
    return _cheapest(
        model,
        tolerance,
        lambda seconds: _exact_positions(model, limit, seconds),
        lambda sampler, trials: _tallies.rank_shares(sampler, Stream(seed), trials, limit),
    )


def _exact_positions(model: Model, limit: int, most_seconds: float) -> ChanceTable:
    def table_of(component: Component, seconds: float) -> ChanceTable:
        known = len(component.prefix)
        rest: ChanceTable = [[] for _ in component.law.items]
        if limit > known:
            rest = tables.rank_chances(component, limit - known, seconds)
        leaders = [[float(rank == own) for rank in range(limit)] for own in range(known)]
        return leaders + [[0.0] * min(known, limit) + row for row in rest] if known else rest

    return _mixed(model, table_of, most_seconds)


def pairwise(model: Model, tolerance: float = 0, seed: int = 0) -> ChanceTable:
    """`[better][worse]`; the diagonal is 0."""
    size = len(model.items)
    _require_room(model, size, "Ask pref.prob about the pairs that you need.")

    def table_of(component: Component, seconds: float) -> ChanceTable:
        known, table = len(component.prefix), tables.pair_chances(component, seconds)
        if known:
            leaders = [[float(rank > own) for rank in range(size)] for own in range(known)]
            table = leaders + [[0.0] * known + row for row in table]
        if component.items == model.items:
            return table
        places = [*_places(component, model)]
        return [[row[place] for place in places] for row in table]

    return _cheapest(
        model,
        tolerance,
        lambda seconds: _mixed(model, table_of, seconds),
        lambda sampler, trials: _tallies.pair_shares(sampler, Stream(seed), trials),
        costs.TALLIED_PAIR * size * size,
    )


def expected_points(model: Model, points: Sequence[float], most_seconds: float = math.inf) -> list[float]:
    """Each item's, exactly, given the points of every rank."""

    def table_of(component: Component, seconds: float) -> ChanceTable:
        known = len(component.prefix)
        rest = tables.expected_points(component, points[known:], seconds)
        return [[value] for value in (*points[:known], *rest)]

    return [value for (value,) in _mixed(model, table_of, most_seconds)]


def expected_points_within(model: Model, points: Sequence[float], tolerance: float, seed: int) -> list[float]:
    """Within the tolerance times the range of the points. Hoeffding's bound also holds for sums of these."""
    return _cheapest(
        model,
        tolerance,
        lambda seconds: expected_points(model, points, seconds),
        lambda sampler, trials: _tallies.mean_points(sampler, Stream(seed), trials, points),
        trials=trials_for(tolerance) if tolerance else 0,
    )


def top_k(model: Model, k: int, tolerance: float = 0, seed: int = 0) -> list[float]:
    checked_count(k, "k")
    size = len(model.items)
    points = [float(rank < k) for rank in range(size)]
    chances = _cheapest(
        model,
        tolerance,
        lambda seconds: points if k >= size else expected_points(model, points, seconds),
        lambda sampler, trials: _tallies.mean_points(sampler, Stream(seed), trials, points[:k]),
    )
    return [*map(_chance, chances)]


def rank_summary(model: Model, level: float, tolerance: float = 0, seed: int = 0) -> list[RankSummary]:
    checked_level(level)
    size = len(model.items)

    def summarised(table_of: Callable[[], ChanceTable]) -> list[sweep.Summary]:
        _require_room(model, size, "pref.top_k, and pref.positions with a max_rank, take more items.")
        return [_summary(row, (1 - level) / 2) for row in table_of()]

    def exact(seconds: float) -> list[sweep.Summary]:
        # Without a table, scores can have any number of items.
        if model.law and (plan := sweep.summaries(model.law, level)):
            return choose([ready(plan)], seconds if fits else math.inf).run()
        return summarised(lambda: _exact_positions(model, size, seconds))

    def sampled(sampler: Sampler, trials: int) -> list[sweep.Summary]:
        rows = summarised(lambda: _tallies.rank_shares(sampler, Stream(seed), trials, size))
        try:
            means = expected_points(
                model, [*map(float, range(1, size + 1))], trials * sampler.seconds / 2 + costs.NEGLIGIBLE
            )
        except OverBudget:
            return rows
        return [(mean, *row[1:]) for mean, row in zip(means, rows, strict=True)]

    fits = size * size <= MAX_CELLS
    return [
        RankSummary(mean, _chance((size - mean) / (size - 1)) if size > 1 else 1.0, _chance(first), low, high)
        for mean, first, low, high in _cheapest(model, tolerance, exact, sampled)
    ]


def _chance(rounded: float) -> float:
    return min(max(rounded, 0.0), 1.0)


def _summary(chances: list[float], tail: float) -> sweep.Summary:
    """A chance that meets a bound exactly, as 1 / 40 meets 0.025, counts as meeting it."""
    limits.checkpoint()
    size, slack = len(chances), min(1e-10, tail / 2)
    low = min(bisect_left([*accumulate(chances)], tail - slack) + 1, size)
    high = size - bisect_right([*accumulate(reversed(chances))], tail + slack)
    return math.fsum(map(mul, chances, range(1, size + 1))), chances[0], low, max(high, low)


def _require_room(model: Model, columns: int, hint: str) -> None:
    cells = len(model.items) * columns
    try:
        limits.require_at_most(cells, MAX_CELLS, "cells in a table of ranks or pairs")
    except PastLimit as error:
        error.hint = hint
        raise
    if cells > 10_000:
        limits.require_memory(100 * cells, "a table of ranks or pairs")


def _cheapest(
    model: Model,
    tolerance: float,
    exact: Callable[[float], T],
    sampled: Callable[[Sampler, int], T],
    tally_seconds: float = 0,
    trials: int = 0,
) -> T:
    trials = trials or trials_for_one(tolerance)
    if not tolerance:
        return exact(math.inf)
    return exact_or_sampled(
        exact,
        lambda: plan_table(sampler_of(model), sampled, tally_seconds, trials, tolerance),
        trials * len(model.items),
    )[0]


def _places(component: Component, model: Model) -> Iterator[int]:
    return map({item: place for place, item in enumerate(component.items)}.__getitem__, model.items)


def _mixed(
    model: Model, table_of: Callable[[Component, float], ChanceTable], most_seconds: float
) -> ChanceTable:
    """The weighted sum of the components' tables, each of which has its rows in its own order."""
    components = components_of(model, most_seconds)
    total: ChanceTable = []
    for component in components:
        own, weight = table_of(component, most_seconds / len(components)), math.exp(component.log_weight)
        rows = [own[place] for place in _places(component, model)]
        if len(components) == 1:
            return rows
        total = total or [[0.0] * len(rows[0])] * len(rows)
        for number, row in enumerate(rows):
            limits.checkpoint()
            total[number] = [known + weight * value for known, value in zip(total[number], row, strict=True)]
    return total
