# mypy: allow-untyped-decorators, no-warn-return-any
"""The axis of independent scores, cut where the sweep cuts it and sampled as the sweep samples it."""

from collections.abc import Sequence

import cython
from cython.cimports.libc.math import INFINITY, fabs, isinf
from cython.cimports.libc.string import memset
from cython.cimports.pgpref.inference.engines.axis._grids import (
    AxisGrid,
    RowSample,
    RowSamples,
)
from cython.cimports.pgpref.scores._gauss import gauss_rule
from cython.cimports.pgpref.scores._pieces import set_interval
from cython.cimports.pgpref.scores._score_table import ScoreTable
from cython.cimports.pgpref.scores._types import (
    LANES,
    WIDEST_SPAN,
    Doubles,
    Entry,
    Extent,
    ExtentRef,
    Family,
    Level,
    LevelRef,
    Panel,
    PanelRef,
)
from cython.cimports.pgpref.scores.sweep._panels import distance, measure, midpoint, narrowed
from cython.cimports.pgpref.scores.sweep._sweep import Sweep


@cython.cclass
class _PanelWalk(Sweep):  # type: ignore[misc]
    """The sweep's walk, with no field: every row stays rough down to the panels that it lists."""

    grid: AxisGrid
    floor: float
    is_relative: cython.bint
    sums: ExtentRef  # per group: the arrivals ahead of a panel and inside it, and the least variance
    group_of: cython.p_int

    def list_panels(self, grid: AxisGrid, negligible: float, is_relative: cython.bint) -> bool:
        """Say whether that took less than the grid's `most_work`."""
        self.grid, self.floor, self.is_relative = grid, 100 * negligible, is_relative
        self.sums = cython.cast(ExtentRef, grid.memory.zeros(cython.sizeof(Extent) * grid.groups))
        self.group_of = grid.memory.ints(grid.rows)
        group = 0
        for row in range(grid.rows):
            while row >= grid.stops[group]:
                group += 1
            self.group_of[row] = group
        try:
            self.run()
        finally:
            self.grid = None
        return not self.finished

    @cython.cfunc
    def visit(self, level: LevelRef) -> cython.void:
        grid, parent = self.grid, level.parent
        is_leaf: cython.bint = True
        memset(self.sums, 0, cython.sizeof(Extent) * grid.groups)
        for index in range(parent.rough.count):
            entry = narrowed(self.pieces, parent.rough.items + index, cython.address(level.panel), False)
            extent = self.extent(level, cython.address(entry), False)
            if extent.inside > 0:
                sums = self.sums + self.group_of[entry.row]
                sums.ahead += extent.ahead
                sums.inside += extent.inside
                sums.span += min(extent.ahead * (1 - extent.ahead), extent.behind * (1 - extent.behind))
                if isinf(extent.span) or (extent.span > WIDEST_SPAN and extent.inside > self.floor):
                    is_leaf = False
                self.extents[level.rough.count] = extent
                self.append(cython.address(level.rough), entry)
        for group in range(grid.groups):
            sums = self.sums + group
            is_leaf = is_leaf and sums.inside <= grid.capacity(group, sums.ahead, sums.span)
        grid.work += 50 * parent.rough.count
        self.finished = grid.work > grid.most_work
        if not level.rough.count:
            return
        if not (is_leaf and self.resolves_all(level)):
            self.descend(level)
            return
        room = grid.panel_memory.reserve(cython.sizeof(Panel) * (grid.panels + 1))
        cython.cast(PanelRef, room)[grid.panels] = level.panel
        grid.panels += 1

    @cython.cfunc
    def resolves_all(self, level: LevelRef) -> cython.bint:
        out = cython.declare(RowSample)
        level.rule = gauss_rule(2 * LANES)
        for index in range(level.rough.count):
            extent = self.extents[index]
            group = self.group_of[level.rough.items[index].row]
            # Where only their count matters, any of a group's rows can stand in for a far less likely one.
            mass = extent.inside if isinf(self.grid.horizons[group]) else self.sums[group].inside
            tolerance = 1e-9 * min(mass, 1.0) if self.is_relative else 1e-9
            self.grid.work += 300 if extent.span else 20
            if extent.inside > self.floor and not self.sample(
                level, level.rough.items + index, extent, tolerance, out.density, out.head
            ):
                return False
        return True


