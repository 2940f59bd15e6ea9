"""Run a plan under given scores or worths, on grids that reach as far into the tails as its answer needs."""

import math
from collections.abc import Hashable, Sequence

from pgpref import limits
from pgpref.errors import NotExact, OverBudget, PastLimit
from pgpref.inference.axis._grids import WAY_OUT, AxisGrid
from pgpref.inference.axis._score_grid import ScoreGrid, flatten
from pgpref.inference.axis._worth_grid import WorthGrid
from pgpref.inference.axis.layout import AxisPlan
from pgpref.inference.method import Mass, Method, mass_from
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
_SECONDS_TO_START = 2e-5


def seconds_and_bytes(plan: AxisPlan, grid: AxisGrid) -> tuple[float, float]:
    """Of the two passes that it takes to check a result."""
    rough, (fine, memory) = plan.cost(grid, grid.nodes())[0], plan.cost(grid, grid.nodes() + 8)
    return _SECONDS_TO_START + (rough + fine) * 1e-9, memory


class ItemTimes:
    """The distributions of the items' times. Those with equal `kinds` are the same."""

    kinds: Sequence[Hashable]
    worths: Sequence[float] | None = None

    def grid(self, plan: AxisPlan, most_seconds: float) -> AxisGrid:
        raise NotImplementedError

    def logarithm(self, plan: AxisPlan, grid: AxisGrid, log_scale: float) -> float:
        raise NotImplementedError

    def method(self, plan: AxisPlan, rival_seconds: float) -> Method | None:
        """None if even laying out its grid is too much."""
        budget = limits.Host.max_seconds()
        unused = [self.grid(plan, min(rival_seconds, budget) / 4 + 1e-3)]
        if not unused[0].panels:
            return None

        unused[0].most_work = math.inf

        def run(log_scale: float) -> Mass:
            grid = unused.pop() if unused else self.grid(plan, math.inf)
            grid.most_work = 1e9 * budget
            return mass_from(self.logarithm(plan, grid, log_scale))

        return Method(plan.name, *seconds_and_bytes(plan, unused[0]), run)


class WorthTimes(ItemTimes):
    worths: Sequence[float]

    def __init__(self, worths: Sequence[float]) -> None:
        self.kinds = self.worths = worths

    def grid(self, plan: AxisPlan, most_seconds: float) -> AxisGrid:
        return WorthGrid(plan.groups, [self.worths[row] for row in plan.rows])

    def logarithm(self, plan: AxisPlan, grid: AxisGrid, log_scale: float) -> float:
        return plan.integral.settled(grid, WORTH_AGREEMENT, -math.inf)


class ScoreTimes(ItemTimes):
    def __init__(self, scores: Sequence[bytes], ascending: bool) -> None:
        self.kinds = self._scores = scores
        self._ascending = ascending

    def grid(
        self, plan: AxisPlan, most_seconds: float, tail: float | None = None, is_flat: bool = False
    ) -> AxisGrid:
        """Given a `tail`, the rest of each score keeps its relative accuracy."""
        cut = tail or _USUAL_TAIL
        table = read_scores([self._scores[row] for row in plan.rows], not self._ascending, cut)
        if is_flat:
            flatten(table)
        return ScoreGrid(plan.groups, table, cut, tail is not None, 1e9 * most_seconds)

    def logarithm(self, plan: AxisPlan, grid: AxisGrid, log_scale: float) -> float:
        log = plan.integral.settled(grid, _SCORE_AGREEMENT, 0)
        if max(log, log_scale) > _LOG_LIKELY:
            return log
        if max(log, log_scale) == -math.inf:
            flat = self.grid(plan, math.inf, is_flat=True)
            flat.most_work = grid.most_work
            if math.isinf(plan.integral.settled(flat, math.inf, -math.inf)):
                return log
        # A long ballot is less likely than any tail, but stops depending on the tails early.
        shallower = math.nan
        for deepest in _TAILS:
            tail = min(max(math.exp(max(log, log_scale)) * _TAIL_SHARE / 100, deepest), _USUAL_TAIL)
            try:
                log = self._deep_logarithm(plan, tail, log_scale)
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

    def _deep_logarithm(self, plan: AxisPlan, tail: float, log_scale: float) -> float:
        budget = limits.Host.max_seconds()
        grid = self.grid(plan, budget, tail)
        if not grid.panels:
            raise OverBudget(f"so unlikely an event would exceed pref.max_seconds ({budget:g})", hint=WAY_OUT)
        return plan.integral.settled(grid, _SCORE_AGREEMENT, log_scale)
