# mypy: allow-untyped-decorators, no-warn-return-any
"""The axis of Plackett-Luce: exponential times, whose rates are the worths. Their panels need no search."""

from collections.abc import Sequence

import cython
from cython.cimports.libc.math import INFINITY, exp, expl, expm1, log
from cython.cimports.pgpref.inference.engines.axis._grids import (
    ARRIVALS_PER_PANEL,
    ArrivalRef,
    AxisGrid,
    RowSamples,
    Wide,
    Wides,
)
from cython.cimports.pgpref.scores._gauss import gauss_rule
from cython.cimports.pgpref.scores._types import (
    LANES,
    Doubles,
    Extent,
)

# The nodes resolve any exponential from t to this multiple of t, or else it is negligible there.
_GROWTH = cython.declare(cython.double, 2.5)


@cython.cclass
class WorthGrid(AxisGrid):  # type: ignore[misc]
    def __init__(self, groups: Sequence[tuple[int, float]], worths: Sequence[float]) -> None:
        AxisGrid.__init__(self, groups)
        self.worths = self.memory.doubles(self.rows)
        for row in range(self.rows):
            self.worths[row] = worths[row]
        self.lay_out()

    def lay_out(self) -> cython.bint:
        """Cut the axis afresh for the present worths. There are no panels if their range is too wide."""
        least, most, total = INFINITY, 0.0, 0.0
        for row in range(self.rows):
            least, most = min(least, self.worths[row]), max(most, self.worths[row])
        self.panels, self.rule = 0, gauss_rule(LANES)
        if least / most < 1e-300:
            return False
        for row in range(self.rows):
            self.worths[row] /= most
            total += self.worths[row]
        # Given any order, the last arrival is no later than if every row had the least worth.
        time, end = 0.0, (32 + log(self.rows)) * (most / least)
        while True:
            self.cuts = cython.cast(Doubles, self.panel_memory.reserve(8 * (self.panels + 1)))
            self.cuts[self.panels] = time
            if time >= end:
                return True
            width, first = max((_GROWTH - 1) * time, ARRIVALS_PER_PANEL / total), 0
            for group in range(self.groups):
                rate, ahead, variance = 0.0, 0.0, 0.0
                # A group of a few rows cannot crowd a panel.
                for row in range(first, self.stops[group] if self.stops[group] - first > 5 else 0):
                    left = exp(-self.worths[row] * time)
                    rate += self.worths[row] * left
                    ahead += 1 - left
                    variance += left * (1 - left)
                if rate * width > ARRIVALS_PER_PANEL:
                    width = min(width, self.capacity(group, ahead, variance) / rate)
                first = self.stops[group]
            self.spend(10 * self.rows)
            time += width
            self.panels += 1

    def extent(self, panel: cython.int, row: cython.int) -> Extent:
        worth, start = self.worths[row], self.cuts[panel]
        fall = worth * (self.cuts[panel + 1] - start)
        left = exp(-worth * start)
        return Extent(-expm1(-worth * start), -left * expm1(-fall), left * exp(-fall), 0)

    def fill(self, panel: cython.int, row: cython.int, out: RowSamples) -> cython.void:
        extent = self.extent(panel, row)
        out.ahead, out.inside, out.behind = extent.ahead, extent.inside, extent.behind
        left, fall = out.inside + out.behind, self.worths[row] * (self.cuts[panel + 1] - self.cuts[panel])
        for i in range(self.rule.size if out.inside else 0):
            share = _decay(fall * self.rule.nodes[i], out.head + i)
            out.density[i] = left * fall * share
            out.head[i] *= left

    def halve(self) -> cython.void:
        self.cuts = cython.cast(Doubles, self.panel_memory.reserve(8 * (2 * self.panels + 1)))
        for panel in range(self.panels, 0, -1):
            start, end = self.cuts[panel - 1], self.cuts[panel]
            self.cuts[2 * panel - 1], self.cuts[2 * panel] = (start + end) / 2, end

    def arrival(
        self,
        panel: cython.int,
        start: cython.int,
        stop: cython.int,
        flipped: cython.bint,
        is_last: cython.bint,
        out: ArrivalRef,
    ) -> cython.void:
        if is_last != flipped and stop > start + 1:
            AxisGrid.arrival(self, panel, start, stop, flipped, is_last, out)
            return
        # The best of several rows is one row with the sum of their worths.
        size, worth = self.rule.size, 0.0
        gone: float = 0
        for row in range(start, stop):
            worth += self.worths[row]
        panel = self.panels - 1 - panel if flipped else panel
        past, fall = worth * self.cuts[panel], worth * (self.cuts[panel + 1] - self.cuts[panel])
        left: Wide = exp(-past) if past < 700 else expl(-past)
        before = -expm1(-past)
        sooner: Wides = cython.cast(Wides, out.behind) if flipped else cython.cast(Wides, out.ahead)
        later: Wides = cython.cast(Wides, out.ahead) if flipped else cython.cast(Wides, out.behind)
        for i in range(size):
            at = size - 1 - i if flipped else i
            later[at] = left * _decay(fall * self.rule.nodes[i], cython.address(gone))
            sooner[at] = before + left * gone
            out.density[at] = later[at] * fall
        self.spend(15 * size + stop - start)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _decay(fall: float, gone: Doubles) -> float:
    """exp(-fall), and in `gone` what that lacks of 1."""
    if fall < 0.01:
        gone[0] = -expm1(-fall)
        return 1 - gone[0]
    left = exp(-fall)
    gone[0] = 1 - left
    return left
