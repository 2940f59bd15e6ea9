# mypy: allow-untyped-decorators, no-warn-return-any
"""The score axis as one list of panels, on each of which every row is smooth.

Read the axis as time: an item *arrives* at its score, and better items arrive sooner. The rows come in
*groups* whose chances get multiplied, so a panel may hold only a few arrivals of each group. Past a group's
*horizon*, a number of arrivals, only their count matters, and that varies on the scale of its deviation.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.math import INFINITY, exp, expl, fabs, fabsl, sqrt
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref._paced import Paced
from cython.cimports.pgpref.inference.engines.axis._grids import (
    ARRIVALS_PER_PANEL,
    ArrivalRef,
    RowSample,
    RowSamples,
    Wide,
    Wides,
)
from cython.cimports.pgpref.scores._gauss import gauss_rule
from cython.cimports.pgpref.scores._types import (
    LANES,
    MAX_NODES,
    Doubles,
    Extent,
)

from pgpref.errors import NotExact, OverBudget

WAY_OUT = "Give a tolerance for an estimate by sampling."

_MOST_ROUNDS = cython.declare(cython.int, 10)


def narrow(values: Wides, count: cython.int, out: Doubles) -> Wide:
    """Write the values as doubles of at most 1, and return the scale by which they were divided."""
    scale: Wide = 0
    for i in range(count):
        scale = max(scale, fabsl(values[i]))
    # The inverse of a smaller number would overflow.
    inverse: Wide = 1 / scale if 1 / scale < INFINITY else 0
    for i in range(count):
        out[i] = values[i] * inverse
    return scale if inverse else 0


@cython.cclass
class AxisGrid(Paced):  # type: ignore[misc]
    def __init__(self, groups: Sequence[tuple[int, float]]) -> None:
        """Each group is the row before which it stops, and its horizon."""
        self.groups, self.rows = len(groups), groups[len(groups) - 1][0]
        self.memory, self.panel_memory = Arena(), Buffer()
        self.stops, self.horizons = self.memory.ints(self.groups), self.memory.doubles(self.groups)
        for group in range(self.groups):
            self.stops[group], self.horizons[group] = groups[group]
        self.panels, self.most_work = 0, INFINITY
        self.rule = gauss_rule(LANES)

    def nodes(self) -> int:
        """Per panel."""
        return self.rule.size

    def expected(self, start: cython.int, flipped: cython.bint) -> list[float]:
        """How many of the rows from `start` on are expected ahead of each panel, and of the end."""
        totals, total = [0.0], 0.0
        for panel in range(self.panels):
            for row in range(start, self.rows):
                total += self.extent(self.panels - 1 - panel if flipped else panel, row).inside
            totals.append(total)
            self.spend(40 * (self.rows - start))
        return totals

    def poll(self) -> cython.int:
        if self.work > self.most_work:
            raise OverBudget(
                f"exact inference outgrew its estimate and pref.max_seconds ({self.most_work / 1e9:g})",
                hint=f"Raise pref.max_seconds. {WAY_OUT}",
            )
        return Paced.poll(self)

    def capacity(self, group: cython.int, ahead: float, variance: float) -> float:
        return ARRIVALS_PER_PANEL * (1 if ahead < self.horizons[group] else sqrt(1 + variance / 2))

    def extent(self, panel: cython.int, row: cython.int) -> Extent:
        return Extent(0, 0, 1, 0)

    def fill(self, panel: cython.int, row: cython.int, out: RowSamples) -> cython.void:
        """Set all but the tail, or only the masses if there is none inside."""
        raise NotImplementedError

    def halve(self) -> cython.void:
        raise NotImplementedError

    def refine(self) -> cython.void:
        if self.rule.size < MAX_NODES:
            self.rule = gauss_rule(self.rule.size + LANES)
        else:
            self.halve()
            self.panels *= 2

    def read(self, panel: cython.int, row: cython.int, flipped: cython.bint, out: RowSamples) -> cython.void:
        """A `flipped` axis runs from the worst score to the best. The nodes are symmetric."""
        size = self.rule.size
        self.fill(self.panels - 1 - panel if flipped else panel, row, out)
        self.spend(25 * size if out.inside else 30)
        if flipped:
            out.ahead, out.behind = out.behind, out.ahead
        if not out.inside:
            return
        for i in range(size):
            out.tail[i] = out.inside - out.head[i]
        for i in range(size if flipped else 0):
            out.head[i], out.tail[size - 1 - i] = out.tail[size - 1 - i], out.head[i]
        for i in range(size // 2 if flipped else 0):
            out.density[i], out.density[size - 1 - i] = out.density[size - 1 - i], out.density[i]

    def arrival(
        self,
        panel: cython.int,
        start: cython.int,
        stop: cython.int,
        flipped: cython.bint,
        is_last: cython.bint,
        out: ArrivalRef,
    ) -> cython.void:
        """Of the rows from `start` up to `stop`. Nothing is subtracted, so both tails keep their digits."""
        row_sample = cython.declare(RowSample)
        size = self.rule.size
        # The chances that all the rows lie on one side of a node, and that some row does not.
        every: Wides = cython.cast(Wides, out.ahead) if is_last else cython.cast(Wides, out.behind)
        some: Wides = cython.cast(Wides, out.behind) if is_last else cython.cast(Wides, out.ahead)
        near: Doubles = (
            cython.cast(Doubles, row_sample.head) if is_last else cython.cast(Doubles, row_sample.tail)
        )
        far: Doubles = (
            cython.cast(Doubles, row_sample.tail) if is_last else cython.cast(Doubles, row_sample.head)
        )
        every_outside: Wide = 1
        some_outside: Wide = 0
        for i in range(size):
            out.density[i], every[i], some[i] = 0, 1, 0
        for row in range(start, stop):
            self.read(panel, row, flipped, cython.address(row_sample))
            within = row_sample.ahead if is_last else row_sample.behind
            beyond = row_sample.behind if is_last else row_sample.ahead
            if not row_sample.inside:
                some_outside += every_outside * beyond
                every_outside *= within
                if not every_outside:
                    break
                continue
            for i in range(size):
                out.density[i] = out.density[i] * (within + near[i]) + every[i] * row_sample.density[i]
                some[i] += every[i] * (beyond + far[i])
                every[i] *= within + near[i]
        for i in range(size if some_outside else 0):
            some[i] += every[i] * some_outside
            every[i] *= every_outside
            out.density[i] *= every_outside


@cython.cclass
class AxisIntegral:
    """A probability that can be integrated on any grid over its rows."""

    def is_impossible(self) -> bool:
        """Whether no order at all satisfies the event."""
        return False

    def logarithm(self, grid: AxisGrid, floor: Wide) -> float:
        """Terms below `floor` may be dropped."""
        raise NotImplementedError

    def settled(self, grid: AxisGrid, agreement: float, log_scale: float) -> float:
        """The logarithm, on finer and finer grids until two agree. The second is then far closer still.

        Their difference is measured against the probability, or against exp(log_scale) if that is more.
        """
        floor: Wide = 1e-20
        rough = known = self.logarithm(grid, floor)
        for _ in range(_MOST_ROUNDS):
            floor = 1e-18 * expl(min(max(known, log_scale), 0.0))
            grid.refine()
            rough, known = known, self.logarithm(grid, floor)
            # Twice the nodes of the first grid give about twice its digits.
            slack = 100 if grid.rule.size < MAX_NODES else 1
            unit = max(known, log_scale)
            if rough == known or fabs(exp(rough - unit) - exp(known - unit)) <= slack * agreement:
                return min(known, 0.0)
        raise NotExact(
            "this probability cannot be integrated to full accuracy",
            detail=f"The two finest grids give logarithms of {rough:.12g} and {known:.12g}.",
            hint=WAY_OUT,
        )
