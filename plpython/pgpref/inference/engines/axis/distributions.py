"""Integrate under given scores or worths, on grids that reach as far into the tails as its answer needs."""

import math
from collections.abc import Hashable, Sequence

from pgpref import costs, limits
from pgpref.errors import NotExact, OverBudget, PastLimit
from pgpref.inference.engines.axis._grids import WAY_OUT, AxisGrid
from pgpref.inference.engines.axis._score_grid import ScoreGrid, flatten
from pgpref.inference.engines.axis._worth_grid import WorthGrid
from pgpref.inference.engines.axis.layout import Integration
from pgpref.inference.masses import RELATIVE, Mass, mass_from
from pgpref.plans import Plan
from pgpref.scores._score_format import read_scores

# Two grids must agree this well. The finer one is then good to several more digits.
WORTH_AGREEMENT = 1e-10
_SCORE_AGREEMENT = 2e-9

_USUAL_TAIL = 1e-15
_TAILS = 1e-30, 1e-60, 1e-120, 1e-240, 1e-300
# The tails that are cut must be this small beside a probability whose own digits matter.
_TAIL_SHARE = 1e-12
# From here up, absolute accuracy is relative accuracy too.
_LOG_LIKELY = math.log(1e-3)


def seconds_and_bytes(integration: Integration, grid: AxisGrid) -> tuple[float, float]:
    """Of the two passes that it takes to check a result."""
    rough, (fine, memory) = integration.cost(grid, grid.nodes())[0], integration.cost(grid, grid.nodes() + 8)
    return costs.AXIS_START + (rough + fine) * costs.AXIS_STEP, memory


class ItemTimes:
    """The distributions of the items' times. Those with equal `kinds` are the same."""

    kinds: Sequence[Hashable]
    worths: Sequence[float] | None = None

    def grid(self, integration: Integration, most_seconds: float) -> AxisGrid:
        raise NotImplementedError

    def logarithm(self, integration: Integration, grid: AxisGrid, log_scale: float) -> float:
        raise NotImplementedError

    def plan(self, integration: Integration, log_scale: float, rival: float) -> Plan[Mass] | None:
        """None if even laying out its grid is too much."""
        budget = limits.Host.max_seconds()
        grid = self.grid(integration, min(rival, budget) / 4 + costs.NEGLIGIBLE)
        if not grid.panels:
            return None
        grid.most_work = math.inf
        seconds, memory = seconds_and_bytes(integration, grid)

        def run() -> Mass:
            grid.most_work = budget / costs.AXIS_STEP
            return mass_from(self.logarithm(integration, grid, log_scale))

        return Plan(integration.name, seconds, run, memory)


class WorthTimes(ItemTimes):
    worths: Sequence[float]

    def __init__(self, worths: Sequence[float]) -> None:
        self.kinds = self.worths = worths

    def grid(self, integration: Integration, most_seconds: float) -> AxisGrid:
        return WorthGrid(integration.groups, [self.worths[row] for row in integration.rows])

    def logarithm(self, integration: Integration, grid: AxisGrid, log_scale: float) -> float:
        return integration.integral.settled(grid, WORTH_AGREEMENT, RELATIVE)


class ScoreTimes(ItemTimes):
    def __init__(self, scores: Sequence[bytes], ascending: bool) -> None:
        self.kinds = self._scores = scores
        self._ascending = ascending

    def grid(
        self, integration: Integration, most_seconds: float, tail: float | None = None, is_flat: bool = False
    ) -> AxisGrid:
        """Given a `tail`, the rest of each score keeps its relative accuracy."""
        cut = tail or _USUAL_TAIL
        table = read_scores([self._scores[row] for row in integration.rows], not self._ascending, cut)
        if is_flat:
            flatten(table)
        return ScoreGrid(integration.groups, table, cut, tail is not None, most_seconds / costs.AXIS_STEP)

    def logarithm(self, integration: Integration, grid: AxisGrid, log_scale: float) -> float:
        log = integration.integral.settled(grid, _SCORE_AGREEMENT, 0)
        if max(log, log_scale) > _LOG_LIKELY:
            return log
        if max(log, log_scale) == -math.inf:
            flat = self.grid(integration, math.inf, is_flat=True)
            flat.most_work = grid.most_work
            if math.isinf(integration.integral.settled(flat, math.inf, RELATIVE)):
                return log
        # A long ballot is less likely than any tail, but stops depending on the tails early.
        shallower = math.nan
        for deepest in _TAILS:
            tail = min(max(math.exp(max(log, log_scale)) * _TAIL_SHARE / 100, deepest), _USUAL_TAIL)
            try:
                log = self._deep_logarithm(integration, tail, log_scale)
            except OverBudget:
                raise
            except PastLimit:  # a heavy tail has passed the range of float8
                break
            if (
                tail <= math.exp(max(log, log_scale)) * _TAIL_SHARE
                or abs(log - shallower) <= _SCORE_AGREEMENT
            ):
                return log
            shallower = log
        raise NotExact(
            "this event is possible, but too unlikely to compute under these scores",
            detail="It needs some score to lie farther out in its tail than float8 can follow.",
            hint="Check the direction of the scores (ascending), or widen them.",
        )

    def _deep_logarithm(self, integration: Integration, tail: float, log_scale: float) -> float:
        budget = limits.Host.max_seconds()
        grid = self.grid(integration, budget, tail)
        if not grid.panels:
            raise OverBudget(f"so unlikely an event would exceed pref.max_seconds ({budget:g})", hint=WAY_OUT)
        return integration.integral.settled(grid, _SCORE_AGREEMENT, log_scale)
