# mypy: allow-untyped-decorators, no-warn-return-any
"""Integrate a graph of states along the axis, from its far end.

A state's *value* at time t is the chance that the items left arrive after t and satisfy the event. That is
the integral from t on, over its jumps, of the arriving item's density times the target's value. A jump to
a higher level is a pivot: its target's value depends on the pivot's time, so each node starts an integral of
its own. The last pivot multiplies by a census of the crowd, after which the levels play no part.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.math import fabsl, log, logl
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref.inference.engines.axis._census import (
    LEVEL_STARTS,
    MAX_PIVOTS,
    CensusTable,
    Curve,
    Curves,
    Shares,
)
from cython.cimports.pgpref.inference.engines.axis._grids import (
    Arrival,
    AxisGrid,
    AxisIntegral,
    RowSample,
    RowSamples,
    Wide,
    Wides,
    narrow,
)
from cython.cimports.pgpref.inference.engines.shared._states import FREE, HOLDS, StateGraph
from cython.cimports.pgpref.scores._gauss import accumulate, integrate
from cython.cimports.pgpref.scores._types import MAX_NODES, Doubles


@cython.final
@cython.cclass
class GraphIntegral(AxisIntegral):  # type: ignore[misc]
    graph: StateGraph
    cohorts: list[tuple[int, int, bool]]
    tables: list[list[CensusTable]]  # by level
    levels: cython.int
    crowd: cython.int  # its first row
    flipped: cython.bint
    most_in_zone: cython.double[MAX_PIVOTS]
    most_in_all: cython.double[MAX_PIVOTS]
    last_slot: cython.int
    order: cython.p_int  # the vertices by level
    level_starts: cython.int[LEVEL_STARTS]
    grid: AxisGrid
    size: cython.int
    floor: Wide
    # These two are kept for each panel on which a second pivot may lie. Each cohort has a density and a tail.
    signals: Curves
    values: Curves
    carried: Wides  # per vertex, its value at the end of the panel in hand
    pivoted: Wides  # per vertex and node, its value if the last pivot is there
    censuses: Curves
    expected: Doubles  # the crowd's arrivals before each panel
    pivot_panels: cython.int[MAX_PIVOTS]
    pivot_nodes: cython.int[MAX_PIVOTS]
    samples: dict[int, Buffer]
    memory: Arena
    grid_memory: Arena

    def __init__(
        self,
        graph: StateGraph,
        cohorts: Sequence[tuple[int, int, bool]],
        tables: Sequence[CensusTable] = (),
        most_arrivals: Sequence[tuple[float, float]] = (),
        crowd: cython.int = 0,
        flipped: cython.bint = False,
    ) -> None:
        """A cohort arrives with the first, or last, of a range of rows.

        `most_arrivals` bounds the crowd at each pivot: since the one before, and in all.
        """
        self.graph, self.cohorts, self.crowd, self.flipped = graph, list(cohorts), crowd, flipped
        self.levels = len(most_arrivals)
        self.tables = [[table for table in tables if table.pivots == n + 1] for n in range(self.levels)]
        for level in range(self.levels):
            self.most_in_zone[level], self.most_in_all[level] = most_arrivals[level]
        self.memory = Arena()
        self.order = self.memory.ints(graph.vertex_count)
        count: cython.int = 0
        for level in range(FREE, self.levels):
            self.level_starts[level + 1] = count
            for v in range(graph.vertex_count):
                if max(graph.vertices[v].level, FREE) == level:
                    self.order[count] = v
                    count += 1
        self.level_starts[self.levels + 1] = count
        size: cython.Py_ssize_t = max(graph.censuses(), default=0) + 1
        self.censuses = cython.cast(Curves, self.memory.zeros(size * cython.sizeof(Curve)))

    def is_impossible(self) -> bool:
        return not self.graph.jump_count

    @cython.cfunc
    @cython.exceptval(1, check=True)
    def logarithm(self, grid: AxisGrid, floor: Wide) -> float:
        self.grid, self.size, self.floor, self.samples = grid, grid.rule.size, floor, {}
        self.grid_memory = memory = Arena(self.memory.is_cache)
        self.expected = memory.doubles(grid.panels + 1)
        for panel, arrivals in enumerate(grid.expected(self.crowd, self.flipped) if self.levels else ()):
            self.expected[panel] = arrivals
        self.last_slot = 0
        for level in range(1, self.levels):
            while self.last_slot < grid.panels and not self.exceeds(
                self.expected[self.last_slot], self.most_in_all[level]
            ):
                self.last_slot += 1
        vertices: cython.Py_ssize_t = self.graph.vertex_count
        slots: cython.Py_ssize_t = self.last_slot + 1
        self.signals = cython.cast(Curves, memory.zeros(slots * 2 * len(self.cohorts) * cython.sizeof(Curve)))
        self.values = cython.cast(Curves, memory.zeros(slots * vertices * cython.sizeof(Curve)))
        self.carried = cython.cast(Wides, memory.zeros(vertices * cython.sizeof(Wide)))
        if self.levels > 1:
            self.pivoted = cython.cast(Wides, memory.zeros(vertices * MAX_NODES * cython.sizeof(Wide)))
        for panel in range(grid.panels - 1, -1, -1):
            self.read_signals(panel)
            self.advance(FREE, panel)
            if self.levels:
                self.advance(0, panel)
        self.samples = {}
        return logl(fabsl(self.carried[vertices - 1]))

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def slot(self, panel: cython.int) -> cython.Py_ssize_t:
        return min(panel, self.last_slot)

    @cython.cfunc
    def read_signals(self, panel: cython.int) -> cython.void:
        time = cython.declare(Arrival)
        signal = self.signals + self.slot(panel) * 2 * len(self.cohorts)
        for start, stop, is_last in self.cohorts:
            self.grid.arrival(panel, start, stop, self.flipped, is_last, cython.address(time))
            signal[0].scale = narrow(time.density, self.size, signal[0].values)
            signal[1].scale = narrow(time.behind, self.size, signal[1].values)
            signal += 2

    @cython.cfunc
    @cython.exceptval(check=False)
    def exceeds(self, mean: float, most: float) -> cython.bint:
        """Whether, by Chernoff's bound, a count with this mean is surely past `most` and the pivots."""
        most += self.levels
        # The floor is set for thousands of dropped terms, and this is one.
        return mean > most and most - mean + most * log(mean / most) < logl(1e5 * self.floor)

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_hopeless(self, level: cython.int, panel: cython.int) -> cython.bint:
        mean, since = self.expected[panel], self.expected[self.pivot_panels[level - 1] + 1] if level else 0
        return self.exceeds(mean, self.most_in_all[level]) or self.exceeds(
            mean - since, self.most_in_zone[level]
        )

    @cython.cfunc
    def advance(self, level: cython.int, panel: cython.int) -> cython.void:
        """Find the values of one level on a panel, from those at its end."""
        if level != FREE:
            if self.is_hopeless(level, panel):
                return
            self.pivot_panels[level] = panel
            if level + 1 < self.levels:
                self.try_pivots(level, panel)
            self.count_crowd(level, panel)
        values = self.values + self.slot(panel) * self.graph.vertex_count
        signals = self.signals + self.slot(panel) * 2 * len(self.cohorts)
        for index in range(self.level_starts[level + 1], self.level_starts[level + 2]):
            v = self.order[index]
            vertex = self.graph.vertices[v]
            if vertex.level != HOLDS:
                self.integrate_vertex(v, values, signals)
            elif not vertex.count:
                values[v].scale = 1
                for i in range(self.size):
                    values[v].values[i] = 1
            else:
                jump = self.graph.jumps[vertex.first]
                tail: Curves = signals + 2 * jump.cohort + 1
                rest: Curves = values + jump.target
                values[v].scale = tail.scale * rest.scale
                for i in range(self.size):
                    values[v].values[i] = tail.values[i] * rest.values[i]
            self.grid.spend(self.size * (5 + 0.7 * vertex.count))

    @cython.cfunc
    def try_pivots(self, level: cython.int, panel: cython.int) -> cython.void:
        """Fill `pivoted` for the next level."""
        first, stop = self.level_starts[level + 2], self.level_starts[level + 3]
        values = self.values + self.slot(panel) * self.graph.vertex_count
        is_needed = not self.is_hopeless(level + 1, panel) and self.can_pivot(level, panel)
        for node in range(self.size):
            self.pivot_nodes[level] = node
            for index in range(first, stop):
                self.carried[self.order[index]] = 0
            for later in range(self.grid.panels - 1 if is_needed else -1, panel - 1, -1):
                self.advance(level + 1, later)
            for index in range(first, stop):
                v = self.order[index]
                self.pivoted[v * MAX_NODES + node] = (
                    values[v].scale * values[v].values[node] if is_needed else 0
                )

    @cython.cfunc
    @cython.exceptval(check=False)
    def can_pivot(self, level: cython.int, panel: cython.int) -> cython.bint:
        signals = self.signals + self.slot(panel) * 2 * len(self.cohorts)
        for index in range(self.level_starts[level + 1], self.level_starts[level + 2]):
            vertex = self.graph.vertices[self.order[index]]
            for j in range(vertex.first, vertex.first + vertex.count):
                jump = self.graph.jumps[j]
                if self.graph.vertices[jump.target].level > level and (
                    jump.cohort < 0 or signals[2 * jump.cohort].scale > self.floor
                ):
                    return True
        return False

    @cython.cfunc
    @cython.exceptval(check=False)
    def integrate_vertex(self, v: cython.int, values: Curves, signals: Curves) -> cython.void:
        flow = cython.declare(cython.double[MAX_NODES])
        heads = cython.declare(cython.double[MAX_NODES])
        product = cython.declare(Curve)
        vertex, size = self.graph.vertices[v], self.size
        scale: Wide = 0
        for i in range(size):
            flow[i] = 0
        for j in range(vertex.first, vertex.first + vertex.count):
            jump = self.graph.jumps[j]
            target: Curves = values + jump.target
            if jump.census >= 0:
                census = self.censuses + jump.census
                product.scale = target.scale * census.scale
                for i in range(size):
                    product.values[i] = target.values[i] * census.values[i]
                target = cython.address(product)
            elif vertex.level != FREE and self.graph.vertices[jump.target].level > vertex.level:
                product.scale = narrow(self.pivoted + jump.target * MAX_NODES, size, product.values)
                target = cython.address(product)
            # Vertex 0 is the constant 1.
            density: Curves = signals + 2 * jump.cohort if jump.cohort >= 0 else values
            weight: Wide = target.scale * density.scale * jump.copies
            if not weight:
                continue
            if weight > scale:
                shrink: float = scale / (1e20 * weight)
                scale = 1e20 * weight
                for i in range(size):
                    flow[i] *= shrink
            factor: float = weight / scale
            for i in range(size):
                flow[i] += factor * density.values[i] * target.values[i]
        own: Curves = values + v
        carried = self.carried[v]
        if not scale:
            own.scale = fabsl(carried)
            for i in range(size):
                own.values[i] = 1 if carried > 0 else -1
            return
        accumulate(self.grid.rule, flow, heads)
        inside = integrate(self.grid.rule, flow)
        self.carried[v] += scale * inside
        own.scale = fabsl(carried) + scale * fabsl(inside)
        base: float = carried / own.scale if own.scale else 0
        factor = scale / own.scale if own.scale * 1e300 > scale else 0
        for i in range(size):
            own.values[i] = base + factor * (inside - heads[i])

    @cython.cfunc
    def crowd_on(self, panel: cython.int) -> RowSamples:
        """Each panel is read once, and kept if it can come again."""
        memory: Buffer = self.samples.get(panel)
        if memory is None:
            if self.levels == 1:
                self.samples.clear()
            memory = self.samples[panel] = Buffer()
            rows = self.grid.rows - self.crowd
            samples = cython.cast(RowSamples, memory.reserve(rows * cython.sizeof(RowSample)))
            for row in range(rows):
                self.grid.read(panel, self.crowd + row, self.flipped, samples + row)
        return cython.cast(RowSamples, memory.data)

    @cython.cfunc
    def count_crowd(self, level: cython.int, panel: cython.int) -> cython.void:
        """Take the censuses whose last pivot is at this level."""
        shares = cython.declare(Shares)
        at_pivots = cython.declare(RowSamples[MAX_PIVOTS])
        table: CensusTable
        tables: list[CensusTable] = self.tables[level]
        if not tables:
            return
        for pivot in range(level + 1):
            at_pivots[pivot] = self.crowd_on(self.pivot_panels[pivot])
        is_wide: cython.bint = self.floor < 1e-290
        for table in tables:
            table.start(self.size, is_wide)
            for row in range(table.first_row, table.stop_row):
                table.take(
                    row, cython.address(shares), self.share_out(at_pivots, row, level, cython.address(shares))
                )
                self.grid.spend(self.size * (level + 2) * (0.5 + table.cells_per_row / (1 if is_wide else 6)))
            table.finish(self.censuses)

    @cython.cfunc
    @cython.exceptval(check=False)
    def share_out(
        self,
        at_pivots: cython.pointer[RowSamples],
        row: cython.int,
        level: cython.int,
        out: cython.pointer[Shares],
    ) -> cython.int:
        """Set a row's shares, and return a bit for each that is not 0."""
        pivots, size = level + 1, self.size
        nonzero: cython.int = 0
        for pivot in range(pivots):
            sample = at_pivots[pivot] + row
            before = (
                _mass_before(sample, at_pivots[pivot - 1] + row, self.pivot_nodes[pivot - 1])
                if pivot
                else sample.ahead
            )
            if pivot and self.pivot_panels[pivot] == self.pivot_panels[pivot - 1]:
                before = -sample.head[self.pivot_nodes[pivot - 1]] if sample.inside else 0
            zone: Doubles = out.by_node[pivot]
            density: Doubles = out.by_node[pivots + pivot]
            if not sample.inside:
                for i in range(size):
                    zone[i] = before
            elif pivot < level:
                for i in range(size):
                    zone[i] = before + sample.head[self.pivot_nodes[pivot]]
                    density[i] = sample.density[self.pivot_nodes[pivot]]
            else:
                for i in range(size):
                    zone[i], density[i] = before + sample.head[i], sample.density[i]
            nonzero |= (1 << pivots | 1) << pivot if sample.inside else (before != 0) << pivot
        sample = at_pivots[level] + row
        for i in range(size):
            out.by_node[2 * pivots][i] = sample.behind + sample.tail[i] if sample.inside else sample.behind
        return nonzero | 1 << 2 * pivots


@cython.cfunc
@cython.exceptval(check=False)
def _mass_before(later: RowSamples, earlier: RowSamples, node: cython.int) -> float:
    """A row's mass from a node to the start of a later panel. A gap in its support must give exactly 0."""
    if later.ahead < earlier.behind:
        whole, part = later.ahead, earlier.ahead + earlier.inside
    else:
        whole, part = earlier.behind, later.behind + later.inside
    between = whole - part if whole - part > 1e-15 * whole else 0
    return between + earlier.tail[node] if earlier.inside else between
