# mypy: allow-untyped-decorators, no-warn-return-any
"""The probability of a tree of labels, by a machine whose stack holds distributions of times.

Each subtree allows its parent any time after a threshold: the earliest at which it can be matched. The
threshold of a subtree that must follow its parent is read on the flipped axis. Subtrees share no item, so
their thresholds are independent. Each is kept conditional on its subtree having a match, and the chances
of that are multiplied. The chances of failing are summed apart, so that a negation subtracts nothing.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.math import INFINITY, expl, fabs, fabsl, logl
from cython.cimports.libc.string import memcpy, memmove
from cython.cimports.pgpref._memory import Arena, Buffer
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
from cython.cimports.pgpref.scores._gauss import accumulate, integrate
from cython.cimports.pgpref.scores._types import MAX_NODES, Doubles

# START pushes the time of the first or last of some rows. The next three replace the threshold on top: by
# such a time, if it is later; by the first of the rows to come later; by their last, if they all do.
# LATEST joins two thresholds. BEFORE keeps the second one where it precedes the top one, which is flipped.
START, SINGLE, SOME, EVERY, LATEST, BEFORE = range(6)

_START = cython.declare(cython.int, START)
_SINGLE = cython.declare(cython.int, SINGLE)
_EVERY = cython.declare(cython.int, EVERY)
_LATEST = cython.declare(cython.int, LATEST)
_BEFORE = cython.declare(cython.int, BEFORE)

Instruction = cython.struct(
    kind=cython.int, start=cython.int, stop=cython.int, flipped=cython.bint, is_last=cython.bint
)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _add_scaled(sums: Doubles, unit: Wide, terms: Doubles, scale: Wide, size: cython.int) -> Wide:
    """Add to sums that count in units of the largest scale so far, and return that.

    Doubles then have range enough, and are several times quicker than wide numbers.
    """
    factor: float
    if fabsl(scale) > unit:
        factor = unit / fabsl(scale)
        unit = fabsl(scale)
        for i in range(size):
            sums[i] *= factor
    factor = scale / unit if unit else 0
    for i in range(size):
        sums[i] += factor * terms[i]
    return unit


@cython.final
@cython.cclass
class TreeIntegral(AxisIntegral):  # type: ignore[misc]
    program: cython.pointer[Instruction]
    length: cython.int
    depth = cython.declare(cython.int, visibility="readonly")
    is_negated: cython.bint
    grid: AxisGrid
    size: cython.int  # nodes per panel
    nodes: cython.Py_ssize_t
    ahead: Wides
    behind: Wides
    # Of the label in hand: its rows on one panel; and for each earlier node that still counts, its mass
    # and each row's mass that is settled by then.
    samples: RowSamples
    masses: Wides
    settled_masses: Doubles
    sources: cython.Py_ssize_t
    waiting: float
    memory: Arena
    node_memory: Buffer
    sample_memory: Buffer
    mass_memory: Buffer
    settled_memory: Buffer

    def __init__(self, program: Sequence[tuple[int, int, int, bool, bool]], is_negated: cython.bint) -> None:
        self.length, self.is_negated = len(program), is_negated
        self.memory, self.node_memory, self.sample_memory = Arena(), Buffer(), Buffer()
        self.mass_memory, self.settled_memory = Buffer(), Buffer()
        room = self.memory.zeros(self.length * cython.sizeof(Instruction))
        self.program = cython.cast(cython.pointer[Instruction], room)
        depth: cython.int = 0
        for index in range(self.length):
            step = self.program + index
            step.kind, step.start, step.stop, step.flipped, step.is_last = program[index]
            depth += (step.kind == _START) - (step.kind >= _LATEST)
            self.depth = max(self.depth, depth)

    @cython.cfunc
    @cython.exceptval(1, check=True)
    def logarithm(self, grid: AxisGrid, floor: Wide) -> float:
        self.grid, self.size = grid, grid.rule.size
        nodes = self.nodes = self.size * cython.cast(cython.Py_ssize_t, grid.panels)
        self.ahead = cython.cast(
            Wides, self.node_memory.reserve(cython.sizeof(Wide) * nodes * (self.depth + 3))
        )
        top = self.behind = self.ahead + nodes
        log_holds: Wide = 0
        fails: Wide = 0
        for index in range(self.length):
            step = self.program + index
            lost: Wide = 0
            grid.spend(20 * nodes)
            if step.kind == _START:
                top += nodes
                self.arrive(step, top, False)
                continue
            if step.kind == _LATEST:
                top -= nodes
                self.join(top, top + nodes)
                continue
            if step.kind == _BEFORE:
                self.cumulate(top)
                top -= nodes
                lost = self.restrict(top, True)
            elif step.kind == _SINGLE:
                self.cumulate(top)
                self.arrive(step, top, False)
                lost = self.restrict(top, False)
            else:
                if self.is_negated:
                    self.arrive(step, self.behind, True)
                    lost = self.total(top, self.behind)
                self.follow(step, top, floor)
            fails += expl(log_holds) * lost if self.is_negated else 0
            kept: Wide = fabsl(self.total(top, cython.NULL))
            if not kept:
                log_holds = -INFINITY
                break
            log_holds += logl(kept)
            kept = 1 / kept
            for node in range(nodes):
                top[node] *= kept
        return logl(fabsl(fails)) if self.is_negated else log_holds

    @cython.cfunc
    def arrive(self, step: cython.pointer[Instruction], out: Wides, is_ahead: cython.bint) -> cython.void:
        """The density of the step's time, or the chance that it is ahead of each node."""
        time = cython.declare(Arrival)
        for panel in range(self.grid.panels):
            self.grid.arrival(panel, step.start, step.stop, step.flipped, step.is_last, cython.address(time))
            memcpy(
                out + panel * self.size,
                cython.cast(Wides, time.ahead) if is_ahead else cython.cast(Wides, time.density),
                cython.sizeof(Wide) * self.size,
            )

    @cython.cfunc
    @cython.exceptval(check=False)
    def total(self, density: Wides, factor: Wides) -> Wide:
        total: Wide = 0
        for panel in range(self.grid.panels):
            for i in range(self.size):
                node = panel * self.size + i
                total += self.grid.rule.weights[i] * density[node] * (factor[node] if factor else 1)
        return total

    @cython.cfunc
    @cython.exceptval(check=False)
    def cumulate(self, density: Wides) -> cython.void:
        """Set `ahead`, and for a negation `behind`."""
        values = cython.declare(cython.double[MAX_NODES])
        heads = cython.declare(cython.double[MAX_NODES])
        size, rule = self.size, self.grid.rule
        carried: Wide = 0
        for panel in range(self.grid.panels):
            scale = narrow(density + panel * size, size, values)
            accumulate(rule, values, heads)
            inside = integrate(rule, values)
            for i in range(size):
                self.ahead[panel * size + i] = carried + scale * heads[i]
            for i in range(size if self.is_negated else 0):
                self.behind[panel * size + i] = scale * (inside - heads[i])
            carried += scale * inside
        carried = 0
        for panel in range(self.grid.panels - 1 if self.is_negated else -1, -1, -1):
            for i in range(size):
                self.behind[panel * size + i] += carried
            for i in range(size):
                carried += rule.weights[i] * density[panel * size + i]

    @cython.cfunc
    @cython.exceptval(check=False)
    def restrict(self, density: Wides, flipped: cython.bint) -> Wide:
        """Keep the part that the cumulated threshold allows, and return the mass of the rest."""
        lost: Wide = 0
        for panel in range(self.grid.panels):
            for i in range(self.size):
                node = panel * self.size + i
                other = self.nodes - 1 - node if flipped else node
                if self.is_negated:
                    lost += self.grid.rule.weights[i] * density[node] * self.behind[other]
                density[node] *= self.ahead[other]
        return lost

    @cython.cfunc
    @cython.exceptval(check=False)
    def join(self, first: Wides, second: Wides) -> cython.void:
        spare = second + self.nodes
        self.cumulate(first)
        for node in range(self.nodes):
            spare[node] = second[node] * self.ahead[node]
        self.cumulate(second)
        for node in range(self.nodes):
            first[node] = first[node] * self.ahead[node] + spare[node]

    @cython.cfunc
    def follow(self, step: cython.pointer[Instruction], density: Wides, floor: Wide) -> cython.void:
        """From a threshold at x to the time y of a label: a triangular matrix, applied as it is made.

        SOME waits until y while each row lies before x or after y, and EVERY has ended by y if each lies
        between. Both products are smooth across x = y, so a panel's own part is an integration matrix.
        """
        lanes = cython.declare(cython.double[MAX_NODES])
        out = cython.declare(cython.double[MAX_NODES])
        grid, size, rows = self.grid, self.size, step.stop - step.start
        is_every: cython.bint = step.kind == _EVERY
        self.samples = cython.cast(RowSamples, self.sample_memory.reserve(rows * cython.sizeof(RowSample)))
        self.sources = 0
        for panel in range(grid.panels):
            here = density + panel * size
            count: cython.int = 0
            unit: Wide = 0
            for i in range(size):
                out[i] = 0
                count += fabsl(here[i]) > floor
            active: cython.int = 0
            for row in range(rows if count or self.sources else 0):
                grid.read(panel, step.start + row, step.flipped, self.samples + row)
                active += self.samples[row].inside != 0
            source: cython.Py_ssize_t = 0
            while active and source < self.sources:
                settled = self.settled_masses + source * rows
                scale: Wide = self.masses[source] * self.slopes(settled, rows, is_every, lanes)
                unit = _add_scaled(out, unit, lanes, scale, size)
                for row in range(rows if is_every else 0):
                    settled[row] += self.samples[row].inside
                grid.spend(size * (3 + 0.5 * active) + 2 * rows)
                if is_every or fabsl(scale) * self.waiting > floor:
                    source += 1
                    continue
                self.sources -= 1
                self.masses[source] = self.masses[self.sources]
                memmove(settled, self.settled_masses + self.sources * rows, 8 * rows)
            for node in range(size if count else 0):
                settled = self.add_source(here[node] * grid.rule.weights[node], rows)
                for row in range(rows):
                    sample = self.samples + row
                    head = sample.head[node] if sample.inside else 0
                    settled[row] = -head if is_every else sample.ahead + head
                scale = here[node] * self.slopes(settled, rows, is_every, lanes)
                for i in range(size):
                    lanes[i] *= grid.rule.integral[node][i]
                unit = _add_scaled(out, unit, lanes, scale, size)
                for row in range(rows if is_every else 0):
                    settled[row] += self.samples[row].inside
                grid.spend(size * (3 + 0.5 * active) + 4 * rows)
            for i in range(size):
                here[i] = unit * out[i]

    @cython.cfunc
    def add_source(self, mass: Wide, rows: cython.int) -> Doubles:
        self.sources += 1
        self.masses = cython.cast(Wides, self.mass_memory.reserve(self.sources * cython.sizeof(Wide)))
        self.settled_masses = cython.cast(Doubles, self.settled_memory.reserve(8 * self.sources * rows))
        self.masses[self.sources - 1] = mass
        return self.settled_masses + (self.sources - 1) * rows

    @cython.cfunc
    @cython.exceptval(check=False)
    def slopes(self, settled: Doubles, rows: cython.int, is_every: cython.bint, out: Doubles) -> Wide:
        """The slope of the product at each node, in units of the result. `waiting` is its last value."""
        product = cython.declare(cython.double[MAX_NODES])
        slope = cython.declare(cython.double[MAX_NODES])
        size = self.size
        scale: Wide = 1
        for i in range(size):
            product[i], slope[i] = 1, 0
        for row in range(rows):
            sample = self.samples + row
            fixed = settled[row] if is_every else settled[row] + sample.behind
            if not sample.inside:
                scale *= fixed
                continue
            moving: Doubles = (
                cython.cast(Doubles, sample.head) if is_every else cython.cast(Doubles, sample.tail)
            )
            for i in range(size):
                factor = fixed + moving[i]
                slope[i] = slope[i] * factor + product[i] * sample.density[i]
                product[i] *= factor
            # The product is monotone, so its ends bound it.
            largest = max(fabs(product[0]), fabs(product[size - 1]))
            if 1e-305 < largest < 1e-5:
                scale *= largest
                largest = 1 / largest
                for i in range(size):
                    slope[i] *= largest
                    product[i] *= largest
        memcpy(out, slope, 8 * size)
        self.waiting = fabs(product[size - 1])
        return scale