@cython.cclass
class ScoreGrid(AxisGrid):  # type: ignore[misc]
    table: ScoreTable
    walk: _PanelWalk
    level: Level
    leaves: PanelRef
    reaches: Doubles  # per piece, the farthest that it or an earlier one of its row reaches

    def __init__(
        self,
        groups: Sequence[tuple[int, float]],
        table: ScoreTable,
        negligible: float,
        is_relative: cython.bint,
        most_work: float,
    ) -> None:
        """If `is_relative`, far tails keep their digits too. Past `most_work` there are no panels."""
        AxisGrid.__init__(self, groups)
        if table.rows != self.rows:
            raise ValueError("the groups do not fit the table")
        self.table, self.walk, self.most_work = table, _PanelWalk(table, False), most_work
        if not self.walk.list_panels(self, negligible, is_relative):
            self.panels = 0
        self.leaves = cython.cast(PanelRef, self.panel_memory.data)
        self.reaches = self.memory.doubles(table.count)
        for row in range(table.rows):
            reach = -INFINITY
            for i in range(table.starts[row], table.starts[row + 1]):
                self.reaches[i] = reach = max(reach, table.pieces[i].back)

    @cython.cfunc
    @cython.exceptval(check=False)
    def entry(self, panel: cython.int, row: cython.int) -> Entry:
        """The row's pieces that may reach the panel, by bisection."""
        leaf, end = self.leaves + panel, self.table.starts[row + 1]
        first, high = self.table.starts[row], end
        while first < high:
            middle = (first + high) // 2
            if self.reaches[middle] < leaf.low.anchor:
                first = middle + 1
            else:
                high = middle
        stop, high = first, end
        while stop < high:
            middle = (stop + high) // 2
            if self.table.pieces[middle].front <= leaf.high.anchor:
                stop = middle + 1
            else:
                high = middle
        return Entry(row, first, stop, False)

    @cython.cfunc
    @cython.exceptval(check=False)
    def extent(self, panel: cython.int, row: cython.int) -> Extent:
        entry = self.entry(panel, row)
        return measure(
            self.table.pieces, self.table.starts, cython.address(entry), self.leaves + panel, False
        )

    @cython.cfunc
    def fill(self, panel: cython.int, row: cython.int, out: RowSamples) -> cython.void:
        extent = self.extent(panel, row)
        out.ahead, out.inside, out.behind = extent.ahead, extent.inside, extent.behind
        if out.inside:
            entry = self.entry(panel, row)
            self.level.panel, self.level.rule, extent.ahead = self.leaves[panel], self.rule, 0
            self.walk.sample(
                cython.address(self.level), cython.address(entry), extent, INFINITY, out.density, out.head
            )

    @cython.cfunc
    def halve(self) -> cython.void:
        self.leaves = cython.cast(PanelRef, self.panel_memory.reserve(cython.sizeof(Panel) * 2 * self.panels))
        for panel in range(self.panels - 1, -1, -1):
            whole = self.leaves[panel]
            first, second = self.leaves + 2 * panel, self.leaves + 2 * panel + 1
            first[0] = second[0] = whole
            first.end = second.start = midpoint(whole.start, whole.end)
            first.width, second.width = distance(first.start, first.end), distance(second.start, second.end)
            if not whole.tied:
                first.high = second.low = first.end


def flatten(table: ScoreTable) -> None:
    """Make every piece flat on its true support. The same orders stay possible, and none is far-fetched."""
    bound = 1.0
    for i in range(table.count):
        for end in (table.pieces[i].low, table.pieces[i].high):
            bound = bound if isinf(end) else max(bound, 2 * fabs(end))
    for i in range(table.count):
        piece = table.pieces + i
        if piece.family != Family.ATOM:
            set_interval(piece, Family.FLAT, max(piece.low, -bound), min(piece.high, bound))
        piece.weight = 1
    for row in range(table.rows):
        for i in range(table.starts[row], table.starts[row + 1]):
            table.pieces[i].weight /= table.starts[row + 1] - table.starts[row]
    table.arrange(False, 1)
